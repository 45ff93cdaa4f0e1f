"""Merging two subscriptions to one topic, so that a message which reaches both counts once."""

import time
from collections import deque

_PAIRING_TIMEOUT_S = 1.0


class DuplicateFilter:
    """Pairs equal serialised messages from a volatile and a latched subscription.

    Equal messages on the same subscription, such as a heartbeat, are not duplicates.
    """

    def __init__(self) -> None:
        self._unpaired: deque[tuple[float, bool, bytes]] = deque()

    def is_duplicate(self, data: bytes, is_latched: bool) -> bool:
        """Register a message, and return whether the other subscription has delivered it."""
        now = time.monotonic()
        while self._unpaired and now - self._unpaired[0][0] > _PAIRING_TIMEOUT_S:
            self._unpaired.popleft()
        for index, (_, was_latched, earlier_data) in enumerate(self._unpaired):
            if was_latched != is_latched and earlier_data == data:
                del self._unpaired[index]
                return True
        self._unpaired.append((now, is_latched, data))
        return False

"""The time for which a robot has not come nearer to a target."""

import math

_MIN_PROGRESS_M = 0.3


class ProgressTimer:
    """Measures the time since a distance last fell by `_MIN_PROGRESS_M`."""

    def __init__(self) -> None:
        self._reference, self._stall_s = math.inf, 0.0

    def update_timer(self, distance: float, period_s: float) -> float:
        """Add `distance` in m, measured `period_s` after the last, and return the time in s."""
        self._stall_s += period_s
        if distance < self._reference - _MIN_PROGRESS_M:
            self._reference, self._stall_s = distance, 0.0
        return self._stall_s

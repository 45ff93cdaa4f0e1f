"""Message statistics that a node publishes on `/diagnostics`."""

import math
import time
from collections import Counter
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_INPUT_TIMEOUT_S = 3.0
"""A topic without a message for this long is reported as silent."""
_DROP_REPORT_DURATION_S = 5.0
"""How long a drop stays in the status, and the minimum interval between log entries per topic."""


class HealthMonitor:
    """Counts a node's received and dropped messages."""

    def __init__(self, logger: Any) -> None:
        self._logger = logger
        self._message_counts: Counter[str] = Counter()
        self._last_report_time = time.monotonic()
        self._last_message_times: dict[str, float] = {}
        self._dropped_count = 0
        self._last_error, self._last_error_time = "", -_DROP_REPORT_DURATION_S
        self._last_log_times: dict[str, float] = {}

    def record_message(self, topic: str) -> None:
        """Count a message received on `topic`."""
        self._message_counts[topic] += 1
        self._last_message_times[topic] = time.monotonic()

    def is_receiving(self, topic: str) -> bool:
        """Return whether a message has arrived on `topic` within `_INPUT_TIMEOUT_S`."""
        return time.monotonic() - self._last_message_times.get(topic, -math.inf) <= _INPUT_TIMEOUT_S

    def record_drop(self, topic: str, reason: str) -> None:
        """Count a message on `topic` that was dropped for `reason`, and log it with throttling."""
        now = time.monotonic()
        self._dropped_count += 1
        self._last_error, self._last_error_time = f"dropped a message on {topic}: {reason}", now
        if (
            now - self._last_log_times.get(topic, -_DROP_REPORT_DURATION_S)
            >= _DROP_REPORT_DURATION_S
        ):
            self._last_log_times[topic] = now
            self._logger.warning(self._last_error)

    def build_status(
        self, level: bytes, message: str, details: dict[str, object]
    ) -> DiagnosticStatus:
        """Build the diagnostic status and restart the rate counters.

        The message rates since the last call are added to `details`. A recent drop is added to
        `message` and raises `level` to at least WARN.
        """
        now = time.monotonic()
        elapsed_s = max(now - self._last_report_time, 1e-3)
        rates = {
            f"{topic} Hz": round(count / elapsed_s, 1)
            for topic, count in self._message_counts.items()
        }
        self._message_counts.clear()
        self._last_report_time = now
        if now - self._last_error_time < _DROP_REPORT_DURATION_S:
            message = self._last_error if level == OK else f"{message}; {self._last_error}"
            level = max(level, WARN)
        details = {**details, **rates, "dropped": self._dropped_count}
        values = [KeyValue(key=key, value=str(value)) for key, value in details.items()]
        return DiagnosticStatus(level=level, message=message, values=values)

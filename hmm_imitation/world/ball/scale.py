"""Length scale of the players in a recording, from which the ball thresholds are derived."""

from collections import deque

_RADIUS_PER_FIELD_LENGTH = 0.01
"""A human, or a player of the 2D league, controls the ball within about 1 m on a 105 m field."""
_MIN_SAMPLE_COUNT, _MAX_SAMPLE_COUNT = 12, 100
_QUANTILE, _QUANTILE_FACTOR = 0.75, 1.25


class ControlRadius:
    """Distance between the centres of a player and a ball that it controls.

    It starts at the larger of the robots' hold distance and the humans' fraction of the field. If
    the recording's clear touches happen nearer, as in a match that was scaled down to a robot
    field, it shrinks to those, but never below that fraction.

    Attributes:
        value: Current radius, in m.
        reach: Distance within which this recording's touches happen, in m. It is below `value` if
            the tracker draws a controlled ball at its player's position.
        maximum: Upper bound of `value`, in m.
    """

    def __init__(self, field_length: float, hold_distance: float) -> None:
        self._minimum = _RADIUS_PER_FIELD_LENGTH * field_length
        self.value = self.reach = self.maximum = max(hold_distance, self._minimum)
        self._distances: deque[float] = deque(maxlen=_MAX_SAMPLE_COUNT)

    def add_touch(self, distance: float) -> None:
        """Update the radius with the player's distance from the ball at a clear touch, in m."""
        self._distances.append(distance)
        if len(self._distances) >= _MIN_SAMPLE_COUNT:
            quantile = sorted(self._distances)[int(_QUANTILE * len(self._distances))]
            self.value = min(max(_QUANTILE_FACTOR * quantile, self._minimum), self.maximum)
            self.reach = min(max(_QUANTILE_FACTOR * quantile, self.value / 3), self.value)

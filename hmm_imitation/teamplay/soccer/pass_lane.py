"""Keeping the lane of a pass clear of teammates. Points are x + iy in the field frame.

A performance is timed differently from its demonstration, so a run that was shown to cross the lane
before or after the ball can meet it.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from hmm_imitation.teamplay.soccer.team_state import Mover

_CLEARANCE_M = 0.85
"""Distance that a robot keeps from the lane of a pass between two others."""
_BLOCKING_DISTANCE_M = 0.6
_BRAKING_TIME_S = 0.6
"""A running robot can stop at the point that it would otherwise reach in this time."""


class PassLane(NamedTuple):
    """The segment from the ball's `start` to the receiver at `end`."""

    start: complex
    end: complex

    def is_blocked(self, robots: Iterable[Mover]) -> bool:
        """Return whether one of `robots` is in the lane, or cannot stop before it."""
        return any(
            self._is_crossed(position, position + _BRAKING_TIME_S * velocity, _BLOCKING_DISTANCE_M)
            for position, velocity in robots
        )

    def compute_clear_point(self, point: complex) -> complex:
        """Return `point`, moved sideways out of the lane if it is in it."""
        if not self._is_crossed(point, point, _CLEARANCE_M):
            return point
        local = self._to_local(point)
        return point + 1j * self._direction * (math.copysign(_CLEARANCE_M, local.imag) - local.imag)

    def compute_waiting_point(self, position: complex, target: complex) -> complex:
        """Return `target` if the path from `position` is clear of the lane, else where to wait."""
        if self._is_crossed(position, target, _CLEARANCE_M):
            return self.compute_clear_point(position)
        return target

    @property
    def _direction(self) -> complex:
        return (self.end - self.start) / abs(self.end - self.start) if self.end != self.start else 1

    def _to_local(self, point: complex) -> complex:
        return (point - self.start) / self._direction

    def _is_crossed(self, origin: complex, target: complex, half_width: float) -> bool:
        """Return whether the path from `origin` to `target` enters the lane or starts in it."""
        first, last = self._to_local(origin), self._to_local(target)
        points = [first, last]
        if first.imag * last.imag < 0:
            points.append(first + (last - first) * first.imag / (first.imag - last.imag))
        length = abs(self.end - self.start)
        return any(0 < point.real < length and abs(point.imag) < half_width for point in points)

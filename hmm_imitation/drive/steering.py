"""Local obstacle avoidance: deflects a requested velocity around obstacles and along boundaries."""

import math

from hmm_imitation.drive.clearance import (
    VelocityBound,
    compute_allowed_fraction,
    iterate_obstacles_with_team,
    project_onto_bounds,
)
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Body, Views

_DETOUR_STEP_RAD = math.radians(5)
_MAX_DETOUR_STEPS = 44
_MIN_SPEED_FRACTION = 0.7
"""A direction is free if the bounds allow at least this fraction of the speed."""
_MIN_PROBE_SPEED_M_S = 0.9
"""Detours are tested at no less than this speed, so that a slow robot keeps following a wall."""
_MIN_APPROACH_SPEED_M_S = 0.1
_MIN_PARALLEL_SPEED_M_S, _MAX_PARALLEL_DISTANCE_M = 0.3, 1.5


class Steering:
    """Follows one side of an obstruction, so that a concave one is no local minimum."""

    def __init__(self) -> None:
        self._detour_steps = 0
        """Angle of the current detour from the requested velocity, in `_DETOUR_STEP_RAD`; positive
        is left.
        """

    def step(
        self,
        requested_velocity: tuple[float, float],
        obstacle_bounds: list[VelocityBound],
        field_bounds: list[VelocityBound],
        loose_ball: Body | None,
        required_side: int = 0,
    ) -> tuple[float, float]:
        """Return a velocity that satisfies all bounds and is no faster than the requested one.

        Args:
            requested_velocity: (vx, vy) in the robot frame, m/s.
            obstacle_bounds: Bounds around which a detour is searched.
            field_bounds: Bounds along which the velocity is projected.
            loose_ball: Ball in the robot frame; no detour is made while the robot approaches it.
            required_side: 1 allows detours only to the left, -1 only to the right, and 0 both.
        """
        if self._detour_steps * required_side < 0:
            self._detour_steps = 0
        vx, vy = project_onto_bounds(*requested_velocity, field_bounds)
        speed, bounds = math.hypot(vx, vy), obstacle_bounds + field_bounds
        fraction = compute_allowed_fraction(vx, vy, obstacle_bounds)
        is_unobstructed = fraction >= _MIN_SPEED_FRACTION and not self._detour_steps
        if (
            is_unobstructed
            or not obstacle_bounds
            or speed < 1e-6
            or _is_approaching_ball(fraction * vx, fraction * vy, loose_ball)
        ):
            self._detour_steps = 0
        else:
            probe_scale = max(1.0, _MIN_PROBE_SPEED_M_S / speed)
            # If no direction is free at this speed, retry at lower speeds.
            for scale in (probe_scale, probe_scale / 2, probe_scale / 4, probe_scale / 8):
                if self._search_detour(scale * vx, scale * vy, bounds, required_side):
                    break
        vx, vy = rotate_vector(vx, vy, self._detour_steps * _DETOUR_STEP_RAD)
        fraction = compute_allowed_fraction(vx, vy, bounds)
        return fraction * vx, fraction * vy

    def _search_detour(
        self, vx: float, vy: float, bounds: list[VelocityBound], required_side: int
    ) -> bool:
        """Set `_detour_steps` to a free direction, current side first; return success."""

        def is_direction_free(detour_steps: int) -> bool:
            return (
                compute_allowed_fraction(
                    *rotate_vector(vx, vy, detour_steps * _DETOUR_STEP_RAD), bounds
                )
                >= _MIN_SPEED_FRACTION
            )

        if side := (self._detour_steps > 0) - (self._detour_steps < 0):
            if is_direction_free(self._detour_steps):
                while self._detour_steps and is_direction_free(self._detour_steps - side):
                    self._detour_steps -= side
                return True
            candidates = [side * n for n in range(abs(self._detour_steps), _MAX_DETOUR_STEPS)]
            candidates += [-side * n for n in range(_MAX_DETOUR_STEPS)]
        else:
            # Try the right side first, so that two robots meeting head-on pass each other.
            candidates = [sign * n for n in range(_MAX_DETOUR_STEPS) for sign in (-1, 1)]
        free_steps = next(
            (turn for turn in candidates if turn * required_side >= 0 and is_direction_free(turn)),
            None,
        )
        self._detour_steps = self._detour_steps if free_steps is None else free_steps
        return free_steps is not None


def is_retreating_with_teammate(
    requested_velocity: tuple[float, float], vx: float, vy: float, views: Views
) -> bool:
    """Return whether the detour (`vx`, `vy`) leads backwards beside a teammate that moves along.

    Two robots that make detours around each other in the same direction never pass each other.
    """
    if vx * requested_velocity[0] + vy * requested_velocity[1] >= 0:
        return False
    min_product = _MIN_PARALLEL_SPEED_M_S * math.hypot(vx, vy)
    return any(
        team == "teammate"
        and body.distance < _MAX_PARALLEL_DISTANCE_M
        and body.vx * vx + body.vy * vy > min_product
        for body, team in iterate_obstacles_with_team(views)
    )


def _is_approaching_ball(vx: float, vy: float, ball: Body | None) -> bool:
    """Return whether (`vx`, `vy`) approaches a nearby `ball`, so that no detour is made."""
    return (
        ball is not None
        and ball.distance < 1.0
        and math.hypot(vx, vy) > _MIN_APPROACH_SPEED_M_S
        and abs(wrap_angle(ball.bearing - math.atan2(vy, vx))) < 0.5
    )

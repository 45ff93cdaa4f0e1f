"""The regions that the rules close to a robot: the areas and the circle around a restart."""

import cmath
import math

from hmm_imitation.sim.scripted.teams.state import MatchState, Robot, normalize_vector
from hmm_imitation.world.geometry import clamp_magnitude

_MARGIN_M = 0.35
_AREA_EXIT_TIME_S = 3.5
"""A robot starts to leave a penalty area this long before `rules.penalty_area_timeout`."""
_CIRCLE_SEARCH_TURNS = tuple(
    cmath.rect(1.0, sign * step * math.pi / 10) for step in range(11) for sign in (1, -1)
)


class Zones:
    """Moves targets and paths out of the closed regions."""

    def __init__(self, state: MatchState) -> None:
        self._state, field = state, state.settings.field
        self._max_x, self._max_y = field.length / 2, field.width / 2
        self.goal_area_corner, self.penalty_area_corner = (
            complex(self._max_x - depth - _MARGIN_M, width / 2 + _MARGIN_M)
            for depth, width in (field.goal_area, field.penalty_area)
        )

    def get_area_corner(self, robot: Robot, plays_ball: bool) -> complex:
        """Return the front corner, at +x and +y, of the two areas that `robot` must stay out of.

        Only the robot that `plays_ball` enters a penalty area, if no other field robot is there.
        """
        state = self._state
        may_enter = (
            plays_ball
            and robot.area_duration < state.settings.rules.penalty_area_timeout - _AREA_EXIT_TIME_S
            and not any(
                other is not robot
                and 0 < other.area_duration >= robot.area_duration
                and other.position.real * state.ball.real > 0
                for other in state.teammates[1:]
            )
        )
        return self.goal_area_corner if may_enter else self.penalty_area_corner

    def get_restart_distance(self) -> float:
        """Return the distance in metres that all but the kicker keep from a pending restart."""
        state, rules = self._state, self._state.settings.rules
        if state.restart == "dropped_ball":
            return rules.dropped_ball_distance + _MARGIN_M
        if state.restart == "penalty":
            return rules.penalty_distance + _MARGIN_M
        if state.has_possession:
            return rules.restart_teammate_distance + _MARGIN_M
        return rules.restart_opponent_distance + _MARGIN_M

    def constrain_position(self, target: complex, ball_distance: float) -> complex:
        """Return a legal position near `target` that is `ball_distance` or more from the ball."""
        ball = self._state.focus
        target = self._constrain_to_field(target)
        if abs(target - ball) >= ball_distance:
            return target
        offset = ball_distance * normalize_vector(target - ball)
        for turn in _CIRCLE_SEARCH_TURNS:
            target = self._constrain_to_field(ball + offset * turn)
            if abs(target - ball) >= ball_distance - _MARGIN_M / 4:
                break
        return target

    def _constrain_to_field(self, point: complex) -> complex:
        x = clamp_magnitude(point.real, self._max_x - _MARGIN_M)
        if self._state.restart == "kickoff":
            x = min(x, -_MARGIN_M)
        y = clamp_magnitude(point.imag, self._max_y - _MARGIN_M)
        return move_out_of_area(complex(x, y), self.penalty_area_corner)


def move_out_of_area(point: complex, corner: complex) -> complex:
    """Return the point nearest to `point` outside the two areas whose front corner is `corner`."""
    x_depth, y_depth = abs(point.real) - corner.real, corner.imag - abs(point.imag)
    if x_depth <= 0 or y_depth <= 0:
        return point
    if x_depth < y_depth:
        return complex(math.copysign(corner.real, point.real), point.imag)
    return complex(point.real, math.copysign(corner.imag, point.imag))


def route_around_area(position: complex, target: complex, corner: complex) -> complex:
    """Return the next waypoint to `target` that avoids the areas whose front corner is `corner`."""
    if abs(position.real) <= corner.real and abs(target.real) <= corner.real:
        return target
    exit_point = move_out_of_area(position, corner)
    if abs(exit_point - position) > _MARGIN_M / 2:
        return exit_point + _MARGIN_M * normalize_vector(exit_point - position)
    target = move_out_of_area(target, corner)
    for point, other in ((position, target), (target, position)):
        side = math.copysign(1.0, point.imag)
        is_beside_area = abs(point.real) > corner.real and abs(point.imag) > corner.imag - _MARGIN_M
        if is_beside_area and side * other.imag < corner.imag - _MARGIN_M:
            return complex(math.copysign(corner.real - _MARGIN_M, point.real), side * corner.imag)
    return target

"""The parts of the field that the rules forbid to a robot."""

import cmath
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import normalize_vector
from hmm_imitation.teamplay.match.state import MatchState
from hmm_imitation.world.records import SELF_NAME

_AREA_MARGIN_M, _BALL_MARGIN_M, _HALF_MARGIN_M = 0.15, 0.25, 0.35
_TARGET_MARGIN_M = 0.15
"""Distance of a target from a zone, so that the path to it is free."""
_EXIT_TIME_S = 4.5
"""Time reserved for leaving a penalty area before `rules.penalty_area_timeout`."""
_REENTRY_DELAY_S = 1.0
_BRAKING_LEAD_S = 0.5
"""A teammate occupies a penalty area that it would enter within this time."""
_ARC_ROTATIONS = tuple(
    cmath.rect(1.0, sign * index * cmath.pi / 24) for index in range(25) for sign in (1, -1)
)


class Zones(NamedTuple):
    """Forbidden zones, including their margins.

    Attributes:
        corner: The allowed part of the field is within +-`corner`.
        own_area: Inner corner (x, y > 0) of the forbidden area at the own goal.
        opponent_area: The same at the opponents' goal.
        ball: Centre of the forbidden circle.
        ball_radius: Its radius; 0 if there is none.
        max_x: Largest allowed x.
    """

    corner: complex
    own_area: complex
    opponent_area: complex
    ball: complex
    ball_radius: float
    max_x: float

    def is_allowed(self, point: complex) -> bool:
        """Return whether `point` is outside every zone; it may be off the field."""
        x, y = point.real, abs(point.imag)
        return not (
            (x < self.own_area.real and y < self.own_area.imag)
            or (x > self.opponent_area.real and y < self.opponent_area.imag)
            or x > self.max_x
            or abs(point - self.ball) < self.ball_radius
        )

    def find_allowed_point(self, point: complex) -> complex:
        """Return a point near `point` that is on the field and clear of every zone."""
        point = self._move_out_of_areas(point)
        offset, radius = point - self.ball, self.ball_radius + _TARGET_MARGIN_M
        if not self.ball_radius or abs(offset) >= radius:
            return point
        offset = radius * normalize_vector(offset or -self.ball - 1)
        for rotation in _ARC_ROTATIONS:
            candidate = self._move_out_of_areas(self.ball + offset * rotation)
            if abs(candidate - self.ball) > radius - _TARGET_MARGIN_M / 2:
                return candidate
        return point

    def _move_out_of_areas(self, point: complex) -> complex:
        corner = self.corner
        x = min(max(point.real, -corner.real), corner.real, self.max_x - _TARGET_MARGIN_M)
        y = min(max(point.imag, -corner.imag), corner.imag)
        side, area = (-1, self.own_area) if x < 0 else (1, self.opponent_area)
        depth = side * (x - area.real) + _TARGET_MARGIN_M
        lateral_depth = area.imag + _TARGET_MARGIN_M - abs(y)
        if depth <= 0 or lateral_depth <= 0 or not area.imag:
            return complex(x, y)
        if depth < lateral_depth or area.imag + _TARGET_MARGIN_M > corner.imag:
            return complex(x - side * depth, y)
        return complex(x, y + lateral_depth * (1 if y > 0 else -1))


class ZoneTracker:
    """Derives this robot's zones. Only the ball robot and the goalkeeper enter a penalty area."""

    def __init__(self, settings: Settings) -> None:
        field = settings.field
        self._rules, self._is_goalkeeper = settings.rules, settings.robot.number == 1
        self._goal_area, self._penalty_area = (
            complex(field.length / 2 - depth - _AREA_MARGIN_M, width / 2 + _AREA_MARGIN_M)
            for depth, width in (field.goal_area, field.penalty_area)
        )
        self._corner = complex(field.length / 2, field.width / 2)
        self._outside_corner = self._corner + (1 + 1j) * min(
            settings.drive.field_margin, max(field.border - settings.robot.radius, 0.0)
        )
        self._entry_time_s: float | None = None
        self._inside_time_s = 0.0

    def compute_position_zones(self, state: MatchState) -> Zones:
        """Return the zones of the field robots that do not go for the ball."""
        area, radius = self._penalty_area, self._get_ball_radius(state, is_taker=False)
        max_x = -_HALF_MARGIN_M if state.restart == "kickoff" else self._outside_corner.real
        return Zones(self._corner, -area.conjugate(), area, state.ball.position, radius, max_x)

    def update_zones(self, state: MatchState, position: complex) -> Zones:
        """Return the zones of this robot, which is at `position`. Call it at every tick."""
        zones = self.compute_position_zones(state)
        is_overdue = self._update_stay(state, position)
        if self._is_goalkeeper:
            zones = zones._replace(own_area=complex(-self._outside_corner.real), ball_radius=0.0)
        if state.ball_robot != SELF_NAME:
            return zones
        own_area, opponent_area = zones.own_area, zones.opponent_area
        occupied_sides = [
            robot.position.real > 0
            for robot in state.teammates
            if robot.name != SELF_NAME
            and (
                self._is_in_penalty_area(robot.position)
                or self._is_in_penalty_area(robot.position + _BRAKING_LEAD_S * robot.velocity)
            )
        ]
        if not (is_overdue or self._is_goalkeeper or False in occupied_sides):
            own_area = -self._goal_area.conjugate()
        if not (is_overdue or True in occupied_sides):
            opponent_area = self._goal_area
        radius = self._get_ball_radius(state, is_taker=True)
        corner = self._outside_corner
        return Zones(corner, own_area, opponent_area, zones.ball, radius, corner.real)

    def _update_stay(self, state: MatchState, position: complex) -> bool:
        """Return whether this robot's time in a penalty area is running out."""
        if self._is_in_penalty_area(position) and not state.restart:
            self._inside_time_s = state.time_s
            if self._entry_time_s is None:
                self._entry_time_s = state.time_s
        elif state.time_s - self._inside_time_s > _REENTRY_DELAY_S:
            self._entry_time_s = None
        timeout_s = self._rules.penalty_area_timeout
        max_stay_s = max(timeout_s - _EXIT_TIME_S, timeout_s / 2)
        return self._entry_time_s is not None and state.time_s - self._entry_time_s > max_stay_s

    def _is_in_penalty_area(self, point: complex) -> bool:
        area = self._penalty_area
        return abs(point.real) > area.real and abs(point.imag) < area.imag

    def _get_ball_radius(self, state: MatchState, is_taker: bool) -> float:
        rules = self._rules
        if state.restart == "dropped_ball":
            return rules.dropped_ball_distance + _BALL_MARGIN_M / 2
        if not state.restart or is_taker:
            return 0.0
        if state.restart == "penalty":
            return rules.penalty_distance + _BALL_MARGIN_M
        if state.restart_team == "teammate":
            return rules.restart_teammate_distance + _BALL_MARGIN_M
        return rules.restart_opponent_distance + _BALL_MARGIN_M

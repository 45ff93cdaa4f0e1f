"""The robots and the ball in the field frame, with a memory of those that are not visible."""

import cmath
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.goal_cover import GoalkeeperTracker
from hmm_imitation.teamplay.match.kinematics import Kinematics, normalize_vector
from hmm_imitation.teamplay.match.state import MatchBody
from hmm_imitation.world.records import SELF_NAME, GameState, Pose, View, Views, create_tuple
from hmm_imitation.world.view_table import get_holder, get_teams

_ROBOT_MEMORY_S = 1.5
_MIN_ROBOT_SEPARATION_M = 1.0
"""A remembered robot this near a visible one is that robot under a new track id."""
_MAX_OUTSIDE_DISTANCE_M = 0.7
"""A robot farther outside the lines is out of the match."""
_BALL_SPEED_DEADBAND_M_S, _BALL_SPEED_DEADBAND_PER_S = 0.1, 0.035
"""A ball is at rest below this speed, plus this multiple of its distance."""
_RESTING_BALL_GAIN, _GATE_SIGMA_COUNT = 0.2, 4.0
"""The position of a ball at rest is low-pass filtered while its detections stay within the gate."""
_BALL_MEMORY_S, _BALL_TIMEOUT_S = 1.0, 8.0
"""A search starts after the first time if the ball should be in sight, else after the second."""
_MAX_BALL_AGE_S = 0.25
"""After this time without a detection, the tracker's prediction of the ball is not used."""
_SEARCH_RADIUS_M, _OCCLUSION_RADIUS_M = 1.5, 0.7
_SEARCH_POINTS = (0j, -0.55 + 0.55j, -0.55 - 0.55j, 0.55 - 0.55j, 0.55 + 0.55j)
"""As fractions of half the field's length and width."""


class Observation(NamedTuple):
    """What one robot knows at one tick. The fields are as in `MatchState`.

    Attributes:
        robot: The observer.
        heading: Its direction, as a unit vector.
        ball_sigma: Standard deviation of the ball's position in m; None if it is not visible.
    """

    time_s: float
    robot: MatchBody
    heading: complex
    ball: MatchBody
    ball_sigma: float | None
    teammates: tuple[MatchBody, ...]
    goalkeeper: MatchBody | None
    opponents: tuple[MatchBody, ...]
    holder: str


class MatchObserver:
    """Converts views to `Observation`s. An obstacle without a marker counts as an opponent.

    Attributes:
        is_ball_placed: Set by the caller while the ball waits for a restart, hidden or not.
        goalkeeper_tracker: Tells whether the team plays without its goalkeeper.
    """

    def __init__(self, settings: Settings) -> None:
        self._field, self._hold_distance = settings.field, settings.robot.hold_distance
        self._is_goalkeeper = settings.robot.number == 1
        self._kinematics = Kinematics(settings)
        self._penalty_mark_x = settings.field.length / 2 - settings.rules.penalty_mark_distance
        self._detections: dict[str, tuple[float, bool, MatchBody]] = {}
        self._ball = MatchBody("ball", 0j)
        self._ball_time_s: float | None = None
        self._search_index = -1
        self.goalkeeper_tracker = GoalkeeperTracker(settings)
        self._holder = self._occluder = ""
        self._time_s, self.is_ball_placed = 0.0, False

    def handle_restart(self, game_state: GameState, time_s: float) -> None:
        """Expect the ball at rest where the restart of `game_state` is taken."""
        position = self._ball.position
        if game_state.restart == "kickoff":
            position = 0j
        elif game_state.restart == "penalty":
            side = 1 if game_state.restart_team == "teammate" else -1
            position = complex(side * self._penalty_mark_x)
        self._ball, self._ball_time_s = MatchBody("ball", position), time_s
        self._holder = self._occluder = ""

    def observe_match(self, views: Views, view: View, pose: Pose, time_s: float) -> Observation:
        """Return the observation of one frame, in which `view` is the own one and has `pose`."""
        origin, heading = complex(pose.x, pose.y), cmath.rect(1.0, pose.heading)
        robot = MatchBody(SELF_NAME, origin, complex(view.vx, view.vy) * heading)
        holder, teams = get_holder(views), get_teams(views)
        for obstacle in views.obstacles:
            name, x, y, vx, vy, _, _ = obstacle
            fields = name, origin + complex(x, y) * heading, complex(vx, vy) * heading
            body = create_tuple(MatchBody, fields)
            self._detections[name] = (time_s, teams.get(name) == "teammate", body)
        teammates, opponents = self._list_robots(time_s)
        sigma: float | None = None
        if view.holds_ball:
            sigma, position = 0.0, origin + self._hold_distance * heading
            self._ball, self._ball_time_s = MatchBody("ball", position, robot.velocity), time_s
        elif (seen := view.ball) and seen.age <= _MAX_BALL_AGE_S:
            offset, velocity = complex(seen.x, seen.y), complex(seen.vx, seen.vy) * heading
            if abs(velocity) < _BALL_SPEED_DEADBAND_M_S + _BALL_SPEED_DEADBAND_PER_S * abs(offset):
                velocity = 0j
            sigma, position = seen.sigma, origin + offset * heading
            innovation = position - self._ball.position
            if (
                not (velocity or self._ball.velocity)
                and abs(innovation) < _GATE_SIGMA_COUNT * sigma
            ):
                position -= (1 - _RESTING_BALL_GAIN) * innovation
            self._ball, self._ball_time_s = MatchBody("ball", position, velocity), time_s
        if sigma is None:
            holder = self._estimate_hidden_ball(robot, teammates + opponents, time_s)
        else:
            self._occluder = holder
        self._holder, self._time_s = holder, time_s
        goalkeeper: MatchBody | None = robot
        if not self._is_goalkeeper:
            goalkeeper = self.goalkeeper_tracker.find_goalkeeper(origin, teammates, time_s)
        field_robots = [body for body in (robot, *teammates) if body is not goalkeeper]
        return Observation(
            time_s,
            robot,
            heading,
            self._ball,
            sigma,
            tuple(field_robots),
            goalkeeper,
            tuple(opponents),
            holder,
        )

    def _list_robots(self, time_s: float) -> tuple[list[MatchBody], list[MatchBody]]:
        """Return the teammates and the opponents, and discard the expired detections."""
        teammates: list[MatchBody] = []
        opponents: list[MatchBody] = []
        max_x = self._field.length / 2 + _MAX_OUTSIDE_DISTANCE_M
        max_y = self._field.width / 2 + _MAX_OUTSIDE_DISTANCE_M
        for name, (seen_s, is_teammate, body) in list(self._detections.items()):
            if seen_s < time_s and self._is_expired(body, seen_s, time_s):
                del self._detections[name]
            elif abs((position := body.position).real) < max_x and abs(position.imag) < max_y:
                current = body if seen_s == time_s else MatchBody(name, position)
                (teammates if is_teammate else opponents).append(current)
        return teammates, opponents

    def _is_expired(self, body: MatchBody, seen_s: float, time_s: float) -> bool:
        return time_s - seen_s > _ROBOT_MEMORY_S or any(
            other_s == time_s and abs(other.position - body.position) < _MIN_ROBOT_SEPARATION_M
            for other_s, _, other in self._detections.values()
        )

    def _estimate_hidden_ball(
        self, robot: MatchBody, others: list[MatchBody], time_s: float
    ) -> str:
        """Move the ball behind a robot, onwards or to a search point, and return any holder."""
        if self._ball_time_s is None:
            self._ball_time_s = self._time_s = time_s
        age_s, field = time_s - self._ball_time_s, self._field
        _, position, velocity = self._kinematics.predict_ball(self._ball, time_s - self._time_s)
        if not field.contains_point(position.real, position.imag):
            position, velocity = self._ball.position, 0j
        for other in others if age_s < _BALL_TIMEOUT_S and not self.is_ball_placed else ():
            is_near = abs(other.position - position) < _OCCLUSION_RADIUS_M
            if other.name == self._occluder or (is_near and not self._occluder):
                offset = self._hold_distance * normalize_vector(other.position - robot.position)
                self._ball = MatchBody("ball", other.position + offset, other.velocity)
                self._occluder = other.name
                return other.name if other.name == self._holder else ""
        self._occluder = ""
        if abs(robot.position - position) >= _SEARCH_RADIUS_M:
            is_lost = age_s > _BALL_TIMEOUT_S and not self.is_ball_placed
        else:
            is_lost = age_s > _BALL_MEMORY_S
        if is_lost:
            self._search_index = (self._search_index + 1) % len(_SEARCH_POINTS)
            point = _SEARCH_POINTS[self._search_index] / 2
            position, velocity = complex(point.real * field.length, point.imag * field.width), 0j
            self._ball_time_s = time_s
        self._ball = MatchBody("ball", position, velocity)
        return ""

"""What a scripted team knows: the true scene, and the history that the rules refer to."""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import GameState, Scene
from hmm_imitation.world.stamps import to_stamp

AVOIDANCE_RANGE_M = 2.5
_STAMPS_PER_S = to_stamp(1.0)
_KICKED_DISTANCE_M = 0.5
"""A loose ball this far from the restart's position counts as kicked."""
_AREA_MARGIN_M = 0.1
_BALL_LEAD_S = 0.7
_REACTION_TIME_S = 0.2
"""As with a camera and a tracker, an opponent's kick is noticed only after this time."""


@dataclass(slots=True, eq=False)
class Robot:
    """A robot's true state.

    Attributes:
        turn_command: The turn rate commanded in the previous frame, rad/s.
        catch_position: Start of the current dribble; None after a full release.
        backward_distance: Distance reversed in the current dribble, m.
        near_ball_time: Last time, in seconds, at which the ball was within the release distance.
        area_duration: Duration of the current stay in a penalty area, s.
        neighbors: The other robots within `AVOIDANCE_RANGE_M`.
    """

    name: str
    position: complex = 0j
    velocity: complex = 0j
    heading: float = 0.0
    turn_rate: float = 0.0
    turn_command: float = 0.0
    catch_position: complex | None = None
    backward_distance: float = 0.0
    near_ball_time: float = 0.0
    area_duration: float = 0.0
    neighbors: Sequence["Robot"] = ()


def normalize_vector(vector: complex) -> complex:
    """Return the unit vector along `vector`, or +x if it is zero."""
    return vector / abs(vector) if vector else 1 + 0j


class MatchState:
    """The state of a match for one team, updated once per frame.

    Attributes:
        teammates: The own robots; the first one is the goalkeeper.
        others: All other robots.
        focus: The point that formations refer to: the spot of `restart`, or the ball's position
            a moment ahead.
        setup_duration: Time since the phase `setup` began, s; zero in other phases.
        restart: The restart whose ball has not been kicked yet; otherwise empty.
        has_possession: Whether a teammate held the ball last, or the team takes `restart`.
        restart_kicker: The teammate that took the last restart, until another robot has the ball.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.goal = complex(settings.field.length / 2)
        self.time = self.catch_time = self.setup_duration = self._held_time = 0.0
        self.teammates: list[Robot] = []
        self.others: list[Robot] = []
        self.ball = self.ball_velocity = self.focus = self._restart_position = 0j
        self.holder: Robot | None = None
        self.restart_kicker: Robot | None = None
        self.restart = ""
        self.is_setup = self.has_possession = self._is_kicked = False
        self._robots_by_name: dict[str, Robot] = {}
        self._holders_since_restart: set[Robot] | None = None

    @property
    def can_score(self) -> bool:
        """Whether enough teammates have had the ball since the last restart."""
        required_count = min(self.settings.rules.min_robots_after_restart, len(self.teammates))
        holders = self._holders_since_restart
        return holders is None or len(holders) >= required_count

    def update(self, scene: Scene, game_state: GameState) -> None:
        """Take over one frame's `scene` and `game_state`."""
        assert scene.ball is not None
        time = scene.stamp / _STAMPS_PER_S
        period, self.time = max(time - self.time, 1e-3), time
        previous_holder, self.holder = self.holder, None
        self.teammates, self.others = [], []
        for body, team, heading, holds_ball in scene.players:
            robot = self._robots_by_name.get(body.name)
            if robot is None:
                robot = self._robots_by_name[body.name] = Robot(body.name, heading=heading or 0.0)
            robot.position, robot.velocity = complex(body.x, body.y), complex(body.vx, body.vy)
            if holds_ball:
                self.holder = robot
            if team == "teammate":
                self.teammates.append(robot)
                heading = heading or 0.0
                robot.turn_rate = wrap_angle(heading - robot.heading) / period
                robot.heading = heading
            else:
                self.others.append(robot)
        robots = self.teammates + self.others
        if self.holder:
            self._held_time = time
        is_unnoticed = 0 < time - self._held_time < _REACTION_TIME_S + 1e-3
        if is_unnoticed and previous_holder in self.others:
            self.holder = previous_holder
        else:
            self.ball = complex(scene.ball.x, scene.ball.y)
            self.ball_velocity = complex(scene.ball.vx, scene.ball.vy)
        for robot in self.teammates:
            self._update_rule_counters(robot, period)
            position = robot.position
            robot.neighbors = [
                r for r in robots if 0 < abs(r.position - position) < AVOIDANCE_RANGE_M
            ]
        self._update_restart(game_state)
        self.setup_duration = self.setup_duration + period if self.is_setup else 0.0
        lead = self.holder.velocity / 2 if self.holder else self.ball_velocity
        self.focus = self._restart_position if self.restart else self.ball + _BALL_LEAD_S * lead
        if self.holder and self.holder is not previous_holder and not self.is_setup:
            self._record_catch(self.holder)

    def _update_rule_counters(self, robot: Robot, period: float) -> None:
        rules, (depth, width) = self.settings.rules, self.settings.field.penalty_area
        if robot is self.holder or abs(self.ball - robot.position) <= rules.release_distance:
            robot.near_ball_time = self.time
            if robot.catch_position is None:
                robot.catch_position, robot.backward_distance = self.ball, 0.0
            advance = (robot.velocity * cmath.rect(period, -robot.heading)).real
            robot.backward_distance += max(0.0, -advance)
        elif self.time - robot.near_ball_time > rules.release_duration + period / 2:
            robot.catch_position = None
        # A robot that can no longer stop in front of the area counts as inside it.
        braking_time = abs(robot.velocity) / self.settings.robot.max_acceleration
        stop_position = robot.position + 0.7 * braking_time * robot.velocity
        min_x, max_y = self.goal.real - depth - _AREA_MARGIN_M, width / 2 + _AREA_MARGIN_M
        is_in_area = (abs(robot.position.real) > min_x and abs(robot.position.imag) < max_y) or (
            abs(stop_position.real) > min_x and abs(stop_position.imag) < max_y
        )
        robot.area_duration = robot.area_duration + period if is_in_area else 0.0

    def _update_restart(self, game_state: GameState) -> None:
        self.is_setup = game_state.phase == "setup"
        if self.is_setup:
            self._restart_position, self._is_kicked = self.ball, False
            self._holders_since_restart, self.restart_kicker = set(), None
            self.has_possession = game_state.restart_team == "teammate"
        elif game_state.restart == "dropped_ball" or (
            not self.holder and abs(self.ball - self._restart_position) > _KICKED_DISTANCE_M
        ):
            self._is_kicked = True
        self.restart = "" if self._is_kicked else game_state.restart

    def _record_catch(self, holder: Robot) -> None:
        self.catch_time, self.has_possession = self.time, holder in self.teammates
        for robot in self.teammates:
            if robot is not holder:
                robot.catch_position = None
        if self.has_possession and self._holders_since_restart is not None:
            self._holders_since_restart.add(holder)
        self.restart_kicker = holder if self.restart and self.has_possession else None

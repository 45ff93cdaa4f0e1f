"""What has happened to the ball since the last restart: touches, possession and passes."""

import math

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.world.records import SELF_NAME, GameState, RestartKind, RestartTeam

_MIN_HOLD_S = 0.15
"""Another robot has touched the ball once it has been its holder for this long."""
_KICKED_DISTANCE_M, _KICKED_SIGMA_COUNT, _KICKED_SPEED_M_S = 0.5, 3.0, 1.8
"""A restart has been kicked once the free ball is this far from its spot, or this fast."""
_CARRIED_DISTANCE_M = 1.3
"""A taker that turns with the ball moves it by less than this."""
_MIN_IMPULSE_M_S, _TOUCH_RADIUS_M = 2.0, 0.8
_BALL_SPOT_GAIN = 0.5
_SETTLING_TIME_S = 0.25
"""After a kick or an occlusion, the tracked velocity changes for this long without any touch."""


class BallHistory:
    """Turns observations into `MatchState`s.

    Attributes:
        restart_taker: The teammate that took the last restart, until another robot has the ball.
    """

    def __init__(self, settings: Settings, is_open_play: bool) -> None:
        """With `is_open_play`, one robot may score alone until the first restart."""
        self._min_robot_count = settings.rules.min_robots_after_restart
        self._restart: RestartKind = ""
        self._restart_team: RestartTeam = ""
        self._possession: RestartTeam = ""
        self._is_open_play = is_open_play
        self._touching_robots: set[str] = set()
        self._ball = MatchBody("ball", 0j)
        self._ball_spot: complex | None = None
        self._holder = self._last_teammate = self.restart_taker = ""
        self._catch_time_s, self._catch_position, self._pass_count = 0.0, 0j, 0
        self._unsteady_time_s = -math.inf

    def handle_restart(self, game_state: GameState) -> None:
        """Begin the restart of `game_state`."""
        self._restart, self._ball_spot = game_state.restart, None
        self._restart_team = self._possession = game_state.restart_team
        self._is_open_play = (self._restart, self._restart_team) == ("penalty", "teammate")
        self._touching_robots.clear()
        self._last_teammate = self.restart_taker = ""
        self._pass_count = 0

    def update_state(self, seen: Observation, phase: str, ball_robot: str) -> MatchState:
        """Return the state at one tick in `phase`; `ball_robot` is that of the previous tick."""
        if seen.holder != self._holder:
            self._holder = seen.holder
            self._catch_time_s, self._catch_position = seen.time_s, seen.ball.position
        hold_duration_s = seen.time_s - self._catch_time_s if seen.holder else 0.0
        has_impulse = abs(seen.ball.velocity - self._ball.velocity) > _MIN_IMPULSE_M_S
        if self._restart:
            self._update_restart(seen, phase, ball_robot)
        elif seen.holder == SELF_NAME or hold_duration_s >= _MIN_HOLD_S:
            self._record_hold(seen)
        elif has_impulse and seen.time_s - self._unsteady_time_s > _SETTLING_TIME_S:
            self._record_impulse(seen)
        if has_impulse or seen.ball_sigma is None:
            self._unsteady_time_s = seen.time_s
        self._ball = seen.ball
        return MatchState(
            seen.time_s,
            seen.ball,
            seen.teammates,
            seen.goalkeeper,
            seen.opponents,
            self._possession,
            seen.holder,
            ball_robot,
            self._restart,
            self._restart_team,
            self.can_score(ball_robot),
            self._pass_count,
            hold_duration_s,
            self._catch_position,
        )

    def can_score(self, name: str) -> bool:
        """Return whether enough robots will have touched the ball if the robot `name` shoots."""
        robot_count = len(self._touching_robots) + (name not in self._touching_robots)
        return self._is_open_play or robot_count >= self._min_robot_count

    def _update_restart(self, seen: Observation, phase: str, taker: str) -> None:
        ball, spot = seen.ball, self._ball_spot
        if phase == "setup" or spot is None:
            spot = ball.position if spot is None else spot
            self._ball_spot = spot + _BALL_SPOT_GAIN * (ball.position - spot)
            if phase in ("setup", "restart"):
                return
        robots = filter(None, (*seen.teammates, seen.goalkeeper, *seen.opponents))
        is_free = all(abs(robot.position - ball.position) > _TOUCH_RADIUS_M for robot in robots)
        distance = abs(ball.position - spot) - _KICKED_SIGMA_COUNT * (seen.ball_sigma or 0.0)
        is_kicked = (
            seen.ball_sigma is not None
            and seen.holder != SELF_NAME
            and (
                distance > (_KICKED_DISTANCE_M if is_free else _CARRIED_DISTANCE_M)
                or (abs(ball.velocity) > _KICKED_SPEED_M_S and not seen.holder)
            )
        )
        if is_kicked and self._restart_team == "teammate" and taker:
            self.restart_taker = self._last_teammate = taker
            self._touching_robots.add(taker)
        if is_kicked or phase != "restart" or self._restart == "dropped_ball":
            self._restart = self._restart_team = ""

    def _record_hold(self, seen: Observation) -> None:
        """Record the holder's touch, and give its team the possession."""
        is_opponent = any(robot.name == seen.holder for robot in seen.opponents)
        self._record_touch(seen.holder, is_opponent)
        self._possession = "opponent" if is_opponent else "teammate"

    def _record_impulse(self, seen: Observation) -> None:
        """Record a touch that was too brief for a holder, if only one teammate can have made it.

        Such a deflection does not win the ball from the opponents.
        """
        point = (seen.ball.position + self._ball.position) / 2
        robots = filter(None, (*seen.teammates, seen.goalkeeper, *seen.opponents))
        near_robots = [robot for robot in robots if abs(robot.position - point) < _TOUCH_RADIUS_M]
        is_unambiguous = seen.ball_sigma is not None and len(near_robots) == 1
        if is_unambiguous and near_robots[0] not in seen.opponents:
            self._record_touch(near_robots[0].name, is_opponent=False)
            self._possession = self._possession or "teammate"

    def _record_touch(self, name: str, is_opponent: bool) -> None:
        """Update the restart's taker, the pass count and the robots that have touched the ball."""
        if name != self.restart_taker:
            self.restart_taker = ""
        if is_opponent:
            self._pass_count, self._last_teammate = 0, ""
            return
        self._pass_count += self._last_teammate not in ("", name)
        self._last_teammate = name
        self._touching_robots.add(name)

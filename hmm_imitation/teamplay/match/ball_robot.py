"""Selection of the one robot that goes for the ball, by a rule that all teammates share."""

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.ball_approach import find_receiver_block
from hmm_imitation.teamplay.match.goalkeeper import is_goalkeeper_ball
from hmm_imitation.teamplay.match.kinematics import (
    Kinematics,
    compute_dot_product,
    normalize_vector,
)
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.world.records import SELF_NAME

_HYSTERESIS_FRACTION, _MAX_HYSTERESIS_S = 0.1, 0.25
"""The hysteresis vanishes near the ball, so that two robots cannot both keep the role."""
_WRONG_SIDE_PENALTY_S = 0.5
"""Added for a robot that is directly behind an opponent with the ball, as seen from the goal."""
_DUEL_RADIUS_M = 1.0
_MIN_APPROACH_SPEED_M_S = 0.3
_IDLE_RADIUS_M = 1.3
"""Nearer than this to its target, a robot need not move."""
_IDLE_TIMEOUT_S, _IDLE_EXCLUSION_S = 1.0, 5.0
_STALL_TIMEOUT_S = 3.0
"""A teammate that stands beside a free, stationary ball for this long is idle."""
_EXCLUSION_PENALTY_S = 100.0


class BallRobotSelector:
    """Selects the robot that reaches the ball first.

    A robot's velocity counts, so one that has set off is preferred by all, and a tie dissolves.
    A selected teammate that does not go for the ball is passed over for `_IDLE_EXCLUSION_S`.

    Attributes:
        block: Where the selected robot awaits an opponent's pass that nobody can intercept.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._kinematics = settings, Kinematics(settings)
        self._own_goal = complex(-settings.field.length / 2)
        self._selected, self._active_time_s = "", 0.0
        self.block: complex | None = None
        self._exclusion_ends: dict[str, float] = {}

    def select_robot(self, state: MatchState, restart_taker: str, is_setup: bool) -> str:
        """Return the name of the ball robot; `restart_taker` must not touch the ball again."""
        previous, goalkeeper = self._selected, state.goalkeeper
        self.block = None
        names = [robot.name for robot in (*state.teammates, goalkeeper) if robot]
        if state.restart_team == "opponent" or not names:
            self._selected = ""
        elif state.holder in names and not is_setup:
            self._selected = state.holder
        elif goalkeeper and (
            not state.teammates
            or (
                goalkeeper.name != restart_taker
                and is_goalkeeper_ball(state, goalkeeper, self._kinematics, self._settings)
            )
        ):
            self._selected = goalkeeper.name
        else:
            self._select_field_robot(state, restart_taker, is_setup)
            if self._selected == previous:
                return previous
        self._active_time_s = state.time_s
        return self._selected

    def _select_field_robot(self, state: MatchState, restart_taker: str, is_setup: bool) -> None:
        estimates = [self._compute_cost(state, robot) for robot in state.teammates]
        if not (state.holder or state.restart):
            own_time_s = min(time_s for time_s, _ in estimates)
            self.block = find_receiver_block(state, own_time_s, self._kinematics, self._settings)
        if (block := self.block) is not None:
            estimates = [
                (self._kinematics.compute_travel_time(robot, block), block)
                for robot in state.teammates
            ]
        candidates = []
        for robot, (time_s, target) in zip(state.teammates, estimates, strict=True):
            cost = time_s
            if robot.name == self._selected:
                cost -= min(_HYSTERESIS_FRACTION * abs(cost), _MAX_HYSTERESIS_S)
                if robot.name != SELF_NAME:
                    self._update_idle_state(state, robot, target, is_setup)
            if is_setup and abs(target - robot.position) < _IDLE_RADIUS_M:
                self._exclusion_ends.pop(robot.name, None)
            is_idle = self._exclusion_ends.get(robot.name, state.time_s) > state.time_s
            if robot.name == restart_taker or (is_idle and not _is_approaching(robot, target)):
                cost += _EXCLUSION_PENALTY_S
            candidates.append((cost, robot.name))
        self._selected = min(candidates)[1]

    def _compute_cost(self, state: MatchState, robot: MatchBody) -> tuple[float, complex]:
        """Return the time in s that `robot` needs to play the ball, and where it does."""
        ball = state.ball
        if state.restart == "dropped_ball":
            target = ball.position - self._settings.rules.dropped_ball_distance
            return self._kinematics.compute_travel_time(robot, target), target
        if not state.holder or state.restart:
            return self._kinematics.find_interception(robot, ball)
        offset = robot.position - ball.position
        if abs(offset) < _DUEL_RADIUS_M:
            return abs(offset) - _DUEL_RADIUS_M, ball.position
        to_goal = normalize_vector(self._own_goal - ball.position)
        wrong_side = (1 - compute_dot_product(normalize_vector(offset), to_goal)) / 2
        target = ball.position + _DUEL_RADIUS_M / 2 * to_goal + ball.velocity / 2
        time_s = self._kinematics.compute_travel_time(robot, target)
        return time_s + _WRONG_SIDE_PENALTY_S * wrong_side, target

    def _update_idle_state(
        self, state: MatchState, robot: MatchBody, target: complex, is_setup: bool
    ) -> None:
        is_near = abs(target - robot.position) < _IDLE_RADIUS_M
        is_waiting = is_near and (is_setup or bool(state.holder or state.ball.velocity))
        is_moving = is_near and abs(robot.velocity) > _MIN_APPROACH_SPEED_M_S
        if is_waiting or is_moving or _is_approaching(robot, target):
            self._active_time_s = state.time_s
        elif state.time_s - self._active_time_s > (
            _STALL_TIMEOUT_S if is_near else _IDLE_TIMEOUT_S
        ):
            self._exclusion_ends = {
                name: end_s for name, end_s in self._exclusion_ends.items() if end_s > state.time_s
            } | {robot.name: state.time_s + _IDLE_EXCLUSION_S}


def _is_approaching(robot: MatchBody, target: complex) -> bool:
    direction = normalize_vector(target - robot.position)
    return compute_dot_product(robot.velocity, direction) > _MIN_APPROACH_SPEED_M_S

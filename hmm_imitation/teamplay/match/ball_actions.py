"""Selection of the first legal and feasible action of a policy, for the robot with the ball."""

import math
from collections.abc import Iterable

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import compute_dot_product, normalize_vector
from hmm_imitation.teamplay.match.maneuver import TRAVEL_MODULE, Maneuver
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.passes import Pass, PassPlanner
from hmm_imitation.teamplay.match.policy import BallAction
from hmm_imitation.teamplay.match.state import MatchState
from hmm_imitation.teamplay.match.turning import protect_turn, select_shielding_direction
from hmm_imitation.teamplay.match.zones import Zones
from hmm_imitation.world.records import SELF_NAME

_MIN_LANE_MARGIN_S, _LANE_HYSTERESIS_S = 0.14, 0.08
_RISK_RATE = 0.04
"""The required lane margin falls by this many seconds per second in which nothing is feasible."""
_CARRY_COMMITMENT_S = 0.45
_RETREAT_TIMEOUT_S, _RETREAT_COSINE = 1.5, -0.3
"""The ball is carried backwards only this soon after the catch, and not near the own goal."""
_KICK_TIMEOUT_S, _KICK_EXCLUSION_S = 2.2, 1.0
"""A kick that has not been made by the first time is not tried again for the second."""
_SHOT_AIM_FRACTIONS, _SHOT_CLEARANCE_M = (-0.85, -0.45, 0.0, 0.45, 0.85), 0.42
_PRESSURE_DISTANCE_M, _MAX_REST_SPEED_M_S = 1.7, 0.2
"""An opponent this near ahead stops a carry; one at rest does at half the distance."""
_MIN_CARRY_DISTANCE_M, _MIN_DRIBBLE_RESERVE_M, _RELEASE_CLEARANCE_M = 0.5, 1.0, 2.5
_SHIELD_DISTANCE_M = 1.3
_SPACE_SEARCH_PERIOD_S = 0.39
_FORCED_KICK_TIMEOUT_S = 4.0
"""After this long without a feasible action, the best pass into space is played at any risk."""


class BallActionSelector:
    """Keeps an action that it has begun while it stays feasible, and shields the ball otherwise."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._planner = settings, PassPlanner(settings)
        self._goal = complex(settings.field.length / 2)
        self.reset()

    def reset(self) -> None:
        """Discard the current action."""
        self._action: BallAction | None = None
        self._space_velocity: complex | None = None
        self._action_time_s, self._search_time_s = 0.0, -math.inf
        self._blocked_time_s: float | None = None
        self._exclusion: tuple[str, float] = ("", -math.inf)

    def select_maneuver(
        self, state: MatchState, seen: Observation, actions: Iterable[BallAction], zones: Zones
    ) -> Maneuver:
        """Return the maneuver for the first feasible one of `actions`, which is not empty."""
        min_margin_s = _MIN_LANE_MARGIN_S
        if state.holder == SELF_NAME and not zones.is_allowed(seen.robot.position):
            # An opponent can keep a holder from leaving a penalty area in time.
            self._blocked_time_s = state.time_s - 2 * _FORCED_KICK_TIMEOUT_S
        if self._blocked_time_s is not None:
            min_margin_s -= _RISK_RATE * (state.time_s - self._blocked_time_s)
        maneuver = (
            self._continue_action(state, seen, zones, min_margin_s - _LANE_HYSTERESIS_S)
            or self._begin_action(state, seen, actions, zones, min_margin_s)
            or self._plan_fallback(state, seen, min_margin_s)
        )
        return protect_turn(maneuver, seen) if state.holder == SELF_NAME else maneuver

    def _continue_action(
        self, state: MatchState, seen: Observation, zones: Zones, min_margin_s: float
    ) -> Maneuver | None:
        action, age_s = self._action, state.time_s - self._action_time_s
        if self._space_velocity is not None and age_s < _KICK_TIMEOUT_S:
            plan = self._planner.plan_space_pass(state, seen, self._space_velocity)
            if plan and (plan.margin_s >= min_margin_s or self._is_kick_forced(state)):
                return _create_pass_maneuver(plan)
        self._space_velocity = None
        if action is None or (action.arrival_speed and age_s <= _KICK_TIMEOUT_S):
            return None
        if age_s <= (_CARRY_COMMITMENT_S if action.kind == "carry" else _KICK_TIMEOUT_S):
            return self._plan_action(state, seen, action, zones, min_margin_s)
        if action.kind != "carry" and not state.restart:
            self._exclusion = (action.receiver, state.time_s + _KICK_EXCLUSION_S)
        return None

    def _begin_action(
        self,
        state: MatchState,
        seen: Observation,
        actions: Iterable[BallAction],
        zones: Zones,
        min_margin_s: float,
    ) -> Maneuver | None:
        excluded_receiver, exclusion_end_s = self._exclusion
        for action in (_resolve_receiver(state, action) for action in actions):
            is_excluded = action.receiver == excluded_receiver and state.time_s < exclusion_end_s
            if is_excluded and action.kind != "carry":
                continue
            if maneuver := self._plan_action(state, seen, action, zones, min_margin_s):
                # A pass that the policy aims anew at each tick keeps its timeout.
                previous, self._action = self._action, action
                if not (action.arrival_speed and previous and previous.receiver == action.receiver):
                    self._action_time_s = state.time_s
                return maneuver
        self._action = None
        return None

    def _plan_fallback(self, state: MatchState, seen: Observation, min_margin_s: float) -> Maneuver:
        """Pass into space, or else wait for a lane."""
        position, time_s = seen.robot.position, state.time_s
        if state.holder != SELF_NAME:
            return Maneuver("look_up", TRAVEL_MODULE, aim=state.ball.position / 2 + 1)
        if self._blocked_time_s is None:
            self._blocked_time_s = time_s
        if time_s - self._search_time_s > _SPACE_SEARCH_PERIOD_S:
            self._search_time_s, plan = time_s, self._planner.find_space_pass(state, seen)
            if plan and (plan.margin_s >= min_margin_s or self._is_kick_forced(state)):
                self._space_velocity = self._planner.compute_kick_velocity(state, seen, plan)
                self._action_time_s = time_s
                return _create_pass_maneuver(plan)
        if state.restart:
            return Maneuver("look_up", TRAVEL_MODULE, position, position / 2 + 1)
        if self._settings.robot.number == 1 and self._is_kick_forced(state):
            return Maneuver("pass", "pass", aim=1j * position.imag, kick=True)
        return self._plan_shielding(state, seen)

    def _is_kick_forced(self, state: MatchState) -> bool:
        start_s = self._blocked_time_s
        return start_s is not None and state.time_s - start_s > _FORCED_KICK_TIMEOUT_S

    def _plan_action(
        self,
        state: MatchState,
        seen: Observation,
        action: BallAction,
        zones: Zones,
        min_margin_s: float,
    ) -> Maneuver | None:
        if action.kind == "shoot":
            if not self._is_shot_feasible(state, seen):
                return None
            return Maneuver("shoot", "shoot", aim=self._goal, kick=True, tactic=action.tactic)
        if action.kind == "pass":
            return self._plan_pass(state, seen, action, min_margin_s)
        return self._plan_carry(state, seen, action, zones)

    def _is_shot_feasible(self, state: MatchState, seen: Observation) -> bool:
        if state.restart or not _is_goal_valid(state, seen.robot.position, self._settings):
            return False
        origin, half_width = seen.robot.position, self._settings.field.goal_width / 2
        for fraction in _SHOT_AIM_FRACTIONS:
            lane = self._goal + 1j * fraction * half_width - origin
            rotation = normalize_vector(lane).conjugate()
            offsets = ((robot.position - origin) * rotation for robot in state.opponents)
            if not any(0 < z.real < abs(lane) and abs(z.imag) < _SHOT_CLEARANCE_M for z in offsets):
                return True
        return False

    def _plan_pass(
        self, state: MatchState, seen: Observation, action: BallAction, min_margin_s: float
    ) -> Maneuver | None:
        if action.arrival_speed:
            exact_pass = Pass(action.target, action.arrival_speed, math.inf)
            return _create_pass_maneuver(exact_pass, tactic=action.tactic)
        robots = (*state.teammates, state.goalkeeper)
        receiver = next((r for r in robots if r and r.name == action.receiver), None)
        if receiver is None or receiver.name == SELF_NAME:
            return None
        plan = self._planner.plan_pass(state, seen, receiver, action.target, min_margin_s)
        return plan and _create_pass_maneuver(plan, receiver.name, action.tactic)

    def _plan_carry(
        self, state: MatchState, seen: Observation, action: BallAction, zones: Zones
    ) -> Maneuver | None:
        position, settings = seen.robot.position, self._settings
        target = zones.find_allowed_point(self._planner.clamp_to_field(action.target))
        is_goalkeeper = settings.robot.number == 1
        is_pointless = abs(target - position) < _MIN_CARRY_DISTANCE_M
        if state.restart or is_goalkeeper or is_pointless or not zones.is_allowed(position):
            return None
        direction = normalize_vector(target - position)
        is_deep = target.real < -settings.field.length / 4
        is_late = state.hold_duration_s > _RETREAT_TIMEOUT_S
        if (is_deep and direction.real < 0) or (is_late and direction.real < _RETREAT_COSINE):
            return None
        reserve = settings.rules.dribble_radius - abs(
            state.ball.position + direction / 2 - state.catch_position
        )
        is_release_due = reserve < _MIN_DRIBBLE_RESERVE_M
        if action.is_shielded and not is_release_due:
            aim = position + 5 * select_shielding_direction(seen, direction)
            kick = _is_goal_valid(state, position, settings)
            return Maneuver("shield", TRAVEL_MODULE, target, aim, kick=kick, tactic=action.tactic)
        for _, other, velocity in state.opponents:
            offset = other + velocity / 4 - position
            is_ahead = compute_dot_product(normalize_vector(offset), direction) > 0.5
            clearance = _RELEASE_CLEARANCE_M if is_release_due else _PRESSURE_DISTANCE_M
            if abs(velocity) < _MAX_REST_SPEED_M_S:
                clearance /= 2
            if (is_ahead or is_release_due) and abs(offset - direction / 2) < clearance:
                return None
        return Maneuver(
            "dribble",
            TRAVEL_MODULE,
            target,
            target + direction,
            kick=_is_goal_valid(state, position, settings),
            tactic=action.tactic,
        )

    def _plan_shielding(self, state: MatchState, seen: Observation) -> Maneuver:
        """Keep the body between the ball and the nearest opponent, and move to open a lane."""
        position = seen.robot.position
        to_goal = normalize_vector(self._goal - position)
        nearest = min(state.opponents, key=lambda r: abs(r.position - position), default=None)
        if nearest is None or self._settings.robot.number == 1:
            return Maneuver("look_up", TRAVEL_MODULE, position, self._goal)
        offset = nearest.position - position
        side = 1j * normalize_vector(offset)
        if compute_dot_product(side, seen.robot.velocity + seen.heading / 2 - position / 10) < 0:
            side = -side
        facing = to_goal + side
        if abs(offset) < _SHIELD_DISTANCE_M:
            facing = side - normalize_vector(offset) / 2
        station = self._planner.clamp_to_field(position + side)
        if abs(station - state.catch_position) > self._settings.rules.dribble_radius - 1:
            station = position
        return Maneuver(
            "look_up",
            TRAVEL_MODULE,
            station,
            position + 5 * facing,
            kick=_is_goal_valid(state, position, self._settings),
        )


def _is_goal_valid(state: MatchState, position: complex, settings: Settings) -> bool:
    """Return whether a goal that a robot at `position` kicks now would count."""
    min_x = settings.rules.min_goal_kick_x + settings.behavior.dribble_margin
    return state.may_score and position.real >= min_x


def _create_pass_maneuver(plan: Pass, partner: str = "", tactic: str = "") -> Maneuver:
    return Maneuver(
        "pass",
        "pass",
        aim=plan.target,
        kick=True,
        partner=partner,
        tactic=tactic,
        pass_speed=plan.arrival_speed,
    )


def _resolve_receiver(state: MatchState, action: BallAction) -> BallAction:
    """Return `action`, with the teammate nearest to its target as the receiver of a pass."""
    others = [robot for robot in state.teammates if robot.name != SELF_NAME]
    if action.kind != "pass" or action.receiver or not others:
        return action
    receiver = min(others, key=lambda robot: abs(robot.position - action.target))
    return action._replace(receiver=receiver.name)

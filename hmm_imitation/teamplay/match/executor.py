"""Execution of a match by one robot."""

import cmath
import math
from collections.abc import Iterator

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.assignment import assign_positions
from hmm_imitation.teamplay.match.ball_actions import BallActionSelector
from hmm_imitation.teamplay.match.ball_approach import (
    plan_interception,
    plan_restart_approach,
    plan_tackle,
)
from hmm_imitation.teamplay.match.ball_history import BallHistory
from hmm_imitation.teamplay.match.ball_robot import BallRobotSelector
from hmm_imitation.teamplay.match.goal_cover import find_cover_position
from hmm_imitation.teamplay.match.goalkeeper import compute_guard_position, find_blocking_point
from hmm_imitation.teamplay.match.kinematics import Kinematics
from hmm_imitation.teamplay.match.maneuver import FETCH_MODULE, TRAVEL_MODULE, Maneuver
from hmm_imitation.teamplay.match.observer import MatchObserver, Observation
from hmm_imitation.teamplay.match.plain_policy import PLAIN_TACTIC, PlainPolicy
from hmm_imitation.teamplay.match.policy import BallAction, MatchPolicy
from hmm_imitation.teamplay.match.routing import route_maneuver
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.support import (
    find_open_position,
    is_pass_imminent,
    separate_targets,
)
from hmm_imitation.teamplay.match.zones import Zones, ZoneTracker
from hmm_imitation.teamplay.soccer.ticks import Ticker
from hmm_imitation.world.field_transform import FieldTransformer
from hmm_imitation.world.records import SELF_NAME, Body, GameState, Play, Pose, View, Views
from hmm_imitation.world.stamps import to_seconds

TICK_S = 0.1
"""Period of the decisions. The goalkeeper's reflex and the primitives run in every frame."""

_PLAN_PERIOD_S, _SETUP_PLAN_PERIOD_S = 0.29, 4.0
"""Period of the assignment of positions, unless the situation changes; the second applies to a
robot that is still misplaced for a restart."""
_PARK_SPACING_M, _PARK_SLOT_COUNT = 0.9, 5
_SETUP_DEADBAND_M = 0.4
"""Before a restart, a smaller change of the target is ignored, so that the robot comes to rest."""
_READY_SPEED_M_S = 0.5
"""Speed limit of a robot that a teammate is about to pass to."""
_STAND = Maneuver("", "")


class MatchExecutor:
    """Joins the observer, the selection of roles, the policy and the rules.

    Attributes:
        state: The state at the last tick; None before the first.
    """

    def __init__(
        self, settings: Settings, policy: MatchPolicy | None, game_state: GameState
    ) -> None:
        """Create an executor of `policy`, or of the plain policy alone if it is None."""
        self._settings, self._policy = settings, policy
        self._plain_policy, self._kinematics = PlainPolicy(settings), Kinematics(settings)
        self._ticker, self._transformer = Ticker(TICK_S), FieldTransformer(settings.field)
        self._observer, self._history = (
            MatchObserver(settings),
            BallHistory(settings, not game_state.phase),
        )
        self._robot_selector = BallRobotSelector(settings)
        self._action_selector = BallActionSelector(settings)
        self._zone_tracker = ZoneTracker(settings)
        self._is_goalkeeper = settings.robot.number == 1
        self._game_state, self._is_restart_new = game_state, bool(game_state.restart)
        self._maneuver, self._role, self._tactic = _STAND, "", PLAIN_TACTIC
        self._position, self._plan_time_s, self._start_time_s = 0j, 0.0, 0.0
        self._situation: tuple[object, ...] = ()
        self.state: MatchState | None = None

    def handle_game_state(self, game_state: GameState) -> None:
        """Record the referee's state, which is repeated as a heartbeat."""
        previous, self._game_state = self._game_state, game_state
        is_same_restart = previous[-2:] == game_state[-2:] and (
            game_state.phase == "restart" or previous.phase == "setup"
        )
        self._is_restart_new |= bool(game_state.restart) and not is_same_restart
        if previous.phase != game_state.phase:
            self._ticker = Ticker(TICK_S)

    def step(self, views: Views, view: View) -> Play:
        """Return this robot's play for one frame, in which `view` is its own."""
        pose = views.status.pose or self._estimate_pose(views)
        time_s = to_seconds(views.stamp)
        has_ball_changed = self.state and (self.state.holder == SELF_NAME) != view.holds_ball
        if self._ticker.count_ticks(views.stamp) or has_ball_changed or self._is_shot(view):
            self._process_tick(views, view, pose, time_s)
        state, maneuver = self.state, self._maneuver
        assert state is not None
        station, aim = None, maneuver.aim
        rotation, origin = cmath.rect(1.0, -pose.heading), complex(pose.x, pose.y)
        if maneuver.station is not None:
            point = maneuver.station + maneuver.station_velocity * (time_s - state.time_s)
            point, velocity = (point - origin) * rotation, maneuver.station_velocity * rotation
            station = Body("station", point.real, point.imag, velocity.real, velocity.imag)
        if aim is None and view.ball:
            aim_body = view.ball
        else:
            aim = ((state.ball.position if aim is None else aim) - origin) * rotation
            aim_body = Body("aim", aim.real, aim.imag)
        return Play(
            views.stamp,
            maneuver.play,
            maneuver.module,
            views,
            maneuver.kick,
            maneuver.speed,
            station,
            maneuver.partner,
            self._role,
            tactic=self._tactic,
            aim=aim_body,
            pass_speed=maneuver.pass_speed,
        )

    def _estimate_pose(self, views: Views) -> Pose:
        """Return the pose by the goals and odometry, for a robot that is not localized."""
        body, _, heading, _ = self._transformer.build_scene(views).players[0]
        return Pose(body.x, body.y, heading or 0.0)

    def _is_shot(self, view: View) -> bool:
        """Return whether this is the goalkeeper and the ball comes at it fast."""
        ball = view.ball
        return (
            self._is_goalkeeper
            and ball is not None
            and ball.x * ball.vx + ball.y * ball.vy
            < -self._settings.robot.max_speed * ball.distance
        )

    def _process_tick(self, views: Views, view: View, pose: Pose, time_s: float) -> None:
        phase, history = self._game_state.phase, self._history
        if phase != "restart":
            self._start_time_s = time_s
        if self._is_restart_new:
            self._is_restart_new = False
            self._observer.handle_restart(self._game_state, time_s)
            history.handle_restart(self._game_state)
            self._action_selector.reset()
        self._observer.is_ball_placed = phase == "setup"
        seen = self._observer.observe_match(views, view, pose, time_s)
        state = history.update_state(seen, phase, self.state.ball_robot if self.state else "")
        ball_robot = self._robot_selector.select_robot(
            state, history.restart_taker, phase == "setup"
        )
        if ball_robot != state.ball_robot:
            state = state._replace(ball_robot=ball_robot, may_score=history.can_score(ball_robot))
        self.state = state
        if self._policy:
            self._policy.update_state(state)
        zones = self._zone_tracker.update_zones(state, seen.robot.position)
        if phase == "stopped":
            self._maneuver = _STAND
            return
        maneuver = self._plan_maneuver(state, seen, zones)
        self._tactic = maneuver.tactic or self._tactic
        self._maneuver = route_maneuver(maneuver, state, seen, zones, self._settings)

    def _plan_maneuver(self, state: MatchState, seen: Observation, zones: Zones) -> Maneuver:
        if self._game_state.phase == "park":
            return self._plan_parking()
        if state.ball_robot == SELF_NAME:
            self._situation = ()
            self._role = "goalkeeper" if self._is_goalkeeper else "ball"
            return self._plan_ball_maneuver(state, seen, zones)
        self._action_selector.reset()
        if self._is_goalkeeper:
            self._role = "goalkeeper"
            return self._plan_goalkeeping(state, seen)
        situation = (state.ball_robot, state.possession, state.restart, self._game_state.phase)
        period_s = _PLAN_PERIOD_S
        # Robots that see different teammates could otherwise swap targets until START.
        if self._game_state.phase == "setup" and not zones.is_allowed(seen.robot.position):
            period_s = _SETUP_PLAN_PERIOD_S
        if situation != self._situation or state.time_s - self._plan_time_s > period_s:
            self._situation, self._plan_time_s = situation, state.time_s
            self._assign_position(state, seen.robot, zones)
        speed = _READY_SPEED_M_S if is_pass_imminent(state, seen.robot) else math.inf
        return Maneuver("support", TRAVEL_MODULE, self._position, speed=speed)

    def _assign_position(self, state: MatchState, robot: MatchBody, zones: Zones) -> None:
        robots = [other for other in state.teammates if other.name != state.ball_robot]
        targets = list((self._policy and self._policy.select_positions(state)) or ())
        if len(targets) < len(robots):
            targets += self._plain_policy.list_positions(state)[len(targets) :]
        targets, cover = targets[: len(robots)], None
        if self._game_state.phase and self._observer.goalkeeper_tracker.is_missing:
            cover = find_cover_position(state, len(robots), self._settings.field)
        if cover is not None:
            targets.remove(min(targets, key=lambda target: target.real))
            targets.insert(0, cover)
        targets = separate_targets(targets, zones)
        index = assign_positions(robots, targets)[SELF_NAME]
        self._role, target = f"position_{index + 1}", targets[index]
        is_covering = cover is not None and index == 0
        if is_covering:
            self._role = "goal_cover"
        if self._game_state.phase == "setup":
            if abs(target - self._position) < _SETUP_DEADBAND_M:
                return
        elif state.possession == "teammate" and not is_covering:
            target = find_open_position(state, robot, target, self._kinematics, self._settings)
        self._position = target

    def _plan_parking(self) -> Maneuver:
        """Line up along the own half of the touch line at -y, in the order of the numbers."""
        field, slot = self._settings.field, (self._settings.robot.number - 1) % _PARK_SLOT_COUNT
        station = complex((slot - _PARK_SLOT_COUNT) * _PARK_SPACING_M, -field.width / 2)
        return Maneuver("park", TRAVEL_MODULE, station, station + 1j * field.width)

    def _plan_goalkeeping(self, state: MatchState, seen: Observation) -> Maneuver:
        point = find_blocking_point(state.ball, seen.robot.position, self._settings)
        if point is None or state.holder or self._game_state.phase == "setup":
            point = compute_guard_position(state, self._kinematics, self._settings)
            return Maneuver("guard", TRAVEL_MODULE, point)
        return Maneuver("save", FETCH_MODULE, point)

    def _plan_ball_maneuver(self, state: MatchState, seen: Observation, zones: Zones) -> Maneuver:
        settings, is_setup = self._settings, self._game_state.phase == "setup"
        if state.restart == "dropped_ball":
            station = state.ball.position - settings.rules.dropped_ball_distance
            return Maneuver("line_up", TRAVEL_MODULE, station)
        if state.restart or state.holder == SELF_NAME:
            kick = self._select_kick(state, seen, zones)
            if (state.holder == SELF_NAME and not is_setup) or kick.aim is None:
                return kick._replace(speed=0.0) if state.restart else kick
            elapsed_s = None if is_setup else state.time_s - self._start_time_s
            approach = plan_restart_approach(state, seen, kick.aim, elapsed_s, settings)
            return approach._replace(tactic=kick.tactic)
        self._action_selector.reset()
        if holder := next((r for r in state.opponents if r.name == state.holder), None):
            return plan_tackle(state, seen, holder, settings)
        if self._is_goalkeeper and abs(state.ball.velocity) > settings.behavior.max_catch_speed:
            return self._plan_goalkeeping(state, seen)
        if (block := self._robot_selector.block) is not None:
            return Maneuver("block", TRAVEL_MODULE, block)
        return plan_interception(state, seen, self._kinematics)

    def _select_kick(self, state: MatchState, seen: Observation, zones: Zones) -> Maneuver:
        if state.restart == "penalty":
            return Maneuver("shoot", "shoot", aim=self._settings.field.length / 2 + 0j, kick=True)
        return self._action_selector.select_maneuver(state, seen, self._iter_actions(state), zones)

    def _iter_actions(self, state: MatchState) -> Iterator[BallAction]:
        """Yield the policy's actions and then the plain ones; neither is asked until needed."""
        yield from (self._policy and self._policy.select_action(state)) or ()
        yield from self._plain_policy.list_actions(state)

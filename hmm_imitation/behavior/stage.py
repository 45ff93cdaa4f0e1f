"""The `behavior` stage: runs the module that the play selects, and records experience."""

import math

import numpy as np

from hmm_imitation.behavior.dribble_rule import DribbleRule
from hmm_imitation.behavior.experience import ExperienceRecorder
from hmm_imitation.behavior.exploration import Explorer
from hmm_imitation.behavior.goal_rule import is_shot_legal
from hmm_imitation.behavior.learning_gate import LearningGate
from hmm_imitation.behavior.match_control import MatchControl
from hmm_imitation.behavior.motion_check import MotionCheck
from hmm_imitation.behavior.observational_learning import ObservationalLearner
from hmm_imitation.behavior.option_policy import OptionPolicy
from hmm_imitation.behavior.primitives import Primitives
from hmm_imitation.behavior.reception import is_ball_incoming, is_receiver
from hmm_imitation.behavior.search import ObjectSearch
from hmm_imitation.settings import Settings
from hmm_imitation.settings.behavior import AUTO_BEHAVIOR
from hmm_imitation.settings.definitions import Entity
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import TransitionCounts
from hmm_imitation.values.grid import StateGrid
from hmm_imitation.values.learning import solve_module
from hmm_imitation.values.module import BehaviorModule, BehaviorModules, get_option_tables
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.values.solve_schedule import SolveSchedule
from hmm_imitation.values.variables import Situation, create_situation
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import limit_length
from hmm_imitation.world.records import (
    Body,
    Command,
    DriveState,
    GameState,
    Intentions,
    Motion,
    Play,
    Values,
    Velocity,
    View,
    Views,
)
from hmm_imitation.world.stamps import is_time_jump, to_seconds
from hmm_imitation.world.stop_reasons import StopReason

_SWITCH_HYSTERESIS_FACTOR = 1.03
"""`auto` switches only to a module whose value exceeds the active one's by this factor."""
_LANDMARKS: tuple[Entity, ...] = ("ball", "goal")
_LANE_HALF_WIDTH_M = 0.5
"""A robot whose centre is nearer than this to the line of a kick can deflect the ball."""


class Behavior:
    """`step` and `observe_intentions` only count, in the stage's own copy of the modules.

    The policies change only in `solve_modules`, which another thread may call meanwhile. `learn`,
    `explore` and the caps are read from `settings` in every frame. `at_goal` says that the running
    module has arrived and holds its position. `visited_states` holds the states in which a policy
    has been looked up since the last `reset`. `dribble_rule` and `option_policy` take precedence
    over the modules' policies, in that order.

    Own experience counts only once the robot is seen to have moved as commanded, and a kick
    only if its lane is clear. Training, where nothing hinders the robot, turns both checks off with
    `validate_experience`.
    """

    def __init__(
        self,
        settings: Settings,
        modules: BehaviorModules,
        rng: np.random.Generator,
        validate_experience: bool = True,
        learning_gate: LearningGate | None = None,
    ) -> None:
        self._learning_gate = learning_gate or LearningGate()
        self._last_solve_stamp: int | None = None
        self.settings, self._rng = settings, rng
        self._motion_check = MotionCheck() if validate_experience else None
        self.modules = {name: module.copy() for name, module in modules.items()}
        self._primitives = {
            name: Primitives(settings, module.grid.definition) for name, module in modules.items()
        }
        self.option_policy = OptionPolicy(settings, get_option_tables(self.modules))
        self._solve_schedule = SolveSchedule(self.modules)
        self._explorers: dict[str, Explorer] = {}
        self._values: Values | None = None
        self._module_override, self._stamp, self._version = "", 0, 0
        self.reset()

    def reset(self) -> None:
        """Clear all episode state. The modules and the module override are kept."""
        self._observational_learner = ObservationalLearner(self.settings, self.modules)
        self._searches: dict[str, ObjectSearch] = {}
        self.dribble_rule = DribbleRule(self.settings)
        self._match_control = MatchControl(self.settings, get_option_tables(self.modules))
        self._has_aim = False
        self._active_module = ""
        self.at_goal = False
        self.visited_states: set[int] = set()
        self.discard_pending_experience()

    def discard_pending_experience(self) -> None:
        """Discard pending actions and kicks. Call this when the robot does not execute the
        commands.
        """
        self._experience = ExperienceRecorder(self.settings.behavior.tick, self._get_own_counts)
        self._is_holding_after_success = False
        self.option_policy.reset()
        if self._motion_check is not None:
            self._motion_check.reset()

    def handle_drive_state(self, state: DriveState) -> None:
        """Discard the pending experience if `state` shows that a command was not executed."""
        if not self._learning_gate.record_drive_state(state):
            self.discard_pending_experience()

    def handle_game_state(self, state: GameState, now: int) -> None:
        """Record the game `state`, received at monotonic time `now` (nanoseconds)."""
        self._learning_gate.heartbeat.handle_game_state(state, now)

    def get_pause_reason(self, now: int) -> StopReason | None:
        """Return why observations are not counted at monotonic time `now`, or None if they are."""
        timeout_s = self.settings.drive.heartbeat_timeout
        return self._learning_gate.heartbeat.get_stop_reason(now, timeout_s)

    def solve_if_due(self, stamp: int) -> None:
        """Solve the modules that are due, once per `behavior.solve_period` of frame stamps."""
        if self._last_solve_stamp is None:
            self._last_solve_stamp = stamp
        if abs(to_seconds(stamp - self._last_solve_stamp)) >= self.settings.behavior.solve_period:
            self._last_solve_stamp = stamp
            names = self._solve_schedule.select_due_modules(self.settings.behavior.explore)
            self._solve_selected_modules(names)

    def select_module(self, name: str) -> None:
        """Override the play's module by `name`; `auto` selects by value, and '' removes the
        override.
        """
        choices = [
            n
            for n, module in self.modules.items()
            if "station" not in module.grid.required_entities
        ]
        if name not in ("", AUTO_BEHAVIOR, *choices):
            raise InputError(
                f"no behaviour {name!r}; choose {', '.join(choices)} or {AUTO_BEHAVIOR}"
            )
        self._module_override = name

    @property
    def outcome(self) -> bool | None:
        """Whether an own attempt succeeded or failed in the last step; None if none ended."""
        return self._experience.outcome

    def get_values(self) -> Values:
        """Return the latest snapshot. Its version increases whenever `solve_modules` updates a
        module.
        """
        if self._values is None:
            self._values = create_values_snapshot(self.modules)
        return self._values

    def solve_modules(self, force: bool = False) -> bool:
        """Recompute values and policies of modules with new experience, or of all if `force`.

        Returns:
            Whether any module was solved.
        """
        stale = list(self.modules) if force else self._solve_schedule.list_stale_modules()
        self._solve_selected_modules(stale)
        return bool(stale)

    def _solve_selected_modules(self, names: list[str]) -> None:
        for name in names:
            module = self.modules[name]
            self._solve_schedule.record_solve(name)
            module.solution = solve_module(module, self.settings.behavior)
            if module.options is not None:
                module.options.solve()
            if self.settings.behavior.explore:
                self._explorers[name] = Explorer(module, self.settings.behavior)
        if names:
            self._version += 1
            self._values = create_values_snapshot(self.modules, self._stamp, self._version)

    def warm_up(self) -> None:
        """Build the explorers and trigger JIT compilation, so that the control loop is not delayed
        later.
        """
        ObservationalLearner(self.settings, self.modules).warm_up()
        for name, module in self.modules.items():
            if name not in self._explorers:
                self._explorers[name] = Explorer(module, self.settings.behavior)

    def observe_intentions(self, intentions: Intentions, now: int | None = None) -> None:
        """Count the observed agents' transitions, if `behavior.learn` is set and the game runs.

        `now` is on the clock of `handle_game_state`, and defaults to the stamp of `intentions`.
        """
        is_paused = self.get_pause_reason(intentions.stamp if now is None else now)
        if self.settings.behavior.learn and not is_paused:
            self._observational_learner.observe_intentions(intentions)

    def step(self, play: Play) -> Command:
        """Return the command that executes `play` in one frame."""
        if not self._learning_gate.is_execution_confirmed(play.stamp, self.settings):
            self.discard_pending_experience()
        command = self._compute_command(play)
        self._learning_gate.record_command(command, self.settings)
        return command

    def _compute_command(self, play: Play) -> Command:
        if is_time_jump(self._stamp, play.stamp):
            self._searches.clear()
            self.discard_pending_experience()
        self._stamp, view, self.at_goal = play.stamp, play.views.own, False
        if self._module_override:
            play = Play(play.stamp, play.play, self._module_override, play.views)
        if view is None:
            self.discard_pending_experience()
            return Command(play.stamp, "", Motion(), play.views)
        view = self._correct_held_ball(view)
        if self._has_aim != (play.aim is not None):
            self._has_aim = not self._has_aim
            self.discard_pending_experience()
        if play.aim is not None:
            return self._compute_aimed_command(play, play.aim, view)
        self._experience.update_kick_outcome(view, play.stamp)
        self.dribble_rule.update(play.stamp, view, play.views.status)
        self.option_policy.update(play, view, self.dribble_rule.is_releasing)
        name = self._resolve_module(play, view)
        self._is_holding_after_success = name == self._active_module and (
            self._is_holding_after_success or self.outcome is True
        )
        self._active_module = name
        if name:
            motion = self._compute_legal_motion(name, play, view)
        else:
            self._experience.discard_pending_action()
            motion = Motion(dribbler=view.holds_ball)
        if self._motion_check is not None and self.settings.behavior.learn:
            self._motion_check.update_window(play.stamp, play.views, motion.velocity)
            if self.outcome is not None:
                self._motion_check.commit_if_mobile()
        return Command(play.stamp, name, motion, play.views)

    def _compute_aimed_command(self, play: Play, aim: Body, view: View) -> Command:
        """Return the command for a play that states its aim, so that no policy has to find one."""
        self.dribble_rule.update(play.stamp, view, play.views.status)
        if play.module not in self.modules:
            return Command(play.stamp, "", Motion(), play.views)
        motion = self._match_control.compute_motion(
            play, aim, view, _get_own_velocity(play, view), self.dribble_rule
        )
        if self.settings.behavior.explore:
            motion = self._limit_motion(motion, play._replace(kick=True), view.holds_ball)
        return Command(play.stamp, play.module, motion, play.views)

    def _compute_legal_motion(self, name: str, play: Play, view: View) -> Motion:
        """Return the motion of the module `name`, unless the ball has to be released first."""
        if self.dribble_rule.is_releasing:
            self._experience.discard_pending_action()
            return self.dribble_rule.compute_release_motion(view, _get_own_velocity(play, view))
        own_velocity = _get_own_velocity(play, view)
        if motion := self.option_policy.compute_motion(play, own_velocity, self.dribble_rule):
            self._experience.discard_pending_action()
            unrestricted = play._replace(kick=True, speed=math.inf)
            motion = self._limit_motion(motion, unrestricted, True)
            return self.dribble_rule.limit_motion(motion, play.views, math.inf)
        is_off_ball = not view.holds_ball and self.modules[name].grid.definition.target == "station"
        if is_off_ball and (station := self.option_policy.find_free_station(play)):
            play = play._replace(station=station, speed=math.inf)
        motion = self._limit_motion(self._run_module(name, play, view), play, view.holds_ball)
        if not view.holds_ball:
            return motion
        situation = self._build_situation(name, play, view)
        target = getattr(situation, self.modules[name].grid.definition.target)
        target_distance = math.inf if target is None else target.distance
        return self.dribble_rule.limit_motion(motion, play.views, target_distance)

    def _get_own_counts(self, module: BehaviorModule) -> TransitionCounts:
        check = self._motion_check
        return module.own if check is None else check.get_pending_counts(module)

    def _resolve_module(self, play: Play, view: View) -> str:
        """Return the play's module or, for `auto`, the kicking module with the highest value."""
        if play.module != AUTO_BEHAVIOR:
            return play.module if play.module in self.modules else ""
        values = {}
        for name, module in self.modules.items():
            if self._experience.has_pending_kick(module) or (
                self._is_holding_after_success and name == self._active_module
            ):
                return name
            if module.grid.definition.ends_with_kick:
                state = module.grid.compute_state(self._build_situation(name, play, view))
                value = 0.0 if state is None else module.solution.values[state]
                values[name] = value * (
                    _SWITCH_HYSTERESIS_FACTOR if name == self._active_module else 1.0
                )
        return max(values, key=values.__getitem__, default="")

    def _run_module(self, name: str, play: Play, view: View) -> Motion:
        module, experience, stamp = self.modules[name], self._experience, play.stamp
        grid, situation = module.grid, self._build_situation(name, play, view)
        state = grid.compute_state(situation)
        self._record_detections(module, situation, play)
        if self._should_wait_after_kick(module, view):
            return Motion()
        if state is None or getattr(situation, grid.definition.target) is None:
            experience.discard_pending_action()
            return self._search_missing_object(module, situation, play)
        reached = self.at_goal = not grid.definition.ends_with_kick and grid.is_goal_reached(
            situation
        )
        # Transitions under a play's speed or kick restriction do not represent the actions'
        # effects.
        has_kick_position = grid.definition.ends_with_kick and play.station is not None
        is_unrestricted = (
            play.kick and play.speed >= self.settings.robot.max_speed and not has_kick_position
        )
        should_record = self.settings.behavior.learn and is_unrestricted
        if should_record:
            experience.record_transition(module, state, situation, reached, stamp)
        else:
            experience.discard_pending_action()
        action = Action.STAY if reached else self._select_action(name, state, stamp)
        if action == Action.STAY and not reached and not situation.held:
            return Motion()
        motion = self._execute_action(name, action, situation, play, view)
        if motion.kick and play.kick:
            blocked = self._motion_check is not None and _is_lane_blocked(
                grid, situation, play.views
            )
            experience.record_kick(module, state, situation, stamp, should_record and not blocked)
        elif should_record and not experience.has_pending_kick(module):
            experience.record_action(module, state, situation, action, stamp)
        return motion

    def _execute_action(
        self, name: str, action: int, situation: Situation, play: Play, view: View
    ) -> Motion:
        """Return the motion of `action`, or the one that the rules or the play's station call for.

        A play's station is the position of its kick, or the position at which it receives a pass.
        """
        module, primitives = self.modules[name], self._primitives[name]
        definition, own_velocity = module.grid.definition, _get_own_velocity(play, view)
        if situation.held and definition.ends_with_kick:
            is_kick_due = play.station is not None and bool(module.solution.policy.any())
            if definition.target == "goal" and not is_shot_legal(
                view, play.views.status.pose, self.settings
            ):
                action = Action.TO_TARGET if is_kick_due or action == Action.KICK else action
            elif is_kick_due:
                return primitives.compute_standing_kick_motion(situation, own_velocity)
        motion = primitives.compute_motion(action, situation, own_velocity)
        can_receive = definition.target == "station" or (bool(play.role) and motion.dribbler)
        if situation.held or not (can_receive and is_ball_incoming(view)):
            return motion
        if view.ball is not None and is_receiver(play.views, self.settings.drive.hardest_pass):
            self._experience.discard_pending_action()
            return primitives.compute_reception_motion(view.ball, own_velocity)
        return motion._replace(dribbler=True)

    def _should_wait_after_kick(self, module: BehaviorModule, view: View) -> bool:
        """Return whether an own kick is pending or has succeeded, in which case the ball is not
        chased.
        """
        grid = module.grid
        if view.holds_ball or not grid.definition.ends_with_kick:
            self._is_holding_after_success = False
        elif self._is_holding_after_success:
            self._is_holding_after_success = any(
                map(grid.is_goal_reached, grid.extract_situations(view).values())
            )
        return self._is_holding_after_success or (
            not view.holds_ball and self._experience.has_pending_kick(module)
        )

    def _select_action(self, name: str, state: int, stamp: int) -> int:
        module = self.modules[name]
        self.visited_states.add(state)
        if not (self.settings.behavior.explore and self.settings.behavior.learn):
            return int(module.solution.policy[state])
        if name not in self._explorers:
            self._explorers[name] = Explorer(module, self.settings.behavior)
        return self._explorers[name].select_action(state, stamp, self._rng)

    def _build_situation(self, name: str, play: Play, view: View) -> Situation:
        """Build a module's situation. `view.teammates` holds only robots with the team marker, so
        no other is passed to.
        """
        teammates = view.teammates
        teammate = next(
            (candidate for candidate in teammates if candidate.name == play.partner),
            teammates[0] if teammates else None,
        )
        primitives = self._primitives[name]
        primitives.pass_arrival_speed = play.pass_speed or self.settings.behavior.pass_arrival_speed
        return primitives.predict_receiver(create_situation(view, teammate, play.station))

    def _correct_held_ball(self, view: View) -> View:
        """Replace a held ball's measured position by the dribbler's, where the camera is
        inaccurate.
        """
        if not view.holds_ball:
            return view
        return view._replace(ball=Body("ball", self.settings.robot.hold_distance, 0.0))

    def _record_detections(self, module: BehaviorModule, situation: Situation, play: Play) -> None:
        for object_name in (*_LANDMARKS, *module.grid.required_entities):
            if (body := getattr(situation, object_name)) is not None:
                self._get_search(object_name).record_detection(play.stamp, body, play.views.status)

    def _search_missing_object(
        self, module: BehaviorModule, situation: Situation, play: Play
    ) -> Motion:
        """Search for a missing object, unless the module is untrained. A station needs its
        landmarks.
        """
        missing = [
            object_name
            for object_name in module.grid.required_entities
            if getattr(situation, object_name) is None
        ]
        if "station" in missing:
            missing = [
                object_name for object_name in _LANDMARKS if getattr(situation, object_name) is None
            ]
        if not missing or not module.solution.policy.any():
            return Motion(dribbler=situation.held)
        if "ball" not in missing and not situation.held and module.grid.definition.ends_with_kick:
            # Fetch the ball first, since the target may become visible meanwhile.
            distant_body = Body("", self.settings.field.length, 0.0)
            assumed = situation._replace(**dict.fromkeys(missing, distant_body))  # type: ignore[arg-type]
            if (state := module.grid.compute_state(assumed)) is not None:
                self.visited_states.add(state)
                if module.solution.policy[state] == Action.TO_BALL:
                    primitives = self._primitives[self._active_module]
                    return primitives.compute_motion(Action.TO_BALL, assumed, Velocity())
        return self._get_search(min(missing)).compute_motion(play.stamp, play.views.status)

    def _get_search(self, object_name: str) -> ObjectSearch:
        if object_name not in self._searches:
            self._searches[object_name] = ObjectSearch(self.settings)
        return self._searches[object_name]

    def _limit_motion(self, motion: Motion, play: Play, held: bool) -> Motion:
        behavior, speed, kick = self.settings.behavior, max(play.speed, 0.0), motion.kick
        if behavior.explore:
            speed = min(speed, behavior.exploration_speed)
            kick = min(kick, behavior.exploration_kick)
        if not play.kick and self.modules[self._active_module].grid.definition.ends_with_kick:
            speed, kick = 0.0 if held else speed, 0.0
        vx, vy, omega = motion.velocity
        return Motion(Velocity(*limit_length(vx, vy, speed), omega), motion.dribbler, kick)


def _get_own_velocity(play: Play, view: View) -> Velocity:
    odometry = play.views.status.odometry
    return Velocity(view.vx, view.vy, 0.0 if odometry is None else odometry.velocity.omega)


def _is_lane_blocked(grid: StateGrid, situation: Situation, views: Views) -> bool:
    """Return whether something that `grid` does not describe is in the way of a kick ahead."""
    target = getattr(situation, grid.definition.target)
    described = {
        body.name
        for object_name in grid.required_entities
        if (body := getattr(situation, object_name))
    }
    return any(
        0 < body.x < target.distance and abs(body.y) < _LANE_HALF_WIDTH_M
        for body in views.obstacles
        if body.name not in described
    )

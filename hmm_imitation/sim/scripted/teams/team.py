"""The logic that all scripted teams share: roles, restarts and legal motion."""

import math
from abc import ABC, abstractmethod
from itertools import permutations
from operator import getitem, itemgetter
from random import Random
from typing import ClassVar

from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.teams.goalkeeper import compute_goalkeeper_action
from hmm_imitation.sim.scripted.teams.navigation import Navigator
from hmm_imitation.sim.scripted.teams.options import Option, OptionSelector, Preferences
from hmm_imitation.sim.scripted.teams.skills import Action, Skills
from hmm_imitation.sim.scripted.teams.state import MatchState, Robot, normalize_vector
from hmm_imitation.sim.scripted.teams.zones import Zones, route_around_area
from hmm_imitation.world.records import GameState, Motion, Scene

_PLANNING_PERIOD_S, _FORMATION_PERIOD_S = 0.19, 0.55
_ROLE_HYSTERESIS_S = 0.3
_SLOW_BALL_SPEED_M_S = 1.5
_SUPPORT_DISTANCE_M = 1.4
"""Distance from the ball of all robots but the one that plays it."""
_SUPPORT_OFFSETS_M = (0j, 1.1j, -1.1j, -1.3, -1 + 2j, -1 - 2j, -2.5 + 1j, -2.5 - 1j)
"""Shifts of a supporting position, with the real axis along the pass."""
_OPEN_CLEARANCE_M, _MIN_RECEIVER_DISTANCE_M = 0.6, 2.2
_OFFSET_COST, _TRAVEL_COST, _SHOT_CHANCE_WEIGHT = 0.2, 0.12, 0.6
"""Metres of a pass's clearance that equal one metre from the formation, one metre of travel, or
an open shot."""
_JITTER_SIGMA_M, _JITTER_PERIOD_S = 0.3, 5.0
_CONTAINMENT_DISTANCE_M = 1.8
_MIN_OPPONENT_LEAD_S = 0.35
"""A loose ball is conceded to an opponent that reaches it this much earlier."""
_PARK_SPACING_M = 0.9
_SETUP_FRACTION = 0.5
"""Robots move to their formation for this fraction of `rules.setup_timeout`."""


class ScriptedTeam(ABC):
    """A `Strategy` in which one robot plays the ball and the others keep a style's formation.

    Attributes:
        preferences: The weights of the holder's options.
        pressing_line: The team tackles up to this x, as a fraction of half the field's length.
    """

    preferences: ClassVar[Preferences]
    pressing_line: ClassVar[float] = math.inf

    def __init__(self, settings: Settings, seed: int) -> None:
        self.state = state = MatchState(settings)
        self._random = Random(int(seed))
        self._navigator, self._zones = Navigator(state), Zones(state)
        self._skills = Skills(state, self._navigator)
        self._selector = OptionSelector(state, self._navigator, self.preferences, self._random)
        self._ball_player: Robot | None = None
        self._receiver: Robot | None = None
        self._option: Option | None = None
        self._opponent_catch: complex | None = None
        self._targets: dict[Robot, complex] = {}
        self._jitters: list[complex] = []
        self._planned_situation: tuple[object, ...] = ()
        self._planning_time = self._formation_time = self._jitter_time = -math.inf

    @abstractmethod
    def compute_attack_positions(self) -> list[complex]:
        """Return three supporting positions while the team has the ball, by priority."""

    @abstractmethod
    def compute_defense_positions(self) -> list[complex]:
        """Return three positions while the other team has the ball, by priority."""

    def step(self, scene: Scene, game_state: GameState) -> dict[str, Motion]:
        """Return each own robot's motion for one frame; see `Strategy.step`."""
        state = self.state
        state.update(scene, game_state)
        if game_state.phase == "park":
            return self._compute_parking_motions()
        if not game_state.playing or not state.teammates:
            return {robot.name: Motion() for robot in state.teammates}
        situation = (state.holder, state.restart, state.is_setup, *state.teammates)
        is_due = not 0 <= state.time - self._planning_time < _PLANNING_PERIOD_S
        is_new_situation = situation != self._planned_situation
        if is_due or is_new_situation:
            self._planned_situation, self._planning_time = situation, state.time
            self._update_plan(is_new_situation)
        return {robot.name: self._compute_motion(robot) for robot in state.teammates}

    def list_field_robots(self) -> list[Robot]:
        """Return the robots that play the ball or keep the formation."""
        state = self.state
        # A single field robot needs the goalkeeper as the second robot to touch the ball.
        needs_goalkeeper = (
            len(state.teammates) == 2
            and state.has_possession
            and not state.can_score
            and state.restart != "penalty"
        )
        return state.teammates[0 if needs_goalkeeper else 1 :]

    def get_max_speed(self, robot: Robot) -> float:
        """Return the top speed of `robot`, m/s."""
        return self.state.settings.robot.max_speed

    def select_option(self, robot: Robot, receivers: dict[Robot, complex]) -> Option:
        """Return what `robot`, which holds the ball or takes a restart, does with the ball."""
        return self._selector.select_option(robot, receivers, self._option)

    def _compute_parking_motions(self) -> dict[str, Motion]:
        """Line the robots up on the own half of the touch line at -y, facing the field."""
        state, navigator, motions = self.state, self._navigator, {}
        for index, robot in enumerate(reversed(state.teammates), 1):
            target = complex(-index * _PARK_SPACING_M, -state.settings.field.width / 2)
            velocity = navigator.limit_at_robots(robot, navigator.compute_velocity(robot, target))
            motions[robot.name] = navigator.create_motion(robot, velocity, 1j)._replace(
                dribbler=False
            )
        return motions

    def _predict_opponent_catch(self, robots: list[Robot]) -> complex | None:
        """Return where an opponent catches a loose ball well before `robots`; otherwise None."""
        state, find_interception = self.state, self._skills.find_interception
        if state.holder or state.restart or self._receiver or not (robots and state.others):
            return None
        time, point = min(map(find_interception, state.others), key=itemgetter(0))
        is_first = all(find_interception(r)[0] > time + _MIN_OPPONENT_LEAD_S for r in robots)
        return point if is_first else None

    def _update_plan(self, is_new_situation: bool) -> None:
        state, robots = self.state, self.list_field_robots()
        self._opponent_catch = self._predict_opponent_catch(robots)
        if self._opponent_catch is not None:
            state.focus, state.has_possession = self._opponent_catch, False
        self._ball_player = player = self._select_ball_player(robots)
        if player and player is self._receiver and not (state.holder or state.restart):
            state.focus = player.position
        period = _FORMATION_PERIOD_S if state.has_possession else _PLANNING_PERIOD_S
        is_due = not 0 <= state.time - self._formation_time < period
        supporters = [robot for robot in robots if robot is not player]
        if is_due or is_new_situation or self._targets.keys() != set(supporters):
            self._formation_time = state.time
            self._assign_positions(supporters)
        if state.holder or state.is_setup:
            self._receiver = None
        if not player or not (player is state.holder or state.restart):
            self._option = None
        elif not (state.restart and self._option and player is state.holder):
            self._option = self.select_option(player, self._targets)
        if self._option:
            self._receiver = self._option.receiver

    def _select_ball_player(self, robots: list[Robot]) -> Robot | None:
        state = self.state
        if state.restart and not state.has_possession:
            return None
        if state.holder in state.teammates and not state.is_setup:
            return state.holder
        if state.restart:
            robots = state.teammates[1:] or state.teammates
        elif state.holder or abs(state.ball_velocity) < _SLOW_BALL_SPEED_M_S:
            # No third robot may join a duel.
            nearest = min(state.teammates, key=lambda robot: abs(robot.position - state.ball))
            is_at_ball = abs(nearest.position - state.ball) < 2 * state.settings.robot.hold_distance
            if is_at_ball and nearest is not state.restart_kicker:
                return nearest if nearest in robots else None
        elif self._receiver and self._receiver in robots:
            direction = normalize_vector(self._receiver.position - state.ball)
            if (state.ball_velocity / direction).real > _SLOW_BALL_SPEED_M_S:
                return self._receiver

        def compute_cost(robot: Robot) -> float:
            if not state.restart and (state.holder or self._opponent_catch is not None):
                block = state.focus + _SUPPORT_DISTANCE_M * normalize_vector(
                    -state.goal - state.focus
                )
                cost = abs(block - robot.position - robot.velocity / 3) / self.get_max_speed(robot)
            else:
                cost = self._skills.find_interception(robot)[0]
            return cost - _ROLE_HYSTERESIS_S * (robot is self._ball_player)

        candidates = [r for r in robots if state.restart or r is not state.restart_kicker]
        return min(candidates, key=compute_cost, default=None)

    def _assign_positions(self, robots: list[Robot]) -> None:
        state, gauss = self.state, self._random.gauss
        is_attacking = state.has_possession
        positions = (
            self.compute_attack_positions() if is_attacking else self.compute_defense_positions()
        )
        if state.restart and is_attacking:
            # Opponents keep their distance from a restart, so a short pass is safe.
            index = min(
                range(min(len(robots), 3)), key=lambda i: abs(positions[i] - state.focus), default=0
            )
            direction = normalize_vector(positions[index] - state.focus)
            positions[index] = state.focus + direction * self._zones.get_restart_distance()
        if state.setup_duration > _SETUP_FRACTION * state.settings.rules.setup_timeout:
            # Robots that mark each other never come to rest, so each keeps its current position.
            positions = [robot.position for robot in robots]
        elif not self._ball_player:
            direction = normalize_vector(-state.goal - state.focus)
            positions.insert(0, state.focus + direction * _SUPPORT_DISTANCE_M)
        if abs(state.time - self._jitter_time) > _JITTER_PERIOD_S:
            self._jitter_time = state.time
            self._jitters = [
                complex(gauss(0.0, _JITTER_SIGMA_M), gauss(0.0, _JITTER_SIGMA_M)) for _ in range(4)
            ]
        ball_distance = self._zones.get_restart_distance() if state.restart else _SUPPORT_DISTANCE_M
        targets: list[complex] = []
        for index, position in enumerate(positions[: len(robots)]):
            jitter = self._jitters[index] * (is_attacking and not state.is_setup)
            targets.append(self._constrain_target(position + jitter, targets, ball_distance))
        costs = [{robot: abs(robot.position - one) ** 2 for robot in robots} for one in targets]
        order = min(
            permutations(robots, len(targets)), key=lambda order: sum(map(getitem, costs, order))
        )
        self._targets = dict(zip(order, targets, strict=True))
        if is_attacking and not state.is_setup:
            for robot, target in self._targets.items():
                self._targets[robot] = self._find_open_position(robot, target, ball_distance)

    def _constrain_target(
        self, target: complex, occupied: list[complex], ball_distance: float
    ) -> complex:
        """Return a legal position near `target` that is apart from the `occupied` ones."""
        state = self.state
        spacing = 4 * state.settings.robot.radius
        opponents = state.others if state.is_setup else []
        # Shifts of a target deep inside a closed region would all be moved to the same position.
        target = self._zones.constrain_position(target, ball_distance)
        for offset in (0, 1j, -1j, 1.2, -1.2, 2j, -2j, 2, -2):
            position = self._zones.constrain_position(
                target + 1.1 * spacing * offset, ball_distance
            )
            is_free = all(abs(position - other.position) >= 0.7 * spacing for other in opponents)
            if is_free and all(abs(position - other) >= spacing for other in occupied):
                break
        return position

    def _find_open_position(self, robot: Robot, target: complex, ball_distance: float) -> complex:
        """Return the position near `target` that a pass reaches with the best clearance."""
        state, selector = self.state, self._selector
        origin = state.focus
        speed = selector.compute_pass_speed(abs(target - origin))
        direction, scores = normalize_vector(target - origin), {}
        for offset in _SUPPORT_OFFSETS_M:
            position = self._zones.constrain_position(
                target + offset * direction, max(ball_distance, _MIN_RECEIVER_DISTANCE_M)
            )
            clearance = selector.compute_clearance(origin, position, speed)
            if not offset and clearance >= _OPEN_CLEARANCE_M:
                return position
            scores[position] = (
                min(clearance, _OPEN_CLEARANCE_M)
                + _SHOT_CHANCE_WEIGHT * selector.compute_shot_chance(position)
                - _OFFSET_COST * abs(position - target)
                - _TRAVEL_COST * abs(position - robot.position)
            )
        return max(scores, key=scores.__getitem__)

    def select_action(self, robot: Robot) -> Action:
        """Return what `robot` does in this frame, before the areas and other robots limit it."""
        state, skills = self.state, self._skills
        if not (state.holder or state.restart) and skills.is_at_dribble_limit(robot):
            # The release counts only once the ball has been away for `rules.release_duration`.
            return Action(robot.position, state.ball - robot.position, robot.velocity / 2)
        if robot is not self._ball_player:
            if robot is state.teammates[0] and robot not in self._targets:
                return compute_goalkeeper_action(state, skills, robot)
            ball_gap = 0.6 * _SUPPORT_DISTANCE_M * (abs(state.ball_velocity) < _SLOW_BALL_SPEED_M_S)
            if state.restart and not state.is_setup:
                ball_gap = self._zones.get_restart_distance() - 0.1
            target = self._targets.get(robot, robot.position)
            if state.is_setup and (other := self._find_enclosed_neighbor(robot)):
                target = robot.position + normalize_vector(robot.position - other.position)
            return Action(target, state.ball - robot.position, ball_gap=ball_gap)
        if self._option and robot is state.holder and not state.is_setup:
            action = skills.execute_option(robot, self._option)
            if (
                action.kick_speed
                and not state.restart
                and self._selector.is_blocked(robot.position, self._option.target)
            ):
                return action._replace(kick_speed=0.0)
            return action
        if self._option:
            is_before_kickoff = state.restart == "kickoff" and state.is_setup
            target = state.goal if is_before_kickoff else self._option.target
            return skills.compute_restart_approach(robot, target)
        if not state.holder:
            if self._opponent_catch is None:
                return skills.intercept_ball(robot)
            return skills.compute_block(robot, self._opponent_catch)
        if state.ball.real > self.pressing_line * state.goal.real:
            offset = _CONTAINMENT_DISTANCE_M * normalize_vector(-state.goal - state.ball)
            return Action(state.ball + offset, state.ball - robot.position)
        return skills.compute_tackle(robot, state.holder)

    def _find_enclosed_neighbor(self, robot: Robot) -> Robot | None:
        """Return a robot that `robot` keeps from leaving the circle around a restart."""
        state, kicker_gap = self.state, 3 * self.state.settings.robot.hold_distance
        max_distance = min(
            abs(robot.position - state.focus), self._zones.get_restart_distance() - 0.2
        )
        for other in robot.neighbors:
            is_adjacent = abs(other.position - robot.position) < 3 * state.settings.robot.radius
            if is_adjacent and kicker_gap < abs(other.position - state.focus) < max_distance:
                return other
        return None

    def _compute_motion(self, robot: Robot) -> Motion:
        state, navigator, action = self.state, self._navigator, self.select_action(robot)
        corner, waypoint = None, action.target
        if not (state.is_setup or (robot is state.teammates[0] and robot.position.real < 0)):
            corner = self._zones.get_area_corner(robot, robot is self._ball_player)
            waypoint = route_around_area(robot.position, action.target, corner)
        velocity = navigator.compute_velocity(robot, waypoint, action.ball_gap)
        if waypoint == action.target:
            velocity += action.feedforward
        if abs(velocity) > (max_speed := self.get_max_speed(robot)):
            velocity *= max_speed / abs(velocity)
        velocity = navigator.limit_at_robots(robot, velocity)
        if corner:
            velocity = navigator.limit_at_area(robot, velocity, corner)
        if state.restart and not state.is_setup and robot in self._targets:
            radius = self._zones.get_restart_distance() - 0.1
            velocity = navigator.limit_at_circle(robot, velocity, radius)
        return navigator.create_motion(robot, velocity, action.facing, action.kick_speed)

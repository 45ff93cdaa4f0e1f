"""The ball holder's choice between a shot, a pass and a dribble."""

import cmath
import math
from collections.abc import Iterator
from random import Random
from typing import Literal, NamedTuple

from hmm_imitation.sim.scripted.teams.navigation import Navigator
from hmm_imitation.sim.scripted.teams.state import MatchState, Robot, normalize_vector
from hmm_imitation.world.geometry import wrap_angle

PRESSURE_DISTANCE_M = 1.3
_ARRIVAL_SPEED_FRACTION = 0.91
"""Speed of a pass at its receiver, as a fraction of `sim.catch_speed`."""
_REACTION_TIME_S, _MOMENTUM_TIME_S, _CHASE_FRACTION = 0.2, 0.6, 0.8
_RECEIVER_REACH_FRACTION = 0.5
_MIN_PASS_LENGTH_M = 1.5
_RESTART_MARGIN_M = 0.4
"""Opponents approach a restart's lane while the kicker turns."""
_POST_GAP_M = 0.28
_MIN_SHOT_CLEARANCE_M = -0.06
_DRIBBLE_LENGTH_M, _RELEASE_GAP_M = 1.6, 2.0
_DRIBBLE_TURNS = tuple(cmath.rect(1.0, angle) for angle in (0.0, 0.7, -0.7, 1.4, -1.4, 2.3, -2.3))
_LINE_GAP_M = 0.8

# Terms of an option's score, whose unit is one metre of progress towards the goal.
_SHOT_SCORE, _SHOT_CLEARANCE_WEIGHT = 4.5, 16.0
_SHOT_CHANCE_WEIGHT = 4.0
_TURNOVER_COST, _CLEARANCE_SCALE_M = 9.0, 0.2
_FINAL_THIRD_WEIGHT = 1.7
"""Replaces `Preferences.progress_weight` in the third nearest to the goal."""
_RECEIVER_SPEED_COST = 1.2
"""Cost per m/s that a receiver still has when the pass arrives."""
_TURN_COST_PER_RAD = 0.5
_EXPOSURE_COST = 2.0
"""Cost of turning the ball past an opponent within `PRESSURE_DISTANCE_M`."""
_HOLDING_COST_PER_S = 0.8
_SOLO_COST = 3.0
"""Cost of a dribble while a goal would not count without a pass."""
_HYSTERESIS, _NOISE_SIGMA = 1.5, 0.6


class Preferences(NamedTuple):
    """A style's weights for the holder's options, in metres of progress towards the goal.

    Attributes:
        pass_length: Preferred length of a pass, as a fraction of the field's length.
        length_weight: Cost per metre of deviation from `pass_length`.
        progress_weight: Gain per metre of progress.
        width_weight: Gain per metre towards a touch line. In the last third it is a cost.
        pass_bonus: Gain of any pass over a dribble.
        shot_range: Largest distance of a shot, m.
    """

    pass_length: float
    length_weight: float
    progress_weight: float
    width_weight: float
    pass_bonus: float
    shot_range: float


class Option(NamedTuple):
    """An action of the holder.

    Attributes:
        key: Identifies the option over time.
        speed: The ball's initial speed, m/s.
        may_release: Whether a dribble goes on past the dribble limit by releasing the ball.
    """

    kind: Literal["shot", "pass", "dribble"]
    key: str
    target: complex
    speed: float
    score: float
    receiver: Robot | None = None
    may_release: bool = False


def _compute_expected_gain(gain: float, clearance: float) -> float:
    """Weigh `gain` against a turnover, whose probability falls with `clearance` in metres."""
    success = (1 + math.tanh(clearance / (2 * _CLEARANCE_SCALE_M))) / 2
    return min(gain, success * gain) - (1 - success) * _TURNOVER_COST + min(clearance, 0.0)


def _is_angle_open(origin: complex, target: complex) -> bool:
    return abs(target.imag - origin.imag) < 2 * (target.real - origin.real)


class OptionSelector:
    """Scores the options of the robot with the ball."""

    def __init__(
        self, state: MatchState, navigator: Navigator, preferences: Preferences, random: Random
    ) -> None:
        self._state, self._navigator, self._preferences = state, navigator, preferences
        self._settings, self._random = state.settings, random
        self._noise: dict[str, float] = {}
        self._noise_time = math.nan

    def select_option(
        self, robot: Robot, receivers: dict[Robot, complex], previous: Option | None
    ) -> Option:
        """Return the best option of `robot`, with hysteresis in favour of `previous`."""
        state = self._state
        if self._noise_time != state.catch_time:
            self._noise, self._noise_time = {}, state.catch_time
        origin = state.ball if state.restart else robot.position
        bearings = [
            wrap_angle(cmath.phase(other.position - origin) - robot.heading)
            for other in state.others
            if abs(other.position - origin) < PRESSURE_DISTANCE_M
        ]

        def compute_total_score(option: Option) -> float:
            if option.key not in self._noise:
                self._noise[option.key] = self._random.gauss(0.0, _NOISE_SIGMA)
            turn = wrap_angle(cmath.phase(option.target - origin) - robot.heading)
            cost = _TURN_COST_PER_RAD * abs(turn)
            if any(0 < bearing / (turn or 1.0) < 1 and abs(bearing) > 0.3 for bearing in bearings):
                cost += _EXPOSURE_COST
            bonus = _HYSTERESIS if previous and previous.key == option.key else 0.0
            return option.score + self._noise[option.key] + bonus - cost

        options = [] if state.restart == "penalty" else [*self._list_passes(origin, receivers)]
        if state.restart == "penalty" or (not state.restart and state.can_score):
            options += self._list_shots(origin)
        if not state.restart and robot is not state.teammates[0]:
            options += self._list_dribbles(robot)
        if not options:
            target = origin + _DRIBBLE_LENGTH_M * normalize_vector(state.goal / 3 - origin)
            return Option("pass", "clearance", target, self.compute_pass_speed(0.0), 0.0)
        return max(options, key=compute_total_score)

    def compute_pass_speed(self, length: float) -> float:
        """Return the initial speed, in m/s, at which a pass of `length` metres can be caught."""
        sim = self._settings.sim
        arrival_speed = _ARRIVAL_SPEED_FRACTION * sim.catch_speed
        speed = math.sqrt(arrival_speed**2 + 2 * sim.rolling_friction * length)
        return max(0.1, min(speed, self._settings.robot.max_kick))

    def compute_clearance(self, origin: complex, target: complex, speed: float) -> float:
        """Return the least distance, in metres, by which any opponent misses a kick.

        It is negative if an opponent can reach the ball between `origin` and `target`.
        """
        length, direction = abs(target - origin), normalize_vector(target - origin)
        clearance, compute_reach = math.inf, self._navigator.compute_reach
        hold_distance = self._settings.robot.hold_distance
        slope = _CHASE_FRACTION * self._settings.robot.max_speed / speed
        for other in self._state.others:
            offset = (other.position - origin) / direction
            velocity = other.velocity / direction
            lead = offset + _REACTION_TIME_S * velocity
            # An opponent gains time by meeting the ball beyond the nearest point of its path.
            ahead = min(lead.real + slope * abs(lead.imag), length - hold_distance)
            if ahead > 0:
                time = max(0.0, ahead - hold_distance) / speed
                distance = min(
                    abs(lead - ahead), abs(offset + min(time, _MOMENTUM_TIME_S) * velocity - ahead)
                )
                # An opponent beyond the target has to get around the receiver.
                distance += max(0.0, lead.real - length)
                clearance = min(clearance, distance - compute_reach(time - _REACTION_TIME_S))
        return clearance - hold_distance

    def compute_shot_chance(self, origin: complex) -> float:
        """Return how open the goal is from `origin`, from 0 (blocked or out of range) to 1."""
        goal, settings = self._state.goal, self._settings
        if abs(goal - origin) > self._preferences.shot_range or not _is_angle_open(origin, goal):
            return 0.0
        clearance = self.compute_clearance(origin, goal, max(0.1, settings.robot.max_kick))
        return max(0.0, min(1.0, clearance + settings.field.goal_width / 4))

    def _compute_gain(self, origin: complex, target: complex) -> float:
        goal, preferences = self._state.goal, self._preferences
        progress = abs(goal - origin) - abs(goal - target)
        if self._state.restart == "kickoff":
            progress = 0.0
        widening = abs(target.imag) - abs(origin.imag)
        if origin.real > goal.real / 3:
            return _FINAL_THIRD_WEIGHT * progress - preferences.width_weight * widening / 2
        return preferences.progress_weight * progress + preferences.width_weight * widening

    def _list_passes(self, origin: complex, receivers: dict[Robot, complex]) -> Iterator[Option]:
        preferences, acceleration = self._preferences, self._settings.robot.max_acceleration
        preferred_length = preferences.pass_length * self._settings.field.length
        for receiver, destination in receivers.items():
            duration = abs(receiver.position - origin) / self._settings.sim.catch_speed
            braking_time = max(0.0, duration - 2 * _REACTION_TIME_S)
            stopping_time = abs(receiver.velocity) / acceleration
            start = receiver.position + receiver.velocity * min(
                duration - _REACTION_TIME_S, (_REACTION_TIME_S + stopping_time) / 2
            )
            reach = _RECEIVER_REACH_FRACTION * self._navigator.compute_reach(braking_time)
            path = destination - start
            target = start + min(reach, abs(path)) * normalize_vector(path)
            length = abs(target - origin)
            if length < _MIN_PASS_LENGTH_M:
                continue
            closing_speed = (receiver.velocity / normalize_vector(origin - target)).real
            speed = self.compute_pass_speed(length)
            speed -= min(speed / 2, max(0.0, closing_speed - acceleration * braking_time))
            gain = (
                preferences.pass_bonus
                + self._compute_gain(origin, target)
                + _SHOT_CHANCE_WEIGHT * self.compute_shot_chance(target)
                - preferences.length_weight * abs(length - preferred_length)
            )
            clearance = self.compute_clearance(origin, target, speed)
            clearance -= _RESTART_MARGIN_M if self._state.restart else 0.0
            score = _compute_expected_gain(gain, clearance)
            score -= _RECEIVER_SPEED_COST * acceleration * max(0.0, stopping_time - braking_time)
            score -= _SHOT_SCORE if self.is_blocked(origin, target) else 0.0
            yield Option("pass", receiver.name, target, speed, score, receiver)

    def is_blocked(self, origin: complex, target: complex) -> bool:
        """Return whether a robot of either team already stands between `origin` and `target`."""
        state, hold_distance = self._state, self._settings.robot.hold_distance
        direction, max_ahead = (
            normalize_vector(target - origin),
            abs(target - origin) - _MIN_PASS_LENGTH_M / 2,
        )
        for robot in state.others + state.teammates:
            offset = (
                robot.position + self._navigator.latency * robot.velocity - origin
            ) / direction
            if (
                hold_distance < offset.real < max_ahead
                and abs(offset.imag) < hold_distance
                and robot is not state.holder
            ):
                return True
        return False

    def _list_shots(self, origin: complex) -> Iterator[Option]:
        state, settings = self._state, self._settings
        is_penalty = state.restart == "penalty"
        if not is_penalty and (
            origin.real < settings.rules.min_goal_kick_x + settings.robot.hold_distance
            or abs(state.goal - origin) > self._preferences.shot_range
        ):
            return
        speed = max(0.1, settings.robot.max_kick)
        for side in (-1, 1):
            target = state.goal + 1j * side * max(0.0, settings.field.goal_width / 2 - _POST_GAP_M)
            clearance = min(0.5, self.compute_clearance(origin, target, speed))
            is_open = clearance > _MIN_SHOT_CLEARANCE_M and _is_angle_open(origin, target)
            if is_penalty or (is_open and not self.is_blocked(origin, target)):
                score = _SHOT_SCORE + _SHOT_CLEARANCE_WEIGHT * clearance
                yield Option("shot", f"shot {side}", target, speed, score)

    def _list_dribbles(self, robot: Robot) -> Iterator[Option]:
        state, origin, field = self._state, robot.position, self._settings.field
        is_wide = self._preferences.width_weight > 0 and origin.real < state.goal.real / 3
        forward = 1 if is_wide else normalize_vector(state.goal - origin)
        holding_cost = _HOLDING_COST_PER_S * (state.time - state.catch_time)
        holding_cost += 0.0 if state.can_score else _SOLO_COST
        max_distance = self._settings.rules.dribble_radius - _DRIBBLE_LENGTH_M / 4
        for index, turn in enumerate(_DRIBBLE_TURNS):
            target = origin + _DRIBBLE_LENGTH_M * forward * turn
            is_inside = field.contains_point(target.real, target.imag, -_LINE_GAP_M)
            if (
                not is_inside
                or target.real > state.goal.real - field.goal_area[0] - _LINE_GAP_M / 2
            ):
                continue
            clearance = self.compute_clearance(origin, target, self._settings.robot.max_speed)
            gap = min((abs(other.position - target) for other in state.others), default=math.inf)
            may_release = gap > _RELEASE_GAP_M and clearance > 0
            if not may_release and abs(target - (robot.catch_position or origin)) > max_distance:
                continue
            gain = self._compute_gain(origin, target)
            score = _compute_expected_gain(gain, clearance) - holding_cost
            yield Option("dribble", f"dribble {index}", target, 0.0, score, None, may_release)

"""Ball skills: intercepting, blocking, tackling, dribbling and kicking."""

import cmath
import math
from typing import NamedTuple

from hmm_imitation.sim.scripted.teams.navigation import Navigator
from hmm_imitation.sim.scripted.teams.options import PRESSURE_DISTANCE_M, Option
from hmm_imitation.sim.scripted.teams.state import MatchState, Robot, normalize_vector
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle

_INTERCEPTION_TIMES_S = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0, 1.25, 1.5, 1.8, 2.1, 2.5, 3.0, 4.0, 6.0)
_MOMENTUM_TIME_S = 0.3
_MIN_RECEPTION_SPEED_M_S = 1.0
_RECEPTION_SPEED_FRACTION = 0.88
_FACING_TOLERANCE_RAD = 0.45
_STANDOFF_M = 0.3
"""Gap between the dribbler and the ball while a robot lines up."""
_AIM_TOLERANCES_RAD = {"shot": 0.04, "pass": 0.07, "dribble": 0.2}
_DRIBBLE_SPEED_FRACTION = 0.95
_DRIBBLE_MARGIN_M = 0.55
_PUSH_SPEED_M_S = 0.6
"""Speed, relative to the robot, of the kick that releases the ball at the end of a dribble."""
_EVASION_SPEED_M_S = 0.9
_TACKLE_RANGE_M = 1.6
_MIN_EXPOSURE_COSINE, _TACKLE_DEPTH_FRACTION = 0.0, 0.5
_BLOCK_DISTANCE_M, _MAX_BLOCK_LEAD_S = 0.85, 0.8
_RECEPTION_TURN_RAD = 0.35
"""A receiver in the ball's path turns this far from the ball towards the goal."""


class Action(NamedTuple):
    """A skill's result: where to go, and which direction to face.

    Attributes:
        feedforward: Velocity added to that towards `target`, m/s.
        ball_gap: Distance that the path keeps from the ball, m.
    """

    target: complex
    facing: complex
    feedforward: complex = 0j
    ball_gap: float = 0.0
    kick_speed: float = 0.0


class Skills:
    """Computes one robot's action from the current state."""

    def __init__(self, state: MatchState, navigator: Navigator) -> None:
        self._state, self._navigator, self._settings = state, navigator, state.settings
        self._hold_distance = state.settings.robot.hold_distance

    def find_interception(self, robot: Robot) -> tuple[float, complex]:
        """Return the earliest time, in seconds, and the point at which `robot` reaches the ball."""
        state, friction = self._state, max(self._settings.sim.rolling_friction, 1e-6)
        speed, direction = abs(state.ball_velocity), normalize_vector(state.ball_velocity)
        is_leaving = (state.ball_velocity / normalize_vector(state.ball - robot.position)).real > 1
        for time in _INTERCEPTION_TIMES_S:
            rolling_time = min(time, speed / friction)
            point = state.ball + direction * rolling_time * (speed - friction * rolling_time / 2)
            start = robot.position + min(time, _MOMENTUM_TIME_S) * robot.velocity
            gap = abs(point - start) - self._hold_distance - self._navigator.compute_reach(time)
            if gap <= 0 and (time or not is_leaving):
                break
        return time + gap / self._settings.robot.max_speed, point

    def intercept_ball(self, robot: Robot) -> Action:
        """Catch a loose ball: in its path if it approaches, or else by following it."""
        state, facing = self._state, self._state.ball - robot.position
        speed, direction = abs(state.ball_velocity), normalize_vector(state.ball_velocity)
        offset = -facing / direction
        if speed > _MIN_RECEPTION_SPEED_M_S and offset.real > 0:
            reach = self._navigator.compute_reach(offset.real / speed)
            if abs(offset.imag) < reach + self._hold_distance:
                sim = self._settings.sim
                arrival_speed = math.sqrt(
                    max(0.0, speed * speed - 2 * sim.rolling_friction * offset.real)
                )
                advance = _RECEPTION_SPEED_FRACTION * sim.catch_speed - arrival_speed
                is_contested = any(
                    abs(other.position - robot.position) < _TACKLE_RANGE_M for other in state.others
                )
                advance = min(advance, 1.0 if is_contested else 0.0)
                target = state.ball + direction * offset.real
                feedforward = -direction * (advance - 0.4 * (robot.velocity / direction).real)
                max_turn = max(0.0, _RECEPTION_TURN_RAD - abs(offset.imag) / self._hold_distance)
                turn = clamp_magnitude(
                    cmath.phase((robot.position - state.goal) / direction), max_turn
                )
                return Action(target, (facing - direction) * cmath.rect(1.0, turn), feedforward)
        if abs(facing) > 3 * self._hold_distance:
            return Action(self.find_interception(robot)[1], facing)
        is_facing = abs(wrap_angle(cmath.phase(facing) - robot.heading)) < _FACING_TOLERANCE_RAD
        gap = self._hold_distance + (-_STANDOFF_M if is_facing else _STANDOFF_M / 2)
        return Action(state.ball - gap * normalize_vector(facing), facing, state.ball_velocity)

    def compute_block(self, robot: Robot, position: complex, velocity: complex = 0j) -> Action:
        """Join the line from the own goal to an opponent at `position`, and advance along it."""
        state = self._state
        lead_time = min(_MAX_BLOCK_LEAD_S, max(0.0, abs(position - robot.position) - 1.0) / 2)
        center = position + lead_time * velocity
        direction = normalize_vector(-state.goal - center)
        offset = (robot.position - center) / direction
        distance = max(_BLOCK_DISTANCE_M, min(1.5 * abs(offset.imag), offset.real))
        return Action(center + distance * direction, state.ball - robot.position, velocity)

    def compute_tackle(self, robot: Robot, holder: Robot) -> Action:
        """Block the opponent `holder`, and put the dribbler on its ball if that is exposed."""
        state, facing = self._state, self._state.ball - robot.position
        side, front = normalize_vector(-facing), normalize_vector(state.ball - holder.position)
        if abs(facing) > _TACKLE_RANGE_M or (side / front).real < _MIN_EXPOSURE_COSINE:
            return self.compute_block(robot, holder.position, holder.velocity)
        side = normalize_vector(side + front / 2)
        return Action(
            state.ball + _TACKLE_DEPTH_FRACTION * self._hold_distance * side,
            facing,
            holder.velocity,
        )

    def compute_restart_approach(self, robot: Robot, target: complex) -> Action:
        """Line up behind the ball for a kick at `target`, and catch it after `START`."""
        state, direction = self._state, normalize_vector(target - self._state.ball)
        facing, standoff = state.ball - robot.position, self._hold_distance + _STANDOFF_M
        is_aligned = (
            abs(cmath.phase(facing / direction)) < _FACING_TOLERANCE_RAD / 2
            and abs(wrap_angle(cmath.phase(facing) - robot.heading)) < _FACING_TOLERANCE_RAD / 2
        )
        if is_aligned and not state.is_setup:
            return Action(state.ball - 0.8 * self._hold_distance * direction, facing)
        return Action(state.ball - standoff * direction, facing, ball_gap=0.9 * standoff)

    def execute_option(self, robot: Robot, option: Option) -> Action:
        """Dribble or kick the ball that `robot` holds."""
        direction = normalize_vector(option.target - robot.position)
        tolerance = _AIM_TOLERANCES_RAD[option.kind]
        stop_position = robot.position + self._navigator.latency * robot.velocity
        evasion = 0j if self._state.restart else self._compute_evasion(robot)
        if option.kind != "dribble":
            # The kick adds the robot's velocity to the ball's.
            kick = option.speed * direction - robot.velocity
            course = (
                0j if self._state.restart or self.is_at_dribble_limit(robot) else robot.velocity
            )
            if option.kind == "shot":
                drift = (robot.velocity / direction).imag
                kick = direction * complex(math.sqrt(max(0.0, option.speed**2 - drift**2)), -drift)
                evasion = course
            if abs(self._navigator.compute_aim_error(robot, kick)) < tolerance:
                return Action(stop_position, kick, course, kick_speed=abs(kick))
            return Action(stop_position, kick, evasion)
        error = abs(self._navigator.compute_aim_error(robot, direction))
        speed = _DRIBBLE_SPEED_FRACTION * self._settings.robot.max_speed
        velocity = speed * min(1.0, 1.0 + math.cos(error)) * direction + evasion
        if robot.catch_position is not None and self.is_at_dribble_limit(robot):
            if option.may_release:
                kick_speed = max(_PUSH_SPEED_M_S, 2 * _PUSH_SPEED_M_S - abs(robot.velocity))
                return Action(stop_position, direction, kick_speed=kick_speed * (error < tolerance))
            outward = normalize_vector(stop_position - robot.catch_position)
            velocity = (
                velocity - outward * max(0.0, (velocity / outward).real + _EVASION_SPEED_M_S)
            ) / 2
        return Action(stop_position, direction, velocity)

    def is_at_dribble_limit(self, robot: Robot) -> bool:
        """Return whether `robot` must brake to keep the ball within `rules.dribble_radius`."""
        if robot.catch_position is None:
            return False
        settings = self._settings
        stopping_time = abs(robot.velocity) / (2 * settings.robot.max_acceleration)
        position = robot.position + (stopping_time + self._navigator.latency) * robot.velocity
        max_distance = settings.rules.dribble_radius - self._hold_distance - _DRIBBLE_MARGIN_M
        return abs(position - robot.catch_position) > max_distance

    def _compute_evasion(self, robot: Robot) -> complex:
        """Return the velocity at which the holder `robot` moves away from a pressing opponent."""
        offsets = (robot.position - other.position for other in self._state.others)
        offset = min(offsets, key=abs, default=complex(math.inf))
        if abs(offset) > PRESSURE_DISTANCE_M or self.is_at_dribble_limit(robot):
            return 0j
        velocity = _EVASION_SPEED_M_S * normalize_vector(offset)
        end = robot.position + velocity
        return velocity if self._settings.field.contains_point(end.real, end.imag) else 0j

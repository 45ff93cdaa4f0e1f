"""The aim, the speed and the safety of a pass, to a teammate or into space."""

import cmath
import math
from typing import NamedTuple

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.kinematics import (
    Kinematics,
    compute_dot_product,
    normalize_vector,
    pack_bodies,
)
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.match.state import MatchBody, MatchState
from hmm_imitation.teamplay.match.turning import compute_turn_angle, is_turn_exposed
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.values.option_variables import compute_pass_speed
from hmm_imitation.world.geometry import clamp_magnitude
from hmm_imitation.world.records import SELF_NAME

_SAFE_MARGIN_S = 0.3
_FORWARD_RISK_FRACTION = 0.8
"""A forward pass is judged as if it were this much faster. The lane margin assumes a perfect
opponent, and a ball that is lost far up the field costs little."""
_MIN_DISTANCE_M, _LINE_MARGIN_M = 1.5, 0.6
_RECEIVER_REACTION_S, _RECEIVER_MARGIN_S = 0.25, 0.2
_MIN_ARRIVAL_SPEED_M_S = 1.5
_TEAMMATE_CLEARANCE_M, _MAX_PREDICTION_S = 0.5, 0.5
_OFFSETS_M, _OFFSET_COST_S_M = (0.0, 0.6, -0.6, 1.2, -1.2), 0.08
"""Sideways shifts of a pass that are tried if its lane is narrow, and their cost in lane margin."""
_SPACE_ROTATIONS = tuple(cmath.rect(1.0, 0.4 * step) for step in range(-5, 6))
_SPACE_SPEED_FRACTIONS = (0.6, 1.0)
"""Speeds of a pass into space, relative to `behavior.contested_pass_arrival_speed`."""
_PROGRESS_VALUE_S_M, _TURN_COST_S_RAD = 0.08, 0.08


class Pass(NamedTuple):
    """A pass to `target`, where the ball has `arrival_speed` m/s, with its lane margin in s."""

    target: complex
    arrival_speed: float
    margin_s: float


class PassPlanner:
    """Plans the passes of the robot that holds or restarts the ball."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._kinematics = settings, Kinematics(settings)
        self._offset_m = 0.0

    def plan_pass(
        self,
        state: MatchState,
        seen: Observation,
        receiver: MatchBody,
        target: complex,
        min_margin_s: float,
    ) -> Pass | None:
        """Return the pass nearest to `target` that `receiver` catches, with `min_margin_s`."""
        robot, origin = self._settings.robot, self._predict_kick_position(state, seen)
        target, arrival_speed = self._predict_reception(receiver, target, origin)
        side = 1j * normalize_vector(target - origin)
        opponents, best = pack_bodies(state.opponents), None
        for offset_m in _OFFSETS_M:
            point = self.clamp_to_field(target + offset_m * side)
            distance = abs(point - origin)
            if distance < _MIN_DISTANCE_M or self._is_aimed_at_own_goal(origin, point):
                continue
            if offset_m:
                reach = point + math.copysign(robot.radius, offset_m) * side
                travel_time_s = self._kinematics.compute_travel_time(receiver, reach)
                flight_time_s = (distance - 2 * robot.hold_distance) / arrival_speed
                if travel_time_s + _RECEIVER_REACTION_S + _RECEIVER_MARGIN_S > flight_time_s:
                    continue
            end = point - robot.hold_distance * (point - origin) / distance
            margin_s = self._measure_margin(state, seen, end, arrival_speed, opponents, receiver)
            score = min(margin_s, _SAFE_MARGIN_S) - _OFFSET_COST_S_M * (
                abs(offset_m) + abs(offset_m - self._offset_m) / 2
            )
            if margin_s >= min_margin_s and (best is None or score > best[0]):
                best = (score, offset_m, Pass(point, arrival_speed, margin_s))
                if margin_s >= _SAFE_MARGIN_S and not offset_m:
                    break
        if best is None:
            return None
        _, self._offset_m, best_pass = best
        return best_pass

    def find_space_pass(self, state: MatchState, seen: Observation) -> Pass | None:
        """Return the best kick near the heading that an own robot, this one included, runs onto."""
        origin, best_pass, best_score = self._predict_kick_position(state, seen), None, -math.inf
        goal = self._settings.field.length / 2
        for rotation in _SPACE_ROTATIONS:
            for fraction in _SPACE_SPEED_FRACTIONS:
                speed = fraction * self._settings.behavior.contested_pass_arrival_speed
                candidate = self.plan_space_pass(state, seen, speed * seen.heading * rotation)
                if candidate is None:
                    continue
                progress = abs(goal - origin) - abs(goal - candidate.target)
                turn = abs(compute_turn_angle(seen, seen.heading * rotation))
                score = min(candidate.margin_s, _SAFE_MARGIN_S) - _TURN_COST_S_RAD * turn
                if (score := score + _PROGRESS_VALUE_S_M * progress) > best_score:
                    best_pass, best_score = candidate, score
        return best_pass

    def plan_space_pass(
        self, state: MatchState, seen: Observation, velocity: complex
    ) -> Pass | None:
        """Return the pass of a ball that leaves at `velocity`; None if no own robot reaches it."""
        settings, origin = self._settings, self._predict_kick_position(state, seen)
        direction = normalize_vector(velocity)
        # The receivers react to the kick, so they start when the ball is already on its way.
        ball = self._kinematics.predict_ball(
            MatchBody("ball", origin + settings.robot.hold_distance * direction, velocity),
            _RECEIVER_REACTION_S + _RECEIVER_MARGIN_S,
        )
        robots = [r for r in state.teammates if r.name != SELF_NAME]
        if not state.restart and state.goalkeeper is not seen.robot:
            robots.append(MatchBody(SELF_NAME, origin))
        if not robots:
            return None
        interceptions = [self._kinematics.find_interception(robot, ball) for robot in robots]
        index = min(range(len(robots)), key=lambda index: interceptions[index].time_s)
        time_s, point = interceptions[index]
        ball = self._kinematics.predict_ball(ball, time_s)
        depth = settings.field.length / 2 - abs(point.real)
        is_late = abs(ball.position - point) > settings.robot.radius
        if is_late or point != self.clamp_to_field(point) or depth < settings.field.penalty_area[0]:
            return None
        speed, opponents = max(abs(ball.velocity), _MIN_ARRIVAL_SPEED_M_S / 10), state.opponents
        margin_s = self._measure_margin(
            state, seen, point, speed, pack_bodies(opponents), robots[index]
        )
        return Pass(point, speed, margin_s)

    def compute_kick_velocity(self, state: MatchState, seen: Observation, plan: Pass) -> complex:
        """Return the velocity with which the ball leaves for `plan`."""
        lane = plan.target - self._predict_kick_position(state, seen)
        distance = abs(lane) - self._settings.robot.hold_distance
        speed = compute_pass_speed(max(distance, 0.0), plan.arrival_speed, self._settings)
        return speed * normalize_vector(lane)

    def clamp_to_field(self, point: complex) -> complex:
        """Return the nearest point that is far enough inside the lines to play the ball."""
        field = self._settings.field
        return complex(
            clamp_magnitude(point.real, field.length / 2 - _LINE_MARGIN_M),
            clamp_magnitude(point.imag, field.width / 2 - _LINE_MARGIN_M),
        )

    def _measure_margin(
        self,
        state: MatchState,
        seen: Observation,
        end: complex,
        arrival_speed: float,
        opponents: Points,
        receiver: MatchBody,
    ) -> float:
        """Return the lane margin in s of a pass to `end`; minus infinity if it hits a teammate."""
        settings, origin = self._settings, self._predict_kick_position(state, seen)
        direction = normalize_vector(end - origin)
        start = origin + settings.robot.hold_distance * direction
        length = abs(end - start)
        speed = (compute_pass_speed(length, arrival_speed, settings) + arrival_speed) / 2
        for name, position, velocity in state.teammates:
            if name not in (SELF_NAME, receiver.name):
                lead_s = min(
                    _RECEIVER_REACTION_S + abs(position - start) / speed, _MAX_PREDICTION_S
                )
                offset = (position + lead_s * velocity - start) / direction
                if 0 < offset.real < length and abs(offset.imag) < _TEAMMATE_CLEARANCE_M:
                    return -math.inf
        delay_s = settings.behavior.command_latency
        if not state.restart:
            turn = abs(compute_turn_angle(seen, direction))
            if is_turn_exposed(seen, direction, turn):
                return -math.inf
            delay_s += turn / settings.robot.max_turn_rate_with_ball / 2
        speed *= 1 + _FORWARD_RISK_FRACTION * max(direction.real, 0.0)
        return self._kinematics.compute_lane_margin(start, end, speed, delay_s, opponents)

    def _predict_kick_position(self, state: MatchState, seen: Observation) -> complex:
        if state.holder != SELF_NAME:
            return state.ball.position
        _, position, velocity = seen.robot
        return position + velocity * abs(velocity) / (3 * self._settings.robot.max_acceleration)

    def _predict_reception(
        self, receiver: MatchBody, target: complex, origin: complex
    ) -> tuple[complex, float]:
        """Return where a pass meets `receiver`, and the arrival speed in m/s that it can catch.

        The receiver brakes once it has seen the kick, unless it is running to `target`.
        """
        robot, (_, position, velocity) = self._settings.robot, receiver
        arrival_speed = self._settings.behavior.contested_pass_arrival_speed
        speed, direction = abs(velocity), normalize_vector(velocity)
        distance = abs(position + _RECEIVER_REACTION_S * velocity - origin)
        flight_time_s = max(distance - 2 * robot.hold_distance, 0.0) / arrival_speed
        braking_time_s = max(flight_time_s - _RECEIVER_REACTION_S, 0.0)
        final_speed = max(speed - robot.max_acceleration * braking_time_s, 0.0)
        min_run = speed * min(flight_time_s, _RECEIVER_REACTION_S) + (speed**2 - final_speed**2) / (
            2 * robot.max_acceleration
        )
        max_run = max(speed * (flight_time_s - 2 * _RECEIVER_REACTION_S), min_run)
        run = min(max(compute_dot_product(target - position, direction), min_run), max_run)
        point = position + run * direction
        closing_speed = final_speed * compute_dot_product(
            direction, normalize_vector(origin - point)
        )
        return point, max(arrival_speed - max(closing_speed, 0.0), _MIN_ARRIVAL_SPEED_M_S)

    def _is_aimed_at_own_goal(self, origin: complex, point: complex) -> bool:
        """Return whether a pass that ends near the own goal would enter it if it were missed."""
        field, lane = self._settings.field, point - origin
        depth = point.real + field.length / 2
        if lane.real >= 0 or not field.goal_area[0] + 1 < depth < field.length / 4:
            return False
        return abs(point.imag - depth * lane.imag / lane.real) < field.goal_width / 2

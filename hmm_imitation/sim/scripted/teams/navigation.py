"""Motion control with collision avoidance, and the travel times that planning assumes."""

import cmath
import math

from hmm_imitation.sim.scripted.teams.state import (
    AVOIDANCE_RANGE_M,
    MatchState,
    Robot,
    normalize_vector,
)
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle
from hmm_imitation.world.records import Motion, Velocity

_POSITION_GAIN_PER_S, _TURN_GAIN_PER_S = 4.0, 7.0
_BRAKING_FRACTION = 0.65
_CONTACT_BRAKING_FRACTION, _MAX_FOLLOWING_SPEED_M_S = 0.85, 0.5
_PASSING_GAP_M, _STOPPING_GAP_M = 0.25, 0.08
"""Gaps between two robots' bodies when one drives around the other, or stops in front of it."""
_OVERSPEED_TOLERANCE_M_S = 0.35
_AREA_OVERSHOOT_M = 0.1


class Navigator:
    """Converts targets to motions within the robots' limits.

    Attributes:
        latency: Time from a frame until its command has acted, s.
    """

    def __init__(self, state: MatchState) -> None:
        self._state, self._limits, sim = state, state.settings.robot, state.settings.sim
        self.latency = sim.delay + 0.5 / sim.frame_rate
        self._max_speed, self._acceleration = self._limits.max_speed, self._limits.max_acceleration
        self._braking = 2 * _BRAKING_FRACTION * self._acceleration
        self._diameter = 2 * self._limits.radius

    def compute_reach(self, duration: float) -> float:
        """Return the distance in metres that a robot covers from rest in `duration` seconds."""
        if duration <= 0:
            return 0.0
        if duration * self._acceleration < self._max_speed:
            return self._acceleration * duration * duration / 2
        return self._max_speed * (duration - self._max_speed / self._acceleration / 2)

    def compute_velocity(self, robot: Robot, target: complex, ball_gap: float = 0.0) -> complex:
        """Return the velocity towards `target`, around the first robot in the way.

        With a `ball_gap`, the path also stays that many metres from the ball's centre.
        """
        position = robot.position + self.latency * robot.velocity
        distance = abs(target - position)
        if distance < 1e-3:
            return 0j
        direction = (target - position) / distance
        speed = min(
            self._max_speed, _POSITION_GAIN_PER_S * distance, math.sqrt(self._braking * distance)
        )
        blocker, blocker_radius, max_ahead = 0j, 0.0, min(distance, AVOIDANCE_RANGE_M)
        radius = self._diameter + _PASSING_GAP_M
        for other in robot.neighbors:
            offset = (other.position - position) / direction
            if 0 < offset.real < max_ahead and -radius < offset.imag < radius:
                blocker, blocker_radius, max_ahead = offset, radius, offset.real
        if ball_gap:
            offset = (self._state.ball - position) / direction
            if 0 < offset.real < max_ahead and abs(offset.imag) < ball_gap:
                blocker, blocker_radius = offset, ball_gap
        if blocker:
            tangent_angle = math.asin(min(1.0, blocker_radius / abs(blocker)))
            angle = cmath.phase(blocker) - math.copysign(tangent_angle, blocker.imag)
            direction *= cmath.rect(1.0, angle)
        return speed * direction

    def limit_at_circle(self, robot: Robot, velocity: complex, radius: float) -> complex:
        """Return `velocity` reduced so that `robot` stops `radius` metres from a restart."""
        offset = self._state.focus - robot.position - self.latency * robot.velocity
        return self._limit_approach(robot, velocity, normalize_vector(offset), abs(offset) - radius)

    def _limit_approach(
        self, robot: Robot, velocity: complex, normal: complex, gap: float
    ) -> complex:
        max_speed = math.sqrt(self._braking * gap) if gap > 0 else _POSITION_GAIN_PER_S * gap
        return _limit_component(robot, velocity, normal, max_speed)

    def limit_at_area(self, robot: Robot, velocity: complex, corner: complex) -> complex:
        """Return `velocity` reduced so that `robot` stops at the area with the front `corner`."""
        position = robot.position + self.latency * robot.velocity
        if corner.real - abs(position.real) > AVOIDANCE_RANGE_M:
            return velocity
        nearest = complex(
            math.copysign(max(abs(position.real), corner.real + _AREA_OVERSHOOT_M), position.real),
            clamp_magnitude(position.imag, corner.imag - _AREA_OVERSHOOT_M),
        )
        if nearest == position:
            return velocity
        gap = abs(nearest - position) - _AREA_OVERSHOOT_M
        return self._limit_approach(robot, velocity, normalize_vector(nearest - position), gap)

    def compute_aim_error(self, robot: Robot, direction: complex) -> float:
        """Return the angle in radians from a kick that is commanded now to `direction`."""
        max_change = self._limits.max_turn_acceleration * self.latency
        rate = robot.turn_rate + clamp_magnitude(robot.turn_command - robot.turn_rate, max_change)
        return wrap_angle(cmath.phase(direction) - robot.heading - self.latency * rate)

    def create_motion(
        self, robot: Robot, velocity: complex, facing: complex, kick_speed: float = 0.0
    ) -> Motion:
        """Return the motion at `velocity` that turns to `facing`."""
        limits, state = self._limits, self._state
        heading = robot.heading + self.latency * robot.turn_rate
        error = wrap_angle(cmath.phase(facing) - heading)
        holds_ball = robot is state.holder
        turn_rate = min(
            limits.max_turn_rate_with_ball if holds_ball else limits.max_turn_rate,
            _TURN_GAIN_PER_S * abs(error),
            math.sqrt(2 * _BRAKING_FRACTION * limits.max_turn_acceleration * abs(error)),
        )
        turn_rate = math.copysign(turn_rate, error)
        if kick_speed:
            # This command acts for half a frame before the kick, and cancels the remaining error.
            correction = 2 * state.settings.sim.frame_rate * self.compute_aim_error(robot, facing)
            turn_rate = clamp_magnitude(
                robot.turn_command + correction, limits.max_turn_rate_with_ball
            )
        robot.turn_command = turn_rate
        velocity *= cmath.rect(1.0, -heading)
        forward_speed = velocity.real
        if holds_ball:
            may_reverse = robot.backward_distance < state.settings.rules.max_backward_distance / 2
            forward_speed = max(forward_speed, -0.8 * limits.max_reverse_with_ball * may_reverse)
        return Motion(
            Velocity(forward_speed, velocity.imag, turn_rate),
            (not state.is_setup and robot is not state.restart_kicker) or holds_ball,
            kick_speed,
        )

    def limit_at_robots(self, robot: Robot, velocity: complex) -> complex:
        """Return `velocity` reduced so that `robot`, or its ball, stops before any contact."""
        position, state = robot.position, self._state
        for other in robot.neighbors:
            distance = abs(other.position - position)
            normal = (other.position - position) / distance
            other_speed = (other.velocity / normal).real
            closing_speed = (robot.velocity / normal).real - other_speed
            gap = distance - self._diameter - _STOPPING_GAP_M - self.latency * closing_speed
            if robot is state.holder and ((state.ball - position) / normal).real > 0.2:
                gap -= 2 * BALL_RADIUS_M
            if gap > 0:
                max_speed = math.sqrt(_CONTACT_BRAKING_FRACTION * self._braking * gap)
                max_speed = max(0.0, max_speed + min(other_speed, _MAX_FOLLOWING_SPEED_M_S))
            else:
                max_speed = _POSITION_GAIN_PER_S * gap
            velocity = _limit_component(robot, velocity, normal, max_speed)
        return velocity


def _limit_component(robot: Robot, velocity: complex, normal: complex, max_speed: float) -> complex:
    """Return `velocity` with at most `max_speed` along the unit vector `normal`."""
    if (robot.velocity / normal).real > max_speed + _OVERSPEED_TOLERANCE_M_S:
        # Keep the other component, so that all of the acceleration goes into braking.
        velocity = robot.velocity
    excess = (velocity / normal).real - max_speed
    return velocity - excess * normal if excess > 0 else velocity

"""Motor primitives for a play with an aim: travel and catching at the robot's limits.

Vectors are complex numbers x + iy in the robot frame.
"""

import cmath
import math

from hmm_imitation.settings import Settings
from hmm_imitation.world.geometry import clamp_magnitude, wrap_angle
from hmm_imitation.world.records import Body, Motion, Velocity

_BRAKING_FRACTION = 0.8
_POSITION_GAIN_PER_S, _BLOCKING_GAIN_PER_S, _TURN_GAIN_FACTOR = 4.0, 8.0, 1.5
_MIN_BALL_SPEED_M_S, _MIN_PASS_SPEED_M_S = 0.2, 1.0
_MIN_INCOMING_COSINE = 0.5
_CATCH_ANGLE_RAD, _MEAN_TURN_RATE_FRACTION = 0.3, 0.7
_CATCH_SPEED_FRACTION = 0.5
"""A slow ball is met at this fraction of `behavior.max_catch_speed`."""
_CATCH_SPEED_MARGIN_M_S = 0.6
"""A pass is met at most this much faster than `behavior.max_catch_speed`."""
_MIN_BEARING_RATE_RADIUS_M2 = 0.5


class MatchPrimitives:
    """Converts a station, an aim and the ball to motions."""

    def __init__(self, settings: Settings) -> None:
        self._robot, self._behavior = settings.robot, settings.behavior
        self._latency_s = settings.behavior.command_latency
        self._hold_distance = settings.robot.hold_distance
        self._deceleration = _BRAKING_FRACTION * settings.robot.max_acceleration

    def compute_travel_motion(
        self, station: Body, aim: Body, velocity: Velocity, holds_ball: bool
    ) -> Motion:
        """Drive to the moving `station` and face `aim`."""
        course = self.compute_course(station, velocity)
        return self._build_motion(course, aim, velocity, holds_ball, holds_ball)

    def compute_blocking_motion(self, station: Body, ball: Body, velocity: Velocity) -> Motion:
        """Drive to `station` as fast as possible, ready to catch `ball`."""
        course = self.compute_course(station, velocity, _BLOCKING_GAIN_PER_S)
        return self._build_motion(course, ball, velocity, True, False)

    def compute_course(
        self, station: Body, velocity: Velocity, gain: float = _POSITION_GAIN_PER_S
    ) -> complex:
        """Return the velocity in m/s that leads to rest relative to `station`."""
        station_velocity = complex(station.vx, station.vy)
        offset = complex(station.x, station.y) + self._latency_s * (
            station_velocity - complex(velocity.vx, velocity.vy)
        )
        distance = abs(offset)
        speed = min(gain * distance, math.sqrt(2 * self._deceleration * distance))
        return station_velocity + offset * speed / max(distance, 1e-9)

    def compute_catching_motion(self, ball: Body, velocity: Velocity) -> Motion:
        """Meet `ball` with the dribbler, as early as the relative speed allows."""
        own_velocity, ball_velocity = complex(velocity.vx, velocity.vy), complex(ball.vx, ball.vy)
        speed = abs(ball_velocity)
        if speed < _MIN_BALL_SPEED_M_S:
            ball_velocity = 0j
        offset = complex(ball.x, ball.y) + self._latency_s * (ball_velocity - own_velocity)
        sight = offset / max(abs(offset), 1e-9) or 1
        relative = ball_velocity / sight
        if speed > _MIN_PASS_SPEED_M_S and -relative.real > _MIN_INCOMING_COSINE * speed:
            course = self._compute_reception_course(offset, ball_velocity)
        else:
            gap = max(abs(offset) - self._hold_distance, 0.0)
            course = sight * self._compute_pursuit_course(gap, abs(ball.bearing), relative)
        return self._build_motion(course, ball, velocity, True, False)

    def _compute_reception_course(self, offset: complex, ball_velocity: complex) -> complex:
        """Move onto the ball's line first, and along it with the remaining speed."""
        max_speed, speed = self._robot.max_speed, abs(ball_velocity)
        direction = ball_velocity / speed
        local = offset / direction
        braking_limit = math.sqrt(2 * self._deceleration * abs(local.imag))
        across = clamp_magnitude(_BLOCKING_GAIN_PER_S * local.imag, min(braking_limit, max_speed))
        gap = max(-local.real - self._hold_distance, 0.0)
        arrival_speed = math.sqrt(max(speed**2 - self._behavior.ball_deceleration * gap, 0.0))
        along = arrival_speed - self._behavior.max_catch_speed - _CATCH_SPEED_MARGIN_M_S
        # Until the robot is on the line, advancing would shorten the time that it has to get there.
        along = max(along, -max_speed * max(1 - 4 * abs(local.imag) / max(gap, 0.5), 0.0))
        along = clamp_magnitude(along, math.sqrt(max_speed**2 - across**2))
        return complex(along, across) * direction

    def _compute_pursuit_course(self, gap: float, turn: float, ball_velocity: complex) -> complex:
        """Return a collision course; x is the line of sight, and `turn` the ball's bearing."""
        robot = self._robot
        contact_speed = _CATCH_SPEED_FRACTION * self._behavior.max_catch_speed
        closing_speed = math.sqrt(contact_speed**2 + 2 * self._deceleration * gap)
        if turn > _CATCH_ANGLE_RAD:
            turn_time_s = self._latency_s + (turn - _CATCH_ANGLE_RAD) / (
                _MEAN_TURN_RATE_FRACTION * robot.max_turn_rate
            )
            closing_speed = min(closing_speed, gap / turn_time_s)
        across = clamp_magnitude(ball_velocity.imag, 0.9 * robot.max_speed)
        along = clamp_magnitude(
            ball_velocity.real + closing_speed, math.sqrt(robot.max_speed**2 - across**2)
        )
        return complex(along, across)

    def _build_motion(
        self, course: complex, aim: Body, velocity: Velocity, dribbler: bool, holds_ball: bool
    ) -> Motion:
        """Return `course` in the axes in which it will act, with a turn towards `aim`."""
        robot, (vx, vy, omega) = self._robot, velocity
        x, y = aim.x, aim.y
        bearing_rate = (x * (aim.vy - vy) - y * (aim.vx - vx)) / max(
            x * x + y * y, _MIN_BEARING_RATE_RADIUS_M2
        )
        error = wrap_angle(math.atan2(y, x) + (bearing_rate - omega) * self._latency_s)
        braking_limit = math.sqrt(2 * _BRAKING_FRACTION * robot.max_turn_acceleration * abs(error))
        turn_rate = clamp_magnitude(
            clamp_magnitude(_TURN_GAIN_FACTOR * self._behavior.turn_gain * error, braking_limit)
            + bearing_rate,
            robot.max_turn_rate_with_ball if holds_ball else robot.max_turn_rate,
        )
        course *= cmath.rect(1.0, -omega * self._latency_s)
        return Motion(Velocity(course.real, course.imag, turn_rate), dribbler)

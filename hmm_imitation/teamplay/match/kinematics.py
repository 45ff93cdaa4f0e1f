"""Travel, interception and lane times of robots with limited speed and acceleration."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.state import MatchBody
from hmm_imitation.teamplay.soccer.geometry import Points

_TIME_STEP_S, _HORIZON_S = 0.05, 6.0
_LATENESS_WEIGHT = 12.0
"""Cost of arriving one second after the ball, so that a near miss is still attempted."""
_LANE_STEP_M, _LANE_REACH_MARGIN_M = 0.2, 0.05
_OPPONENT_REACTION_S, _DETOUR_S_M = 0.12, 0.5


def normalize_vector(vector: complex) -> complex:
    """Return `vector` scaled to length 1; a zero vector gives +x."""
    return vector / abs(vector) if vector else 1 + 0j


def compute_dot_product(first: complex, second: complex) -> float:
    """Return the dot product of two vectors."""
    return first.real * second.real + first.imag * second.imag


def pack_bodies(bodies: Iterable[MatchBody]) -> Points:
    """Return positions and velocities as an array [bodies, 2]."""
    return np.array([body[1:] for body in bodies], complex).reshape(-1, 2)


class Interception(NamedTuple):
    """The earliest time from now, and the point, at which a robot reaches the ball."""

    time_s: float
    point: complex


class Kinematics:
    """Applies the limits in the settings to the robots of both teams."""

    def __init__(self, settings: Settings) -> None:
        robot, field = settings.robot, settings.field
        self._limits = (robot.hold_distance, robot.max_speed, robot.max_acceleration)
        self._deceleration = max(settings.behavior.ball_deceleration, 1e-3)
        self._corner = complex(field.length / 2, field.width / 2)

    def compute_travel_time(self, robot: MatchBody, point: complex) -> float:
        """Return the time in s until `robot` can touch a ball at `point`."""
        return _compute_travel_time(point - robot.position, robot.velocity, self._limits)

    def find_interception(self, robot: MatchBody, ball: MatchBody) -> Interception:
        """Return where `robot` reaches the rolling `ball`, at the latest where it goes out."""
        return Interception(
            *_find_interception(
                *robot[1:], *ball[1:], self._deceleration, self._corner, self._limits
            )
        )

    def predict_ball(self, ball: MatchBody, duration_s: float) -> MatchBody:
        """Return `ball` after it has rolled for `duration_s`."""
        speed, direction = abs(ball.velocity), normalize_vector(ball.velocity)
        final_speed = max(speed - self._deceleration * duration_s, 0.0)
        distance = (speed**2 - final_speed**2) / (2 * self._deceleration)
        return MatchBody(ball.name, ball.position + distance * direction, final_speed * direction)

    def compute_lane_margin(
        self, origin: complex, target: complex, speed: float, delay_s: float, opponents: Points
    ) -> float:
        """Return the least time in s by which a kicked ball precedes an opponent on its lane.

        Args:
            origin: Position of the ball at the kick.
            target: End of the lane.
            speed: Mean speed of the ball, m/s.
            delay_s: Time until the kick, during which the opponents keep their velocities.
            opponents: Positions and velocities, [opponents, 2].
        """
        return _compute_lane_margin(origin, target, speed, delay_s, opponents, self._limits)


@compile_kernel
def _compute_travel_time(
    offset: complex, velocity: complex, limits: tuple[float, float, float]
) -> float:
    reach, max_speed, acceleration = limits
    distance = abs(offset) - reach
    if distance <= 0:
        return 0.0
    speed = min((velocity * offset.conjugate()).real / abs(offset), max_speed)
    ramp_distance = (max_speed**2 - speed**2) / (2 * acceleration)
    if distance < ramp_distance:
        return (math.sqrt(speed**2 + 2 * acceleration * distance) - speed) / acceleration
    return (max_speed - speed) / acceleration + (distance - ramp_distance) / max_speed


@compile_kernel
def _find_interception(
    position: complex,
    velocity: complex,
    ball: complex,
    ball_velocity: complex,
    deceleration: float,
    corner: complex,
    limits: tuple[float, float, float],
) -> tuple[float, complex]:
    speed, time_s = abs(ball_velocity), 0.0
    direction = ball_velocity / max(speed, 1e-9)
    min_cost, best_point = math.inf, ball
    while time_s < min_cost:
        delay_s = max(_compute_travel_time(ball - position, velocity, limits) - time_s, 0.0)
        is_out = abs(ball.real) > corner.real or abs(ball.imag) > corner.imag
        is_last = speed <= 0 or (is_out and time_s > 0) or time_s > _HORIZON_S
        cost = time_s + delay_s * (1.0 if is_last else _LATENESS_WEIGHT)
        if cost < min_cost:
            min_cost, best_point = cost, ball
        if is_last:
            break
        ball += direction * speed * _TIME_STEP_S
        speed -= deceleration * _TIME_STEP_S
        time_s += _TIME_STEP_S
    return min_cost, best_point


@compile_kernel
def _compute_lane_margin(
    origin: complex,
    target: complex,
    speed: float,
    delay_s: float,
    opponents: Points,
    limits: tuple[float, float, float],
) -> float:
    length, margin = abs(target - origin), _HORIZON_S
    limits = (limits[0] + _LANE_REACH_MARGIN_M, limits[1], limits[2])
    step_count = int(length / _LANE_STEP_M) + 1
    for index in range(len(opponents)):
        velocity = opponents[index, 1]
        position = opponents[index, 0] + velocity * (delay_s + _OPPONENT_REACTION_S)
        # No point of the lane is reached sooner than its nearest one.
        along = ((position - origin) * (target - origin).conjugate()).real / max(length, 1e-9) ** 2
        gap = abs(origin + (target - origin) * min(max(along, 0.0), 1.0) - position) - limits[0]
        if gap / limits[1] - length / speed > margin:
            continue
        # An opponent beyond the end of the lane has to get round the receiver.
        reaction_s = _OPPONENT_REACTION_S + min(max(along - 1, 0.0) * length, 1.0) * _DETOUR_S_M
        for step in range(step_count + 1):
            offset = origin + (target - origin) * step / step_count - position
            flight_time = length * step / step_count / speed
            if abs(offset) < limits[0]:
                margin = min(margin, -flight_time - _OPPONENT_REACTION_S)
            else:
                travel_time = _compute_travel_time(offset, velocity, limits)
                margin = min(margin, travel_time + reaction_s - flight_time)
    return margin

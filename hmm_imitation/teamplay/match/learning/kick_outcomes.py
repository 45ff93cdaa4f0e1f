"""Prediction of which robot reaches the ball first, for passes and for shots."""

import math
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.jit import compile_kernel
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.soccer.geometry import Points

_REACTION_S = 0.3
"""Time from a kick until a robot of either team accelerates towards the ball."""
_STEP_M, _MAX_STEP_S, _HORIZON_S, _MIN_FREE_PROBABILITY = 0.25, 0.2, 6.0, 0.03
_GAP_SIGMA_M, _GAP_SIGMA_M_S = 0.08, 0.1
"""Scale of the logistic error of a robot's reach: at the kick, and its growth per second."""
_MAX_GAP_SIGMA_COUNT = 5.0
_MAX_LEAD_S = 0.3
"""Robots are assumed to keep their velocities for at most this long before the kick."""
_RECEIVER_REACH_M, _RECEIVER_ACCELERATION_FRACTION = 0.15, 0.75
_MIN_PASS_LENGTH_M, _LINE_MARGIN_M, _POST_MARGIN_M = 1.0, 0.3, 0.6
_MAX_CATCH_FRACTION, _CATCH_RAMP_FRACTION = 1.45, 0.35
"""Relative to `behavior.contested_pass_arrival_speed`: the speed of a ball that is never caught,
and the range below it over which the probability of a catch rises to 1."""


class PassOutcomes(NamedTuple):
    """The outcomes of K passes.

    Attributes:
        successes: Probability that a partner receives the ball, [K].
        receptions: Mean position at which it does, [K].
        losses: Mean position at which the opponents get the ball or it goes out, [K].
        receivers: Index of the partner that comes nearest to the ball; -1 for a forbidden kick.
    """

    successes: Floats
    receptions: Points
    losses: Points
    receivers: Integers


class KickPredictor:
    """Rolls a kicked ball past the regions that the robots can reach."""

    def __init__(self, settings: Settings) -> None:
        robot, field, behavior = settings.robot, settings.field, settings.behavior
        self._limits = robot.hold_distance, robot.max_speed, robot.max_acceleration
        self._shot_speed = max(robot.max_kick, 1e-3)
        self._ball = behavior.ball_deceleration, behavior.contested_pass_arrival_speed
        self._field = field.length / 2, field.width / 2, field.goal_width / 2, field.goal_area[0]

    def predict_passes(
        self,
        origin: complex,
        velocities: Points,
        delays_s: Floats,
        partners: Points,
        opponents: Points,
    ) -> PassOutcomes:
        """Return the outcomes of K passes. One that could enter either goal is forbidden.

        Args:
            origin: Centre of the holder at the kick.
            velocities: The ball's initial velocities in m/s, [K].
            delays_s: Times until the kicks, [K].
            partners: Positions and velocities, [partners, 2].
            opponents: Positions and velocities, [opponents, 2].
        """
        constants = self._limits, self._ball, self._field
        return PassOutcomes(
            *_predict_passes(origin, velocities, delays_s, partners, opponents, *constants)
        )

    def predict_shots(
        self, origin: complex, aims: Points, delays_s: Floats, opponents: Points
    ) -> Floats:
        """Return the probability that no opponent reaches a shot at each of `aims`, [K]."""
        return _predict_shots(origin, aims, self._shot_speed, delays_s, opponents, self._limits)


@compile_kernel
def _compute_gap(
    point: complex,
    time_s: float,
    robots: Points,
    lead_s: float,
    max_speed: float,
    acceleration: float,
) -> tuple[float, int]:
    """Return the least distance by which any of `robots` misses `point` at `time_s`, and which."""
    min_gap, nearest, drive_s = math.inf, -1, max(time_s - _REACTION_S, 0.0)
    for index in range(len(robots)):
        velocity = robots[index, 1]
        offset = point - robots[index, 0] - velocity * (lead_s + time_s - drive_s)
        distance = math.sqrt(offset.real**2 + offset.imag**2)
        if distance - max_speed * drive_s >= min_gap:
            continue
        speed = min((velocity * offset.conjugate()).real / max(distance, 1e-9), max_speed)
        ramp_s = min((max_speed - speed) / acceleration, drive_s)
        reach = max_speed * (drive_s - ramp_s) + (speed + acceleration * ramp_s / 2) * ramp_s
        offset -= velocity * drive_s
        drift_gap = math.sqrt(offset.real**2 + offset.imag**2) - acceleration * drive_s**2 / 2
        gap = max(distance - reach, drift_gap)
        if gap < min_gap:
            min_gap, nearest = gap, index
    return min_gap, nearest


@compile_kernel
def _compute_reach_probability(gap: float, time_s: float) -> float:
    ratio = gap / (_GAP_SIGMA_M + _GAP_SIGMA_M_S * time_s)
    return 0.0 if ratio > _MAX_GAP_SIGMA_COUNT else 1 / (1 + math.exp(ratio))


@compile_kernel
def _is_aimed_at_goal(
    origin: complex, velocity: complex, deceleration: float, goal_x: float, half_width: float
) -> bool:
    """Return whether a ball that nobody stops could enter either goal."""
    depth = math.copysign(goal_x, velocity.real) - origin.real
    if abs(velocity.real) * abs(velocity) < 2 * deceleration * abs(depth) or not velocity.real:
        return False
    return abs(origin.imag + depth * velocity.imag / velocity.real) < half_width + _POST_MARGIN_M


@compile_kernel
def _predict_shots(
    origin: complex,
    aims: Points,
    speed: float,
    delays_s: Floats,
    opponents: Points,
    limits: tuple[float, float, float],
) -> Floats:
    hold_distance, max_speed, acceleration = limits
    successes = np.ones(len(aims))
    for index, aim in enumerate(aims):
        distance, lead_s = abs(aim - origin), min(delays_s[index], _MAX_LEAD_S)
        for length in np.arange(hold_distance + _STEP_M, distance, _STEP_M):
            point = origin + (aim - origin) * length / distance
            time_s = (length - hold_distance) / speed
            gap, _ = _compute_gap(point, time_s, opponents, lead_s, max_speed, acceleration)
            reach = _compute_reach_probability(gap - hold_distance, time_s)
            successes[index] = min(successes[index], 1 - reach)
    return successes


@compile_kernel
def _predict_passes(
    origin: complex,
    velocities: Points,
    delays_s: Floats,
    partners: Points,
    opponents: Points,
    limits: tuple[float, float, float],
    ball: tuple[float, float],
    field: tuple[float, float, float, float],
) -> tuple[Floats, Points, Points, Integers]:
    hold_distance, max_speed, acceleration = limits
    deceleration, pass_speed = ball
    goal_x, line_y, post_y, goal_area_depth = field
    successes, receivers = np.zeros(len(velocities)), np.full(len(velocities), -1)
    receptions, losses = np.zeros_like(velocities), np.zeros_like(velocities)
    for kick, velocity in enumerate(velocities):
        if _is_aimed_at_goal(origin, velocity, deceleration, goal_x, post_y):
            continue
        speed, lead_s = abs(velocity), min(delays_s[kick], _MAX_LEAD_S)
        direction = velocity / speed
        point, time_s, length = origin + hold_distance * direction, 0.0, 0.0
        own = other = success = loss = 0.0
        min_gap = math.inf
        while time_s < _HORIZON_S and 1 - success - loss > _MIN_FREE_PROBABILITY:
            step_s = min(_STEP_M / max(speed, 1e-9), _MAX_STEP_S)
            point, length = point + direction * speed * step_s, length + speed * step_s
            time_s, speed = time_s + step_s, max(speed - deceleration * step_s, 0.0)
            if abs(point.real) > goal_x or abs(point.imag) > line_y:
                break
            gap, _ = _compute_gap(point, time_s, opponents, lead_s, max_speed, acceleration)
            increase = max(_compute_reach_probability(gap - hold_distance, time_s) - other, 0.0)
            share = (1 - success - loss) * increase / max(1 - other, 1e-9)
            other, loss = other + increase, loss + share
            losses[kick] += share * point
            is_inside = (
                abs(point.real) < goal_x - goal_area_depth
                and abs(point.imag) < line_y - _LINE_MARGIN_M
            )
            if length < _MIN_PASS_LENGTH_M or not is_inside:
                continue
            gap, partner = _compute_gap(
                point,
                time_s,
                partners,
                lead_s,
                max_speed,
                _RECEIVER_ACCELERATION_FRACTION * acceleration,
            )
            if gap < min_gap:
                min_gap, receivers[kick] = gap, partner
            catch = min((_MAX_CATCH_FRACTION - speed / pass_speed) / _CATCH_RAMP_FRACTION, 1.0)
            reach = _compute_reach_probability(gap - _RECEIVER_REACH_M, time_s)
            increase = max(catch * reach - own, 0.0)
            share = (1 - success - loss) * increase / max(1 - own, 1e-9)
            own, success = own + increase, success + share
            receptions[kick] += share * point
        successes[kick] = success
        receptions[kick] = receptions[kick] / success if success else point
        losses[kick] = (losses[kick] + (1 - success - loss) * point) / max(1 - success, 1e-9)
    return successes, receptions, losses, receivers

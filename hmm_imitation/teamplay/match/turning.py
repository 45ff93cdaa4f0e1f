"""Turning with the ball without swinging it into an opponent's dribbler."""

import cmath
import math

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.jit import compile_kernel
from hmm_imitation.teamplay.match.maneuver import TRAVEL_MODULE, Maneuver
from hmm_imitation.teamplay.match.observer import Observation
from hmm_imitation.teamplay.soccer.geometry import Points

_SETTLING_S = 0.25
"""Time that a turn takes beyond its angle at the full rate."""
_EXPOSURE_RAD, _CONTACT_DISTANCE_M = 1.1, 0.75
"""An opponent within this bearing can tackle, and within this distance it need not move."""
_TACKLE_DURATION_S, _TACKLE_SIGMA_S, _MAX_TACKLE_RISK = 0.3, 0.12, 0.7
_SHIELDING_RANGE_M, _SHIELDING_RAD, _SHIELDING_STEP_COUNT = 2.0, 1.5, 24
"""A shielding holder keeps the opponents within this range outside this bearing."""
_DEVIATION_COST_PER_RAD, _TURN_COST_PER_RAD = 0.2, 0.15
"""Costs of a heading's angle to the course and of the turn to it, relative to its exposure."""
_TACKLE_RANGE_M, _TACKLE_ANGLE_RAD = 1.15, 0.9
_MIN_BEARING_RAD = 0.3
"""An opponent nearer than this to the heading is at the ball whichever way the holder turns."""
_DETOUR_AIM = cmath.rect(5.0, 2.0)
"""A point, in the robot frame, that keeps the robot turning left at its full rate."""


def compute_turn_angle(seen: Observation, direction: complex) -> float:
    """Return the signed turn to `direction`; the long way if only that avoids the opponents."""
    return _select_turn(cmath.phase(direction / seen.heading), _locate_opponents(seen))


@compile_kernel
def predict_turns(
    directions: Points, opponents: Points, turn_rate: float, acceleration: float
) -> tuple[Floats, Floats]:
    """Return the duration in s of the turn to each direction, and the probability of a tackle.

    Args:
        directions: Vectors in the holder's frame, [K].
        opponents: Positions in the holder's frame.
        turn_rate: The holder's greatest turn rate, rad/s.
        acceleration: The opponents' greatest acceleration, m/s^2.
    """
    durations, risks = np.empty(len(directions)), np.zeros(len(directions))
    for index, direction in enumerate(directions):
        turn = _select_turn(cmath.phase(direction), opponents)
        side, angle = math.copysign(1.0, turn), abs(turn)
        settling_s = _SETTLING_S * min(angle / _MIN_BEARING_RAD, 1.0)
        durations[index] = angle / turn_rate + settling_s
        for opponent in opponents:
            gap = max(abs(opponent) - _CONTACT_DISTANCE_M, 0.0)
            arrival_s = _TACKLE_DURATION_S + math.sqrt(2 * gap / acceleration)
            bearing = (side * cmath.phase(opponent) + _EXPOSURE_RAD) % math.tau - _EXPOSURE_RAD
            start, end = max(bearing - _EXPOSURE_RAD, 0.0), min(bearing + _EXPOSURE_RAD, angle)
            if start <= end:
                exposure_s = (end - start) / turn_rate + settling_s * (end == angle)
                risk = 1 / (1 + math.exp((arrival_s - exposure_s) / _TACKLE_SIGMA_S))
                risks[index] = max(risks[index], _MAX_TACKLE_RISK * risk)
    return durations, risks


def select_shielding_direction(seen: Observation, course: complex) -> complex:
    """Return the heading near `course` that keeps the ball away from the opponents."""
    angle = _select_shielding_angle(cmath.phase(course / seen.heading), _locate_opponents(seen))
    return seen.heading * cmath.rect(1.0, angle)


def _locate_opponents(seen: Observation) -> Points:
    """Return the opponents' positions in the robot frame."""
    positions = np.array([robot.position for robot in seen.opponents], complex)
    return np.asarray((positions - seen.robot.position) / seen.heading)


@compile_kernel
def _select_shielding_angle(course_angle: float, opponents: Points) -> float:
    best_angle, min_cost = course_angle, math.inf
    for step in range(_SHIELDING_STEP_COUNT):
        deviation = math.tau * step / _SHIELDING_STEP_COUNT - math.pi
        heading = cmath.rect(1.0, course_angle + deviation)
        angle = cmath.phase(heading)
        cost = _DEVIATION_COST_PER_RAD * abs(deviation)
        cost += _TURN_COST_PER_RAD * abs(_select_turn(angle, opponents))
        for opponent in opponents:
            proximity = min(max(_SHIELDING_RANGE_M - abs(opponent), 0.0), 1.0)
            cost += proximity * max(_SHIELDING_RAD - abs(cmath.phase(opponent / heading)), 0.0)
        if cost < min_cost:
            best_angle, min_cost = angle, cost
    return best_angle


@compile_kernel
def _select_turn(angle: float, opponents: Points) -> float:
    side, is_short_way_open, is_long_way_open = math.copysign(1.0, angle), True, True
    for opponent in opponents:
        if abs(opponent) < _TACKLE_RANGE_M:
            bearing = side * cmath.phase(opponent)
            if _MIN_BEARING_RAD < bearing < abs(angle):
                is_short_way_open = False
            elif abs(bearing) > _MIN_BEARING_RAD:
                is_long_way_open = False
    return angle if is_short_way_open or not is_long_way_open else angle - side * math.tau


def is_turn_exposed(seen: Observation, direction: complex, turn: float) -> bool:
    """Return whether a turn by `turn` rad to `direction` ends where an opponent can tackle."""
    return turn > _MIN_BEARING_RAD and any(
        abs(offset) < _TACKLE_RANGE_M and abs(cmath.phase(offset / direction)) < _TACKLE_ANGLE_RAD
        for offset in (opponent.position - seen.robot.position for opponent in seen.opponents)
    )


def protect_turn(maneuver: Maneuver, seen: Observation) -> Maneuver:
    """Return `maneuver`, or the start of the long way round to its aim."""
    position = seen.robot.position
    angle = 0.0 if maneuver.aim is None else compute_turn_angle(seen, maneuver.aim - position)
    if abs(angle) <= math.pi:
        return maneuver
    aim = position + seen.heading * (_DETOUR_AIM if angle > 0 else _DETOUR_AIM.conjugate())
    station = position if maneuver.station is None else maneuver.station
    return Maneuver("look_up", TRAVEL_MODULE, station, aim, tactic=maneuver.tactic)

"""Compiled measures of how free a pass, a carry or a shot is. Points are complex numbers."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.jit import compile_kernel
from hmm_imitation.teamplay.soccer.geometry import Points

_MAX_FREE_DISTANCE_M = 3.0
_REACH_M, _REACTION_S, _ACCELERATION_M_S2 = 0.5, 0.15, 2.5
"""An opponent that is at rest intercepts within this reach, after this delay and at this rate."""
_PASS_SPEED_M_S, _SHOT_SPEED_M_S = 3.3, 7.0
_MARGIN_SCALE_S, _EVEN_MARGIN_S = 0.15, 0.15
"""A lane's clearance is a logistic function of its margin, and one half at `_EVEN_MARGIN_S`."""
_SHOT_AIM_FRACTION = 0.38
"""Shots are judged at the goal's centre, and this fraction of its width to either side."""


@compile_kernel
def compute_clearances(origin: complex, targets: Points, opponents: Points) -> Floats:
    """Return each of the N `targets`' lane clearance and free distance, [N, 2], from 0 to 1.

    The lane clearance grows with the time by which a pass from `origin` precedes the opponents on
    its lane. The free distance grows with the nearest opponent's distance from the target.
    """
    clearances = np.empty((len(targets), 2))
    for index, target in enumerate(targets):
        free_m = _MAX_FREE_DISTANCE_M
        for opponent in opponents:
            free_m = min(free_m, abs(opponent - target))
        clearances[index, 0] = _compute_lane_clearance(origin, target, opponents, _PASS_SPEED_M_S)
        clearances[index, 1] = free_m / _MAX_FREE_DISTANCE_M
    return clearances


@compile_kernel
def compute_shot_features(
    origins: Points, opponents: Points, goal_x: float, goal_width: float
) -> Floats:
    """Return the outcome features of a shot from each of the N `origins`, [N, 4].

    They are 1, the best lane's clearance, the log of the distance over 5 m, and the sine of the
    angle from the field's axis.
    """
    features = np.zeros((len(origins), 4))
    for index, origin in enumerate(origins):
        clearance, distance = 0.0, max(abs(goal_x - origin), 1.0)
        for side in range(-1, 2):
            aim = complex(goal_x, side * _SHOT_AIM_FRACTION * goal_width)
            lane = _compute_lane_clearance(origin, aim, opponents, _SHOT_SPEED_M_S)
            clearance = max(clearance, lane)
        features[index, 0], features[index, 1] = 1.0, clearance
        features[index, 2], features[index, 3] = np.log(distance / 5), abs(origin.imag) / distance
    return features


@compile_kernel
def _compute_lane_clearance(
    origin: complex, target: complex, opponents: Points, speed: float
) -> float:
    length = max(abs(target - origin), 1e-6)
    rotation, margin_s = ((target - origin) / length).conjugate(), 10.0
    for opponent in opponents:
        offset = (opponent - origin) * rotation
        if offset.real > 0:
            along = min(offset.real, length)
            gap = abs(offset - along) - _REACH_M
            # A negative gap gives a negative time, so that a blocked lane still has a gradient.
            travel_s = np.sign(gap) * np.sqrt(2 * abs(gap) / _ACCELERATION_M_S2)
            margin_s = min(margin_s, _REACTION_S + travel_s - along / speed)
    return float(1 / (1 + np.exp((_EVEN_MARGIN_S - margin_s) / _MARGIN_SCALE_S)))

"""The team of a robot whose marker is not a clean band above a black base."""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.arrays import LabelArray
from hmm_imitation.perception.detection.color_lookup import OPPONENT, TEAMMATE
from hmm_imitation.perception.detection.obstacle_segments import MARKER_HEIGHTS_M
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT
from hmm_imitation.world.arrays import Floats

_HALF_WIDTH_M = 0.15
_MIN_FRACTION = 0.06


@compile_kernel
def has_team_color(
    labels: LabelArray, tilts: Floats, mount_height: float, foot_distance: float, bearing: float
) -> bool:
    """Return whether the own team's colour prevails at marker height above a foot.

    Args:
        labels: Colour flags, [rays, steps].
        tilts: Tilt of each step in radians, [steps].
        mount_height: Height of the viewpoint, metres.
        foot_distance: Distance of the robot's nearest side, metres.
        bearing: Bearing of the robot's centre.
    """
    bottom = np.searchsorted(tilts, math.atan2(foot_distance, mount_height - MARKER_HEIGHTS_M[0]))
    top = np.searchsorted(tilts, math.atan2(foot_distance, mount_height - MARKER_HEIGHTS_M[1]))
    center_ray = round((bearing + math.pi) / RAY_ANGLE_RAD)
    half_ray_count = round(math.atan2(_HALF_WIDTH_M, foot_distance) / RAY_ANGLE_RAD)
    sample_count = teammate_count = opponent_count = 0
    for ray in range(center_ray - half_ray_count, center_ray + half_ray_count + 1):
        for flags in labels[ray % RAY_COUNT, bottom:top]:
            sample_count += 1
            teammate_count += flags & TEAMMATE != 0
            opponent_count += flags & OPPONENT != 0
    return teammate_count > max(opponent_count, _MIN_FRACTION * sample_count)

"""Removal of the ball samples that a tracker writes while it has lost the ball."""

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.tracks.trajectories import (
    Stamps,
    Trajectory,
    compute_inlier_mask,
    find_jumps,
    fit_trajectory,
)
from hmm_imitation.world.arrays import Floats

_MAX_STALE_DURATION_NS = 1_000_000_000
_CATCH_UP_FACTOR = 2.0
_MIN_STALE_SPEED_M_S = 0.5
"""Slower steps around a repeat are rounding of a ball at rest."""


def fit_ball_trajectory(stamps: Stamps, points: Floats, max_speed: float) -> Trajectory:
    """Fit the ball's trajectory, with gaps where its samples are stale, placeholders or jumps.

    Args:
        stamps: Strictly increasing stamps in ns, shape (samples,).
        points: Positions in m, shape (samples, 2).
        max_speed: Speed in m/s above which a displacement is a jump.
    """
    is_valid = compute_inlier_mask(stamps, points, max_speed)
    stamps, points = stamps[is_valid], points[is_valid]
    is_valid = ~_find_stale_samples(stamps, points, max_speed)
    if np.count_nonzero(is_valid) > 1:
        stamps, points = stamps[is_valid], points[is_valid]
    return fit_trajectory("ball", stamps, points, find_jumps(stamps, points, max_speed))


def _find_stale_samples(stamps: Stamps, points: Floats, max_speed: float) -> NDArray[np.bool_]:
    """Mark the runs of exactly equal positions that are no ball at rest.

    A kicked ball leaves its position at the speed at which it goes on. A tracker that finds the
    ball again catches up in one step. Such a run is a repeat of the last position if it is short,
    and a placeholder if it is at the origin or was also entered by a jump.
    """
    is_stale = np.zeros(len(stamps), bool)
    speeds = np.linalg.norm(np.diff(points, axis=0), axis=1) / (np.diff(stamps) / 1e9)
    # Step i leads from sample i - 1 to sample i. Two more steps stand for the time after the end.
    speeds = np.pad(speeds, (1, 2))
    is_jump = np.pad(find_jumps(stamps, points, max_speed), (1, 1))
    firsts = np.union1d([0], np.flatnonzero(speeds))
    ends = np.append(firsts[1:], len(stamps))
    is_run = (ends - firsts > 1) | ~points[firsts].any(axis=1)
    for first, end in zip(firsts[is_run].tolist(), ends[is_run].tolist(), strict=True):
        catches_up = is_jump[end] or speeds[end] > _CATCH_UP_FACTOR * speeds[end + 1]
        enters_abruptly = is_jump[first] or speeds[first] > _CATCH_UP_FACTOR * speeds[first - 1]
        is_origin = not points[first].any()
        if is_origin and (catches_up or end == len(stamps)) and (enters_abruptly or not first):
            is_stale[first:end] = end - first < len(stamps)
        elif is_jump[first] and is_jump[end]:
            is_stale[first:end] = True
        elif catches_up and stamps[end - 1] - stamps[first] < _MAX_STALE_DURATION_NS:
            is_stale[first + 1 : end] = min(speeds[first], speeds[end]) > _MIN_STALE_SPEED_M_S
    return is_stale

"""Estimation of positions and velocities from noisy, irregular samples with gaps and outliers.

The method is local linear regression with a triangular kernel. The window grows with the noise
measured in the samples, and stays narrow where a wider fit disagrees with a narrower one, as at a
kick (Lepski's rule). Noise-free positions are not smoothed.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.records import Body, create_tuple
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

Stamps = NDArray[np.int64]

_TARGET_VELOCITY_ERROR_M_S = 0.05
"""Standard error of the velocity that the window width is chosen to achieve."""
_MAX_HALF_WINDOW_S = 0.6
"""Upper bound on the half-width of the smoothing window."""
_MAX_NEIGHBOR_COUNT = 60
_MAX_INTERPOLATION_GAP_S = 0.5
"""An object is absent during gaps longer than both this and three median sample intervals."""
_NOISE_THRESHOLD_M = 0.005
"""Position noise below which the input positions are kept unchanged."""


class Trajectory(NamedTuple):
    """An object's fitted trajectory. An object with one sample is present at all times.

    Attributes:
        name: Name of the object.
        stamps: Strictly increasing sample times [N] in nanoseconds.
        states: Rows [N, 4] of x, y, vx, vy in metres and m/s.
        sigma: Standard deviation of the fitted positions in metres.
        max_gap_ns: Longest interval between samples that is interpolated.
    """

    name: str
    stamps: Stamps
    states: Floats
    sigma: float
    max_gap_ns: int
    jumps: NDArray[np.bool_] | None = None
    """Whether the object jumps after each sample but the last; it is missing during a jump."""

    def find_preceding_indices(self, stamps: Stamps) -> NDArray[np.intp]:
        """Return the index of the last sample at or before each of `stamps`, or 0 if
        there is none.
        """
        return np.maximum(np.searchsorted(self.stamps, stamps, side="right") - 1, 0)

    def interpolate_states(self, stamps: Stamps) -> Floats:
        """Return x, y, vx, vy at each of `stamps`, or NaN where the object is missing."""
        before = self.find_preceding_indices(stamps)
        after = np.minimum(before + 1, len(self.stamps) - 1)
        elapsed_ns, interval_ns = (
            stamps - self.stamps[before],
            self.stamps[after] - self.stamps[before],
        )
        is_bridged = (interval_ns > 0) & (interval_ns <= self.max_gap_ns)
        if self.jumps is not None:
            is_bridged &= ~np.append(self.jumps, False)[before]
        known = (elapsed_ns == 0) | ((elapsed_ns > 0) & is_bridged)
        known |= len(self.stamps) == 1
        fraction = (elapsed_ns / np.maximum(interval_ns, 1))[:, None]
        previous, following = self.states.take(before, axis=0), self.states.take(after, axis=0)
        states = previous + fraction * (following - previous)
        return np.where(known[:, None], states, np.nan)

    def interpolate_bodies(self, stamps: Stamps) -> list[Body | None]:
        """Return the interpolated body at each of `stamps`; None where the object is missing."""
        return [
            None
            if math.isnan(x)
            else create_tuple(Body, (self.name, x, y, vx, vy, self.sigma, 0.0))
            for x, y, vx, vy in self.interpolate_states(stamps).tolist()
        ]

    def interpolate_angles(self, angles: Floats, stamps: Stamps) -> Floats:
        """Interpolate per-sample `angles` [N] at `stamps` along the shorter arc; NaN is kept."""
        before = self.find_preceding_indices(stamps)
        after = np.minimum(before + 1, len(self.stamps) - 1)
        fraction = (stamps - self.stamps[before]) / np.maximum(
            self.stamps[after] - self.stamps[before], 1
        )
        angle_change = np.nan_to_num((angles[after] - angles[before] + np.pi) % math.tau - np.pi)
        return np.asarray(angles[before] + fraction * angle_change)


def find_jumps(stamps: Stamps, points: Floats, max_speed: float) -> NDArray[np.bool_]:
    """Return whether each step is longer than `max_speed` (m/s) and the noise allow."""
    seconds = _to_elapsed_seconds(stamps)
    lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
    return np.asarray(lengths > max_speed * np.diff(seconds) + 6 * _estimate_noise(seconds, points))


def compute_inlier_mask(stamps: Stamps, points: Floats, max_speed_m_s: float) -> NDArray[np.bool_]:
    """Return a mask [N] that is False for single-sample position spikes.

    Args:
        stamps: Strictly increasing times [N] in nanoseconds.
        points: Positions [N, 2] in metres.
        max_speed_m_s: A spike is reached and left faster than this, allowing for noise.
    """
    is_inlier = np.ones(len(stamps), bool)
    if len(stamps) >= 5:
        step_lengths = np.linalg.norm(np.diff(points, axis=0), axis=1)
        too_fast = find_jumps(stamps, points, max_speed_m_s)
        neighbor_distances = np.linalg.norm(points[2:] - points[:-2], axis=1)
        is_inlier[1:-1] = ~(
            too_fast[:-1]
            & too_fast[1:]
            & (neighbor_distances < np.minimum(step_lengths[:-1], step_lengths[1:]))
        )
    return is_inlier


def fit_trajectory(
    name: str, stamps: Stamps, points: Floats, jumps: NDArray[np.bool_] | None = None
) -> Trajectory:
    """Fit a trajectory to `points` [N, 2], in metres, at strictly increasing `stamps` [N]."""
    if len(stamps) == 1:
        return Trajectory(name, stamps, np.hstack([points, np.zeros((1, 2))]), 0.0, 0)
    seconds = _to_elapsed_seconds(stamps)
    intervals_s = np.diff(seconds)
    median_interval_s = float(np.median(intervals_s))
    max_gap_s = max(_MAX_INTERPOLATION_GAP_S, 3 * median_interval_s)
    noise = _estimate_noise(seconds, points)

    is_break = intervals_s > max_gap_s if jumps is None else (intervals_s > max_gap_s) | jumps
    bridged_intervals_s = np.pad(np.where(is_break, 0.0, intervals_s), 1)
    min_half_windows_s = 1.5 * np.maximum(
        np.maximum(bridged_intervals_s[:-1], bridged_intervals_s[1:]), median_interval_s
    )
    # With a triangular kernel of half-width h, the slope's variance is 2.4 noise² interval / h³.
    max_half_window_s = min(
        _MAX_HALF_WINDOW_S,
        (2.4 * noise**2 * median_interval_s / _TARGET_VELOCITY_ERROR_M_S**2) ** (1 / 3),
    )
    segment_ids = np.concatenate([[0], np.cumsum(is_break)])
    states, error = _fit_local_lines(seconds, points, segment_ids, min_half_windows_s)
    is_consistent = np.ones(len(stamps), bool)
    for half_window_s in (max_half_window_s / 4, max_half_window_s / 2, max_half_window_s):
        if half_window_s > 1.5 * median_interval_s:
            wider_states, wider_error = _fit_local_lines(
                seconds, points, segment_ids, np.maximum(min_half_windows_s, half_window_s)
            )
            change = np.abs(wider_states - states)
            is_consistent &= change[:, 2:].max(axis=1) <= 3.5 * noise * error
            is_consistent &= np.abs(wider_states[:, :2] - points).max(axis=1) <= 4 * noise
            states[is_consistent], error[is_consistent] = (
                wider_states[is_consistent],
                wider_error[is_consistent],
            )
    if noise < _NOISE_THRESHOLD_M:
        states[:, :2] = points
    sigma = noise * math.sqrt(
        min(1.0, median_interval_s / max(max_half_window_s, median_interval_s))
    )
    return Trajectory(name, stamps, states, sigma, round(max_gap_s * NANOSECONDS_PER_SECOND), jumps)


def _to_elapsed_seconds(stamps: Stamps) -> Floats:
    return np.asarray((stamps - stamps[0]) / NANOSECONDS_PER_SECOND, np.float64)


def _estimate_noise(seconds: Floats, points: Floats) -> float:
    """Estimate one coordinate's standard deviation from residuals to the neighbours' chord.

    The factor 1.4826 converts a median absolute deviation to a Gaussian standard deviation.
    """
    if len(seconds) < 5:
        return 0.0
    fraction = ((seconds[1:-1] - seconds[:-2]) / (seconds[2:] - seconds[:-2]))[:, None]
    residuals = points[1:-1] - (1 - fraction) * points[:-2] - fraction * points[2:]
    return 1.4826 * float(
        np.median(np.abs(residuals) / np.sqrt(1 + fraction**2 + (1 - fraction) ** 2))
    )


def _fit_local_lines(
    seconds: Floats, points: Floats, segment_ids: NDArray[np.int64], half_windows_s: Floats
) -> tuple[Floats, Floats]:
    """Fit a weighted line around each sample, using only neighbours with the same segment id.

    Returns:
        States [N, 4] of x, y, vx, vy, and the velocity's standard error [N] per metre of noise.
    """
    sample_count = len(seconds)
    weight_sum, first_moment, second_moment, squared_weight_moment = (
        np.ones(sample_count),
        np.zeros(sample_count),
        np.zeros(sample_count),
        np.zeros(sample_count),
    )
    displacement_sum, displacement_moment = np.zeros((sample_count, 2)), np.zeros((sample_count, 2))
    for lag in range(1, min(sample_count, _MAX_NEIGHBOR_COUNT + 1)):
        earlier, later = slice(0, -lag), slice(lag, None)
        has_neighbors = False
        for centers, neighbors in ((earlier, later), (later, earlier)):
            dt = seconds[neighbors] - seconds[centers]
            kernel_weight = np.maximum(1 - np.abs(dt) / half_windows_s[centers], 0) * (
                segment_ids[centers] == segment_ids[neighbors]
            )
            has_neighbors |= bool(kernel_weight.any())
            weighted_displacement = kernel_weight[:, None] * (points[neighbors] - points[centers])
            weight_sum[centers] += kernel_weight
            first_moment[centers] += kernel_weight * dt
            second_moment[centers] += kernel_weight * dt**2
            squared_weight_moment[centers] += (kernel_weight * dt) ** 2
            displacement_sum[centers] += weighted_displacement
            displacement_moment[centers] += dt[:, None] * weighted_displacement
        if not has_neighbors:
            break
    mean_dt = first_moment / weight_sum
    variance = np.maximum(second_moment - mean_dt * first_moment, 1e-18)
    velocity = (displacement_moment - mean_dt[:, None] * displacement_sum) / variance[:, None]
    position = points + displacement_sum / weight_sum[:, None] - mean_dt[:, None] * velocity
    return np.hstack([position, velocity]), np.sqrt(squared_weight_moment) / variance

"""Association of each track fragment with the earlier fragment of the same robot."""

from collections.abc import Mapping

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.teamplay.soccer.geometry import Points

_MAX_TRACK_OVERLAP_S = 1.5
"""A lost track is extrapolated for this long, so it can overlap its continuation."""
_MAX_ROBOT_SPEED_M_S = 4.0
_LINK_TOLERANCE_M = 2.0
_REST_SIGMA_M, _MOVING_SIGMA_M = 0.25, 0.6
_DIFFUSION_M2_S = 1.0
"""Growth of the variance of a hidden robot's position."""
_MAX_REST_SPREAD_M = 0.1
"""A robot rests if half of its final positions are this near to their median."""
_NEW_ROBOT_DENSITY_PER_M2 = 1e-4
_MIN_AFFINITY = 1e-3


def find_predecessors(
    fragments: Mapping[str, Mapping[int, complex]], step: float
) -> dict[str, str]:
    """Link fragments by one optimal assignment, since several robots can reappear at once.

    A track often drifts off its robot just before it is lost, so the distance of a link is measured
    from the nearest of the earlier fragment's final positions. A link's affinity is its log
    likelihood ratio against a new robot.

    Args:
        fragments: Each fragment's positions x + iy in m, by tick in ascending order.
        step: Duration of a tick in s.

    Returns:
        The name of the preceding fragment for each fragment that has one. A predecessor starts at
        an earlier tick.
    """
    names, paths = list(fragments), list(fragments.values())
    first_ticks = np.array([min(path) for path in paths])
    starts = np.array([path[min(path)] for path in paths])
    max_overlaps_s = np.minimum(_MAX_TRACK_OVERLAP_S, [len(path) * step / 2 for path in paths])
    affinities = np.zeros((len(paths), len(paths)))
    for index, path in enumerate(paths):
        tail = np.array(list(path.values())[-round(_MAX_TRACK_OVERLAP_S / step) :])
        distances = abs(starts[:, None] - tail).min(axis=1)
        offsets_s = (first_ticks - max(path)) * step
        gaps_s = offsets_s.clip(min=0)
        is_feasible = (
            (first_ticks > first_ticks[index])
            & (offsets_s >= -max_overlaps_s)
            & (distances < _LINK_TOLERANCE_M + _MAX_ROBOT_SPEED_M_S * gaps_s)
        )
        ratios = _compute_link_densities(tail, distances, gaps_s) / _NEW_ROBOT_DENSITY_PER_M2
        affinities[index] = is_feasible * (np.log1p(ratios) + _MIN_AFFINITY)
    links = zip(*linear_sum_assignment(affinities, maximize=True), strict=True)
    return {names[later]: names[earlier] for earlier, later in links if affinities[earlier, later]}


def _compute_link_densities(tail: Points, distances: Floats, gaps_s: Floats) -> Floats:
    """Return the density per m^2 with which a robot reappears at `distances` after `gaps_s`.

    A hidden robot makes a random walk. If its final positions `tail` are at rest, it is equally
    likely to have stayed.
    """

    def compute_density(variance: Floats | float) -> Floats:
        return np.asarray(np.exp(-(distances**2) / (2 * variance)) / (2 * np.pi * variance))

    densities = compute_density(_MOVING_SIGMA_M**2 + _DIFFUSION_M2_S * gaps_s)
    center = complex(np.median(tail.real), np.median(tail.imag))
    if np.median(abs(tail - center)) > _MAX_REST_SPREAD_M:
        return densities
    return (densities + compute_density(_REST_SIGMA_M**2)) / 2

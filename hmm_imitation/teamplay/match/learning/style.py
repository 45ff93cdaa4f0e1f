"""How typical of the mentor a move of the ball is: its length, and how wide it ends."""

from collections.abc import Sequence

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.teamplay.match.learning.model import MatchTactic, to_points
from hmm_imitation.teamplay.soccer.geometry import Points

_GRID_M = np.arange(0.0, 12.0, 0.25)
_BANDWIDTH_M = 0.6
_MIN_RELATIVE_DENSITY = 0.02
_WEIGHT = 1.5
"""Exponent of the densities, which undoes their smoothing by the kernel and the pseudo-sample."""


class StylePrior:
    """Kernel densities of the steps of `tactics`, as logarithms that are 0 at the mode."""

    def __init__(self, tactics: Sequence[MatchTactic], scales: tuple[float, float]) -> None:
        """`scales` stretch x and y from the field of `tactics` to the field in use."""
        steps = [step for tactic in tactics for steps in tactic.possessions for step in steps]
        moves = [step for step in steps if step.kind != "shoot"]
        origins, targets = (
            points.real * scales[0] + 1j * points.imag * scales[1]
            for points in (
                to_points([step.origin for step in moves]),
                to_points([step.target for step in moves]),
            )
        )
        is_pass = np.array([step.kind == "pass" for step in moves], bool)
        self._length_table = _tabulate_log_density(abs(targets - origins)[is_pass])
        self._width_table = _tabulate_log_density(abs(targets.imag))

    def compute_position_log_odds(self, points: Points) -> Floats:
        """Return the log-odds that the mentor moves the ball to each of `points`."""
        return np.asarray(np.interp(abs(points.imag), _GRID_M, self._width_table))

    def compute_pass_log_odds(self, origin: complex, targets: Points) -> Floats:
        """Return the log-odds that the mentor passes from `origin` to each of `targets`."""
        lengths = np.interp(abs(targets - origin), _GRID_M, self._length_table)
        return np.asarray(lengths + self.compute_position_log_odds(targets))


def _tabulate_log_density(distances_m: Floats) -> Floats:
    """Return the log density of `distances_m` on `_GRID_M`; it is flat without samples."""
    offsets = _GRID_M[:, None] - np.r_[distances_m, -distances_m]
    # One uniform pseudo-sample keeps a few shown steps from excluding all others.
    density = np.exp(-0.5 * (offsets / _BANDWIDTH_M) ** 2).sum(axis=1) + 1
    return np.asarray(_WEIGHT * np.log((density / density.max()).clip(_MIN_RELATIVE_DENSITY)))

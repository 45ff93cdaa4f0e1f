"""Values of the options that a robot has against opponents, over continuous variables."""

from collections.abc import Mapping
from itertools import product
from typing import Literal

import numpy as np
import scipy  # It loads a subpackage on first use, which most commands never reach.
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type OptionKind = Literal["shot", "pass", "carry", "reception"]

_TACKLE_SPEED_NODES_M_S = (0.0, 1.0, 2.0, 4.0)
_POSITION_VARIABLES = {
    "goal_distance": (2.0, 4.0, 6.0, 8.0, 12.0, 20.0),
    "goal_opening": (0.0, 1.0, 2.0, 3.0, 4.5),
    "defender_distance": (0.7, 1.4, 2.4, 4.0, 9.0),
    "defender_lane_distance": (0.0, 0.7, 1.8, 3.5),
}
OPTION_VARIABLES: Mapping[OptionKind, Mapping[str, tuple[float, ...]]] = {
    "shot": {
        "shot_clearance": (0.0, 1.0, 1.6, 2.2, 3.0, 4.5),
        "post_margin": (0.0, 0.02, 0.04, 0.08),
        "kick_distance": (2.0, 4.0, 5.5, 7.0, 10.0),
        "tackle_speed": _TACKLE_SPEED_NODES_M_S,
        "aim_time": (0.25, 0.5, 1.0),
    },
    "pass": {
        "lane_clearance": (0.0, 0.6, 1.2, 2.0, 3.0),
        "kick_distance": (1.5, 3.0, 5.0, 9.0),
        "tackle_speed": _TACKLE_SPEED_NODES_M_S,
    },
    "carry": {**_POSITION_VARIABLES, "release_clearance": (1.0, 2.0, 3.0, 4.0, 6.0)},
    "reception": {**_POSITION_VARIABLES, "ball_goal_angle": (0.5, 1.5, 2.8)},
}
"""Grid nodes of each option's variables; `values.option_variables` measures them in this order."""

_FALLING_VARIABLES = ("goal_distance", "kick_distance", "aim_time", "ball_goal_angle")
"""In the additive model, the value falls with these variables and rises with all others."""

OPTION_MODULES: Mapping[OptionKind, str] = {
    "shot": "shoot",
    "pass": "pass",
    "carry": "approach_goal",
    "reception": "keep_station",
}
"""The behaviour module that stores each option's table."""

_PRIOR_WEIGHT = 20.0
"""Weight of the additive model at each node, in samples."""
_PRIOR_STEP, _STEP_PENALTY = 0.2, 0.3
"""Prior mean and precision of the change in log odds from one node to the next."""
_MIN_LOG_ODDS, _OFFSET_PENALTY = -30.0, 1e-3
_NEWTON_STEP_COUNT = 8


class OptionTable:
    """Mean return of one kind of option, interpolated between the nodes of a grid.

    Attributes:
        kind: The kind of option.
        totals: Sum of the sample weights, and of the weighted returns, [2, *node counts].
    """

    def __init__(self, kind: OptionKind, totals: Floats | None = None) -> None:
        self.kind = kind
        self._nodes = tuple(OPTION_VARIABLES[kind].values())
        self._shape = tuple(map(len, self._nodes))
        self.totals = np.zeros((2, *self._shape)) if totals is None else totals.astype(float)
        if self.totals.shape != (2, *self._shape) or not np.all(
            np.isfinite(self.totals) & (self.totals >= 0) & (self.totals <= self.totals[0] + 1e-6)
        ):
            raise ValueError(f"the table of the {kind} option has a wrong shape or totals")
        self._solved_totals = self.totals.copy()
        self._values: Floats | None = None

    @property
    def values(self) -> Floats:
        """Value at each node as of the last `solve`; all zero without samples."""
        if self._values is None:
            self._values = self._compute_values(self._solved_totals)
        return self._values

    @property
    def sample_count(self) -> float:
        """Total weight of the samples."""
        return float(self.totals[0].sum())

    def count_samples(self, axis: int, value: float) -> float:
        """Return the weight of the samples near `value` of the variable with index `axis`."""
        weights = np.moveaxis(self.totals[0], axis, 0).reshape(self._shape[axis], -1).sum(axis=1)
        return float(np.interp(value, self._nodes[axis], weights))

    def copy(self) -> "OptionTable":
        """Return a table with independent totals and the same values."""
        duplicate = object.__new__(OptionTable)
        duplicate.__dict__.update(self.__dict__, totals=self.totals.copy(), _values=self.values)
        return duplicate

    def add_sample(self, variables: Floats, value: float, weight: float = 1.0) -> None:
        """Add the return `value`, from 0 to 1, to the nodes around `variables` [variable count]."""
        coordinates = self._compute_coordinates(variables[:, None])[:, 0]
        lower = np.minimum(coordinates.astype(int), np.array(self._shape) - 2)
        corners = np.array(list(product((0, 1), repeat=len(lower))))
        weights = np.where(corners, coordinates - lower, 1 - coordinates + lower).prod(axis=1)
        self.totals[:, *(lower + corners).T] += weight * np.outer((1.0, value), weights)

    def get_values(self, variables: Floats) -> Floats:
        """Return the values [options] at `variables` [variable count, options]."""
        coordinates = self._compute_coordinates(variables)
        values = scipy.ndimage.map_coordinates(self.values, coordinates, order=1, mode="nearest")
        return np.asarray(values, float)

    def solve(self) -> None:
        """Recompute `values`: each node's mean return, shrunk towards an additive model."""
        if not np.array_equal(totals := self.totals.copy(), self._solved_totals):
            self._values, self._solved_totals = self._compute_values(totals), totals

    def _compute_values(self, totals: Floats) -> Floats:
        weights, returns = totals.reshape(2, -1)
        values = np.zeros_like(weights)
        if weights.any():
            prior = _fit_additive_model(self.kind, weights, returns)
            values = (returns + _PRIOR_WEIGHT * prior) / (weights + _PRIOR_WEIGHT)
        return values.reshape(self._shape)

    def _compute_coordinates(self, variables: Floats) -> Floats:
        """Return fractional node indices, clamped to the grid; the shape is that of `variables`."""
        return np.array(
            [
                np.interp(row, nodes, range(len(nodes)))
                for row, nodes in zip(variables, self._nodes, strict=True)
            ]
        )


def _fit_additive_model(kind: OptionKind, weights: Floats, returns: Floats) -> Floats:
    """Return the value of each node by a logistic regression with one monotonic term per variable.

    It carries experience over to nodes without samples. `weights` and `returns` are [nodes].
    """
    variables = OPTION_VARIABLES[kind]
    indices = np.indices([len(nodes) for nodes in variables.values()]).reshape(len(variables), -1)
    steps = [
        (row[:, None] > np.arange(len(nodes) - 1)) != (name in _FALLING_VARIABLES)
        for row, (name, nodes) in zip(indices, variables.items(), strict=True)
    ]
    design = np.column_stack([np.ones(len(weights)), *steps])
    step_count = design.shape[1] - 1
    penalty = np.diag([_OFFSET_PENALTY] + [_STEP_PENALTY] * step_count)
    prior = np.array([-_PRIOR_STEP * step_count / 2] + [_PRIOR_STEP] * step_count)
    lower_bounds, coefficients = np.array([_MIN_LOG_ODDS] + [0.0] * step_count), prior
    for _ in range(_NEWTON_STEP_COUNT):
        means = scipy.special.expit(design @ coefficients)
        gradient = design.T @ (returns - weights * means) - penalty @ (coefficients - prior)
        factor = scipy.linalg.cholesky(
            (design.T * (weights * means * (1 - means))) @ design + penalty
        )
        target = factor @ (coefficients - lower_bounds) + scipy.linalg.solve(factor.T, gradient)
        coefficients = lower_bounds + scipy.optimize.nnls(factor, target)[0]
    return np.asarray(scipy.special.expit(design @ coefficients))

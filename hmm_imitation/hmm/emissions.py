"""Emission models: the paper's output probabilities Q, for symbols or continuous features.

Observations are [T, D] floats, in which NaN marks a missing value. M is the number of plays and S
the number of states per play.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hmm_imitation.hmm.arrays import (
    Floats,
    Integers,
    check_distributions,
    check_finite_array,
    split_into_blocks,
)
from hmm_imitation.world.errors import InputError

OUTLIER_PROBABILITY = 0.01
"""Mixture weight of the outlier distribution, which is independent of the state."""

LIKELIHOOD_FLOOR = 1e-100
"""Lower bound on scaled likelihoods, so that inference is defined for impossible observations."""

_MAX_STANDARDIZED_VALUE = 1e6
_MAX_PRODUCT_LENGTH = 12
"""Number of densities that can be multiplied without underflow before taking one logarithm."""


def rescale_likelihoods(log_likelihoods: Floats) -> tuple[Floats, float]:
    """Convert `log_likelihoods` [T, M, S] to likelihoods whose maximum is 1 at each step.

    Returns:
        Scaled likelihoods [T, M * S], and the log of the product of all scale factors.
    """
    flat = log_likelihoods.reshape(len(log_likelihoods), -1)
    peaks = flat.max(axis=1, keepdims=True)
    return np.exp(np.maximum(flat - peaks, math.log(LIKELIHOOD_FLOOR))), float(peaks.sum())


@dataclass(frozen=True, eq=False)
class CategoricalEmission:
    """D independent categorical features with codes 0 to K - 1; `probabilities` is [M, S, D, K].

    A code outside that range is treated as missing, and has the same likelihood in every state.
    """

    probabilities: Floats

    def __post_init__(self) -> None:
        check_distributions("symbol probabilities", self.probabilities, (None,) * 4)

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes (M, S, D)."""
        return self.probabilities.shape[:3]

    def encode_observations(self, observations: Floats) -> Integers:
        """Return `observations` [T, D] as integer codes, with K for missing or unknown symbols."""
        symbol_count = self.probabilities.shape[-1]
        is_known = (observations >= 0) & (observations < symbol_count)
        return np.where(is_known, observations, symbol_count).astype(np.int64)

    def compute_log_likelihoods(self, observations: Floats) -> Floats:
        """Return log q_mi(v) of `observations` [T, D], as [T, M, S]."""
        total = np.zeros((len(observations), self._likelihood_table.shape[-1]))
        for table, codes in zip(
            self._likelihood_table, self.encode_observations(observations).T, strict=True
        ):
            total += np.log(table[codes])
        return total.reshape(-1, *self.shape[:2])

    def compute_scaled_likelihoods(self, observations: Floats) -> tuple[Floats, float]:
        """Return likelihoods [T, M * S] and their log scale, like `rescale_likelihoods`.

        With a single feature this is an unscaled table lookup.
        """
        if self.shape[2] == 1:
            return self._likelihood_table[0].take(
                self.encode_observations(observations)[:, 0], axis=0
            ), 0.0
        return rescale_likelihoods(self.compute_log_likelihoods(observations))

    def log_background(self, observations: Floats) -> Floats:
        """Return the log likelihood [T] of `observations` [T, D] under uniform symbols."""
        symbol_count = self.probabilities.shape[-1]
        return np.asarray(
            (self.encode_observations(observations) < symbol_count).sum(axis=1)
            * -math.log(symbol_count)
        )

    def sample_observations(
        self, plays: Integers, states: Integers, rng: np.random.Generator
    ) -> Floats:
        """Sample observations [T, D] along a path of `plays` [T] and `states` [T]."""
        cumulative = self.probabilities.cumsum(axis=-1)[..., :-1]
        uniforms = rng.random((len(plays), self.shape[2], 1))
        samples = np.empty(uniforms.shape[:2])
        for block in split_into_blocks(len(plays), self.probabilities[0, 0].size):
            samples[block] = (cumulative[plays[block], states[block]] <= uniforms[block]).sum(
                axis=-1
            )
        return samples

    @cached_property
    def _likelihood_table(self) -> Floats:
        """Likelihood by feature, code and state, [D, K + 1, M * S]; the missing code K has ones."""
        by_code = self.probabilities.reshape(-1, *self.probabilities.shape[2:]).transpose(1, 2, 0)
        table = np.concatenate([by_code, np.ones_like(by_code[:, :1])], axis=1)
        return np.ascontiguousarray(np.maximum(table, LIKELIHOOD_FLOOR))


@dataclass(frozen=True, eq=False)
class GaussianEmission:
    """D independent Gaussian features with `means` and `variances` [M, S, D].

    Each feature is mixed, with weight `OUTLIER_PROBABILITY`, with a Cauchy distribution of location
    `center` [D] and scale `spread` [D] that all states share. This bounds the penalty that one
    outlier imposes on a state.
    """

    means: Floats
    variances: Floats
    center: Floats
    spread: Floats

    def __post_init__(self) -> None:
        check_finite_array("means", self.means, (None,) * 3)
        check_finite_array("variances", self.variances, self.means.shape)
        check_finite_array("feature centres", self.center, self.means.shape[2:])
        check_finite_array("feature spreads", self.spread, self.means.shape[2:])
        if (self.variances <= 0).any() or (self.spread <= 0).any():
            raise InputError("variances and feature spreads must be above zero")

    @property
    def shape(self) -> tuple[int, ...]:
        """The sizes (M, S, D)."""
        return self.means.shape

    def standardize_features(self, observations: Floats) -> Floats:
        """Return (`observations` - `center`) / `spread`, clipped to prevent overflow."""
        limit = _MAX_STANDARDIZED_VALUE * self.spread
        return np.asarray(np.clip(observations - self.center, -limit, limit) / self.spread)

    def compute_densities(self, observations: Floats) -> tuple[Floats, Floats]:
        """Compute the weighted mixture components of each feature, in standardized units.

        Args:
            observations: Observations [T, D]. A missing feature counts as an outlier of density 1.

        Returns:
            Inlier densities [T, D, M * S] and outlier densities [T, D, 1].
        """
        means, exponent_factors, peak_densities = self._standardized_parameters
        values = self.standardize_features(observations)[:, :, None]
        missing = np.isnan(values)
        inlier = np.where(missing, 0.0, values) - means
        inlier *= inlier
        inlier *= exponent_factors
        np.exp(np.maximum(inlier, -200.0, out=inlier), out=inlier)
        inlier *= peak_densities
        inlier[missing[:, :, 0]] = 0.0
        return inlier, np.where(missing, 1.0, OUTLIER_PROBABILITY / np.pi / (1 + values**2))

    def compute_log_likelihoods(self, observations: Floats) -> Floats:
        """Return log q_mi(v) of `observations` [T, D], as [T, M, S]."""
        total = np.zeros((len(observations), self.means[..., 0].size))
        for block in split_into_blocks(len(observations), self.means.size):
            density, outlier = self.compute_densities(observations[block])
            density += outlier
            for first_feature in range(0, self.shape[2], _MAX_PRODUCT_LENGTH):
                total[block] += np.log(
                    density[:, first_feature : first_feature + _MAX_PRODUCT_LENGTH].prod(axis=1)
                )
        total -= (~np.isnan(observations) @ np.log(self.spread))[:, None]
        return total.reshape(-1, *self.shape[:2])

    def compute_scaled_likelihoods(self, observations: Floats) -> tuple[Floats, float]:
        """Return likelihoods [T, M * S] and their log scale; see `rescale_likelihoods`."""
        return rescale_likelihoods(self.compute_log_likelihoods(observations))

    def log_background(self, observations: Floats) -> Floats:
        """Return the log likelihood [T] of `observations` [T, D] as outliers only."""
        inverse_densities = np.pi * self.spread * (1 + self.standardize_features(observations) ** 2)
        return np.asarray(-np.nansum(np.log(inverse_densities), axis=1))

    def sample_observations(
        self, plays: Integers, states: Integers, rng: np.random.Generator
    ) -> Floats:
        """Sample inlier observations [T, D] along a path of `plays` [T] and `states` [T]."""
        return rng.normal(self.means[plays, states], np.sqrt(self.variances)[plays, states])

    @cached_property
    def _standardized_parameters(self) -> tuple[Floats, Floats, Floats]:
        """Standardized means, exponent factors and peak densities, each [D, M * S]."""
        means = self.standardize_features(self.means).reshape(-1, self.shape[2]).T.copy()
        variances = (self.variances / self.spread**2).reshape(-1, self.shape[2]).T.copy()
        return means, -0.5 / variances, (1 - OUTLIER_PROBABILITY) / np.sqrt(2 * np.pi * variances)


Emission = CategoricalEmission | GaussianEmission

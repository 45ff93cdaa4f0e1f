"""Sufficient statistics (E step) and re-estimation (M step) of the emission in Baum-Welch."""

from dataclasses import replace

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, normalize_rows, split_into_blocks
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission, GaussianEmission
from hmm_imitation.jit import compile_kernel

PRIOR_STEP_COUNT = 0.5
"""Default weight of the prior emission, in pseudo-observations per state."""


def compute_sufficient_statistics(
    emission: Emission, observations: Floats, posterior: Floats
) -> Floats:
    """Compute posterior-weighted sufficient statistics, which are additive over blocks of steps.

    Args:
        emission: Current emission model.
        observations: Observations [T, D].
        posterior: State posterior [T, M, S].

    Returns:
        For a categorical emission, symbol counts [M, S, D, K]. For a Gaussian emission, the
        inliers' weight, sum and sum of squares in standardized units, [M, S, D, 3].
    """
    step_count, feature_count = observations.shape
    weights = posterior.reshape(step_count, -1)
    if isinstance(emission, CategoricalEmission):
        counts = np.zeros((feature_count, emission.probabilities.shape[-1] + 1, weights.shape[1]))
        _accumulate_symbol_counts(emission.encode_observations(observations), weights, counts)
        return counts[:, :-1].transpose(2, 0, 1).reshape(emission.probabilities.shape)
    sums = np.zeros((feature_count, weights.shape[1], 3))
    for block in split_into_blocks(step_count, emission.means.size):
        inlier, outlier = emission.compute_densities(observations[block])
        responsibilities = inlier / (inlier + outlier) * weights[block, None, :]
        values = np.nan_to_num(emission.standardize_features(observations[block])).T
        sums += responsibilities.transpose(1, 2, 0) @ np.stack(
            [np.ones_like(values), values, values**2], 2
        )
    return sums.transpose(1, 0, 2).reshape(*emission.shape, 3)


@compile_kernel
def _accumulate_symbol_counts(codes: Integers, weights: Floats, counts: Floats) -> None:
    for t in range(len(codes)):
        for column in range(codes.shape[1]):
            code = np.uintp(codes[t, column])
            for state in range(weights.shape[1]):
                counts[column, code, state] += weights[t, state]


def estimate_emission(
    prior: Emission,
    sums: Floats,
    variance_floor: Floats,
    prior_step_count: float = PRIOR_STEP_COUNT,
) -> Emission:
    """Return the MAP estimate of the emission.

    Args:
        prior: Emission towards which the estimate is shrunk.
        sums: Result of `compute_sufficient_statistics`.
        variance_floor: Minimum variance of each feature, [D]; ignored for symbols.
        prior_step_count: Weight of `prior`, in pseudo-observations per state.
    """
    if isinstance(prior, CategoricalEmission):
        return CategoricalEmission(normalize_rows(sums + prior_step_count * prior.probabilities))
    return _estimate_gaussians(prior, sums, variance_floor, prior_step_count)


def _estimate_gaussians(
    prior: GaussianEmission, sums: Floats, variance_floor: Floats, prior_step_count: float
) -> GaussianEmission:
    prior_means = prior.standardize_features(prior.means)
    prior_squares = prior.variances / prior.spread**2 + prior_means**2
    weight = sums[..., 0] + prior_step_count
    means = (sums[..., 1] + prior_step_count * prior_means) / weight
    variances = (sums[..., 2] + prior_step_count * prior_squares) / weight - means**2
    return replace(
        prior,
        means=prior.center + prior.spread * means,
        variances=np.maximum(variances * prior.spread**2, variance_floor),
    )

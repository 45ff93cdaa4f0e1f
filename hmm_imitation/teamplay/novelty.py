"""Detection of the steps at which no basic play fits an agent's observations."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hmm_imitation.hmm.arrays import Floats, split_into_blocks
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission, GaussianEmission

_WINDOW_STEPS = 7
"""A median of the residuals over this many steps removes noise and three outliers in a row."""
_BASE_THRESHOLD_SIGMAS, _FEATURE_THRESHOLD_SIGMAS = 3.0, 1.2
"""The norm of D filtered residuals is unknown above the first plus the second times sqrt(D). That
tolerates about three times the noise of the demonstration."""
_LOG_ODDS_PER_SIGMA = 3.0
_MAX_RESIDUAL_SIGMAS = 100.0


def compute_unknown_probabilities(emission: Emission, observations: Floats) -> Floats:
    """Return the probability [T] that no state of any play explains each step.

    A step's residuals are those of its best-fitting state. They come from the emission model
    alone, so every model file supports them.

    Args:
        emission: Emission model of the basic plays.
        observations: Observations [T, D]; NaN is missing. A step without any observation has the
            smaller probability of the observed steps before and after it.
    """
    steps = np.flatnonzero(~np.isnan(observations).all(axis=1))
    if not len(steps):
        return np.zeros(len(observations))
    observed = observations[steps]
    residuals = (
        _compute_gaussian_residuals(emission, observed)
        if isinstance(emission, GaussianEmission)
        else _compute_symbol_residuals(emission, observed)
    )
    squared_norms = np.zeros(len(steps))
    for column, is_present in zip(residuals.T, ~np.isnan(observed).T, strict=True):
        squared_norms[is_present] += _filter_median(column[is_present]) ** 2
    threshold = _BASE_THRESHOLD_SIGMAS + _FEATURE_THRESHOLD_SIGMAS * math.sqrt(observed.shape[1])
    excess = _filter_median(np.sqrt(squared_norms)) - threshold
    probabilities = 0.5 + 0.5 * np.tanh(_LOG_ODDS_PER_SIGMA * excess / 2)
    all_steps = np.arange(len(observations))
    before = np.maximum(steps.searchsorted(all_steps, "right") - 1, 0)
    after = np.minimum(steps.searchsorted(all_steps), len(steps) - 1)
    return np.minimum(probabilities[before], probabilities[after])


def _compute_gaussian_residuals(emission: GaussianEmission, observations: Floats) -> Floats:
    """Return the signed offsets [T, D] from the best state's mean, in its standard deviations."""
    feature_count = observations.shape[1]
    states = np.empty(len(observations), np.intp)
    for block in split_into_blocks(len(observations), emission.means.size):
        log_likelihoods = emission.compute_log_likelihoods(observations[block])
        states[block] = log_likelihoods.reshape(len(log_likelihoods), -1).argmax(axis=1)
    sigmas = np.sqrt(emission.variances).reshape(-1, feature_count)[states]
    offsets = observations - emission.means.reshape(-1, feature_count)[states]
    limits = _MAX_RESIDUAL_SIGMAS * sigmas
    return np.asarray(np.clip(offsets, -limits, limits) / sigmas)


def _compute_symbol_residuals(emission: CategoricalEmission, observations: Floats) -> Floats:
    """Return the residuals [T, D] at which a Gaussian is as improbable as each symbol."""
    best = emission.probabilities.max(axis=(0, 1))
    table = np.sqrt(-2 * np.log(np.clip(best / best.max(axis=1, keepdims=True), 1e-300, 1.0)))
    table = np.pad(table, ((0, 0), (0, 1)), constant_values=_MAX_RESIDUAL_SIGMAS)
    return np.asarray(table[np.arange(len(table)), emission.encode_observations(observations)])


def _filter_median(values: Floats) -> Floats:
    """Return the running median. Padding with zeros keeps outliers at the ends from spreading."""
    if not len(values):
        return values
    windows = sliding_window_view(np.pad(values, _WINDOW_STEPS // 2), _WINDOW_STEPS)
    return np.sort(windows, axis=1)[:, _WINDOW_STEPS // 2]

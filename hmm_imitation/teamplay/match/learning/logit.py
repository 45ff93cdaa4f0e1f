"""Conditional logit with a Gaussian prior. Logistic regression is its case of two options."""

import numpy as np
from scipy.special import logsumexp, softmax

from hmm_imitation.hmm.arrays import Flags, Floats

_MAX_ITERATIONS, _TOLERANCE = 50, 1e-6


def fit_logit(
    features: Floats, is_available: Flags, prior_mean: Floats, prior_precision: Floats
) -> tuple[Floats, Floats]:
    """Fit the weights by damped Newton steps.

    Args:
        features: [N, K, D]. In each of the N samples, option 0 of K was chosen.
        is_available: Whether an option existed, [N, K].
        prior_mean: [D].
        prior_precision: [D, D].

    Returns:
        The posterior's mode [D] and its precision there [D, D].
    """
    mask = np.where(is_available, 0.0, -np.inf)

    def compute_loss(weights: Floats) -> float:
        scores, offset = features @ weights + mask, weights - prior_mean
        prior_loss = offset @ prior_precision @ offset / 2
        return float((logsumexp(scores, axis=1) - scores[:, 0]).sum() + prior_loss)

    weights, precision = prior_mean, prior_precision
    for _ in range(_MAX_ITERATIONS if len(features) else 0):
        probabilities = softmax(features @ weights + mask, axis=1)[..., None]
        centered = features - (probabilities * features).sum(axis=1, keepdims=True)
        rows = (np.sqrt(probabilities) * centered).reshape(-1, len(weights))
        precision = prior_precision + rows.T @ rows
        gradient = centered[:, 0].sum(axis=0) - prior_precision @ (weights - prior_mean)
        step, loss = np.linalg.solve(precision, gradient), compute_loss(weights)
        if step @ gradient < _TOLERANCE:
            break
        while compute_loss(weights + step) > loss:
            step /= 2
        weights = weights + step
    return weights, precision

"""K-means initialization for Baum-Welch, which reaches poor local optima from a random start."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, compute_moving_sums, sample_index
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission

_MAX_EMBEDDING_DIMENSION = 64
_MAX_ITERATIONS = 15
_CONVERGENCE_FRACTION = 0.02
"""K-means stops when less than this fraction of the points changes cluster in an iteration."""


def compute_context_features(
    emission: Emission, observations: Floats, context_radius: int
) -> Floats:
    """Embed each observation together with its temporal context, for clustering.

    The context separates equal observations at different stages of a motion, such as the two passes
    through the crossing of a figure of eight.

    Args:
        emission: Determines the embedding: symbol codes or standardized features.
        observations: Observations [T, D].
        context_radius: Number of steps averaged before and after each step; 0 for no context.

    Returns:
        One feature vector per step, [T, features].
    """
    if isinstance(emission, CategoricalEmission):
        symbol_count = emission.probabilities.shape[-1]
        # Symbols are one-hot encoded. Large alphabets use nearly orthogonal random vectors instead,
        # with a fixed seed so that all calls agree.
        embeddings = (
            np.eye(symbol_count + 1, symbol_count)
            if symbol_count <= _MAX_EMBEDDING_DIMENSION
            else np.random.default_rng(0).normal(
                0, _MAX_EMBEDDING_DIMENSION**-0.5, (symbol_count + 1, _MAX_EMBEDDING_DIMENSION)
            )
        )
        points = embeddings[emission.encode_observations(observations)].reshape(
            len(observations), -1
        )
    else:
        points = np.nan_to_num(emission.standardize_features(observations)).clip(-5, 5)
    if context_radius == 0:
        return points
    past_sums, future_sums = (
        compute_moving_sums(points, context_radius, 0),
        compute_moving_sums(points, 0, context_radius),
    )
    return np.hstack(
        [points / 2, past_sums / (context_radius + 1), future_sums / (context_radius + 1)]
    )


def cluster_points(
    points: Floats, cluster_count: int, rng: np.random.Generator, attempt_count: int = 1
) -> Integers:
    """Return cluster indices [T] for `points` [T, D]: the best of `attempt_count` k-means++ runs.

    Some clusters stay empty if there are fewer than `cluster_count` distinct points.
    """
    return max(
        (_run_k_means(points, cluster_count, rng) for _ in range(attempt_count)),
        key=lambda result: result[0],
    )[1]


def _run_k_means(
    points: Floats, cluster_count: int, rng: np.random.Generator
) -> tuple[float, Integers]:
    """Run k-means++ once; return the explained sum of squares and each point's cluster index."""
    squared_norms = np.einsum("td,td->t", points, points)
    seeds, min_distances = [int(rng.integers(len(points)))], np.full(len(points), np.inf)
    while len(seeds) < cluster_count:
        distances = squared_norms - points @ (2 * points[seeds[-1]]) + squared_norms[seeds[-1]]
        min_distances = np.minimum(min_distances, np.maximum(distances, 1e-12))
        seeds.append(sample_index(min_distances, rng))
    centers, labels = points[seeds], np.full(len(points), -1)
    for _ in range(_MAX_ITERATIONS):
        previous_labels, labels = (
            labels,
            ((centers**2).sum(axis=1) - points @ (2 * centers.T)).argmin(axis=1),
        )
        membership = np.eye(cluster_count)[labels].T
        sizes = membership.sum(axis=1, keepdims=True)
        centers = np.where(sizes > 0, membership @ points / np.maximum(sizes, 1), centers)
        if (labels != previous_labels).mean() < _CONVERGENCE_FRACTION:
            break
    return float((sizes * centers**2).sum()), labels

"""Unsupervised discovery of basic plays, the open problem of Noda's section 5.

A play is modelled as a set of short motions among which an agent stays for some time. Steps are
clustered into motions, and time windows by their histograms of motions. From each such
initialisation, fitting and segmentation alternate. The result with the highest likelihood is kept.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.hmm.arrays import Floats, Integers, compute_moving_sums
from hmm_imitation.hmm.clustering import cluster_points, compute_context_features
from hmm_imitation.hmm.emissions import Emission
from hmm_imitation.hmm.fitting import estimate_pooled_emission, fit_basic_plays
from hmm_imitation.hmm.play_fitter import sample_segments
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.selection import select_state_count
from hmm_imitation.hmm.smoothing import run_forward_backward
from hmm_imitation.teamplay.learning import build_sticky_prior
from hmm_imitation.teamplay.segmentation import MIN_PLAY_STEPS, find_runs, segment_agent
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback, discard_progress

_MAX_SAMPLE_STEPS = 20_000
_WINDOW_RADII_STEPS = (2, 5, 10, 20, 40)
"""Half-widths of the windows over which motion clusters are counted."""
_MOTION_CLUSTERS_PER_PLAY = (3, 10)
_REFINEMENT_ITERATIONS = 3
_SEGMENT_MARGIN_STEPS = 2
"""Steps dropped at each end of a segment, because they may belong to the adjacent play."""


def discover_plays(
    sequences: Sequence[Floats],
    play_count: int,
    rng: np.random.Generator,
    *,
    states: int | None = None,
    symbols: int | None = None,
    progress: ProgressCallback = discard_progress,
) -> BasicPlays:
    """Fit basic plays to unlabelled observations.

    Args:
        sequences: Observation sequences, [T, D] each.
        play_count: Number of plays to find.
        rng: Generator for sampling and initialisation.
        states: States per play. If None, it is selected as for labelled plays.
        symbols: Alphabet size of discrete observations, or None for continuous ones.
        progress: Progress callback.

    Returns:
        Plays named `play_1`, `play_2` and so on.
    """
    sample = sample_segments(sequences, rng, _MAX_SAMPLE_STEPS)
    if sum(np.isfinite(x).any(axis=1).sum() for x in sample) < 4 * MIN_PLAY_STEPS * play_count:
        raise InputError(
            f"too few observations to find {play_count} plays; record more, or seek fewer"
        )
    overall, _ = estimate_pooled_emission([sample], symbols)
    initializations = [
        _initialize_labels(
            overall, sample, play_count, play_count * motion_cluster_count, window_radius, rng
        )
        for motion_cluster_count in _MOTION_CLUSTERS_PER_PLAY
        for window_radius in _WINDOW_RADII_STEPS
    ]
    mid_scale_examples = _collect_examples(sample, initializations[-3], play_count)
    state_count = states or select_state_count(mid_scale_examples, rng, symbols)
    results = []
    for index, labels in enumerate(initializations):
        progress("Finding plays", index, len(initializations))
        results.append(_refine_labels(sample, labels, play_count, state_count, symbols, rng))
    _, labels = max(results, key=lambda result: result[0])
    examples = _collect_examples(sample, labels, play_count)
    plays = fit_basic_plays(
        examples, states or select_state_count(examples, rng, symbols), rng, symbol_count=symbols
    )
    progress("Finding plays", len(initializations), len(initializations))
    return plays


def compute_agreement(predicted: Integers, expected: Integers) -> float:
    """Return the fraction of steps on which two labellings agree under the best
    one-to-one mapping.
    """
    confusion = np.zeros((predicted.max() + 1, expected.max() + 1))
    np.add.at(confusion, (predicted.ravel(), expected.ravel()), 1)
    return float(confusion[linear_sum_assignment(confusion, maximize=True)].sum() / predicted.size)


def _initialize_labels(
    overall: Emission,
    sample: list[Floats],
    play_count: int,
    motion_cluster_count: int,
    window_radius: int,
    rng: np.random.Generator,
) -> list[Integers]:
    split_indices = np.cumsum([len(x) for x in sample])[:-1]
    motion_clusters = cluster_points(
        np.concatenate([compute_context_features(overall, x, 2) for x in sample]),
        motion_cluster_count,
        rng,
    )
    histograms = np.concatenate(
        [
            compute_moving_sums(x, window_radius, window_radius)
            for x in np.split(np.eye(motion_cluster_count)[motion_clusters], split_indices)
        ]
    )
    return np.split(
        cluster_points(np.sqrt(histograms.clip(0)), play_count, rng, attempt_count=4), split_indices
    )


def _refine_labels(
    sample: list[Floats],
    labels: list[Integers],
    play_count: int,
    states: int,
    symbols: int | None,
    rng: np.random.Generator,
) -> tuple[float, list[Integers]]:
    for _ in range(_REFINEMENT_ITERATIONS):
        examples = _collect_examples(sample, labels, play_count)
        plays = fit_basic_plays(
            examples, states, rng, symbol_count=symbols, max_iterations=8, context_radii=(1, 3)
        )
        upper = build_sticky_prior(plays).compute_mode()
        labels = [segment_agent(plays, upper, x, MIN_PLAY_STEPS).plays for x in sample]
    return sum(run_forward_backward(plays, upper, x).log_likelihood for x in sample), labels


def _collect_examples(
    sample: list[Floats], labels: list[Integers], play_count: int
) -> dict[str, list[Floats]]:
    """Group the segments by play. A play without segments is reinitialised from the
    whole sample.
    """
    examples: list[list[Floats]] = [[] for _ in range(play_count)]
    for sequence, path in zip(sample, labels, strict=True):
        for play, span in find_runs(path):
            segment = sequence[span]
            segment = (
                segment[_SEGMENT_MARGIN_STEPS:-_SEGMENT_MARGIN_STEPS]
                if len(segment) > 4 * _SEGMENT_MARGIN_STEPS
                else segment
            )
            if len(segment) >= MIN_PLAY_STEPS and np.isfinite(segment).any():
                examples[play].append(segment)
    return {f"play_{play + 1}": segments or sample for play, segments in enumerate(examples)}

"""Baum-Welch for a single basic play."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, concatenate_sequences, normalize_rows
from hmm_imitation.hmm.clustering import cluster_points, compute_context_features
from hmm_imitation.hmm.emission_estimation import compute_sufficient_statistics, estimate_emission
from hmm_imitation.hmm.emissions import CategoricalEmission, Emission
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.smoothing import BlockPosterior, run_forward_backward
from hmm_imitation.hmm.upper import create_sticky_upper_model

DEFAULT_CONTEXT_RADII = (0, 1, 2, 3, 5)
"""Context radii, in steps, for `compute_context_features`; each gives one initialization."""

_INITIALIZATION_STEP_COUNT = 2000
"""Initializations are compared on about this many steps; only the best is trained on all data."""

_MAX_TRAINING_STEP_COUNT = 50_000
"""If the examples have more steps than this, the play is fitted to a random subsample."""

_TRANSITION_PSEUDO_COUNT = 0.2
_INITIAL_STATE_PSEUDO_COUNT = 1.0
_NEIGHBOR_PSEUDO_COUNT = 2.0
_CONVERGENCE_THRESHOLD = 1e-3
"""EM stops when an iteration increases the log likelihood by less than this per step."""


class PlayFitter:
    """Baum-Welch for one play. Each state's emission is shrunk towards that of the whole play."""

    def __init__(
        self,
        name: str,
        examples: list[Floats],
        pooled_emission: Emission,
        state_count: int,
        variance_floor: Floats,
        left_to_right: bool,
    ) -> None:
        self.name, self.examples, self.state_count = name, examples, state_count
        self.variance_floor, self.left_to_right = variance_floor, left_to_right
        pooled = np.concatenate(examples)
        sums = compute_sufficient_statistics(pooled_emission, pooled, np.ones((len(pooled), 1, 1)))
        if isinstance(pooled_emission, CategoricalEmission):
            # Mix equally with the uniform distribution, so that symbols absent from this play's
            # examples keep a nonzero probability.
            play_emission = estimate_emission(
                pooled_emission, normalize_rows(sums), variance_floor, prior_step_count=1.0
            )
        else:
            play_emission = estimate_emission(
                pooled_emission, sums, variance_floor, prior_step_count=0.01
            )
        self.prior = concatenate_emissions([play_emission] * state_count, axis=1)
        self.transition_mask = np.ones((state_count, state_count))
        if left_to_right:
            self.transition_mask = np.triu(self.transition_mask)

    def fit(
        self, rng: np.random.Generator, max_iterations: int, context_radii: Sequence[int]
    ) -> BasicPlays:
        """Fit the play from the best initialization.

        Args:
            rng: Random generator for initialization and subsampling.
            max_iterations: Maximum number of EM iterations; each initialization gets a fifth of it.
            context_radii: One k-means initialization is tried for each.

        Returns:
            Basic plays with M = 1.
        """
        initial_play = self._select_initialization(rng, max(max_iterations // 5, 1), context_radii)
        examples, step_count = self.examples, sum(len(example) for example in self.examples)
        if step_count > _MAX_TRAINING_STEP_COUNT:
            examples, step_count = (
                sample_segments(
                    examples, rng, _MAX_TRAINING_STEP_COUNT, _INITIALIZATION_STEP_COUNT
                ),
                _MAX_TRAINING_STEP_COUNT,
            )
        _, play = self._run_em(initial_play, examples, max_iterations)
        if not isinstance(play.emission, CategoricalEmission):
            return play
        # A state with few observations underestimates rare symbols, mostly those of its neighbours
        # in the transition graph, so blend their distributions in.
        transitions = play.transitions[0]
        neighbors = (transitions + normalize_rows(transitions.T)) / 2
        neighbor_weight = min(_NEIGHBOR_PSEUDO_COUNT * self.state_count / step_count, 0.15)
        blend = (1 - neighbor_weight) * np.eye(self.state_count) + neighbor_weight * neighbors
        blended = np.einsum("ij,mjdk->midk", blend, play.emission.probabilities)
        return replace(play, emission=CategoricalEmission(blended))

    def _select_initialization(
        self, rng: np.random.Generator, max_iterations: int, context_radii: Sequence[int]
    ) -> BasicPlays:
        """Return the initialization with the best likelihood after EM on a subsample.

        A left-to-right or single-state play is initialized by uniform segmentation instead.
        """
        if self.left_to_right or self.state_count == 1:
            uniform_labels = [np.arange(len(x)) * self.state_count // len(x) for x in self.examples]
            return self._estimate_from_labels(self.examples, uniform_labels)
        subsample = sample_segments(self.examples, rng)
        candidates = []
        for context_radius in context_radii:
            points = np.concatenate(
                [compute_context_features(self.prior, x, context_radius) for x in subsample]
            )
            labels = np.split(
                cluster_points(points, self.state_count, rng),
                np.cumsum([len(x) for x in subsample]),
            )
            candidates.append(
                self._run_em(
                    self._estimate_from_labels(subsample, labels[:-1]), subsample, max_iterations
                )
            )
        return max(candidates, key=lambda candidate: candidate[0])[1]

    def _estimate_from_labels(
        self, examples: list[Floats], labels: Sequence[Integers]
    ) -> BasicPlays:
        """Estimate the play from `examples` with a hard state label per step."""
        initial_counts, transitions = (
            np.zeros((1, self.state_count)),
            np.zeros((1, self.state_count, self.state_count)),
        )
        for path in labels:
            initial_counts[0, path[0]] += 1
            np.add.at(transitions[0], (path[:-1], path[1:]), 1)
        one_hot_posterior = np.eye(self.state_count)[np.concatenate(labels)][:, None, :]
        return self._estimate_from_counts(
            initial_counts,
            transitions,
            compute_sufficient_statistics(self.prior, np.concatenate(examples), one_hot_posterior),
        )

    def _estimate_from_counts(
        self, initial_counts: Floats, transitions: Floats, sums: Floats
    ) -> BasicPlays:
        return BasicPlays(
            (self.name,),
            normalize_rows(initial_counts + _INITIAL_STATE_PSEUDO_COUNT / self.state_count),
            normalize_rows(
                (transitions + _TRANSITION_PSEUDO_COUNT / self.state_count) * self.transition_mask
            ),
            estimate_emission(self.prior, sums, self.variance_floor),
        )

    def _run_em(
        self, play: BasicPlays, examples: list[Floats], max_iterations: int
    ) -> tuple[float, BasicPlays]:
        """Run EM from `play`; return the last computed log likelihood and the fitted play."""
        observations, start_mask = concatenate_sequences(examples)
        single_play_upper, score = create_sticky_upper_model(play, np.inf), -np.inf
        sums = compute_sufficient_statistics(
            play.emission, observations[:1], np.zeros((1, 1, self.state_count))
        )

        def accumulate_statistics(posterior: BlockPosterior) -> None:
            sums[:] += compute_sufficient_statistics(
                play.emission, observations[posterior.block], posterior.states
            )

        for _ in range(max_iterations):
            sums[:] = 0.0
            # With a single play, the upper model does not depend on the play's parameters.
            previous_score, (score, counts) = (
                score,
                run_forward_backward(
                    play, single_play_upper, observations, None, accumulate_statistics, start_mask
                ),
            )
            play = self._estimate_from_counts(counts.initial, counts.within, sums)
            if score - previous_score < _CONVERGENCE_THRESHOLD * len(observations):
                break
        return score, play


def sample_segments(
    examples: Sequence[Floats],
    rng: np.random.Generator,
    step_count: int = _INITIALIZATION_STEP_COUNT,
    max_length: int | None = None,
) -> list[Floats]:
    """Sample random segments of `examples`, about `step_count` steps in total.

    Segments have at most `max_length` steps (default: `step_count`). Segments in which every value
    is missing are skipped.
    """
    max_length = max_length or step_count
    segments = [x[t : t + max_length] for x in examples for t in range(0, len(x), max_length)]
    segments = [segment for segment in segments if np.isfinite(segment).any()]
    order = rng.permutation(len(segments))
    segment_count = (
        np.searchsorted(np.cumsum([len(segments[index]) for index in order]), step_count) + 1
    )
    return [segments[index] for index in order[:segment_count]]


def concatenate_emissions(parts: Sequence[Emission], axis: int) -> Emission:
    """Concatenate emissions along the play axis (`axis` 0) or the state axis (`axis` 1)."""
    per_state: dict[str, Any] = {
        field.name: np.concatenate([getattr(part, field.name) for part in parts], axis=axis)
        for field in fields(parts[0])
        if getattr(parts[0], field.name).ndim > 1
    }
    return replace(parts[0], **per_state)

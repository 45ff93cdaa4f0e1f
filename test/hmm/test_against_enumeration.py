"""Compares each recursion with the sum or maximum over all paths of a small model."""

import itertools

import numpy as np
import pytest

from harness.hmm_models import decode_viterbi_path, filter_states
from hmm_imitation.hmm import forward_pass
from hmm_imitation.hmm.arrays import normalize_rows
from hmm_imitation.hmm.emissions import CategoricalEmission, GaussianEmission
from hmm_imitation.hmm.filtering import PlayFilter
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.smoothing import run_forward_backward
from hmm_imitation.hmm.upper import create_random_upper_model
from hmm_imitation.hmm.viterbi import decode_plays_with_min_duration


class EnumeratedModel:
    """A random model and sequence, with all path weights computed as in section 3.2."""

    def __init__(self, play_count, state_count, step_count, emission_kind, gated):
        rng = np.random.default_rng([play_count, state_count, step_count, gated])
        if emission_kind == "numbers":
            shape = (play_count, state_count, 2)
            emission = GaussianEmission(
                rng.normal(size=shape), rng.random(shape) + 0.2, *np.ones((2, 2))
            )
            self.observations = rng.normal(size=(step_count, 2))
        else:
            feature_count = 1 if emission_kind == "symbol" else 2
            emission = CategoricalEmission(
                normalize_rows(rng.random((play_count, state_count, feature_count, 3)))
            )
            self.observations = rng.integers(3, size=(step_count, feature_count)).astype(float)
        self.observations[step_count // 2, 0] = np.nan
        self.plays = BasicPlays(
            tuple("abcdefghij"[:play_count]),
            normalize_rows(rng.random((play_count, state_count))),
            normalize_rows(rng.random((play_count, state_count, state_count))),
            emission,
        )
        self.upper = create_random_upper_model(self.plays, rng, exit_probability=1.0)
        self.gates = rng.random((step_count, play_count, play_count)) if gated else None
        self.arguments = self.plays, self.upper, self.observations, self.gates
        self.likelihoods = np.exp(self.plays.log_likelihoods(self.observations))
        self.path_weights = self.enumerate_paths(step_count)
        self.total_weight = sum(self.path_weights.values())

    def enumerate_paths(self, step_count):
        joint_states = list(np.ndindex(self.plays.initial.shape))
        return {
            path: self.compute_path_weight(path)
            for path in itertools.product(joint_states, repeat=step_count)
        }

    def compute_path_weight(self, path):
        weight = (
            self.upper.start[path[0][0]]
            * self.plays.initial[path[0]]
            * self.likelihoods[0][path[0]]
        )
        for t, ((m, i), (n, j)) in enumerate(itertools.pairwise(path), start=1):
            state_probability = (
                self.plays.transitions[m, i, j] if m == n else self.upper.entries[m, n, j]
            )
            gate = 1 if self.gates is None else self.gates[t, m, n]
            weight *= (
                self.upper.exits[m, i, n] * state_probability * gate * self.likelihoods[t, n, j]
            )
        return weight


@pytest.fixture(
    scope="module",
    params=[
        (2, 2, 6, "symbol", False),
        (3, 2, 4, "symbols", True),
        (2, 3, 5, "numbers", True),
        (1, 3, 5, "numbers", False),
        (3, 1, 6, "symbol", True),
        (2, 9, 3, "symbol", False),
        (9, 2, 3, "symbol", True),
        (2, 2, 1, "symbol", True),
    ],
    ids=str,
)
def case(request):
    return EnumeratedModel(*request.param)


@pytest.fixture(autouse=True, params=[100, 2], ids=["whole", "in blocks"])
def block_length(request, monkeypatch):
    def split_into_fixed_blocks(step_count, width):
        return [
            slice(t, min(t + request.param, step_count))
            for t in range(0, step_count, request.param)
        ]

    monkeypatch.setattr(forward_pass, "split_into_blocks", split_into_fixed_blocks)
    monkeypatch.setattr(forward_pass, "MAX_SINGLE_BLOCK_SIZE", 0)


def test_forward_backward_matches_enumeration(case):
    posteriors = []
    log_likelihood, counts = run_forward_backward(*case.arguments, on_block=posteriors.append)
    states = np.concatenate([posterior.states for posterior in reversed(posteriors)])
    switches = np.concatenate([posterior.switches for posterior in reversed(posteriors)])

    expected_states, expected_switches = np.zeros_like(states), np.zeros_like(switches)
    initial, within, exits, entries = (np.zeros_like(array) for array in counts)
    for path, weight in case.path_weights.items():
        probability = weight / case.total_weight
        initial[path[0]] += probability
        for t, joint_state in enumerate(path):
            expected_states[t][joint_state] += probability
        for t, ((m, i), (n, j)) in enumerate(itertools.pairwise(path), start=1):
            exits[m, i, n] += probability
            if m == n:
                within[m, i, j] += probability
            else:
                entries[m, n, j] += probability
                expected_switches[t, m, n] += probability

    assert log_likelihood == pytest.approx(np.log(case.total_weight), abs=1e-10)
    expected_arrays = (expected_states, expected_switches, initial, within, exits, entries)
    for actual, expected in zip((states, switches, *counts), expected_arrays, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-11)


def test_viterbi_finds_most_probable_path(case):
    path = decode_viterbi_path(*case.arguments)
    assert tuple(zip(*path, strict=True)) == max(case.path_weights, key=case.path_weights.get)


def test_online_and_batch_filters_match_enumeration(case):
    batch = filter_states(*case.arguments)
    online = PlayFilter(case.plays, case.upper)
    for t, log_likelihoods in enumerate(case.plays.log_likelihoods(case.observations)):
        expected = np.zeros_like(case.plays.initial)
        for path, weight in case.enumerate_paths(t + 1).items():
            expected[path[-1]] += weight
        belief = online.step(log_likelihoods, None if case.gates is None else case.gates[t])
        np.testing.assert_allclose(belief, expected / expected.sum(), atol=1e-12)
        np.testing.assert_allclose(batch[t], belief, atol=1e-12)


@pytest.mark.parametrize("min_step_count", [1, 2, 3, 20])
def test_min_duration_decoding_matches_enumeration(min_step_count):
    probabilities = np.random.default_rng(min_step_count).dirichlet(np.ones(3), size=7)
    valid_paths = [
        path
        for path in itertools.product(range(3), repeat=7)
        if all(len(list(run)) >= min(min_step_count, 7) for _, run in itertools.groupby(path))
    ]
    expected_path = max(valid_paths, key=lambda path: probabilities[range(7), path].prod())
    assert tuple(decode_plays_with_min_duration(probabilities, min_step_count)) == expected_path

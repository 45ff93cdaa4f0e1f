"""Baum-Welch for upper models and basic plays: convergence, scale and hmmlearn parity."""

import tracemalloc
from itertools import islice

import numpy as np
import pytest

from harness.hmm_models import (
    SYMBOL_COUNT,
    create_hmmlearn_model,
    create_random_model,
    decode_viterbi_path,
)
from hmm_imitation.hmm.arrays import concatenate_sequences
from hmm_imitation.hmm.baum_welch import iterate_em
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.hmm.selection import select_state_count
from hmm_imitation.hmm.smoothing import compute_play_posterior, run_forward_backward
from hmm_imitation.hmm.upper import create_sticky_upper_model
from hmm_imitation.teamplay.learning import build_sticky_prior
from hmm_imitation.world.errors import InputError


def sample_symbols(rng, step_count):
    return rng.integers(SYMBOL_COUNT, size=(step_count, 1)).astype(float)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("with_prior", [False, True])
def test_em_objective_never_decreases(seed, with_prior):
    rng = np.random.default_rng(seed)
    plays, upper = create_random_model(3, 4, rng)
    sequences = [sample_symbols(rng, steps) for steps in (80, 1, 33)]
    steps = iterate_em(
        plays, upper, sequences, build_sticky_prior(plays, 20) if with_prior else None
    )
    objectives = [objective for objective, _ in islice(steps, 60)]
    assert np.diff(objectives).min() > -1e-8
    assert objectives[-1] > objectives[0] + 1


def test_concatenated_sequences_match_separate_passes():
    rng = np.random.default_rng(0)
    plays, upper = create_random_model(3, 4, rng)
    sequences = [sample_symbols(rng, steps) for steps in (7, 1, 60_000, 1, 12)]
    separate_results = [run_forward_backward(plays, upper, sequence) for sequence in sequences]
    observations, start_mask = concatenate_sequences(sequences)
    combined_result = run_forward_backward(plays, upper, observations, start_mask=start_mask)
    assert combined_result.log_likelihood == pytest.approx(
        sum(x.log_likelihood for x in separate_results), abs=1e-6
    )
    for actual, *parts in zip(
        combined_result.counts, *(x.counts for x in separate_results), strict=True
    ):
        np.testing.assert_allclose(actual, sum(parts), rtol=1e-9)


def test_inference_matches_hmmlearn_on_flattened_model():
    pytest.importorskip("hmmlearn")
    rng = np.random.default_rng(0)
    plays, upper = create_random_model(4, 20, rng)
    observations, reference_model = sample_symbols(rng, 15_000), create_hmmlearn_model(plays, upper)
    score, posterior = reference_model.score_samples(observations.astype(int))
    assert run_forward_backward(plays, upper, observations).log_likelihood == pytest.approx(
        score, rel=1e-10
    )
    by_play = posterior.reshape(-1, 4, 20).sum(axis=2)
    np.testing.assert_allclose(
        compute_play_posterior(plays, upper, observations), by_play, atol=1e-9
    )
    path = decode_viterbi_path(plays, upper, observations)
    np.testing.assert_array_equal(
        path.plays * 20 + path.states, reference_model.predict(observations.astype(int))
    )


def test_million_steps_run_without_underflow_in_bounded_memory():
    rng = np.random.default_rng(0)
    plays, upper = create_random_model(4, 20, rng)
    observations = sample_symbols(rng, 10**6)
    run_forward_backward(plays, upper, observations[:9])
    tracemalloc.start()
    log_likelihood, counts = run_forward_backward(plays, upper, observations)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert log_likelihood / 10**6 == pytest.approx(-np.log(SYMBOL_COUNT), rel=0.01)
    assert counts.exits.sum() == pytest.approx(10**6 - 1)
    assert peak < 30e6


def test_plays_differing_only_in_symbol_order_are_distinguished():
    rng, ascending = np.random.default_rng(0), np.arange(120.0)[:, None] % 5
    examples = {"up": [ascending], "down": [ascending[::-1]]}
    assert select_state_count(examples, rng, symbol_count=5) == 5
    plays = fit_basic_plays(examples, 5, rng, symbol_count=5)
    path = decode_viterbi_path(
        plays,
        create_sticky_upper_model(plays, 100),
        np.vstack([ascending[2:30], ascending[:29][::-1]]),
    )
    assert path.plays.tolist() == sorted(path.plays)
    assert path.plays.sum() == pytest.approx(29, abs=2)


def test_fit_is_robust_to_outliers_and_missing_values():
    rng = np.random.default_rng(0)
    example = rng.normal([3, -2], 0.5, (400, 2))
    example[::50, 0], example[1::3, 1] = 1e300, np.nan
    emission = fit_basic_plays({"play": [example]}, 1, rng).emission
    np.testing.assert_allclose(emission.means[0, 0], [3, -2], atol=0.1)
    np.testing.assert_allclose(emission.variances[0, 0], 0.25, atol=0.06)


def test_error_names_play_without_example():
    with pytest.raises(InputError, match="'idle' has no example"):
        fit_basic_plays({"run": [np.ones((5, 1))], "idle": []}, 2, np.random.default_rng(0))

"""Speed of the Baum-Welch E step and Viterbi, against hmmlearn and dynamax on the flat model.

The models are random and dense, over 49 symbols. Each implementation starts from the symbols, and
an E step ends with the expected start, transition and symbol counts. All use double precision.
"""

import numpy as np

from benchmarks.timing import measure_best_times
from harness.hmm_models import (
    SYMBOL_COUNT,
    create_hmmlearn_model,
    create_random_model,
    decode_viterbi_path,
    flatten_model,
)
from hmm_imitation.hmm.emission_estimation import compute_sufficient_statistics
from hmm_imitation.hmm.smoothing import run_forward_backward

NAMES = ("speed_hmm_6x5", "speed_hmm_4x20", "speed_hmm_16x20", "speed_viterbi_4x20")
STEP_COUNT = 10_000


def _measure_speedup(play_count: int, state_count: int, viterbi: bool) -> float:
    import jax
    from dynamax.hidden_markov_model import hmm_posterior_mode, hmm_smoother

    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(10_000 + play_count)
    plays, upper = create_random_model(play_count, state_count, rng)
    codes = rng.integers(SYMBOL_COUNT, size=(STEP_COUNT, 1))
    observations, hmmlearn_hmm = codes.astype(float), create_hmmlearn_model(plays, upper)
    arrays = [jax.numpy.asarray(x) for x in (*flatten_model(plays, upper), codes[:, 0])]

    @jax.jit
    def run_dynamax_viterbi(start, transitions, emissions, symbol_codes):
        return hmm_posterior_mode(start, transitions, jax.numpy.log(emissions).T[symbol_codes])

    @jax.jit
    def run_dynamax_e_step(start, transitions, emissions, symbol_codes):
        smoothed = hmm_smoother(start, transitions, jax.numpy.log(emissions).T[symbol_codes])
        symbol_counts = jax.ops.segment_sum(smoothed.smoothed_probs, symbol_codes, SYMBOL_COUNT)
        return smoothed.marginal_loglik, smoothed.initial_probs, smoothed.trans_probs, symbol_counts

    def run_own_e_step() -> float:
        sums = np.zeros_like(plays.emission.probabilities)

        def accumulate_statistics(posterior) -> None:
            sums[:] += compute_sufficient_statistics(
                plays.emission, observations[posterior.block], posterior.states
            )

        return run_forward_backward(
            plays, upper, observations, on_block=accumulate_statistics
        ).log_likelihood

    if viterbi:
        path = decode_viterbi_path(plays, upper, observations)
        np.testing.assert_array_equal(
            path.plays * state_count + path.states, hmmlearn_hmm.predict(codes)
        )
        times = measure_best_times(
            ours=lambda: decode_viterbi_path(plays, upper, observations),
            hmmlearn=lambda: hmmlearn_hmm.decode(codes),
            dynamax=lambda: jax.block_until_ready(run_dynamax_viterbi(*arrays)),
        )
    else:
        reference_likelihoods = [hmmlearn_hmm.score(codes), float(run_dynamax_e_step(*arrays)[0])]
        np.testing.assert_allclose(reference_likelihoods, run_own_e_step(), rtol=1e-6)
        times = measure_best_times(
            ours=run_own_e_step,
            hmmlearn=lambda: hmmlearn_hmm._do_estep(codes, None),
            dynamax=lambda: jax.block_until_ready(run_dynamax_e_step(*arrays)),
        )
    timing_summary = ", ".join(
        f"{name} {1e6 * seconds / STEP_COUNT:.2f}" for name, seconds in times.items()
    )
    print(
        f"  {play_count} x {state_count}, {'path' if viterbi else 'pass'}, us per step:"
        f" {timing_summary}"
    )
    return min(times["hmmlearn"], times["dynamax"]) / times["ours"]


def measure() -> dict[str, float]:
    """Return, for each case, the faster reference library's time divided by this project's."""
    cases = (6, 5, False), (4, 20, False), (16, 20, False), (4, 20, True)
    return {name: _measure_speedup(*case) for name, case in zip(NAMES, cases, strict=True)}

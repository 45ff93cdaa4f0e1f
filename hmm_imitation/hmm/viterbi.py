"""Viterbi decoding of the most probable sequence of plays and states."""

from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm import recursions
from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.forward_pass import (
    FactoredChain,
    LikelihoodFunction,
)

_PROBABILITY_FLOOR = 1e-6


class ViterbiPath(NamedTuple):
    """Play index and state index at each step, each [T]."""

    plays: Integers
    states: Integers


def decode_plays_with_min_duration(probabilities: Floats, min_step_count: int) -> Integers:
    """Decode the most probable plays, each lasting at least `min_step_count` steps.

    Each play is expanded into a left-to-right chain of states that counts its first steps.

    Args:
        probabilities: Probability of each play at each step, [T, M].
        min_step_count: Minimum duration of a play.

    Returns:
        Play indices [T].
    """
    step_count, play_count = probabilities.shape
    min_step_count = min(min_step_count, step_count)
    first_state, last_state = np.eye(min_step_count)[[0, -1]]
    counter_transitions = np.eye(min_step_count, k=1) + np.outer(last_state, last_state)
    chain = FactoredChain(
        np.tile(first_state, (play_count, 1)),
        np.tile(counter_transitions, (play_count, 1, 1)),
        last_state[None, :, None] * (1 - np.eye(play_count))[:, None, :],
        np.tile(first_state, (play_count, play_count, 1)),
    )

    def compute_likelihoods(block: slice) -> tuple[Floats, float]:
        likelihoods = np.repeat(probabilities[block] + _PROBABILITY_FLOOR, min_step_count, axis=1)
        if block.stop == step_count:
            likelihoods[-1] *= np.tile(last_state, play_count)
        return likelihoods, 0.0

    return decode_chain(chain, step_count, compute_likelihoods, None).plays


def decode_chain(
    chain: FactoredChain,
    step_count: int,
    likelihood_function: LikelihoodFunction,
    gates: Floats | None,
) -> ViterbiPath:
    """Return the most probable path of `chain`, under optional `gates` [T, M, M]."""
    path, state = np.empty(step_count, dtype=np.int64), 0
    for forward_block in chain.iterate_forward_blocks_reversed(
        step_count, likelihood_function, gates, max_product=True
    ):
        if forward_block.block.stop == step_count:
            state = int(forward_block.alphas[-1].argmax())
        state = recursions.backtrack_path(
            chain.within,
            chain.exits,
            chain.entries,
            forward_block.gates,
            forward_block.alphas,
            forward_block.switch_flows,
            state,
            path[forward_block.block],
        )
    return ViterbiPath(*np.divmod(path, chain.prior.shape[1]))

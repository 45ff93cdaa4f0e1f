"""Forward-backward with the expected counts of Baum-Welch (Noda, section 3.4)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm import recursions
from hmm_imitation.hmm.arrays import Flags, Floats
from hmm_imitation.hmm.forward_pass import FactoredChain, ForwardBlock, create_likelihood_function
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.simd_products import pack_matrices, unpack_matrices
from hmm_imitation.hmm.upper import UpperModel


class ExpectedCounts(NamedTuple):
    """Expected counts under the posterior.

    Attributes:
        initial: Sequence starts in each state, [M, S].
        within: Transitions within a play, [M, S, S].
        exits: Transitions from a state to a play, including its own, [M, S, M].
        entries: Switches from play m into each state of play n, [M, M, S].
    """

    initial: Floats
    within: Floats
    exits: Floats
    entries: Floats


class BlockPosterior(NamedTuple):
    """Smoothed posterior of one block of T steps.

    `states` [T, M, S] is the paper's gamma_mi. `switches` [T, M, M] is its gamma_mn: the
    probability of a switch from play m to n into each step.
    """

    block: slice
    states: Floats
    switches: Floats


class SmoothingResult(NamedTuple):
    """The log likelihood of a sequence, and its expected counts."""

    log_likelihood: float
    counts: ExpectedCounts


def run_forward_backward(
    plays: BasicPlays,
    upper: UpperModel,
    observations: Floats,
    gates: Floats | None = None,
    on_block: Callable[[BlockPosterior], None] | None = None,
    start_mask: Flags | None = None,
) -> SmoothingResult:
    """Run one forward-backward pass, in memory that is nearly independent of T.

    Args:
        plays: Basic plays.
        upper: Upper model.
        observations: Observations [T, D].
        gates: Weight of the transition from play m to n into each step, [T, M, M], or None.
        on_block: Called with the posterior of each block, from the last block to the first.
        start_mask: Sequence starts [T] from `concatenate_sequences`; None for a single sequence.

    Returns:
        The log likelihood and the expected counts.
    """
    chain = FactoredChain.from_models(plays, upper)
    play_count = len(chain.prior)
    factors = chain.within, chain.exits, chain.entries.transpose(1, 0, 2)
    sums = [pack_matrices(np.zeros(factor.shape)) for factor in factors]
    log_likelihood, initial_counts = 0.0, np.zeros(chain.prior.shape)
    forward_blocks = chain.iterate_forward_blocks_reversed(
        len(observations),
        create_likelihood_function(plays, observations),
        gates,
        start_mask=start_mask,
    )
    for forward_block, posterior in _run_backward_pass(chain, forward_blocks, sums):
        log_likelihood += forward_block.log_likelihood
        initial_counts += posterior.states[forward_block.start_mask].sum(axis=0)
        if on_block is not None:
            on_block(posterior)
    within, exits, entries = (
        factor * unpack_matrices(total, factor.shape[2])
        for factor, total in zip(factors, sums, strict=True)
    )
    exits += within.sum(axis=2)[:, :, None] * np.eye(play_count)[:, None, :]
    return SmoothingResult(
        log_likelihood, ExpectedCounts(initial_counts, within, exits, entries.transpose(1, 0, 2))
    )


def iterate_posteriors(
    plays: BasicPlays, upper: UpperModel, observations: Floats, gates: Floats | None = None
) -> Iterator[BlockPosterior]:
    """Yield the posteriors of `run_forward_backward`, without the cost of its expected counts."""
    chain = FactoredChain.from_models(plays, upper)
    forward_blocks = chain.iterate_forward_blocks_reversed(
        len(observations), create_likelihood_function(plays, observations), gates
    )
    empty_sums = [np.empty((0, 0, 0, 0))] * 3
    return (posterior for _, posterior in _run_backward_pass(chain, forward_blocks, empty_sums))


def compute_play_posterior(plays: BasicPlays, upper: UpperModel, observations: Floats) -> Floats:
    """Return the smoothed probability of each play, [T, M], given all `observations` [T, D]."""
    result = np.empty((len(observations), len(plays.names)))
    for posterior in iterate_posteriors(plays, upper, observations):
        result[posterior.block] = np.einsum("tms->tm", posterior.states)
    return result


def _run_backward_pass(
    chain: FactoredChain, forward_blocks: Iterable[ForwardBlock], sums: Sequence[Floats]
) -> Iterator[tuple[ForwardBlock, BlockPosterior]]:
    """Yield each of `forward_blocks`, which come last first, with its posterior.

    `sums` are the three accumulators of `recursions.run_backward`.
    """
    play_count, state_count = chain.prior.shape
    transposed = (
        pack_matrices(chain.within.transpose(0, 2, 1)),
        pack_matrices(chain.exits.transpose(0, 2, 1)),
        pack_matrices(chain.entries.transpose(1, 2, 0)),
    )
    beta = np.ones(play_count * state_count)
    for forward_block in forward_blocks:
        recursions.run_backward(
            *transposed,
            forward_block.likelihoods,
            forward_block.gates,
            forward_block.start_mask,
            forward_block.alphas,
            forward_block.switch_flows,
            forward_block.scales,
            beta,
            *sums,
        )
        states = forward_block.likelihoods.reshape(-1, play_count, state_count)
        switches = forward_block.switch_flows.reshape(-1, play_count, play_count).transpose(0, 2, 1)
        yield forward_block, BlockPosterior(forward_block.block, states, switches)

"""Factored transition model of the hierarchical HMM, and its forward pass in bounded memory."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm import recursions
from hmm_imitation.hmm.arrays import Flags, Floats, split_into_blocks
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.simd_products import pack_matrices
from hmm_imitation.hmm.upper import UpperModel
from hmm_imitation.world.errors import InputError

GATE_FLOOR = 1e-30
"""Lower bound on gate weights, so that at least one path has nonzero probability."""

MAX_SINGLE_BLOCK_SIZE = 2**20
"""A forward pass of up to this many array elements is stored as one block. A longer one is split
into blocks, which are recomputed for the backward pass.
"""

LikelihoodFunction = Callable[[slice], tuple[Floats, float]]
"""Maps a slice of T steps to a new array of scaled likelihoods [T, M * S], and the log of the total
scale factor that was divided out.
"""


class ForwardBlock(NamedTuple):
    """Arrays of the forward pass over one `block` of steps; see `recursions.run_forward`."""

    block: slice
    likelihoods: Floats
    gates: Floats
    start_mask: Flags
    alphas: Floats
    switch_flows: Floats
    scales: Floats
    log_scale: float

    @property
    def log_likelihood(self) -> float:
        """Log likelihood of this block's observations, conditional on all earlier ones."""
        return float(np.log(self.scales).sum()) + self.log_scale


class FactoredChain:
    """The factors of the transition probability of section 3.2.

    Attributes:
        prior: Initial distribution e_m r_mi, [M, S].
        within: Transitions within a play, f_mim p_mij, [M, S, S].
        exits: Switch probabilities f_min, zero where n equals m, [M, S, M].
        entries: Entry state probabilities g_mnj, [M, M, S].
    """

    def __init__(self, prior: Floats, within: Floats, exits: Floats, entries: Floats) -> None:
        self.prior, self.within, self.exits, self.entries = (
            np.ascontiguousarray(factor, dtype=np.float64)
            for factor in (prior, within, exits, entries)
        )
        self._packed_factors = (
            pack_matrices(within),
            pack_matrices(exits),
            pack_matrices(entries.transpose(1, 0, 2)),
        )

    @classmethod
    def from_models(cls, plays: BasicPlays, upper: UpperModel) -> "FactoredChain":
        """Build the chain of one agent from its basic `plays` and `upper` model."""
        if upper.exits.shape[:2] != plays.initial.shape:
            raise InputError(
                f"the upper model was made for other basic plays: it has {upper.exits.shape[:2]}"
                f" plays and states, but they have {plays.initial.shape}"
            )
        stay_probabilities = np.einsum("mim->mi", upper.exits)
        return cls(
            upper.start[:, None] * plays.initial,
            stay_probabilities[:, :, None] * plays.transitions,
            upper.exits * (1 - np.eye(len(stay_probabilities)))[:, None, :],
            upper.entries,
        )

    def run_forward_block(
        self,
        block: slice,
        likelihood_function: LikelihoodFunction,
        gates: Floats | None,
        previous_belief: Floats | None,
        max_product: bool = False,
        start_mask: Flags | None = None,
    ) -> ForwardBlock:
        """Run the forward recursion over one block of steps.

        Args:
            block: Steps to process, as a slice of the whole sequence.
            likelihood_function: Provides the emission likelihoods of `block`.
            gates: Gate weights for the whole sequence, [T, M, M], or None.
            previous_belief: Belief [M * S] before the block, or None at the start of the sequence.
            max_product: Maximize instead of summing, for Viterbi decoding.
            start_mask: For the whole sequence, [T]; True where a concatenated sequence starts.
        """
        likelihoods, log_scale = likelihood_function(block)
        step_count, pair_count = len(likelihoods), len(self.prior) ** 2
        if likelihoods.shape[1] != self.prior.size:
            raise InputError(
                f"likelihoods are needed for {self.prior.shape} plays and states, but have"
                f" {likelihoods.shape[1]} columns"
            )
        gate = np.empty((0, pair_count))
        if gates is not None:
            gate = np.maximum(gates[block], GATE_FLOOR, order="C").reshape(step_count, pair_count)
        # Use one buffer for both arrays: the allocator reuses a single allocation, but returns
        # several to the operating system.
        buffer = np.empty((step_count + 1) * self.prior.size + step_count * pair_count)
        alphas = buffer[step_count * pair_count :].reshape(step_count + 1, -1)
        alphas[0] = self.prior.ravel() if previous_belief is None else previous_belief
        switch_flows, scales = (
            buffer[: step_count * pair_count].reshape(step_count, pair_count),
            np.empty(step_count),
        )
        block_start_mask = (
            np.zeros(step_count, bool) if start_mask is None else start_mask[block].copy()
        )
        block_start_mask[0] |= previous_belief is None
        within, exits, entries = self._packed_factors
        kernel_inputs = (
            within,
            exits,
            entries,
            likelihoods,
            gate,
            self.prior.ravel(),
            block_start_mask,
        )
        recursions.run_forward(*kernel_inputs, max_product, alphas, switch_flows, scales)
        return ForwardBlock(
            block, likelihoods, gate, block_start_mask, alphas, switch_flows, scales, log_scale
        )

    def iterate_forward_blocks(
        self,
        step_count: int,
        likelihood_function: LikelihoodFunction,
        gates: Floats | None,
        max_product: bool = False,
        start_mask: Flags | None = None,
    ) -> Iterator[ForwardBlock]:
        """Yield the forward pass over `step_count` steps in blocks; see `run_forward_block`."""
        previous_belief = None
        width = self.prior.size + len(self.prior) ** 2
        for block in (
            split_into_blocks(step_count, width)
            if step_count * width > MAX_SINGLE_BLOCK_SIZE
            else [slice(0, step_count)]
        ):
            forward_block = self.run_forward_block(
                block, likelihood_function, gates, previous_belief, max_product, start_mask
            )
            previous_belief = forward_block.alphas[-1]
            yield forward_block

    def iterate_forward_blocks_reversed(
        self,
        step_count: int,
        likelihood_function: LikelihoodFunction,
        gates: Floats | None,
        max_product: bool = False,
        start_mask: Flags | None = None,
    ) -> Iterator[ForwardBlock]:
        """Yield the blocks of `iterate_forward_blocks` from last to first.

        Only the belief before each block is stored as a checkpoint; all blocks but the last are
        recomputed from it.
        """
        checkpoints: list[tuple[slice, Floats | None]] = []
        for forward_block in self.iterate_forward_blocks(
            step_count, likelihood_function, gates, max_product, start_mask
        ):
            if forward_block.block.stop == step_count:
                yield forward_block
            else:
                previous_belief = (
                    forward_block.alphas[0].copy() if forward_block.block.start else None
                )
                checkpoints.append((forward_block.block, previous_belief))
        for block, previous_belief in reversed(checkpoints):
            yield self.run_forward_block(
                block, likelihood_function, gates, previous_belief, max_product, start_mask
            )


def create_likelihood_function(plays: BasicPlays, observations: Floats) -> LikelihoodFunction:
    """Return a function that computes the likelihoods of a slice of `observations` [T, D]."""
    values = plays.validate_observations(observations)
    return lambda block: plays.emission.compute_scaled_likelihoods(values[block])

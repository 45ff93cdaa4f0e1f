"""Filtering: the distribution over plays and states given the observations so far."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.hmm.emissions import rescale_likelihoods
from hmm_imitation.hmm.forward_pass import FactoredChain
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import UpperModel


class PlayFilter:
    """Online forward recursion, with constant time and memory per step."""

    def __init__(self, plays: BasicPlays, upper: UpperModel) -> None:
        self._chain = FactoredChain.from_models(plays, upper)
        self._belief: Floats | None = None

    def reset(self) -> None:
        """Discard the belief; the next step starts from the initial distribution."""
        self._belief = None

    def step(self, log_likelihoods: Floats, gate: Floats | None = None) -> Floats:
        """Update the belief with one observation.

        Args:
            log_likelihoods: Log likelihood of the observation in each state, [M, S].
            gate: Weight of each switch from play m to n, [M, M]; the diagonal weights staying.

        Returns:
            Filtered belief [M, S].
        """
        scaled_likelihoods = rescale_likelihoods(log_likelihoods[None])
        gates = None if gate is None else gate[None]
        forward_block = self._chain.run_forward_block(
            slice(0, 1), lambda _: scaled_likelihoods, gates, self._belief
        )
        self._belief = forward_block.alphas[1]
        return np.array(forward_block.alphas[1].reshape(self._chain.prior.shape))

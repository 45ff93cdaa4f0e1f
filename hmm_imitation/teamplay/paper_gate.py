"""Step L-7 as published: selection of the next play and state by equation 1."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, sample_index
from hmm_imitation.hmm.emissions import rescale_likelihoods
from hmm_imitation.teamplay.model import TeamModel


class PaperGate:
    """One role's `play` and `state`, sampled at each step in proportion to equation 1."""

    def __init__(self, model: TeamModel, role: int, rng: np.random.Generator) -> None:
        self._plays, self._upper, self._rng = model.basic_plays, model.uppers[role], rng
        self._partners = np.delete(np.arange(len(model.roles)), role)
        self._gates = model.gates[role]
        self.play = self.state = 0
        self._sample_state(self._upper.start[:, None] * self._plays.initial)

    def compute_likelihoods(
        self, team_plays: Integers, expected_log_likelihoods: Floats | None = None
    ) -> Floats:
        """Evaluate equation 1. The gates of several partners are multiplied.

        Args:
            team_plays: Current play of each role, [roles]. This role's entry is ignored.
            expected_log_likelihoods: log q of the next expected observation, [play, state]. If
                None, q is summed over all observations and drops out.

        Returns:
            The paper's L, [play, state].
        """
        m, partners = self.play, self._partners
        exits = self._upper.exits[m, self.state]
        gate = self._gates[partners, m, :, team_plays[partners]].prod(axis=0)
        weights: Floats = (exits * gate)[:, None] * self._upper.entries[m]
        weights[m] = exits[m] * self._plays.transitions[m, self.state]
        if expected_log_likelihoods is not None:
            weights *= rescale_likelihoods(expected_log_likelihoods[None])[0].reshape(weights.shape)
        return weights

    def step(self, team_plays: Integers, expected_log_likelihoods: Floats | None = None) -> int:
        """Sample and return the next play. If L is zero everywhere, play and state are
        unchanged.
        """
        weights = self.compute_likelihoods(team_plays, expected_log_likelihoods)
        if weights.sum() > 1e-300:
            self._sample_state(weights)
        return self.play

    def _sample_state(self, weights: Floats) -> None:
        self.play, self.state = divmod(sample_index(weights, self._rng), weights.shape[1])

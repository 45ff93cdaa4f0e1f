"""Estimate of how ambiguous this agent's play is to its partners (Noda, section 5)."""

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.teamplay.conductor import Conductor
from hmm_imitation.teamplay.phases import Phases


class AmbiguityEstimator:
    """Simulates each partner's `Conductor`. `lag` is the age of its observations, in steps."""

    def __init__(
        self,
        phases: Phases,
        basic_plays: BasicPlays,
        role: int,
        lag: float = 0.0,
    ) -> None:
        self._role = role
        self._partners = [
            Conductor(phases, basic_plays, other, lag=lag)
            for other in range(phases.plays.shape[1])
            if other != role
        ]

    def step(self, log_likelihoods: Floats, play: int) -> float:
        """Update the simulated partners with one step's observations.

        Args:
            log_likelihoods: [role, play, state] of the observable behaviour of every role, this
                agent's included. A partner whose row is zero is not visible, and is assumed not to
                see this agent either.
            play: Index of this agent's current play.

        Returns:
            The highest probability that any partner assigns to this agent being in another play.
        """
        ambiguity = 0.0
        for partner in self._partners:
            partner.step(log_likelihoods * log_likelihoods[partner.role].any())
            ambiguity = max(ambiguity, 1 - float(partner.beliefs[self._role, play]))
        return ambiguity

    def handle_announcement(self, role: int, play: int) -> None:
        """Pass an announcement to every simulated partner. Call it for this agent's own as well."""
        for partner in self._partners:
            partner.handle_announcement(role, play)

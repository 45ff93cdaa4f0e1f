"""Selection of this agent's play from a filtered belief over the team's phases.

This replaces Noda's equation 1. Like equation 1, it weighs the partners' plays and how well the
agent's own situation fits each play. Unlike it, it also models staying in a play and the dwell
time.
"""

import math

import numpy as np

from hmm_imitation.hmm.arrays import Flags, Floats, normalize_rows
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.teamplay.joint_switch_expansion import expand_joint_switches
from hmm_imitation.teamplay.phase_filter import (
    Belief,
    FilterGraph,
    update_belief,
    update_unconstrained_belief,
)
from hmm_imitation.teamplay.phases import Phases

LIKELIHOOD_FLOOR = 0.01
"""Lower bound on a partner's likelihood, as a fraction of that of its most likely play."""
UNSELECTED_PLAY_FACTOR = 1e-3
"""Factor applied, before renormalisation, to the probability of phases whose own-role play differs
from the selected play.
"""
MIN_DWELL_SCALE = 0.2
DWELL_SCALE_MARGIN = 1.15
"""A partner that is early by up to this factor counts as on time. Without the margin, two adapting
agents would keep speeding each other up.
"""

STATE_RATE_MISMATCH_PROBABILITY = 0.08
OFF_MODEL_PROBABILITY_THRESHOLD = 0.9
"""Probability above which a partner counts as being in a play that its role never demonstrated."""


class Conductor:
    """Tracks the team's phase and selects the play of one role.

    Args:
        phases: Phase graph of the team model.
        basic_plays: HMMs of the basic plays.
        role: Index of this agent's role.
        lag: Age of the partners' observations, in steps.
        rng: If given, alternative switches are sampled by their demonstrated frequency. Otherwise
            the most frequent one is taken.
    """

    def __init__(
        self,
        phases: Phases,
        basic_plays: BasicPlays,
        role: int,
        *,
        lag: float = 0.0,
        rng: np.random.Generator | None = None,
    ) -> None:
        self.phases, self.role = phases, role
        self._lag_steps, self._rng = lag, rng
        self._switching_roles = phases.switching_roles
        self._play_count, state_count = basic_plays.initial.shape
        # A partner may enter a play in any state, not only where its examples began.
        self._entry = 0.8 * basic_plays.initial + 0.2 / state_count
        # A slower partner repeats states of a play, and a faster one skips states.
        transitions = basic_plays.transitions
        self._transitions = (
            1 - 2 * STATE_RATE_MISMATCH_PROBABILITY
        ) * transitions + STATE_RATE_MISMATCH_PROBABILITY * (
            np.eye(state_count) + transitions @ transitions
        )
        self._off_model_plays = ~np.eye(self._play_count + 1, dtype=bool)[phases.plays].any(axis=0)
        self.reset()

    def reset(self) -> None:
        """Reset the belief to the initial phases."""
        phase_count, role_count = self.phases.plays.shape
        states = np.tile(self._entry, (role_count, 1, 1))
        self._unconstrained_plays, self._unconstrained_states = (
            normalize_rows(np.where(self._off_model_plays, 0.0, 1.0)),
            states.copy(),
        )
        self.phase = int(self.phases.initial.argmax())
        self.dwell_scale = 1.0
        self._step_count = 0
        self._phase_start_step = 0.0
        role = self.role
        expanded, self._phase_of_node = expand_joint_switches(self.phases, role)
        self._graph = FilterGraph(
            expanded.plays,
            expanded.source,
            expanded.target,
            expanded.weight,
            self._entry,
            self._transitions,
        )
        padding = 0, len(self._phase_of_node) - phase_count
        self._belief = Belief(
            np.pad(self.phases.initial, padding),
            np.pad(np.full(phase_count, -1.0), padding),
            states,
        )
        self._dwell = expanded.dwell
        for phase in np.unique(self.phases.source[self._switching_roles[:, role]]):
            self._schedule_switch(int(phase))
        self._select_play(int(self.phases.plays[self.phase, role]))

    def step(self, log_likelihoods: Floats, background: Floats | None = None) -> int:
        """Update the belief with one step's observations and select a play.

        Args:
            log_likelihoods: [role, play, state], with zeros for unobserved roles. The agent's own
                row must describe its situation only: its motion results from the current play, so
                as evidence it would prevent every switch.
            background: The emission's `log_background` [role]. It distinguishes a partner in no
                known play from an unobserved one.

        Returns:
            Index of the selected play.
        """
        peaks = log_likelihoods.max(axis=(1, 2))
        likelihoods = np.exp(log_likelihoods - peaks[:, None, None])
        background_likelihoods = (
            np.zeros_like(peaks)
            if background is None
            else np.exp(np.minimum(background - peaks, -math.log(LIKELIHOOD_FLOOR)))
        )
        if self._is_partner_off_model(likelihoods, background_likelihoods):
            self._step_count += 1
            return self.play
        expected_dwell = self._dwell * self.dwell_scale
        update_belief(
            self._graph,
            self._belief,
            likelihoods,
            expected_dwell,
            self.role,
            self.play,
            LIKELIHOOD_FLOOR,
            self._lag_steps,
        )
        play = int(self._get_play_probabilities(self.role).argmax())
        if play != self.play:
            self._select_play(play)
        node = int(self._belief.phase.argmax())
        if self._phase_of_node[node] != self.phase:
            start_step = self._step_count - float(self._belief.age[node])
            self._handle_phase_change(
                int(self._phase_of_node[node]),
                start_step,
                np.count_nonzero(log_likelihoods, (1, 2)) > 0,
            )
        self._step_count += 1
        return self.play

    def handle_announcement(self, role: int, play: int) -> None:
        """Condition the belief on a partner's announcement that `role` is in `play`."""
        self._scale_unselected(self._graph.plays[:, role] == play, 1e-4)

    @property
    def beliefs(self) -> Floats:
        """Probability of each play for each role, [role, play]."""
        return np.array(
            [self._get_play_probabilities(role) for role in range(self.phases.plays.shape[1])]
        )

    @property
    def ambiguity(self) -> float:
        """Ratio of the second highest to the highest phase probability, from 0 to 1."""
        second, first = np.sort(np.r_[0.0, self._get_phase_probabilities()])[-2:]
        return float(second / first)

    def _is_partner_off_model(self, likelihoods: Floats, background: Floats) -> bool:
        update_unconstrained_belief(
            self._graph,
            self._unconstrained_plays,
            self._unconstrained_states,
            likelihoods,
            background,
        )
        off_model = np.einsum("rm,rm->r", self._unconstrained_plays, self._off_model_plays)
        off_model[self.role] = 0.0
        return bool(off_model.max() > OFF_MODEL_PROBABILITY_THRESHOLD)

    def _get_phase_probabilities(self) -> Floats:
        return np.asarray(np.bincount(self._phase_of_node, self._belief.phase), np.float64)

    def _get_play_probabilities(self, role: int) -> Floats:
        plays = self._graph.plays[:, role]
        return np.asarray(np.bincount(plays, self._belief.phase, self._play_count), np.float64)

    def _select_play(self, play: int) -> None:
        self.play = play
        self._scale_unselected(self._graph.plays[:, self.role] == play, UNSELECTED_PLAY_FACTOR)

    def _scale_unselected(self, selected: Flags, factor: float) -> None:
        phase = self._belief.phase
        phase[~selected] *= factor
        phase /= phase.sum()

    def _handle_phase_change(self, phase: int, start_step: float, is_observed: Flags) -> None:
        is_transition = (self.phases.source == self.phase) & (self.phases.target == phase)
        is_observed[self.role] = False
        for switch in np.flatnonzero(is_transition & (self._switching_roles @ is_observed)):
            self._update_dwell_scale(
                start_step - self._phase_start_step, float(self.phases.dwell[switch])
            )
        if self._rng is not None:
            self._schedule_switch(self.phase)
        self.phase, self._phase_start_step = phase, start_step

    def _update_dwell_scale(self, observed_steps: float, demonstrated_steps: float) -> None:
        """Move `dwell_scale` towards a partner's observed ratio, capped at 1 so that a slow partner
        is not copied.
        """
        observed_scale = min(
            max(
                DWELL_SCALE_MARGIN * (observed_steps + 1) / (demonstrated_steps + 1),
                MIN_DWELL_SCALE,
            ),
            1.0,
        )
        weight = 0.7 * demonstrated_steps / (demonstrated_steps + 3)
        self.dwell_scale = self.dwell_scale ** (1 - weight) * observed_scale**weight

    def _schedule_switch(self, phase: int) -> None:
        """Select this role's switch out of `phase`, and set its dwell time."""
        switches = np.flatnonzero(self.phases.source == phase)
        own_switches = switches[self._switching_roles[switches, self.role]]
        if not len(own_switches):
            return
        weight, dwell = self.phases.weight, self.phases.dwell
        selected = own_switches[weight[own_switches].argmax()]
        # A joint switch cannot be sampled, because the agents would draw different ones.
        if self._rng is not None and self._switching_roles[own_switches].sum() == len(own_switches):
            selected = self._rng.choice(
                own_switches, p=weight[own_switches] / weight[own_switches].sum()
            )
        # If several roles have switched first, all defer to the one that did so most often.
        leader = (weight[switches] @ self._switching_roles[switches]).argmax()
        self._dwell[own_switches] = math.inf
        self._dwell[selected] = (
            dwell[selected]
            if self._switching_roles[selected, leader]
            else 2 * dwell[switches].max() + 5
        )

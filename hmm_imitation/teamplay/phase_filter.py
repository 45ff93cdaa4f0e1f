"""One step of the phase filter, in time and memory independent of the sequence length.

Each phase has a probability and an expected age, which determines the hazard of its switches. Each
role has a belief over the states of each basic play.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_kernel

DWELL_SHAPE = 4.0
"""Shape of the log-logistic distribution of a partner's dwell time. Its long tail tolerates slow
partners.
"""
OWN_SWITCH_PROBABILITY = 0.9
"""Probability per step of the agent's own switch once its dwell time has elapsed."""
MIN_SITUATION_LIKELIHOOD_RATIO = 0.05
"""An own switch is delayed while the situation's likelihood under the next play, relative to the
current play, is below this.
"""
EARLY_SWITCH_PROBABILITY = 1e-3
"""Probability per step of a switch regardless of its dwell time."""
REVERSE_SWITCH_PROBABILITY = 1e-4
"""Probability per step that a switch is reversed."""
PHASE_JUMP_PROBABILITY = 1e-6
"""Probability per step of a jump to an arbitrary phase."""
STATE_JUMP_PROBABILITY = 1e-3
"""Probability per step of a jump within a basic play, so that no state is absorbing."""

PLAY_CHANGE_PROBABILITY = 1e-3
"""Probability per step that a role changes to an arbitrary play in the unconstrained filter."""
UNKNOWN_PLAY_WEIGHT = 0.7
"""Factor on the likelihood of an unknown play, which is the greater of the background likelihood
and the mean over all states.
"""


class FilterGraph(NamedTuple):
    """Constant inputs of the filter: the arrays of `Phases`, and the basic plays' R and P."""

    plays: NDArray[np.int64]
    source: NDArray[np.int64]
    target: NDArray[np.int64]
    weight: NDArray[np.float64]
    entry: NDArray[np.float64]
    transitions: NDArray[np.float64]


class Belief(NamedTuple):
    """Probability `phase` [P], `age` [P] in steps, and `states` [role, play, state]
    given the play.
    """

    phase: NDArray[np.float64]
    age: NDArray[np.float64]
    states: NDArray[np.float64]


@compile_kernel
def update_belief(
    graph: FilterGraph,
    belief: Belief,
    likelihoods: NDArray[np.float64],
    expected_dwell: NDArray[np.float64],
    role: int,
    play: int,
    likelihood_floor: float,
    lag_steps: float,
) -> None:
    """Update `belief` in place with one step's observations.

    Args:
        graph: Phases, switches and state transitions.
        belief: Filter state.
        likelihoods: [role, play, state].
        expected_dwell: Phase age in steps at which each switch is expected, [switch].
        role: Index of this agent's role.
        play: Index of this agent's current play.
        likelihood_floor: Lower bound on a partner's likelihood, relative to its most likely play.
        lag_steps: Age of the partners' observations.
    """
    phase_count, role_count = graph.plays.shape
    staying, entering = _predict_states(graph, belief.states, likelihoods)
    stay_likelihood, entry_likelihood = staying.sum(axis=2), entering.sum(axis=2)
    floor = np.empty(role_count)
    for r in range(role_count):
        best = 1e-100
        for m in range(stay_likelihood.shape[1]):
            best = max(best, stay_likelihood[r, m], entry_likelihood[r, m])
        floor[r] = best * (1e-9 if r == role else likelihood_floor)
        for m in range(stay_likelihood.shape[1]):
            stay_likelihood[r, m] = max(stay_likelihood[r, m], floor[r]) / best
            entry_likelihood[r, m] = max(entry_likelihood[r, m], floor[r]) / best

    hazards, leaving = np.empty(len(expected_dwell)), np.zeros(phase_count)
    partner_switch_mass = 0.0
    for e in range(len(expected_dwell)):
        source = graph.source[e]
        is_own_switch = graph.plays[source, role] != graph.plays[graph.target[e], role]
        hazards[e] = EARLY_SWITCH_PROBABILITY * graph.weight[e]
        if graph.plays[source, role] == play:
            hazard = _compute_hazard(
                belief.age[source], expected_dwell[e], is_own_switch, graph.weight[e]
            )
            # An own switch that the situation does not permit is delayed, so its phase keeps its
            # probability.
            likelihood_ratio = (
                entry_likelihood[role, graph.plays[graph.target[e], role]]
                / stay_likelihood[role, play]
            )
            hazards[e] += (
                hazard * likelihood_ratio
                if is_own_switch and likelihood_ratio < MIN_SITUATION_LIKELIHOOD_RATIO
                else hazard
            )
            partner_switch_mass += 0.0 if is_own_switch else belief.phase[source] * hazards[e]
        leaving[source] += hazards[e]
    for p in range(phase_count):
        # A late partner must not raise the relative probability of phases whose age is frozen, or
        # the agent would reverse its last switch after a long wait.
        if graph.plays[p, role] != play:
            leaving[p] += partner_switch_mass

    stay_mass, arrival_mass, initial_age = (
        np.empty(phase_count),
        np.zeros(phase_count),
        np.zeros(phase_count),
    )
    stay_weights, entry_weights = np.zeros(stay_likelihood.shape), np.zeros(stay_likelihood.shape)
    for p in range(phase_count):
        stay_mass[p] = belief.phase[p] * max(1.0 - leaving[p], 0.02)
        arrival_mass[p] = PHASE_JUMP_PROBABILITY / phase_count
        for r in range(role_count):
            m = graph.plays[p, r]
            stay_weights[r, m] += stay_mass[p]
            entry_weights[r, m] += arrival_mass[p]
            stay_mass[p] *= stay_likelihood[r, m]
            arrival_mass[p] *= entry_likelihood[r, m]
    for e in range(2 * len(expected_dwell)):
        source, target, probability = graph.source[e // 2], graph.target[e // 2], hazards[e // 2]
        if e % 2:
            source, target, probability = target, source, REVERSE_SWITCH_PROBABILITY
        flow = weighted_flow = belief.phase[source] * probability
        for r in range(role_count):
            m = graph.plays[target, r]
            if graph.plays[source, r] == m:
                stay_weights[r, m] += flow
                weighted_flow *= stay_likelihood[r, m]
            else:
                entry_weights[r, m] += flow
                weighted_flow *= entry_likelihood[r, m]
        arrival_mass[target] += weighted_flow
        if graph.plays[source, role] == graph.plays[target, role]:
            initial_age[target] += weighted_flow * lag_steps

    total = stay_mass.sum() + arrival_mass.sum()
    for p in range(phase_count):
        # A phase ages only while this agent is executing that phase's play.
        weighted_age = (belief.age[p] + 1) * stay_mass[p] + initial_age[p]
        is_current_play = graph.plays[p, role] == play
        belief.age[p] = weighted_age / (stay_mass[p] + arrival_mass[p]) if is_current_play else 0.0
        belief.phase[p] = (stay_mass[p] + arrival_mass[p]) / total
    _blend_states(belief.states, staying, stay_weights, entering, entry_weights)


@compile_kernel
def update_unconstrained_belief(
    graph: FilterGraph,
    plays: NDArray[np.float64],
    states: NDArray[np.float64],
    likelihoods: NDArray[np.float64],
    background: NDArray[np.float64],
) -> None:
    """Update in place each role's belief over plays, without the constraints of the phases.

    Args:
        graph: State transitions; the phases are not read.
        plays: Probabilities [role, M + 1]. The last column is an unknown play.
        states: [role, play, state], as in `Belief`.
        likelihoods: [role, play, state].
        background: Likelihood of the background model on the scale of `likelihoods`, [role].
    """
    role_count, play_count, state_count = states.shape
    staying, entering = _predict_states(graph, states, likelihoods)
    stay_weights, entry_weights = (
        np.empty((role_count, play_count)),
        np.empty((role_count, play_count)),
    )
    for r in range(role_count):
        mean = total = 0.0
        for m in range(play_count):
            stay_weights[r, m], entry_weights[r, m] = (
                plays[r, m],
                PLAY_CHANGE_PROBABILITY / play_count,
            )
            plays[r, m] = 1e-200
            for j in range(state_count):
                plays[r, m] += (
                    stay_weights[r, m] * staying[r, m, j] + entry_weights[r, m] * entering[r, m, j]
                )
                mean += likelihoods[r, m, j] / (play_count * state_count)
            total += plays[r, m]
        plays[r, play_count] = (
            (plays[r, play_count] + PLAY_CHANGE_PROBABILITY / play_count)
            * UNKNOWN_PLAY_WEIGHT
            * max(mean, background[r])
        )
        total += plays[r, play_count]
        for m in range(play_count + 1):
            plays[r, m] /= total
    _blend_states(states, staying, stay_weights, entering, entry_weights)


@compile_kernel
def _compute_hazard(age: float, expected_dwell: float, is_own_switch: bool, weight: float) -> float:
    if is_own_switch:
        return OWN_SWITCH_PROBABILITY if age + 1.5 >= expected_dwell else 0.0
    odds, next_odds = (
        (max(age, 0.0) / expected_dwell) ** DWELL_SHAPE,
        ((age + 1) / expected_dwell) ** DWELL_SHAPE,
    )
    return float(weight * min(1 - (1 + odds) / (1 + next_odds), 0.5))


@compile_kernel
def _predict_states(
    graph: FilterGraph, states: NDArray[np.float64], likelihoods: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the joint probability of state and observation, for a continued and for a newly
    entered play.
    """
    role_count, play_count, state_count = states.shape
    staying, entering = np.empty(states.shape), np.empty(states.shape)
    for r in range(role_count):
        for m in range(play_count):
            for j in range(state_count):
                staying[r, m, j] = STATE_JUMP_PROBABILITY / state_count
            for i in range(state_count):
                for j in range(state_count):
                    staying[r, m, j] += states[r, m, i] * graph.transitions[m, i, j]
            for j in range(state_count):
                staying[r, m, j] *= likelihoods[r, m, j]
                entering[r, m, j] = graph.entry[m, j] * likelihoods[r, m, j]
    return staying, entering


@compile_kernel
def _blend_states(
    states: NDArray[np.float64],
    staying: NDArray[np.float64],
    stay_weights: NDArray[np.float64],
    entering: NDArray[np.float64],
    entry_weights: NDArray[np.float64],
) -> None:
    role_count, play_count, state_count = states.shape
    for r in range(role_count):
        for m in range(play_count):
            total = 0.0
            for j in range(state_count):
                mixed = (
                    stay_weights[r, m] * staying[r, m, j] + entry_weights[r, m] * entering[r, m, j]
                )
                states[r, m, j] = mixed + 1e-200
                total += states[r, m, j]
            for j in range(state_count):
                states[r, m, j] /= total

"""Noda's step L-7 for a whole team: sampling of plays, states and observations."""

from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers, sample_index
from hmm_imitation.hmm.sampling import sample_states
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.teamplay.paper_gate import PaperGate
from hmm_imitation.teamplay.phases import Phases


class GeneratedSequence(NamedTuple):
    """`plays` and `states` are [T, roles], and `observations` is [T, roles, D]."""

    plays: Integers
    states: Integers
    observations: Floats


def generate_sequence(
    model: TeamModel, step_count: int, rng: np.random.Generator
) -> GeneratedSequence:
    """Sample `step_count` ticks of team play, in which each agent knows its partners'
    true plays.
    """
    roles = range(len(model.roles))
    if model.method == "paper":
        plays, states = _sample_by_equation_1(model, step_count, rng)
    else:
        plays = model.phases.plays[_sample_phase_path(model.phases, step_count, rng)]
        states = np.column_stack(
            [sample_states(model.basic_plays, model.uppers[r], plays[:, r], rng) for r in roles]
        )
    observations = [
        model.basic_plays.emission.sample_observations(plays[:, r], states[:, r], rng)
        for r in roles
    ]
    return GeneratedSequence(plays, states, np.stack(observations, axis=1))


def _sample_by_equation_1(
    model: TeamModel, step_count: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    agents = [PaperGate(model, role, rng) for role in range(len(model.roles))]
    plays, states = np.empty((2, step_count, len(agents)), dtype=np.int64)
    for t in range(step_count):
        for role, agent in enumerate(agents):
            if t:
                agent.step(plays[t - 1])
            plays[t, role], states[t, role] = agent.play, agent.state
    return plays, states


def _sample_phase_path(phases: Phases, step_count: int, rng: np.random.Generator) -> Integers:
    """Sample the phase of each step, [T]. A terminal phase lasts to the end."""
    order = np.argsort(phases.source, kind="stable")
    outgoing = np.split(order, np.searchsorted(phases.source[order], range(1, len(phases.plays))))
    path, phase, start = np.empty(step_count, dtype=np.int64), sample_index(phases.initial, rng), 0
    while start < step_count and len(outgoing[phase]):
        switch = outgoing[phase][sample_index(phases.weight[outgoing[phase]], rng)]
        end = start + max(round(phases.dwell[switch]), 1)
        path[start:end] = phase
        phase, start = phases.target[switch], end
    path[start:] = phase
    return path

"""Sampling of hidden states along a given sequence of plays."""

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.hmm.upper import UpperModel
from hmm_imitation.jit import compile_kernel


def sample_states(
    plays: BasicPlays, upper: UpperModel, path: Integers, rng: np.random.Generator
) -> Integers:
    """Sample a state index [T] for each step of the play sequence `path` [T].

    The first state is drawn from R, a state within a play from P, and one after a switch from G.
    """
    return _sample_state_path(
        plays.initial.cumsum(axis=-1),
        plays.transitions.cumsum(axis=-1),
        upper.entries.cumsum(axis=-1),
        np.ascontiguousarray(path),
        rng.random(len(path)),
    )


@compile_kernel
def _sample_state_path(
    initial: Floats, transitions: Floats, entries: Floats, path: Integers, uniforms: Floats
) -> Integers:
    """Sample states by inverse CDF; `initial`, `transitions` and `entries` are cumulative."""
    states = np.zeros_like(path)
    for t in range(len(path)):
        if t == 0:
            cumulative = initial[path[0]]
        elif path[t] == path[t - 1]:
            cumulative = transitions[path[t], states[t - 1]]
        else:
            cumulative = entries[path[t - 1], path[t]]
        while states[t] < len(cumulative) - 1 and cumulative[states[t]] <= uniforms[t]:
            states[t] += 1
    return states

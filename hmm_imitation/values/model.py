"""The transition and reward models, equations 1 and 2, estimated from counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.values.actions import ACTION_COUNT
from hmm_imitation.values.counts import SUCCESS, Transitions


class SparseMdp(NamedTuple):
    """Markov decision process in compressed sparse rows, one row per tried state-action pair.

    State s has the rows `first_row[s]` to `first_row[s + 1]`, and row r has the entries
    `first_entry[r]` to `first_entry[r + 1]` of `successors` and `probabilities` (P); both ranges
    exclude their end. A row's probabilities sum to less than 1 if the episode can end. `actions`
    holds each row's action, and `rewards` its expected reward (P times R).
    """

    first_row: NDArray[np.int64]
    actions: NDArray[np.int64]
    rewards: NDArray[np.float64]
    first_entry: NDArray[np.int64]
    successors: NDArray[np.int64]
    probabilities: NDArray[np.float64]

    @property
    def row_states(self) -> NDArray[np.int64]:
        """State index of each row."""
        return np.repeat(np.arange(len(self.first_row) - 1), np.diff(self.first_row))


def estimate_mdp(transitions: Transitions, state_count: int) -> SparseMdp:
    """Return the maximum-likelihood MDP over `state_count` states; duplicate entries add up."""
    states, actions, successors, counts = transitions.select_entries(transitions.counts > 0)
    pairs, rows = np.unique(states * ACTION_COUNT + actions, return_inverse=True)
    probabilities = counts / np.bincount(rows, counts)[rows]
    rewards = np.bincount(rows, probabilities * (successors == SUCCESS), len(pairs))
    is_nonterminal = successors >= 0
    keys, entries = np.unique(
        rows[is_nonterminal] * state_count + successors[is_nonterminal], return_inverse=True
    )
    return SparseMdp(
        np.searchsorted(pairs // ACTION_COUNT, np.arange(state_count + 1)),
        pairs % ACTION_COUNT,
        rewards.astype(float),
        np.searchsorted(keys // state_count, np.arange(len(pairs) + 1)),
        keys % state_count,
        np.bincount(entries, probabilities[is_nonterminal], len(keys)).astype(float),
    )

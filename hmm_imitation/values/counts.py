"""Sparse statistics of experience: transition counts, rewards and drifts per state and action."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.values.actions import ACTION_COUNT

SUCCESS = -1
"""Successor sentinel: the episode ended with reward 1."""
FAILURE = -2
"""Successor sentinel: the episode ended without reward."""

_SparseSums = dict[tuple[int, int, int], float]


class Transitions(NamedTuple):
    """Transition counts as parallel arrays, including self-transitions."""

    states: NDArray[np.int64]
    actions: NDArray[np.int64]
    successors: NDArray[np.int64]
    counts: NDArray[np.float64]

    @property
    def state_action_keys(self) -> NDArray[np.int64]:
        """Flat index of each entry's state and action: state * `ACTION_COUNT` + action."""
        return self.states * ACTION_COUNT + self.actions

    def select_entries(self, mask: NDArray[np.bool_]) -> "Transitions":
        """Return the entries at which `mask` is True."""
        return Transitions._make(column[mask] for column in self)


class Drifts(NamedTuple):
    """Summed signed change, in bin widths, per state, action and state variable (`axes`)."""

    states: NDArray[np.int64]
    actions: NDArray[np.int64]
    axes: NDArray[np.int64]
    sums: NDArray[np.float64]


def concatenate_transitions(*parts: Transitions) -> Transitions:
    """Concatenate the entries of all `parts`; duplicate entries are not merged."""
    return Transitions(*map(np.concatenate, zip(*parts, strict=True)))


class TransitionCounts:
    """Sparse transition counts and drift sums. One thread may add to them while another reads."""

    def __init__(
        self, transitions: Transitions | None = None, drifts: Drifts | None = None
    ) -> None:
        self._counts = _to_sparse_sums(transitions) if transitions else {}
        self._drifts = _to_sparse_sums(drifts) if drifts else {}
        self.total = sum(self._counts.values(), 0.0)

    def add_transition(self, state: int, action: int, successor: int, count: float = 1.0) -> None:
        """Add `count` to the transition from `state` to `successor` under `action`."""
        key = (state, action, successor)
        self._counts[key] = self._counts.get(key, 0.0) + count
        self.total += count

    def add_drift(self, state: int, action: int, drifts: Iterable[float]) -> None:
        """Add one step's `drifts`, in bin widths per variable, to `state` and `action`."""
        for axis, drift in enumerate(drifts):
            key = (state, action, axis)
            self._drifts[key] = self._drifts.get(key, 0.0) + drift

    def merge(self, other: "TransitionCounts") -> None:
        """Add all of `other`."""
        for key, drift in other._drifts.items():
            self._drifts[key] = self._drifts.get(key, 0.0) + drift
        for key, count in other._counts.items():
            self.add_transition(*key, count)

    def copy(self) -> "TransitionCounts":
        """Return an independent copy."""
        duplicate = TransitionCounts()
        duplicate._counts, duplicate._drifts = self._counts.copy(), self._drifts.copy()
        duplicate.total = self.total
        return duplicate

    def to_transitions(self) -> Transitions:
        """Return a snapshot of the transition counts as arrays."""
        return Transitions(*_to_columns(self._counts))

    def to_drifts(self) -> Drifts:
        """Return a snapshot of the drift sums as arrays."""
        return Drifts(*_to_columns(self._drifts))


def _to_sparse_sums(table: Transitions | Drifts) -> _SparseSums:
    keys = zip(table[0].tolist(), table[1].tolist(), table[2].tolist(), strict=True)
    return dict(zip(keys, table[3].tolist(), strict=True))


def _to_columns(
    sums: _SparseSums,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    sums = sums.copy()
    states, actions, successors_or_axes = (
        np.fromiter(chain.from_iterable(sums), np.int64).reshape(-1, 3).T.copy()
    )
    return states, actions, successors_or_axes, np.fromiter(sums.values(), float)

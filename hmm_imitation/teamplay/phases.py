"""The phase graph: each role's play, which role switches next, and after how many steps.

Noda's gate h_mn(u) gives a partner's play at a switch, but models neither staying nor timing. A
phase is a combination of plays that occurred in a demonstration. While the next switch is a
partner's, the other roles keep their plays. An own switch is due after the mentor's dwell time.
Only demonstrated combinations are stored, so the size grows with the demonstrations and not with
plays ** roles.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.teamplay.visits import (
    PhaseKey,
    PlayCombination,
    Visits,
    close_cycles,
    extract_visits,
    normalize_routes,
)
from hmm_imitation.world.errors import InputError

MAX_HISTORY_LENGTH = 8
MAX_PHASES_WITH_HISTORY = 1024
DOMINANT_SUCCESSOR_FRACTION = 0.8
"""A phase is predictable if one successor follows at least this fraction of its visits."""


class Phases(NamedTuple):
    """A graph of phases.

    `plays[phase, role]` indexes the basic plays, and `initial[phase]` is the distribution of first
    phases. Switch `e`, made by one or several roles, leads from phase `source[e]` to `target[e]`.
    `weight[e]` is its fraction of the switches out of its source, and `dwell[e]` the number of
    steps spent in the source before it.
    """

    plays: NDArray[np.int64]
    initial: NDArray[np.float64]
    source: NDArray[np.int64]
    target: NDArray[np.int64]
    weight: NDArray[np.float64]
    dwell: NDArray[np.float64]

    @property
    def switching_roles(self) -> NDArray[np.bool_]:
        """Mask of the roles that change play at each switch, [switch, role]."""
        return np.asarray(self.plays[self.source] != self.plays[self.target])

    def trace_most_shown_path(self, phase: int) -> list[int]:
        """The phases from `phase` on, by the most shown switches, up to an ending or a cycle."""
        path: list[int] = []
        while phase not in path:
            path.append(phase)
            switches = np.flatnonzero(self.source == phase)
            if len(switches):
                phase = int(self.target[switches[self.weight[switches].argmax()]])
        return path

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Return the arrays that a model file stores."""
        return self._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Build the phases from the arrays of a model file, and validate them."""
        dtypes = (np.int64, np.float64, np.int64, np.int64, np.float64, np.float64)
        try:
            parts: list[Any] = [
                np.ascontiguousarray(arrays[name], dtype)
                for name, dtype in zip(cls._fields, dtypes, strict=True)
            ]
        except (KeyError, ValueError) as error:
            raise InputError(f"the phases are damaged: {error}") from None
        phases = cls(*parts)
        if not phases._is_valid():
            raise InputError(
                "the phases are damaged: their arrays have inconsistent shapes or values"
            )
        return phases

    def _is_valid(self) -> bool:
        endpoints, amounts = (self.source, self.target), (self.weight, self.dwell)
        return bool(
            self.plays.ndim == 2
            and self.initial.shape == (len(self.plays),)
            and all(part.shape == (self.source.size,) for part in (*endpoints, *amounts))
            and np.all(self.plays >= 0)
            and np.all(self.initial >= 0)
            and np.isclose(self.initial.sum(), 1)
            and all(np.all((end >= 0) & (end < len(self.plays))) for end in endpoints)
            and all(np.all(np.isfinite(amount) & (amount > 0)) for amount in amounts)
        )


def learn_phases(segmentations: Sequence[NDArray[np.integer[Any]]]) -> Phases:
    """Build the phase graph from segmented demonstrations.

    Args:
        segmentations: Play indices [T, roles] of each demonstration.

    Returns:
        The phases in order of first occurrence, with the median dwell time of each switch.
    """
    demonstrations = [extract_visits(plays) for plays in segmentations if len(plays)]
    if not demonstrations:
        raise InputError("the demonstration is empty; record the team while it plays")
    demonstrations = close_cycles(normalize_routes(demonstrations))
    history_length = _select_history_length(demonstrations)
    paths = [visits.get_phase_keys(history_length) for visits in demonstrations]
    # The first visits lack a full history. If they recur later, use the later phases.
    predecessors = {
        path[i]: path[i - history_length : i]
        for path in paths
        for i in range(2 * history_length, len(path))
    }
    for path in paths:
        if len(path) > history_length:
            path[:history_length] = predecessors.get(path[history_length], path[:history_length])
    nonterminal_keys = dict.fromkeys(key for path in paths for key in path[:-1])
    for visits, path in zip(demonstrations, paths, strict=True):
        if path[-1] not in nonterminal_keys and not visits.is_terminal:
            path[-1] = _find_matching_phase(path[-1], list(nonterminal_keys))

    phase_indices: dict[PhaseKey, int] = {}
    dwells: dict[tuple[int, int], list[int]] = defaultdict(list)
    initial_dwells: dict[tuple[int, int], list[int]] = defaultdict(list)
    for visits, path in zip(demonstrations, paths, strict=True):
        indices = [phase_indices.setdefault(key, len(phase_indices)) for key in path]
        for index, switch in enumerate(pairwise(indices)):
            dwells[switch].append(visits.steps[index])
            if index == 0:
                initial_dwells[switch].append(visits.steps[0])
    # A recording may start in the middle of a phase, so prefer complete visits for the dwell time.
    complete_dwells = [
        list((Counter(steps) - Counter(initial_dwells[switch])).elements()) or steps
        for switch, steps in dwells.items()
    ]

    source, target = np.array(list(dwells), np.int64).reshape(-1, 2).T.copy()
    counts = np.array([len(steps) for steps in dwells.values()], np.float64)
    starts = np.bincount([phase_indices[path[0]] for path in paths], minlength=len(phase_indices))
    return Phases(
        plays=np.array([key[-1] for key in phase_indices], np.int64),
        initial=starts / starts.sum(),
        source=source,
        target=target,
        weight=counts / np.bincount(source, counts, len(phase_indices))[source],
        dwell=np.array([np.median(steps) for steps in complete_dwells], np.float64),
    )


def _select_history_length(demonstrations: list[Visits]) -> int:
    """Return the shortest history length that makes the next phase predictable in most
    demonstrations.

    In a give-and-go the same robot dribbles twice, first before a pass and then before a shot. If
    no length suffices, the branching is treated as a free choice and the result is 0.
    """
    for history_length in range(MAX_HISTORY_LENGTH + 1):
        phases = {key for visits in demonstrations for key in visits.get_phase_keys(history_length)}
        if len(phases) > MAX_PHASES_WITH_HISTORY:
            break
        if 2 * sum(_is_predictable(visits, history_length) for visits in demonstrations) > len(
            demonstrations
        ):
            return history_length
    return 0


def _is_predictable(visits: Visits, history_length: int) -> bool:
    successors: dict[PhaseKey, Counter[PlayCombination]] = defaultdict(Counter)
    following = visits.plays[1:] + ([()] if visits.is_terminal else [])
    for key, plays in zip(visits.get_phase_keys(history_length), following, strict=False):
        successors[key][plays] += 1
    return all(
        max(counts.values()) >= DOMINANT_SUCCESSOR_FRACTION * counts.total()
        for counts in successors.values()
    )


def _find_matching_phase(last: PhaseKey, candidates: list[PhaseKey]) -> PhaseKey:
    """Return the candidate that shares the longest suffix with `last`, which closes a cycle, or
    else `last`.
    """
    for length in range(len(last), 0, -1):
        for key in candidates:
            if key[-length:] == last[-length:]:
                return key
    return last

"""Run-length encoding of demonstrations. A visit is a run of one combination of plays."""

from collections import Counter, defaultdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SHORT_VISIT_FRACTION = 0.3
"""A visit is short if it lasts less than this fraction of the duration-weighted median visit."""

CYCLIC_VISIT_COUNT = 32
"""A truncated demonstration with more visits than this is linked back to its start from any
combination.
"""

PlayCombination = tuple[int, ...]
PhaseKey = tuple[PlayCombination, ...]
"""Identifies a phase: the play combinations of its history, followed by its own."""


class Visits(NamedTuple):
    """One demonstration: the play combination and the duration in steps of each visit."""

    plays: list[PlayCombination]
    steps: list[int]

    @property
    def is_terminal(self) -> bool:
        """Whether the last visit lasts over twice as long as every earlier visit to its
        combination.
        """
        pairs = zip(self.plays[:-1], self.steps[:-1], strict=True)
        earlier = [steps for plays, steps in pairs if plays == self.plays[-1]]
        return bool(earlier) and self.steps[-1] > 2 * max(earlier) + 2

    def get_phase_keys(self, history_length: int) -> list[PhaseKey]:
        """Return the phase key of each visit, with up to `history_length` preceding
        combinations.
        """
        return [
            tuple(self.plays[max(0, i - history_length) : i + 1]) for i in range(len(self.plays))
        ]


def extract_visits(plays: NDArray[np.integer[Any]]) -> Visits:
    """Run-length encode play indices [T, roles]."""
    starts = np.flatnonzero(np.r_[True, np.any(plays[1:] != plays[:-1], axis=1)])
    steps = np.diff(starts, append=len(plays)).tolist()
    return Visits(list(map(tuple, plays[starts].tolist())), steps)


def close_cycles(demonstrations: list[Visits]) -> list[Visits]:
    """Remove the terminal phases that result only from truncation of a recording.

    Such a phase is a last combination without any successor, although every role has left that play
    before. It is dropped if it is a short visit that follows a repeated combination. It is linked
    to the first combination if it differs from that by no more than one switch.
    """
    nonterminal = {plays for visits in demonstrations for plays in visits.plays[:-1]}
    short_threshold = _compute_short_visit_threshold(demonstrations)

    def close_cycle(visits: Visits) -> Visits:
        plays = np.array(visits.plays)
        switched = plays[1:] != plays[:-1]
        if (
            visits.plays[-1] in nonterminal
            or not (switched & (plays[:-1] == plays[-1])).any(axis=0).all()
        ):
            return visits
        if visits.steps[-1] < short_threshold and visits.plays[-2] in visits.plays[:-2]:
            return Visits(visits.plays[:-1], visits.steps[:-1])
        is_near_start = (plays[-1] != plays[0]).sum() <= switched.sum(axis=1).max() or len(
            plays
        ) > CYCLIC_VISIT_COUNT
        if is_near_start and visits.steps[-1] <= 2 * max(visits.steps[:-1]):
            return Visits([*visits.plays, visits.plays[0]], [*visits.steps, 1])
        return visits

    return list(map(close_cycle, demonstrations))


def _compute_short_visit_threshold(demonstrations: list[Visits]) -> float:
    steps = np.sort(np.concatenate([visits.steps[:-1] or [0] for visits in demonstrations]))
    return float(SHORT_VISIT_FRACTION * steps[steps.cumsum().searchsorted(steps.sum() / 2)])


def normalize_routes(demonstrations: list[Visits]) -> list[Visits]:
    """Remove segmentation noise between long visits.

    Simultaneous switches are detected in any order, and plays are sometimes misclassified briefly.
    Between two long visits, the sequence of short visits is therefore replaced by the most frequent
    one. A short detour back to the same combination is dropped if most visits had none.
    """
    short_threshold = _compute_short_visit_threshold(demonstrations)
    anchor_lists = [
        [
            i
            for i, length in enumerate(visits.steps)
            if length >= short_threshold or i in (0, len(visits.steps) - 1)
        ]
        for visits in demonstrations
    ]
    routes: dict[PhaseKey, Counter[PhaseKey]] = defaultdict(Counter)
    route_steps: dict[PhaseKey, list[int]] = {}
    for visits, anchors in zip(demonstrations, anchor_lists, strict=True):
        for start, end in pairwise(anchors):
            route = tuple(visits.plays[start : end + 1])
            routes[route[0], route[-1]][route] += 1
            route_steps.setdefault(route, visits.steps[start + 1 : end])
            if route[0] != route[-1]:
                routes[route[0], route[0]][route[:1]] += 1
    # A visit with a detour is also counted at its final switch, so subtract the detours from the
    # count of visits without one.
    for (first, last), route_counts in routes.items():
        if first == last:
            route_counts[first,] -= route_counts.total() - route_counts[first,]

    results = []
    for visits, anchors in zip(demonstrations, anchor_lists, strict=True):
        normalized = Visits(visits.plays[:1], visits.steps[:1])
        for start, end in pairwise(anchors):
            route_counts = routes[visits.plays[start], visits.plays[end]]
            route = tuple(visits.plays[start : end + 1])
            modal_route = max(route_counts, key=route_counts.__getitem__)
            total_steps = sum(visits.steps[start + 1 : end + 1])
            if len(modal_route) == 1 and route_counts[modal_route] > route_counts[route]:
                normalized.steps[-1] += total_steps
            elif route == modal_route or len(modal_route) == 1:
                normalized.plays.extend(route[1:])
                normalized.steps.extend(visits.steps[start + 1 : end + 1])
            else:
                normalized.plays.extend(modal_route[1:])
                normalized.steps.extend(
                    [*route_steps[modal_route], max(total_steps - sum(route_steps[modal_route]), 1)]
                )
        results.append(normalized)
    return results

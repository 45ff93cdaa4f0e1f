"""Estimation of a tactic's targets, gates and delays from its aligned, labelled attacks.

The most typical attack of a branch gives the sequence of tasks. Each boundary between two tasks is
located in the other attacks at the same fraction of the role's path, and the medians are taken.
A median far from the typical attack's own point is not used: there the attacks disagree, as they do
on the start, and the medians of several roles would coincide.
"""

from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.teamplay.soccer.clustering import (
    BranchAttacks,
    TacticAttacks,
    get_kick_positions,
)
from hmm_imitation.teamplay.soccer.features import TICK_PERIOD_S
from hmm_imitation.teamplay.soccer.geometry import Points, to_point
from hmm_imitation.teamplay.soccer.legs import Leg, find_legs
from hmm_imitation.teamplay.soccer.playbook import (
    MIN_TRAVEL_M,
    Branch,
    ShownAttack,
    Tactic,
    Task,
)

_MIN_REACTION_TICKS = 3
"""A partner's switch that precedes an own one by less than this did not cause it."""
_GATE_SATURATION = 1 / 3
"""A partner's task has the gate's full weight if this fraction of the demonstrations allows it."""
_SAME_TARGET_M = 1.0
"""Tasks of different branches with targets this near are the same play to an observer."""
_MAX_MEDIAN_OFFSET_M = 1.0
_MAX_MEDOID_CANDIDATES = 20
_MIN_FLIGHT_TICKS = 4
_SPEED_QUANTILE = 0.8


class _RoleTimeline(NamedTuple):
    """One role's N legs in a phase, and their boundary ticks, [attack, N + 1]."""

    legs: list[Leg]
    ticks: Integers


def learn_tactic(tactic: TacticAttacks, fetch_play: str) -> Tactic:
    """Learn one tactic.

    Args:
        tactic: Labelled attacks by branch, in order of preference.
        fetch_play: Play with which a ball is fetched if an attack starts with it held.
    """
    branches = [_move_medoid_first(attacks) for attacks in tactic]
    phases = []
    for phase in range(max(len(attacks[0].possessions) for attacks in branches)):
        tasks: list[Task] = []
        for index, attacks in enumerate(branches):
            if phase < len(attacks[0].possessions):
                tasks += _learn_tasks(attacks, index, phase, len(tasks), fetch_play)
        phases.append(_normalize_gates(tasks))
    return Tactic(
        roles=tactic[0][0].agents,
        branches=tuple(map(_summarize_branch, branches)),
        phases=tuple(phases),
    )


def _move_medoid_first(attacks: BranchAttacks) -> BranchAttacks:
    candidates = attacks[:_MAX_MEDOID_CANDIDATES]
    positions = np.array([get_kick_positions(attack) for attack in candidates])
    distances = abs(positions[:, None] - positions).sum(axis=(1, 2, 3))
    costs = [(not a.has_given_labels, d) for a, d in zip(candidates, distances, strict=True)]
    index = costs.index(min(costs))
    return [attacks[index], *attacks[:index], *attacks[index + 1 :]]


def _summarize_branch(attacks: BranchAttacks) -> Branch:
    attack = attacks[0]
    kicks = attack.possessions[: -1 if attack.ending == "none" else None]
    demonstration = ShownAttack(
        period_s=TICK_PERIOD_S,
        robots=tuple(tuple(map(to_point, path)) for path in attack.positions.T),
        ball=tuple(map(to_point, attack.ball)),
        kicks=tuple(
            (round(tick * TICK_PERIOD_S, 3), role, *to_point(attack.ball[tick]))
            for role, _, tick in kicks
        ),
    )
    return Branch(
        holders=attack.holders,
        ending="goal" if any(a.ending == "goal" for a in attacks) else attack.ending,
        demonstration_count=len(attacks),
        demonstration=demonstration,
    )


def _learn_tasks(
    attacks: BranchAttacks, branch: int, phase: int, first_index: int, fetch_play: str
) -> list[Task]:
    """Return one branch's tasks in `phase`, whose indices in the phase start at `first_index`."""
    roles = range(len(attacks[0].agents))
    timelines = [_build_timeline(attacks, phase, role, fetch_play) for role in roles]
    offsets = first_index + np.cumsum([0, *(len(timeline.legs) for timeline in timelines)])
    receiver, tasks = next(iter(attacks[0].holders[phase + 1 :]), None), []
    for role, (legs, ticks) in enumerate(timelines):
        paths = [attack.positions[:, role] for attack in attacks]
        points = _compute_median([path[row] for path, row in zip(paths, ticks, strict=True)])
        for index, leg in enumerate(legs):
            gate, delay_s = _learn_switch(timelines, role, index, offsets, receiver)
            origin, target = points[index], points[index + 1]
            if leg.kind == "kick":
                origin = target
            elif role == receiver and index + 1 == len(legs):
                origin = target = _get_reception_point(attacks, phase + 1)
            spans = zip(paths, ticks[:, index], ticks[:, index + 1], strict=True)
            tasks.append(
                Task(
                    branch=branch,
                    role=role,
                    play=leg.play,
                    kind=leg.kind,
                    origin=to_point(origin),
                    target=to_point(target),
                    speed=_compute_median_speed([path[a : b + 1] for path, a, b in spans]),
                    duration_s=np.median(ticks[:, index + 1] - ticks[:, index]) * TICK_PERIOD_S,
                    delay_s=delay_s,
                    gate=gate,
                    pass_speed=_measure_pass_speed(attacks, phase) if leg.kind == "kick" else 0.0,
                )
            )
    return tasks


def _build_timeline(
    attacks: BranchAttacks, phase: int, role: int, fetch_play: str
) -> _RoleTimeline:
    all_legs = [find_legs(attack, phase, role, fetch_play) for attack in attacks]
    knots = [
        _measure_progress(attack.positions[:, role], legs)
        for attack, legs in zip(attacks, all_legs, strict=True)
    ]
    legs, (reference_ticks, fractions) = all_legs[0], knots[0]
    rows = [reference_ticks]
    for own_legs, (ticks, progress) in zip(all_legs[1:], knots[1:], strict=True):
        # A boundary is a departure if a run follows it, and else an arrival. The slope makes the
        # progress strictly increasing, and the offset selects the end of a stop.
        is_departure = np.r_[np.diff(fractions) > 0, True]
        is_departure[:-1] |= [leg.kind == "kick" for leg in legs]
        offsets = np.where(is_departure, 1e-4, -1e-4)
        row = np.interp(fractions + offsets, progress + 1e-7 * np.arange(len(ticks)), ticks).round()
        row[0], row[-1] = ticks[0], ticks[-1]
        if legs[0].kind == "receive":
            row[1] = own_legs[0].last_tick
        rows.append(np.maximum.accumulate(row).astype(np.int64))
    return _RoleTimeline(legs, np.array(rows))


def _measure_progress(path: Points, legs: list[Leg]) -> tuple[Integers, Floats]:
    """Return the boundary ticks of `legs`, and the fraction of their runs covered at each."""
    ticks = np.array([legs[0].first_tick, *(leg.last_tick for leg in legs)])
    lengths = abs(np.diff(path[ticks]))
    lengths[(lengths < MIN_TRAVEL_M) | [leg.kind == "receive" for leg in legs]] = 0.0
    return ticks, np.r_[0.0, lengths.cumsum()] / max(lengths.sum(), MIN_TRAVEL_M)


def _learn_switch(
    timelines: list[_RoleTimeline], role: int, index: int, offsets: Integers, receiver: int | None
) -> tuple[dict[int, float], float]:
    """Return the unnormalized gate and the delay of the switch into `role`'s leg `index`.

    As in Noda's step L-6, the gate counts each partner's task at the switch. A count also applies
    to that partner's later tasks, so that a partner who is early does not close the gate. A pass
    needs its `receiver` to have come as far as it had at the kick.
    """
    legs, ticks = timelines[role]
    switch_ticks, opening_ticks, gate = ticks[:, index], ticks[:, max(index - 1, 0)], {}
    is_kick = legs[index].kind == "kick"
    observed_ticks = (ticks[:, -1] if is_kick else switch_ticks) - _MIN_REACTION_TICKS
    if legs[index].kind == "position" and index + 1 == len(legs):
        # Coming to rest at the last target waits for nobody.
        observed_ticks = ticks[:, 0]
    for partner, timeline in enumerate(timelines):
        if partner != role:
            starts = timeline.ticks[:, :-1]
            current = np.maximum((starts <= observed_ticks[:, None]).sum(axis=1) - 1, 0)
            if is_kick and partner == receiver:
                current[:] = starts.shape[1] - 1
            opening_ticks = np.maximum(opening_ticks, starts[range(len(starts)), current])
            reached = np.bincount(current, minlength=starts.shape[1]).cumsum() / len(current)
            for task in np.flatnonzero(reached):
                gate[int(offsets[partner] + task)] = min(reached[task] / _GATE_SATURATION, 1.0)
    return gate, max(float(np.median(switch_ticks - opening_ticks)), 0.0) * TICK_PERIOD_S


def _normalize_gates(tasks: list[Task]) -> tuple[Task, ...]:
    """Extend each gate to the equivalent tasks of other branches, and normalize it by partner."""
    is_equivalent = np.array([[_are_equivalent(a, b) for b in tasks] for a in tasks])
    roles, completed = np.array([task.role for task in tasks]), []
    for index, task in enumerate(tasks):
        weights = np.zeros(len(tasks))
        for other, weight in task.gate.items():
            weights = np.maximum(weights, weight * is_equivalent[other])
        totals = np.bincount(roles, weights)
        gate = {int(u): round(weights[u] / totals[roles[u]], 4) for u in np.flatnonzero(weights)}
        previous = tasks[index - 1]
        # The end of a run or of a reception is an event, so only a stop has a duration term.
        follows_stop = previous.kind != "receive" and not previous.is_moving
        delay_s = round(task.delay_s, 2) if follows_stop else 0.0
        completed.append(Task(**task.model_dump() | {"gate": gate, "delay_s": delay_s}))
    return tuple(completed)


def _are_equivalent(first: Task, second: Task) -> bool:
    if first.branch == second.branch or first.role != second.role:
        return first is second
    if "receive" in (first.kind, second.kind):
        return first.kind == second.kind
    distance = abs(complex(*first.target) - complex(*second.target))
    return first.is_moving == second.is_moving and distance < _SAME_TARGET_M


def _get_reception_point(attacks: BranchAttacks, phase: int) -> complex:
    catches = [(attack, attack.possessions[phase]) for attack in attacks]
    return complex(_compute_median([a.positions[[p.catch_tick], p.agent] for a, p in catches])[0])


def _compute_median(paths: list[Points]) -> Points:
    """Return the median of each point of `paths`, or the first path's point if that is far off."""
    points = np.array(paths)
    medians = np.median(points.real, axis=0) + 1j * np.median(points.imag, axis=0)
    return np.where(abs(medians - points[0]) < _MAX_MEDIAN_OFFSET_M, medians, points[0])


def _compute_median_speed(paths: list[Points]) -> float:
    """Return the median speed in m/s of the `paths` that are runs if the first is, else stops."""
    is_run = np.array([abs(path[-1] - path[0]) >= MIN_TRAVEL_M for path in paths])
    speeds = np.array([_measure_speed(path) for path in paths])
    return round(float(np.median(speeds[is_run == is_run[0]])), 2)


def _measure_pass_speed(attacks: BranchAttacks, phase: int) -> float:
    """Return the median speed in m/s of the pass that ends `phase`, over the second half of its
    flight; 0 if there is no pass, or it is too brief to measure.
    """
    speeds = []
    for attack in attacks:
        for following in attack.possessions[phase + 1 : phase + 2]:
            flight = attack.ball[attack.possessions[phase].kick_tick : following.catch_tick]
            if len(flight) >= _MIN_FLIGHT_TICKS:
                speeds.append(_measure_speed(flight[len(flight) // 2 :]))
    return round(float(np.median(speeds)), 2) if speeds else 0.0


def _measure_speed(path: Points) -> float:
    """Return the cruising speed in m/s, from displacements over up to half a second."""
    lag = min(5, len(path) - 1)
    if not lag:
        return 0.0
    speeds = abs(path[lag:] - path[:-lag]) / (lag * TICK_PERIOD_S)
    return float(np.quantile(speeds, _SPEED_QUANTILE))

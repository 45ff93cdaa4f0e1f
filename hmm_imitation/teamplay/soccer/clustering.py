"""Grouping of attacks into tactics and branches, with roles and wings aligned."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from hmm_imitation.teamplay.soccer.attacks import Attack
from hmm_imitation.teamplay.soccer.geometry import Points
from hmm_imitation.teamplay.soccer.legs import detect_movement

type BranchAttacks = list[Attack]
type TacticAttacks = list[BranchAttacks]

_START_TOLERANCE_M = 1.5
"""Attacks belong to one tactic if the robots start this near to each other on average."""
_KICK_TOLERANCE_M = 2.0
"""Attacks belong to one branch if each kick and reception is this near to its counterpart."""
_MIRROR_COST_M = 0.5
"""With a symmetric start, mirror images are two branches rather than one on two wings."""


class _Alignment(NamedTuple):
    """`attack` in a reference's roles. `cost` is the mean distance between counterparts, in m."""

    cost: float
    is_mirrored: bool
    attack: Attack


def cluster_attacks(attacks: Iterable[Attack]) -> list[TacticAttacks]:
    """Group `attacks` by tactic and branch.

    Within a tactic all attacks are on one wing, and the same agent index is the same role.
    Teammates that take no part in any attack of a tactic are removed.
    """
    tactics: list[TacticAttacks] = []
    for attack in attacks:
        _add_attack(tactics, _sort_agents(attack))
    return [_remove_bystanders(tactic) for tactic in tactics]


def _compute_course_distance(first: Attack, second: Attack) -> float:
    """Return the largest distance in m between corresponding kicks or receptions; infinite for
    another order of holders.

    The position of a robot without the ball is not compared, since it depends on the robot's start.
    """
    if first.holders != second.holders or (first.ending == "none") != (second.ending == "none"):
        return np.inf
    return float(abs(_get_contact_positions(first) - _get_contact_positions(second)).max())


def _add_attack(tactics: list[TacticAttacks], attack: Attack) -> None:
    """Add `attack` to the tactic with its start, else with its course, else with its first kick."""
    nearby = [tactic for tactic in tactics if _is_nearby(tactic[0][0], attack)]
    by_start = sorted(
        (
            (alignment, tactic)
            for tactic in nearby
            for alignment in _align_attack(attack, tactic[0][0], at_start=True)
        ),
        key=lambda match: match[0].cost,
    )
    by_course = sorted(
        (
            (alignment, branch)
            for tactic in nearby
            for branch in tactic
            for alignment in _align_attack(attack, branch[0], at_start=False)
            if _compute_course_distance(alignment.attack, branch[0]) < _KICK_TOLERANCE_M
        ),
        key=lambda match: match[0].cost,
    )
    for (cost, is_mirrored, aligned), tactic in by_start[:1]:
        # A start that matches only in the mirror is a coincidence if the course matches without it.
        is_coincidence = is_mirrored and by_course and not by_course[0][0].is_mirrored
        if cost < _START_TOLERANCE_M and not is_coincidence:
            return _add_to_tactic(tactic, aligned)
    for alignment, branch in by_course[:1]:
        return branch.append(alignment.attack)
    for (_, _, aligned), tactic in by_start:
        kicks = [get_kick_positions(a)[0, 0] for a in (aligned, tactic[0][0])]
        if abs(kicks[0] - kicks[1]) < _KICK_TOLERANCE_M:
            return _add_to_tactic(tactic, aligned)
    return tactics.append([[attack]])


def _add_to_tactic(tactic: TacticAttacks, attack: Attack) -> None:
    distances = [
        max(_compute_course_distance(attack, branch[0]), _compute_run_distance(attack, branch[0]))
        for branch in tactic
    ]
    if min(distances) < _KICK_TOLERANCE_M:
        tactic[int(np.argmin(distances))].append(attack)
    else:
        tactic.append([attack])


def _compute_run_distance(first: Attack, second: Attack) -> float:
    """Return how far the runs of a role diverge, in m. A run that is only late does not diverge."""
    distances = [
        abs(a.positions[a.possessions[-1].kick_tick] - b.positions).min(axis=0)
        for a, b in ((first, second), (second, first))
    ]
    return float(np.min(distances, axis=0).max())


def _is_nearby(first: Attack, second: Attack) -> bool:
    """Return whether the first holders start or kick near each other, on either wing."""
    a, b = (x.positions[[0, x.possessions[0].kick_tick], 0] for x in (first, second))
    return bool(np.minimum(abs(a - b), abs(a - b.conj())).min() < 2 * _START_TOLERANCE_M)


def _align_attack(attack: Attack, reference: Attack, at_start: bool) -> Iterator[_Alignment]:
    """Yield `attack` on each wing, with its agents in `reference`'s order.

    The positions at the start are compared, or else those at the kicks, with the holders matched
    by their order. A bystander of `reference` without a counterpart is copied. Nothing is yielded
    if a participant has no counterpart.
    """
    if not at_start and _rank_holders(attack) != _rank_holders(reference):
        return
    pinned = {0: 0} if at_start else dict(zip(reference.holders, attack.holders, strict=True))
    free_roles = np.delete(np.arange(len(reference.agents)), list(pinned))
    free_agents = np.delete(np.arange(len(attack.agents)), list(pinned.values()))
    mirrored = attack._replace(positions=attack.positions.conj(), ball=attack.ball.conj())
    for is_mirrored, candidate in ((False, attack), (True, mirrored)):
        expected, actual = (
            x.positions[:1] if at_start else get_kick_positions(x) for x in (reference, candidate)
        )
        distances = abs(expected[:, :, None] - actual[:, None, :]).mean(axis=0)
        rows, columns = linear_sum_assignment(distances[np.ix_(free_roles, free_agents)] ** 2)
        agents = pinned | dict(
            zip(free_roles[rows].tolist(), free_agents[columns].tolist(), strict=True)
        )
        missing = [role for role in range(len(reference.agents)) if role not in agents]
        extra = set(range(len(attack.agents))) - set(agents.values())
        if any(_is_participant(reference, role) for role in missing) or any(
            _is_participant(attack, agent) for agent in extra
        ):
            continue
        cost = float(np.mean([distances[pair] for pair in agents.items()]))
        for role in missing:
            agents[role] = len(candidate.agents)
            candidate = _add_bystander(candidate, reference.positions[0, role])
        aligned = candidate.select_agents([agents[role] for role in sorted(agents)])
        yield _Alignment(cost + _MIRROR_COST_M * is_mirrored, is_mirrored, aligned)


def _rank_holders(attack: Attack) -> list[int]:
    """Return the index of each holder's first possession, which is the same for any role order."""
    return [attack.holders.index(holder) for holder in attack.holders]


def _add_bystander(attack: Attack, position: complex) -> Attack:
    def append_column(array: np.ndarray, value: object) -> np.ndarray:
        return np.concatenate([array, np.full_like(array[:, :1], value)], axis=1)

    return attack._replace(
        agents=(*attack.agents, f"role_{len(attack.agents) + 1}"),
        positions=append_column(attack.positions, position),
        features=append_column(attack.features, np.nan),
        labels=append_column(attack.labels, ""),
    )


def get_kick_positions(attack: Attack) -> Points:
    """Return every agent's position at each kick, [kick, agent]."""
    return attack.positions[[possession.kick_tick for possession in attack.possessions]]


def _get_contact_positions(attack: Attack) -> Points:
    """Return the holders' positions at their catches and kicks, without the first catch."""
    contacts = [attack.positions[[catch, kick], agent] for agent, catch, kick in attack.possessions]
    return np.concatenate(contacts)[1:]


def _sort_agents(attack: Attack) -> Attack:
    """Sort the agents by their first possession, and the others by their distance from the ball."""
    nearest_first = abs(attack.positions[0] - attack.ball[0]).argsort().tolist()
    return attack.select_agents(list(dict.fromkeys([*attack.holders, *nearest_first])))


def _is_participant(attack: Attack, agent: int) -> bool:
    return bool(
        agent in attack.holders
        or any(attack.labels[:, agent])
        or detect_movement(attack.positions[:, agent]).any()
    )


def _remove_bystanders(tactic: TacticAttacks) -> TacticAttacks:
    attacks = [attack for branch in tactic for attack in branch]
    roles = [
        role
        for role in range(len(attacks[0].agents))
        if any(_is_participant(attack, role) for attack in attacks)
    ]
    return [[attack.select_agents(roles) for attack in branch] for branch in tactic]

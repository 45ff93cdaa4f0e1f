"""Expansion of joint switches into intermediate nodes, from the perspective of one role.

Roles that switched simultaneously in the demonstration may switch at different times in execution.
The agent switches when its dwell time elapses, or immediately after a partner does, and then waits
for the others. Only four cases are distinguished: none, one, all but one, or all of the partners
have switched. The graph therefore does not grow with the number of subsets.
"""

from itertools import permutations
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Integers
from hmm_imitation.teamplay.phases import Phases

INTERMEDIATE_DWELL_STEPS = 0.5
"""Dwell time of an intermediate node."""

PARTNER_FIRST_WEIGHT = 1e-3
"""Weight of a partner switching first. The agent follows immediately, so one outlier must not
suffice.
"""


class ExpandedPhases(NamedTuple):
    """An expanded graph, whose first nodes and switches have the indices of the original ones.

    No switch in `graph` involves both this role and a partner. `phase_of_node[node]` is the
    original phase that a node counts as; this role's play is the same in both.
    """

    graph: Phases
    phase_of_node: Integers


def expand_joint_switches(phases: Phases, role: int) -> ExpandedPhases:
    """Return `phases` with the intermediate nodes that `role` distinguishes."""
    plays, phase_of_node = list(phases.plays), list(range(len(phases.plays)))
    switches = list(zip(phases.source, phases.target, phases.weight, phases.dwell, strict=True))
    switching_roles = phases.switching_roles
    for switch in np.flatnonzero(switching_roles.sum(axis=1) > 1):
        source, target, weight, dwell = switches[switch]
        all_roles = frozenset(np.flatnonzero(switching_roles[switch]).tolist())
        own_role, partners = all_roles & {role}, all_roles - {role}
        no_roles: frozenset[int] = frozenset()
        partial_groups = [
            group
            for partner in sorted(partners)
            for group in (partners & {partner}, partners - {partner})
        ]
        groups = list(dict.fromkeys([no_roles, partners, *partial_groups]))
        node_indices = {no_roles: source, all_roles: target}
        for switched in (group | own for own in (no_roles, own_role) for group in groups):
            if switched not in node_indices:
                node_indices[switched] = len(plays)
                has_switched = np.isin(np.arange(len(plays[source])), list(switched))
                plays.append(np.where(has_switched, plays[target], plays[source]))
                phase_of_node.append(target if role in switched else source)
        added = []
        for old, new in permutations(node_indices, 2):
            if old < new and (new - old == own_role or role not in new - old):
                branch_count = (
                    1 if new - old == own_role else sum(old - own_role < group for group in groups)
                )
                edge_weight, edge_dwell = (
                    (1.0, INTERMEDIATE_DWELL_STEPS) if old else (weight, dwell)
                )
                if not old and own_role and new != own_role:
                    edge_weight *= PARTNER_FIRST_WEIGHT
                edge = node_indices[old], node_indices[new], edge_weight / branch_count, edge_dwell
                if not old and new == (own_role or all_roles):
                    switches[switch] = edge
                else:
                    added.append(edge)
        switches += added
    columns = np.array(switches, np.float64).reshape(-1, 4).T.copy()
    graph = Phases(
        np.array(plays),
        np.pad(phases.initial, (0, len(plays) - len(phases.plays))),
        columns[0].astype(np.int64),
        columns[1].astype(np.int64),
        columns[2],
        columns[3],
    )
    return ExpandedPhases(graph, np.array(phase_of_node))

"""Human-readable forms of a team model: sentences and a graph."""

from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hmm_imitation.teamplay.model import TeamModel

if TYPE_CHECKING:
    from hmm_imitation.teamplay.soccer.patterns import PlayerPattern, TeamPatterns

MAX_SENTENCES = 60
_MAX_SMALL_MODEL_SWITCH_COUNT, _MAX_SMALL_MODEL_BRANCH_COUNT = 30, 4
_SUMMARY_ROW_COUNT = 8
_SUMMARY_PLAYS_PER_ROLE = 4
_VISIT_HORIZON_SWITCHES = 1000


class Node(NamedTuple):
    """A phase: each role's play, and the mean duration in seconds (None for a terminal phase)."""

    plays: tuple[str, ...]
    seconds: float | None
    is_start: bool


class Edge(NamedTuple):
    """A switch between two nodes. `share` is its fraction of the switches out of `source`."""

    source: int
    target: int
    label: str
    share: float


class PhaseGraph(NamedTuple):
    """The first phases in order of demonstration. `omitted_count` counts the others."""

    nodes: list[Node]
    edges: list[Edge]
    omitted_count: int


def is_large_model(model: TeamModel) -> bool:
    """Return whether `model` has too many switches, or branches, to be read one by one."""
    if model.match is not None:
        return True
    if model.playbook is not None:
        branch_count = sum(len(tactic.branches) for tactic in model.playbook.tactics)
        return branch_count > _MAX_SMALL_MODEL_BRANCH_COUNT
    return len(model.phases.source) > _MAX_SMALL_MODEL_SWITCH_COUNT


def describe_briefly(model: TeamModel) -> list[str]:
    """Return every switch of a small model, or the typical play of a large one, as lines."""
    if not is_large_model(model):
        return describe(model)
    sections = {} if model.patterns is None else _describe_patterns(model.patterns)
    if model.match is None:
        sections |= describe_plays(model)
    lines = [
        line
        for heading, rows in sections.items()
        for line in (f"{heading}:", *(f"  {row}" for row in rows or ["none"]))
    ]
    size = f"{len(model.phases.plays)} phases and {len(model.phases.source)} switches"
    return [*lines, f"The whole model has {size}; `info --full` lists them."]


def describe_plays(model: TeamModel) -> dict[str, list[str]]:
    """Return each role's time in its main plays, and the commonest switches, by heading.

    Both are expected values over a run of the model from its initial phases.
    """
    phases, names = model.phases, model.basic_plays.names
    switch_counts, probabilities = np.zeros(len(phases.source)), phases.initial
    for _ in range(_VISIT_HORIZON_SWITCHES):
        flow = probabilities[phases.source] * phases.weight
        switch_counts += flow
        probabilities = np.bincount(phases.target, flow, len(phases.plays)).astype(float)
    time_rows: list[str] = []
    changes: dict[str, float] = defaultdict(float)
    for role, plays in zip(model.roles, phases.plays.T, strict=True):
        sources, targets = plays[phases.source], plays[phases.target]
        mean_steps = np.bincount(sources, switch_counts * phases.dwell, len(names))
        main_plays = np.argsort(-mean_steps, kind="stable")[:_SUMMARY_PLAYS_PER_ROLE]
        shares = (
            f"{names[p]} {mean_steps[p] / mean_steps.sum():.0%}"
            for p in main_plays
            if mean_steps[p]
        )
        time_rows.append(f"role {role}: {', '.join(shares)}")
        for source, target, count in zip(sources, targets, switch_counts, strict=True):
            if source != target:
                changes[f"role {role} goes from {names[source]} to {names[target]}"] += count
    total = sum(changes.values()) or 1.0
    commonest = sorted(changes, key=lambda change: -changes[change])[:_SUMMARY_ROW_COUNT]
    return {
        "Time in each play": time_rows,
        "Commonest switches": [f"{change}: {changes[change] / total:.0%}" for change in commonest],
    }


def _describe_patterns(patterns: "TeamPatterns") -> dict[str, list[str]]:
    links = patterns.links[:_SUMMARY_ROW_COUNT]
    return {
        "Commonest passes": [f"{link.passer} > {link.receiver}: {link.count}" for link in links],
        "Where each robot plays": [
            _describe_player(player, patterns) for player in patterns.players
        ],
        "Commonest chains of passes": [
            f"{' > '.join(chain.players)}{' > shot' * chain.ends_with_shot}: {chain.count}"
            for chain in patterns.chains
        ],
    }


def _describe_player(player: "PlayerPattern", patterns: "TeamPatterns") -> str:
    (x, y), field = player.position, patterns.field
    third = ("defence", "midfield", "attack")[int(np.digitize(6 * x / field.length, (-1, 1)))]
    side = ("right", "centre", "left")[int(np.digitize(6 * y / field.width, (-1, 1)))]
    position = f"x {x:z.1f} m, y {y:z.1f} m"
    return f"{player.name}: {third}, {side} ({position}); shots: {player.shot_count}"


def describe(model: TeamModel, max_count: int | None = MAX_SENTENCES) -> list[str]:
    """Return a sentence for each initial phase, switch and terminal phase.

    Switches are in order of demonstration. Beyond `max_count` sentences, the rest are only counted.
    """
    phases, names = model.phases, model.basic_plays.names
    all_roles = list(range(len(model.roles)))
    starts, ends = np.flatnonzero(phases.initial), np.setdiff1d(phases.target, phases.source)
    switches = phases.switching_roles
    total = len(starts) + len(switches) + len(ends)

    sentences = [
        "At the start"
        f" {_describe_phase(model, phase, all_roles)}{_format_frequency(phases.initial[phase])}."
        for phase in starts[:max_count]
    ]
    for switch, switching_roles in enumerate(switches[:max_count]):
        source, target = phases.source[switch], phases.target[switch]
        changes = " and ".join(
            f"{model.roles[role]} goes from {names[phases.plays[source, role]]} "
            f"to {names[phases.plays[target, role]]}"
            for role in np.flatnonzero(switching_roles)
        )
        partners = _describe_phase(model, source, np.flatnonzero(~switching_roles).tolist())
        seconds = phases.dwell[switch] * model.step
        sentences.append(
            f"{changes}{partners and ' when '}{partners}, after {seconds:.4g} s"
            f"{_format_frequency(phases.weight[switch])}."
        )
    sentences += [f"At the end {_describe_phase(model, p, all_roles)}." for p in ends[:max_count]]
    if max_count is not None and total > max_count:
        return [*sentences[:max_count], f"And {total - max_count} more."]
    return sentences


def build_phase_graph(model: TeamModel, max_count: int | None = None) -> PhaseGraph:
    """Return the first `max_count` phases of `model` and their switches, for drawing."""
    phases, names = model.phases, model.basic_plays.names
    mean_steps = np.bincount(phases.source, phases.weight * phases.dwell, len(phases.plays))
    nodes = [
        Node(
            tuple(names[play] for play in plays),
            float(mean_steps[phase] * model.step) or None,
            bool(phases.initial[phase]),
        )
        for phase, plays in enumerate(phases.plays[:max_count])
    ]
    switches = zip(phases.source, phases.target, phases.switching_roles, phases.weight, strict=True)
    edges = [
        Edge(
            int(source),
            int(target),
            ", ".join(
                f"{model.roles[r]}: {nodes[target].plays[r]}"
                for r in np.flatnonzero(switching_roles)
            ),
            float(fraction),
        )
        for source, target, switching_roles, fraction in switches
        if max(source, target) < len(nodes)
    ]
    return PhaseGraph(nodes, edges, len(phases.plays) - len(nodes))


def _describe_phase(model: TeamModel, phase: int, roles: list[int]) -> str:
    plays = model.phases.plays[phase]
    return " and ".join(
        f"{model.roles[r]} is in {model.basic_plays.names[plays[r]]}" for r in roles
    )


def _format_frequency(fraction: float) -> str:
    return "" if fraction > 0.995 else f" ({fraction:.0%} of the time)"

"""Learning tactics by clustering the own possessions, and the mentor's choice among their steps."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.hmm.clustering import cluster_points
from hmm_imitation.teamplay.match.learning.logit import fit_logit
from hmm_imitation.teamplay.match.learning.model import (
    CHOICE_FEATURE_COUNT,
    MatchTactic,
    Results,
    Step,
)
from hmm_imitation.teamplay.match.learning.options import (
    CARRY_COUNT,
    RUNNING_SPEED_M_S,
    StepIndex,
    build_choice_prior,
)
from hmm_imitation.teamplay.match.learning.possessions import Decision, Possession, SegmentedMatch
from hmm_imitation.teamplay.match.learning.values import ValueFunction
from hmm_imitation.teamplay.soccer.geometry import to_point
from hmm_imitation.world.field import FieldSettings

_POSSESSIONS_PER_TACTIC, _MAX_TACTIC_COUNT, _CLUSTER_ATTEMPT_COUNT = 7, 6, 10
_MAX_POSSESSION_COUNT = 200
"""Most possessions that are kept, evenly spread in time; the cost of a decision grows with it."""
_MIN_ENTRY_SPREAD_M = 2.0
_CARRY_STEP_PERIOD = 3
"""Every this many decisions to carry make a step."""
_CHOICE_PRIOR_PRECISION = 0.3
_PASS_COUNT_SCALE_M, _MAX_COUNTED_PASSES = 2.0, 4
"""In clustering, one pass more counts as this distance."""
_LONG_PASS_FRACTION, _WING_FRACTION = 0.33, 0.24
"""Fractions of the field's length and width beyond which passes are long and play is wide."""


class _Example(NamedTuple):
    """An own possession.

    `features` are the entry's x, the mean distance from the axis, the greatest x, the number of
    passes and their mean length, in m.
    """

    possession: Possession
    is_left: bool
    features: Floats
    results: Results

    def orient_point(self, point: complex) -> tuple[float, float]:
        return to_point(point if self.is_left else point.conjugate())


def learn_tactics(
    matches: Sequence[SegmentedMatch],
    function: ValueFunction,
    field: FieldSettings,
    max_tactic_count: int,
    rng: np.random.Generator,
) -> tuple[tuple[MatchTactic, ...], Floats]:
    """Return the tactics, most shown first, and the weights of the choice among their steps."""
    examples = _collect_examples(matches, function)
    if not examples:
        return (), build_choice_prior()
    examples = examples[:: (len(examples) - 1) // _MAX_POSSESSION_COUNT + 1]
    features = np.array([example.features for example in examples])
    count = min(len(examples) // _POSSESSIONS_PER_TACTIC + 1, _MAX_TACTIC_COUNT, max_tactic_count)
    labels = cluster_points(features, count, rng, _CLUSTER_ATTEMPT_COUNT)
    clusters, tactics, name_counts = [], [], Counter[str]()
    for label, _ in Counter(labels.tolist()).most_common():
        rows = np.flatnonzero(labels == label)
        centroid = features[rows].mean(axis=0)
        rows = rows[np.linalg.norm(features[rows] - centroid, axis=1).argsort(kind="stable")]
        clusters.append([examples[row] for row in rows])
        name = _build_name(centroid, field)
        name_counts[name] += 1
        suffix = f"_{name_counts[name]}" if name_counts[name] > 1 else ""
        tactics.append(_build_tactic(name + suffix, centroid, clusters[-1]))
    ordered = [example.possession for cluster in clusters for example in cluster]
    return tuple(tactics), _fit_choice(tactics, ordered, field)


def add_practice_results(
    tactics: Sequence[MatchTactic], matches: Sequence[SegmentedMatch], function: ValueFunction
) -> tuple[MatchTactic, ...]:
    """Credit each own possession of `matches` to the nearest of `tactics`."""
    results = [[tactic.practised] for tactic in tactics]
    centroids = np.array([tactic.centroid for tactic in tactics])
    for example in _collect_examples(matches, function) if tactics else ():
        index = np.linalg.norm(centroids - example.features, axis=1).argmin()
        results[index].append(example.results)
    return tuple(
        tactic.model_copy(update={"practised": _sum_results(rows)})
        for tactic, rows in zip(tactics, results, strict=True)
    )


def _collect_examples(matches: Sequence[SegmentedMatch], function: ValueFunction) -> list[_Example]:
    examples = []
    for record, _, possessions, _ in matches:
        for possession in possessions:
            decisions = possession.decisions
            if not decisions:
                continue
            path = np.array([(d.situation.ball, d.target) for d in decisions])
            lengths = [
                abs(d.target - d.situation.ball)
                for d in decisions
                if d.kind == "pass" and d.is_first
            ]
            features = (
                possession.entry.real,
                abs(path.imag).mean(),
                path.real.max(),
                _PASS_COUNT_SCALE_M * min(len(lengths), _MAX_COUNTED_PASSES),
                sum(lengths) / max(len(lengths), 1),
            )
            shots = [hold for hold in possession.holds if hold.ending == "shoot"]
            results = Results(
                count=1,
                shot_count=len(shots),
                goal_count=sum(shot.is_success for shot in shots),
                gain=function.compute_gain(record, possession),
            )
            examples.append(
                _Example(possession, bool(path.imag.mean() >= 0), np.array(features), results)
            )
    return examples


def _sum_results(results: Iterable[Results]) -> Results:
    rows = [result.model_dump() for result in results]
    return Results(**{name: round(sum(row[name] for row in rows), 4) for name in rows[0]})


def _build_name(centroid: Floats, field: FieldSettings) -> str:
    entry_x, width, _, scaled_pass_count, pass_length = centroid
    pass_count = scaled_pass_count / _PASS_COUNT_SCALE_M
    if pass_count < 0.5:
        style = "solo"
    elif width > _WING_FRACTION * field.width:
        style = "wing_play"
    elif pass_length > _LONG_PASS_FRACTION * field.length:
        style = "long_pass"
    else:
        style = "build_up" if pass_count > 2 else "short_pass"
    third = ("defence", "midfield", "attack")[int(np.digitize(6 * entry_x / field.length, (-1, 1)))]
    return f"{style}_from_{third}"


def _build_tactic(name: str, centroid: Floats, examples: Sequence[_Example]) -> MatchTactic:
    entries = np.array([example.orient_point(example.possession.entry) for example in examples])
    return MatchTactic(
        name=name,
        entry=entries.mean(axis=0).round(3).tolist(),
        entry_spread=entries.std(axis=0).clip(_MIN_ENTRY_SPREAD_M).round(3).tolist(),
        centroid=centroid.round(3).tolist(),
        possessions=tuple(map(_build_steps, examples)),
        left_share=round(sum(example.is_left for example in examples) / len(examples), 3),
        shown=_sum_results(example.results for example in examples),
    )


def _build_steps(example: _Example) -> tuple[Step, ...]:
    steps = []
    for kind, run in groupby(example.possession.decisions, lambda decision: decision.kind):
        decisions = list(run)
        if kind == "carry":
            decisions = decisions[::_CARRY_STEP_PERIOD]
        steps += [
            Step(
                kind=kind,
                origin=example.orient_point(situation.ball),
                target=example.orient_point(target),
                is_receiver_running=kind == "pass"
                and bool(abs(situation.partner_velocities[receiver]) > RUNNING_SPEED_M_S),
            )
            for situation, _, target, receiver, _, is_first in decisions
            if is_first or kind == "carry"
        ]
    return tuple(steps)


def _fit_choice(
    tactics: Sequence[MatchTactic], possessions: Sequence[Possession], field: FieldSettings
) -> Floats:
    """Fit the choice weights. Each decision is seen without the steps of its own possession."""
    index = StepIndex(tactics, field)
    decisions = [decision for possession in possessions for decision in possession.decisions]
    option_count = CARRY_COUNT + 1 + max(len(d.situation.partners) for d in decisions)
    features = np.zeros((len(decisions), option_count, CHOICE_FEATURE_COUNT))
    is_available, row = np.zeros(features.shape[:2], bool), 0
    for number, possession in enumerate(possessions):
        weights = index.compute_step_weights(possession.entry, np.ones(len(tactics)))
        weights[index.possession_indices == number] = 0
        for decision in possession.decisions:
            options = index.list_options(decision.situation, weights)
            chosen = _find_option(decision, np.abs(options.targets[:CARRY_COUNT] - decision.target))
            order = [chosen, *(i for i in np.flatnonzero(options.is_open).tolist() if i != chosen)]
            features[row, : len(order)] = options.choice_features[order]
            is_available[row, : len(order)] = True
            row += 1
    precision = _CHOICE_PRIOR_PRECISION * np.eye(CHOICE_FEATURE_COUNT)
    return fit_logit(features, is_available, build_choice_prior(), precision)[0]


def _find_option(decision: Decision, carry_distances: Floats) -> int:
    if decision.kind == "carry":
        return int(carry_distances.argmin())
    return CARRY_COUNT if decision.kind == "shoot" else CARRY_COUNT + 1 + decision.receiver

"""Sentences that describe a `MatchModel`."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from hmm_imitation.teamplay.match.learning.formation import FormationMap
from hmm_imitation.teamplay.match.learning.model import (
    ACTION_KINDS,
    CoachedPlay,
    Formation,
    MatchModel,
    MatchTactic,
    Restart,
    Results,
    Step,
)
from hmm_imitation.teamplay.match.learning.values import ValueFunction
from hmm_imitation.world.field import FieldSettings

_BALL_FRACTIONS = ((-1 / 3, 0.0), (0.0, 0.0), (0.0, 1 / 3), (1 / 3, 0.0))
"""Ball positions for which a formation is listed, as fractions of the field's length and width."""
_MIN_MARKING_WEIGHT, _MIN_OPENNESS = 0.3, 1.0
_MAX_LISTED_STEPS = 8
_TEAM_WORDS = {"teammate": "own ", "opponent": "opponents' ", "": ""}


def describe_match_model(model: MatchModel) -> dict[str, list[str]]:
    """Return the lines of each part of `model`, by key. A part that was never shown has none."""
    minutes = model.watched_s / 60, model.practised_s / 60
    formations = {"attack": model.attack, "defence": model.defence}
    return {
        "experience": ["watched {:.1f} min, practised {:.1f} min".format(*minutes)],
        "positioning": [
            line
            for name, formation in formations.items()
            if formation
            for line in _describe_formation(name, formation, model.field_size)
        ],
        "tactics": [
            *(line for play in model.plays for line in _describe_play(play)),
            *(line for tactic in model.tactics for line in _describe_tactic(tactic)),
        ],
        "restarts": list(_describe_restarts(model)),
        "values": list(_describe_values(model)),
    }


def summarize_match_model(model: MatchModel) -> str:
    """Return one line with the watched time, the number of restarts and the tactics' names."""
    return (
        f"{model.watched_s / 60:.1f} minutes of a match, {len(model.restarts)} restarts;"
        f" tactics: {', '.join(model.tactic_names) or 'none'}"
    )


def _format_points(*points: tuple[float, float]) -> str:
    return ", ".join(f"({x:z.1f}, {y:z.1f})" for x, y in points)


def _describe_formation(
    name: str, formation: Formation, field_size: tuple[float, float]
) -> Iterator[str]:
    marker_count = sum(
        sum(weights[0] for weights in role.marking) > _MIN_MARKING_WEIGHT
        for role in formation.roles
    )
    facts = [f"{len(formation.roles)} robots without the ball"]
    facts += [f"{marker_count} follow an opponent"] * (marker_count > 0)
    facts += ["they seek open lanes"] * (formation.openness[0] > _MIN_OPENNESS)
    facts += ["the wings differ"] * (not formation.is_symmetric)
    yield f"{name}: {'; '.join(facts)}"
    formation_map = FormationMap(formation, field_size)
    for x, y in np.multiply(_BALL_FRACTIONS, field_size):
        targets = formation_map.compute_targets(complex(x, y), np.zeros(0, complex), False)
        points = _format_points(*zip(targets.real, targets.imag, strict=True))
        yield f"  ball at {_format_points((x, y))}: {points}"


def _describe_results(label: str, results: Results) -> str:
    return (
        f"  {label}: possessions {results.count}, shots {results.shot_count}, goals"
        f" {results.goal_count}; value {results.gain / results.count:+z.2f} goals each"
    )


def _describe_step(step: Step) -> str:
    if step.kind == "shoot":
        return f"shoot from {_format_points(step.origin)}"
    if step.kind == "carry":
        return f"carry to {_format_points(step.target)}"
    play = "running" if step.is_receiver_running else "supporting"
    return f"pass to a partner {play} at {_format_points(step.target)}"


def _describe_tactic(tactic: MatchTactic) -> Iterator[str]:
    steps = tactic.possessions[0]
    yield (
        f"{tactic.name}: when the ball is won near {_format_points(tactic.entry)};"
        f" {tactic.left_share:.0%} on the left wing, the rest mirrored"
    )
    listed = list(map(_describe_step, steps[:_MAX_LISTED_STEPS]))
    listed += ["..."] * (len(steps) > _MAX_LISTED_STEPS)
    yield f"  typically: {' > '.join(listed)}"
    for label, results in (("shown", tactic.shown), ("practised", tactic.practised)):
        if results.count:
            yield _describe_results(label, results)


def _describe_play(play: CoachedPlay) -> Iterator[str]:
    entry = _format_points(play.phases[0].path[0])
    yield f"{play.name}: added by the coach; when the ball is held near {entry}, on either wing"
    for number, phase in enumerate(play.phases, 1):
        line = f"  phase {number}: {phase.ending} at {_format_points(phase.path[-1])}"
        if phase.ending == "pass":
            line += f" once a partner is at {_format_points(phase.partners[0])}"
        yield line


def _describe_restarts(model: MatchModel) -> Iterator[str]:
    groups: dict[str, list[Restart]] = defaultdict(list)
    for restart in model.restarts:
        groups[_TEAM_WORDS[restart.team] + restart.kind.replace("_", " ")].append(restart)
    for name, restarts in sorted(groups.items()):
        example = max(restarts, key=lambda r: (r.pass_target is not None, len(r.positions)))
        line = (
            f"{name}: shown {len(restarts)}; ball at {_format_points(example.ball)}:"
            f" {_format_points(*example.positions) or 'no other robot'}"
        )
        yield line + (
            f"; pass to {_format_points(example.pass_target)}" if example.pass_target else ""
        )


def _describe_values(model: MatchModel) -> Iterator[str]:
    if model.values is None:
        return
    yield "successes: " + ", ".join(
        f"{kind} {outcome.success_count} of {outcome.count}"
        for kind, outcome in zip(ACTION_KINDS, model.values.outcomes, strict=True)
    )
    x = np.linspace(-1 / 3, 1 / 3, 3) * model.field_size[0]
    function = ValueFunction(model.values, model.resize_field(FieldSettings()))
    yield "having the ball is worth, in goals: " + ", ".join(
        f"{value:+z.2f} at x {position:z.0f} m"
        for position, value in zip(x, function.compute_values(x.astype(complex)), strict=True)
    )

"""Learning a `MatchModel` from watched matches, and improving it from own matches."""

from collections.abc import Sequence

import numpy as np

from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.match.learning.model import MatchModel
from hmm_imitation.teamplay.match.learning.positioning import learn_formation
from hmm_imitation.teamplay.match.learning.possessions import SegmentedMatch
from hmm_imitation.teamplay.match.learning.tactics import add_practice_results, learn_tactics
from hmm_imitation.teamplay.match.learning.values import ValueFunction, create_values, update_values

_MIN_MATCH_S, _MIN_OPPONENT_PASS_COUNT = 25.0, 3
_MIN_OWN_PASS_COUNT, _MIN_ATTACK_COUNT = 5, 20
_WATCHED_RETENTION = 0.3
"""Weight of the mentor's outcomes beside the team's own, which executes differently."""


def is_match(match: SegmentedMatch) -> bool:
    """Whether `match` is one, and not a play that was shown against a few defenders.

    In a match the opponents pass too, or else both sides are whole teams with a goalkeeper.
    """
    record = match.record
    opponent_count = np.median(np.isfinite(record.opponents).sum(axis=1))
    pass_count = sum(h.side < 0 and h.ending == "pass" and h.is_success for h in record.holds)
    has_goalkeeper = np.isfinite(record.goalkeeper).mean() > 0.5
    return _sum_durations([match]) >= _MIN_MATCH_S and bool(
        pass_count >= _MIN_OPPONENT_PASS_COUNT or (has_goalkeeper and opponent_count >= 2)
    )


def learn_match_model(
    matches: Sequence[SegmentedMatch], settings: Settings, rng: np.random.Generator
) -> MatchModel:
    """Learn from the own team's play in `matches`, whose positions are on `settings.field`."""
    field = settings.field
    field_size = field.length, field.width
    values = update_values(create_values(), matches, field)
    tactics, choice_weights = learn_tactics(
        matches, ValueFunction(values, field), field, settings.teamplay.max_tactic_count, rng
    )
    return MatchModel(
        field_size=field_size,
        watched_s=_sum_durations(matches),
        attack=learn_formation(matches, 1, field_size) if _is_attack_shown(matches) else None,
        defence=learn_formation(matches, -1, field_size),
        tactics=tactics,
        choice_weights=choice_weights.round(3).tolist(),
        restarts=tuple(span.restart for match in matches for span in match.restarts),
        values=values,
    )


def add_practice(
    model: MatchModel, matches: Sequence[SegmentedMatch], settings: Settings
) -> MatchModel:
    """Return `model` with the experience of own `matches`, whose positions are on its field."""
    field = model.resize_field(settings.field)
    retention = 1.0 if model.practised_s else _WATCHED_RETENTION
    values = update_values(model.values or create_values(), matches, field, retention)
    tactics = add_practice_results(model.tactics, matches, ValueFunction(values, field))
    practised_s = model.practised_s + _sum_durations(matches)
    return model.model_copy(
        update={"values": values, "tactics": tactics, "practised_s": practised_s}
    )


def _is_attack_shown(matches: Sequence[SegmentedMatch]) -> bool:
    """Whether there is enough open play to tell where the robots offer themselves in attack."""
    attacks = [p.decisions for match in matches for p in match.possessions if p.decisions]
    pass_count = sum(d.kind == "pass" and d.is_first for decisions in attacks for d in decisions)
    return pass_count >= _MIN_OWN_PASS_COUNT or len(attacks) >= _MIN_ATTACK_COUNT


def _sum_durations(matches: Sequence[SegmentedMatch]) -> float:
    records = (match.record for match in matches)
    return round(float(sum(np.diff(x.times_s)[~x.is_after_gap[1:]].sum() for x in records)), 1)

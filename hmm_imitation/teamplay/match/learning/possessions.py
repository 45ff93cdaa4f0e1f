"""A record's open play, cut into possessions, and the decisions of the own ball holders."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Integers
from hmm_imitation.teamplay.match.learning.model import ActionKind
from hmm_imitation.teamplay.match.learning.record import Hold, MatchRecord
from hmm_imitation.teamplay.match.learning.restarts import RestartSpan
from hmm_imitation.teamplay.soccer.geometry import Points

_AIMING_TICKS, _AIMING_RADIUS_M = 5, 0.6
"""A holder has decided to kick this long before it does, and once it is this near the position."""
_MAX_AIMING_TICKS = 15
_CARRY_HORIZON_TICKS = 12
_DECISION_PERIOD_TICKS, _MAX_DECISIONS_PER_HOLD = 3, 10
_OUT_MARGIN_M = 0.3


class Situation(NamedTuple):
    """What a ball holder decides on.

    Attributes:
        ball: The ball's position.
        partners: Positions of the other own field robots.
        partner_velocities: Their velocities.
        opponents: Positions of the opponents.
        carried_m: Distance of the ball from where it was caught.
        may_score: Whether a goal would count.
    """

    ball: complex
    partners: Points
    partner_velocities: Points
    opponents: Points
    carried_m: float = 0.0
    may_score: bool = True


class Decision(NamedTuple):
    """A holder's action at one tick.

    Attributes:
        situation: The situation.
        kind: The action.
        target: Where the ball is carried to, or the receiver's position.
        receiver: Index of a pass's receiver in `situation.partners`, else -1.
        is_success: Whether a shot scored, or else whether the team kept the ball.
        is_first: Whether it is the first decision of its kind in the hold.
    """

    situation: Situation
    kind: ActionKind
    target: complex
    receiver: int
    is_success: bool
    is_first: bool


class Possession(NamedTuple):
    """One team's run of holds. `side` is 1 for the own team and -1 for the opponents.

    It lasts from `first_tick` until before `stop_tick`. `entry` is the ball's first position, and
    only an own possession has `decisions`.
    """

    side: int
    first_tick: int
    stop_tick: int
    entry: complex
    holds: tuple[Hold, ...]
    decisions: tuple[Decision, ...]


class SegmentedMatch(NamedTuple):
    """A record with its restarts and possessions.

    `sides` [T] is the side in possession at each tick of open play, and 0 at any other tick.
    """

    record: MatchRecord
    restarts: Sequence[RestartSpan]
    possessions: Sequence[Possession]
    sides: Integers


def segment_match(
    record: MatchRecord, restarts: Sequence[RestartSpan], field_size: tuple[float, float]
) -> SegmentedMatch:
    """Cut `record` into possessions. One ends at a turnover, a stoppage or a ball that is out."""
    is_break = record.is_after_gap.copy()
    is_break[[span.first_tick for span in restarts]] = True
    is_out = (abs(record.ball.real) > field_size[0] / 2 + _OUT_MARGIN_M) | (
        abs(record.ball.imag) > field_size[1] / 2 + _OUT_MARGIN_M
    )
    is_waiting = np.zeros(len(is_break), bool)
    for span in restarts:
        is_waiting[span.first_tick : span.last_tick + 1] = True
    stretches, is_seen = is_break.cumsum(), np.isfinite(record.ball)
    holds = [hold for hold in record.holds if is_seen[hold.first_tick : hold.last_tick + 1].any()]
    runs = [tuple(run) for _, run in groupby(holds, lambda h: (h.side, stretches[h.last_tick]))]
    stops = np.r_[np.flatnonzero(is_break | is_out), len(is_break)]
    sides, possessions = np.zeros(len(is_break), np.int64), []
    for run, next_tick in zip(
        runs, [*(run[0].first_tick for run in runs[1:]), len(sides)], strict=False
    ):
        first = run[0].first_tick + int(is_seen[run[0].first_tick :].argmax())
        stop = min(next_tick, int(stops[stops.searchsorted(run[-1].last_tick, "right")]))
        sides[first:stop] = run[0].side
        decisions = tuple(
            decision
            for hold in run
            if hold.side > 0 and not is_waiting[hold.first_tick]
            for decision in _iter_decisions(record, hold, hold is not run[-1])
        )
        entry = complex(record.ball[first])
        possessions.append(Possession(run[0].side, first, stop, entry, run, decisions))
    sides[is_waiting | ~is_seen] = 0
    return SegmentedMatch(record, restarts, possessions, sides)


def _iter_decisions(record: MatchRecord, hold: Hold, is_kept: bool) -> Iterator[Decision]:
    """Yield decisions to carry until the holder begins to aim, and then decisions to kick."""
    path = record.teammates[hold.first_tick : hold.last_tick + 1, hold.column]
    ticks = hold.first_tick + np.flatnonzero(
        np.isfinite(path + record.ball[hold.first_tick : hold.last_tick + 1])
    )
    if not len(ticks):
        return
    path, catch = record.teammates[:, hold.column], record.ball[ticks[0]]
    is_aiming = (abs(path[ticks] - path[ticks[-1]]) < _AIMING_RADIUS_M) | (
        (ticks >= ticks[-1] - _AIMING_TICKS) & (hold.ending != "carry")
    )
    aim_index = int(is_aiming.argmax())

    def build_situation(tick: int) -> tuple[Situation, Integers]:
        partners, ball = record.list_partners(tick, hold.column), complex(record.ball[tick])
        robots = record.teammates[tick, partners], record.velocities[tick, partners]
        return Situation(ball, *robots, record.get_opponents(tick), abs(ball - catch)), partners

    carry_ticks = ticks[:aim_index:_DECISION_PERIOD_TICKS][:_MAX_DECISIONS_PER_HOLD]
    for tick in carry_ticks.tolist():
        end = ticks[min(ticks.searchsorted(tick + _CARRY_HORIZON_TICKS), len(ticks) - 1)]
        situation, _ = build_situation(tick)
        is_lost = hold.ending == "carry" and not is_kept and end == ticks[-1]
        target = situation.ball + complex(path[end] - path[tick])
        yield Decision(situation, "carry", target, -1, not is_lost, tick == carry_ticks[0])
    if hold.ending == "carry":
        return
    kick_ticks = ticks[aim_index:][-_MAX_AIMING_TICKS::_DECISION_PERIOD_TICKS]
    is_first = True
    for tick in kick_ticks.tolist():
        situation, partners = build_situation(tick)
        if hold.ending == "shoot":
            yield Decision(situation, "shoot", situation.ball, -1, hold.is_success, is_first)
        elif hold.receiver in partners:
            index = partners.tolist().index(hold.receiver)
            target = complex(situation.partners[index])
            yield Decision(situation, "pass", target, index, hold.is_success, is_first)
        else:
            continue
        is_first = False

"""Restarts: inferring them in a record, and recalling the most similar one in a match."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from hmm_imitation.teamplay.match.learning.model import Restart, to_points
from hmm_imitation.teamplay.match.learning.record import TICK_S, MatchRecord
from hmm_imitation.teamplay.soccer.geometry import Points, to_point
from hmm_imitation.world.records import RestartKind, RestartTeam
from hmm_imitation.world.referee import RESTART_KINDS_BY_COMMAND, RefereeCall
from hmm_imitation.world.stamps import to_seconds

_REST_RADIUS_M = 0.5
_MIN_REST_TICKS = 25
"""Without a gap in the recording, a ball has to rest this long to be a restart."""
_MAX_GAP_LAG_TICKS, _FORMATION_LEAD_TICKS = 5, 15
_MIN_DEFENDER_DISTANCE_M, _MIN_DROPPED_BALL_DISTANCE_M = 1.8, 0.7
_MARK_TOLERANCE_M, _LINE_TOLERANCE_M, _CORNER_TOLERANCE_M = 0.7, 0.9, 0.45
_GOAL_KICK_FRACTION = 0.22
_MAX_CALL_AGE_S = 120.0
_UNIQUE_KINDS = ("kickoff", "penalty", "dropped_ball")
"""Restarts whose rules differ from those of every other kind."""
_OTHER_KIND_COST_M, _MIRROR_COST_M, _MAX_RECALL_COST_M = 1.5, 0.3, 6.0
_SHIFT_RANGE_M = 9.0
"""A robot this far from a restart follows 1/e of the ball's offset from the shown position."""


class RestartSpan(NamedTuple):
    """The ticks from the placing of the ball until it moves, and what the team did."""

    first_tick: int
    last_tick: int
    restart: Restart


class RestartPlan(NamedTuple):
    """The robots' targets for a restart, and the first pass's target if one was shown."""

    positions: list[complex]
    pass_target: complex | None


def find_restarts(
    record: MatchRecord, calls: Sequence[RefereeCall], field_size: tuple[float, float]
) -> list[RestartSpan]:
    """Return the restarts: the ball rests, after a gap or for long, and a team keeps its distance.

    The kind and the team are those of the referee's `calls` if there are any. Otherwise they
    follow from the positions of the ball and the robots.
    """
    spans = []
    for first, last, is_after_gap in _iter_rests(record):
        tick = first if is_after_gap else last - _FORMATION_LEAD_TICKS
        ball = complex(np.nanmean(record.ball[first : tick + 1]))
        if calls and is_after_gap:
            kind, team = _find_call(calls, float(record.times_s[first]))
        else:
            kind, team = _infer_restart(record, tick, ball, field_size)
        if not kind or (kind == "dropped_ball" and not is_after_gap):
            continue
        robots = record.teammates[tick][np.isfinite(record.teammates[tick])]
        robots = robots[abs(robots - ball).argsort()][int(team != "opponent") :]
        restart = Restart(
            kind=kind,
            team=team,
            ball=to_point(ball),
            positions=tuple(map(to_point, robots)),
            pass_target=_find_first_pass(record, first, last) if team == "teammate" else None,
        )
        spans.append(RestartSpan(first, last, restart))
    return spans


def recall_restart(
    restarts: Sequence[Restart], kind: RestartKind, team: RestartTeam, ball: complex
) -> RestartPlan | None:
    """Return the most similar of `restarts`, on either wing and moved to `ball`, or None."""
    candidates = [
        (
            abs(complex(restart.ball[0], side * restart.ball[1]) - ball)
            + _OTHER_KIND_COST_M * (restart.kind != kind)
            + _MIRROR_COST_M * (side < 0),
            side,
            restart,
        )
        for restart in restarts
        if restart.team == team
        and (restart.kind == kind or not {kind, restart.kind} & {*_UNIQUE_KINDS})
        for side in (1, -1)
    ]
    candidates = [candidate for candidate in candidates if candidate[0] < _MAX_RECALL_COST_M]
    if not candidates:
        return None
    # Rounding lets robots that see the ball slightly differently choose the same one.
    _, side, restart = min(candidates, key=lambda c: (round(c[0]), -len(c[2].positions)))

    def transform_points(points: Points) -> list[complex]:
        shown_ball = complex(restart.ball[0], side * restart.ball[1])
        points = points if side > 0 else points.conj()
        shares = np.exp(-((abs(points - shown_ball) / _SHIFT_RANGE_M) ** 2))
        return list(map(complex, points + shares * (ball - shown_ball)))

    return RestartPlan(
        transform_points(to_points(restart.positions)),
        restart.pass_target and transform_points(to_points([restart.pass_target]))[0],
    )


def _iter_rests(record: MatchRecord) -> Iterator[tuple[int, int, bool]]:
    """Yield the first and last tick of each long rest of the ball, and of each after a gap."""
    ticks = np.flatnonzero(np.isfinite(record.ball)).tolist()
    ball, stretches = record.ball.tolist(), record.is_after_gap.cumsum().tolist()
    starts = np.flatnonzero(record.is_after_gap)
    index = 0
    while index < len(ticks):
        first = last = ticks[index]
        while (
            index < len(ticks)
            and stretches[ticks[index]] == stretches[first]
            and abs(ball[ticks[index]] - ball[first]) < _REST_RADIUS_M
        ):
            last, index = ticks[index], index + 1
        is_after_gap = bool(first - starts[stretches[first] - 1] <= _MAX_GAP_LAG_TICKS)
        if last - first >= (_MAX_GAP_LAG_TICKS if is_after_gap else _MIN_REST_TICKS):
            yield first, last, is_after_gap


def _find_call(calls: Sequence[RefereeCall], time_s: float) -> tuple[RestartKind, RestartTeam]:
    for call in reversed(calls):
        age_s = time_s + TICK_S - to_seconds(call.stamp)
        if 0 <= age_s < _MAX_CALL_AGE_S and call.command in RESTART_KINDS_BY_COMMAND:
            return RESTART_KINDS_BY_COMMAND[call.command], cast(RestartTeam, call.team)
    return "", ""


def _infer_restart(
    record: MatchRecord, tick: int, ball: complex, field_size: tuple[float, float]
) -> tuple[RestartKind, RestartTeam]:
    own_distance, opponent_distance = (
        np.nanmin(abs(robots - ball), initial=math.inf)
        for robots in (record.teammates[tick], record.opponents[tick])
    )
    if max(own_distance, opponent_distance) < _MIN_DEFENDER_DISTANCE_M:
        is_clear = min(own_distance, opponent_distance) > _MIN_DROPPED_BALL_DISTANCE_M
        return "dropped_ball" if is_clear else "", ""
    if min(own_distance, opponent_distance) > _MIN_DEFENDER_DISTANCE_M:
        return "", ""
    team: RestartTeam = "teammate" if own_distance < opponent_distance else "opponent"
    x, y = ball.real * (1 if team == "teammate" else -1), abs(ball.imag)
    half_length, half_width = field_size[0] / 2, field_size[1] / 2
    if abs(ball) < _MARK_TOLERANCE_M:
        return "kickoff", team
    if y > half_width - _LINE_TOLERANCE_M:
        return "corner" if x > half_length - _CORNER_TOLERANCE_M else "throw_in", team
    if x < _GOAL_KICK_FRACTION * field_size[0] - half_length:
        return "goal_kick", team
    is_penalty = y < _MARK_TOLERANCE_M / 2 and x > half_length / 2
    return "penalty" if is_penalty else "free_kick", team


def _find_first_pass(record: MatchRecord, first: int, last: int) -> tuple[float, float] | None:
    for hold in record.holds:
        if hold.first_tick <= last and hold.last_tick >= first and hold.receiver >= 0:
            target = record.teammates[hold.last_tick, hold.receiver]
            return to_point(target) if np.isfinite(target) else None
    return None

"""The page's list of events, goals and periods, each positioned on the slider."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from hmm_imitation.recordings.events import describe_outcome
from hmm_imitation.recordings.recording import Period
from hmm_imitation.report.score import find_goals
from hmm_imitation.report.time_axis import TimeAxis
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.referee import RESTART_KINDS_BY_COMMAND, RefereeCall
from hmm_imitation.world.stamps import to_seconds

MAX_EVENT_COUNT = 10_000
"""Limit on the page's size. A match of 11 a side has about 1,500 events."""
_RESTART_COMMANDS = frozenset(("START", *RESTART_KINDS_BY_COMMAND))
"""These calls replay the play that follows them; any other call replays the play before it."""
_TEAM_COLOR = re.compile(r"^(CYAN|MAGENTA)\b")


def serialize_events(
    events: Sequence[BallEvent],
    calls: Sequence[RefereeCall],
    team_names: Mapping[str, str],
    time_axis: TimeAxis,
) -> dict[str, Any]:
    """Return the page data under `events`, `goals` and `omitted_event_count`.

    `events` has the rows of the `events` command, in their order. Every `time` and `clip` is in
    slider seconds.
    """
    items: list[RefereeCall | BallEvent] = [*calls, *events]
    items.sort(key=lambda item: item.stamp)
    rows = [_serialize_item(item, team_names, time_axis) for item in items]
    row_indices = {id(item): index for index, item in enumerate(items)}
    goals = []
    for goal in find_goals(events, calls):
        index = row_indices[id(goal.kick or goal.call)]
        row = rows[index]
        if goal.call is not None:
            rows[row_indices[id(goal.call)]]["clip"] = row["clip"]
        end_time = (
            time_axis.to_slider_times(goal.kick.end_stamp).item() if goal.kick else row["clip"][1]
        )
        goals.append(
            {
                "team": goal.team,
                "is_shootout": goal.is_shootout,
                "end_time": end_time,
                "event": row,
                "event_index": index,
            }
        )
    return {
        "events": rows[:MAX_EVENT_COUNT],
        "omitted_event_count": len(rows[MAX_EVENT_COUNT:]),
        "goals": goals[-MAX_EVENT_COUNT:],
    }


def serialize_periods(
    periods: Sequence[Period], calls: Sequence[RefereeCall], time_axis: TimeAxis
) -> list[dict[str, Any]]:
    """Return the name and slider start time of each of `periods`, or else of the referee's."""
    start_calls = (call for call in calls if call.command == "START" and call.period)
    starts = [
        (f"Period {name}" if name.isdecimal() else name, stamp) for name, stamp, _ in periods
    ] or [(name, next(group).stamp) for name, group in groupby(start_calls, attrgetter("period"))]
    return [
        {"name": name, "time": time_axis.to_slider_times(stamp).item()} for name, stamp in starts
    ]


def _serialize_item(
    item: BallEvent | RefereeCall, team_names: Mapping[str, str], time_axis: TimeAxis
) -> dict[str, Any]:
    row = {
        "time": round(time_axis.to_slider_times(item.stamp).item(), 4),
        "elapsed_s": round(to_seconds(item.stamp - time_axis.first_stamp), 3),
        "team": item.team,
    }
    if isinstance(item, BallEvent):
        return {
            **row,
            "kind": item.kind,
            "agent": item.agent,
            "outcome": item.outcome,
            "text": describe_outcome(item),
            "clip": time_axis.find_clip(item.stamp, item.end_stamp),
        }
    return {
        **row,
        "kind": "referee",
        "text": _TEAM_COLOR.sub(lambda color: team_names.get(item.team, color[0]), item.text),
        "clip": time_axis.find_clip(item.stamp, item.stamp, item.command in _RESTART_COMMANDS),
    }

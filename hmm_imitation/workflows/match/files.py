"""Writes the tracks, events, report and result of a match."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hmm_imitation.recordings.events import EVENT_COLUMNS, build_event_rows
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.recordings.table.track_export import EXPORT_COLUMNS, TrackRow, iter_scene_rows
from hmm_imitation.report.page import ReportTable, write_report
from hmm_imitation.report.replay import Replay
from hmm_imitation.sim.match.teams import SIDE_NAMES
from hmm_imitation.training.match.runner import Match
from hmm_imitation.workflows.match.directory import (
    EVENTS_FILENAME,
    REPORT_FILENAME,
    RESULT_FILENAME,
    TRACKS_FILENAME,
)
from hmm_imitation.workflows.match.summary import MatchSummary, format_score, format_statistics
from hmm_imitation.world.ball.events import BallEvent
from hmm_imitation.world.records import Scene

type PlayRow = tuple[int, str, str]
"""A stamp, a robot, and the play that its pipeline selected."""

_TEAM_COLUMN_INDEX = EXPORT_COLUMNS.index("team")


def write_match_files(
    directory: Path,
    match: Match,
    summary: MatchSummary,
    events: Sequence[BallEvent],
    plays: Iterable[PlayRow],
) -> None:
    """Write the four files of the finished `match` to `directory`."""
    calls = match.director.referee.calls
    columns = EXPORT_COLUMNS[: _TEAM_COLUMN_INDEX + 1]
    write_table(directory / TRACKS_FILENAME, columns, _iter_track_rows(match.scenes))
    rows = build_event_rows(events, calls, SIDE_NAMES)
    write_table(directory / EVENTS_FILENAME, EVENT_COLUMNS, rows)
    replay = Replay("The match", match.director.simulator.settings, calls, SIDE_NAMES, events)
    for scene in match.scenes:
        replay.add_scene(scene)
    for row in plays:
        replay.add_play(*row)
    facts = {
        "home": summary["home_team"],
        "away": summary["away_team"],
        "running play": f"{summary['running_time_s'] / 60:.3g} min",
        "sensing": summary["sensing"],
        "seed": summary["seed"],
    }
    tables = _build_tables(summary)
    path = directory / REPORT_FILENAME
    write_report(path, format_score(summary), replays=[replay], facts=facts, tables=tables)
    (directory / RESULT_FILENAME).write_text(json.dumps(summary, indent=2) + "\n", "utf-8")


def _iter_track_rows(scenes: Iterable[Scene]) -> Iterator[TrackRow]:
    """Yield rows without labels, and with the teams named `home` and `away`."""
    for row in iter_scene_rows((scene, {}) for scene in scenes):
        yield *row[:_TEAM_COLUMN_INDEX], SIDE_NAMES.get(str(row[_TEAM_COLUMN_INDEX]), "")


def _build_tables(summary: MatchSummary) -> list[ReportTable]:
    sides = tuple(SIDE_NAMES.values())
    restarts = _list_count_rows(summary["home_restarts"], summary["away_restarts"])
    if count := summary["dropped_ball_count"]:
        restarts.append(("Dropped ball", count, count))
    fouls = _list_count_rows(summary["home_fouls"], summary["away_fouls"])
    return [
        ReportTable(("Statistics", *sides), format_statistics(summary)),
        ReportTable(("Restarts", *sides), restarts),
        ReportTable(("Fouls", *sides), fouls or [("None", 0, 0)]),
    ]


def _list_count_rows(home: dict[str, int], away: dict[str, int]) -> list[tuple[str, int, int]]:
    return [
        (kind.replace("_", " ").capitalize(), home.get(kind, 0), away.get(kind, 0))
        for kind in sorted(home | away)
    ]

"""Tracks tables: `t,object,x,y` and optionally `heading`, `team`, `play` and `period`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.format_detection import TRACK_COLUMNS
from hmm_imitation.recordings.recording import Period
from hmm_imitation.recordings.table.csv_io import Categories, CsvTable, read_table
from hmm_imitation.recordings.table.periods import (
    describe_offsets,
    reject_clock_restart,
    split_periods,
)
from hmm_imitation.recordings.table.timestamps import (
    convert_to_stamps,
    drop_duplicate_rows,
    group_rows_by_code,
    parse_times,
)
from hmm_imitation.recordings.tracks.assembly import GOAL_NAMES, ObjectSamples, assemble_recording
from hmm_imitation.recordings.tracks.recording import TrackRecording
from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.recordings.tracks.unit_checks import (
    validate_heading_units,
    validate_position_units,
    validate_time_units,
)
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.progress import ProgressCallback

_REST_STAMPS = (0, 100_000_000)


def read_tracks(
    path: Path,
    settings: Settings,
    source_name: str | None,
    progress: ProgressCallback,
    allow_single_instant: bool = False,
) -> TrackRecording:
    """Read and validate a tracks table, drop outliers and fit each object's trajectory.

    Args:
        path: CSV file in seconds, metres and radians.
        settings: Settings; `robot.team_color` helps to identify the own team.
        source_name: Team that attacks `goal`; inferred if None.
        progress: Called as scenes are generated.
        allow_single_instant: Whether to accept one row per object, as a scene at rest.
    """
    progress(f"Reading {path.name}", 0, None)
    period_samples, periods = _parse_samples(read_table(path, TRACK_COLUMNS))
    if allow_single_instant and all(len(one.stamps) == 1 for one in period_samples[0]):
        period_samples[0] = [_repeat_sample(one) for one in period_samples[0]]
    recording = assemble_recording(path, period_samples, periods, settings, source_name, progress)
    recording.notes += [f"{path}: {note}" for note in describe_offsets(periods)]
    return recording


def _repeat_sample(samples: ObjectSamples) -> ObjectSamples:
    """Return an object's only sample at two stamps."""
    name, team, _, points, headings, plays = samples
    stamps, rows = np.array(_REST_STAMPS, np.int64), [0, 0]
    return ObjectSamples(name, team, stamps, points[rows], headings[rows], plays[rows])


def _parse_samples(table: CsvTable) -> tuple[list[list[ObjectSamples]], list[Period]]:
    """Return the validated objects of each period, and the periods."""
    seconds = parse_times(table, optional=True)
    points = np.column_stack(
        [table.parse_numbers("x", optional=True), table.parse_numbers("y", optional=True)]
    )
    headings = table.parse_numbers("heading", optional=True)
    teams = table.parse_categories("team").merge_case_variants()
    plays = table.parse_categories("play").map_labels(str.lower)
    stamps = convert_to_stamps(table, np.nan_to_num(seconds))
    object_codes, objects = _identify_objects(table, stamps, points, teams)

    # The last item serves the rows without a position, whose code is -1.
    row_counts = np.bincount(object_codes[object_codes >= 0], minlength=len(objects) + 1)
    is_goal = np.array([name in GOAL_NAMES for name, _ in objects] + [False])
    is_timed = ((row_counts > 1) & ~is_goal)[object_codes]
    periods, period_indices, stamps = split_periods(table, stamps, is_timed & ~np.isnan(seconds))
    period_count = max(len(periods), 1)
    rows_by_object = group_rows_by_code(object_codes * period_count + period_indices, stamps)
    for rows in rows_by_object.values():
        if (len(rows) > 1 or is_timed[rows[0]]) and np.isnan(seconds[rows]).any():
            raise table.make_row_error(
                rows[np.isnan(seconds[rows]).argmax()], "t is empty; fill it in"
            )
    reject_clock_restart(
        table, (r for r in rows_by_object.values() if is_timed[r[0]]), stamps, points
    )
    for key, rows in rows_by_object.items():
        name, _ = objects[key // period_count]
        rows_by_object[key] = drop_duplicate_rows(
            table, rows, stamps, points, f"{name} has two positions"
        )

    row_groups = [rows for key, rows in rows_by_object.items() if not is_goal[key // period_count]]
    validate_position_units(row_groups, stamps, points, table.make_row_error)
    if "t" not in table.unit_scales:
        validate_time_units(row_groups, stamps, points, table.make_row_error)
    validate_heading_units(row_groups, stamps, headings, table.make_row_error)

    period_samples: list[list[ObjectSamples]] = [[] for _ in range(period_count)]
    for key, rows in rows_by_object.items():
        code, index = divmod(key, period_count)
        if is_timed[rows[0]] and index + 1 < period_count:
            # An instant at which one period ends and the next starts belongs to the next.
            rows = rows[stamps[rows] < periods[index + 1].start_stamp]
        samples = ObjectSamples(
            *objects[code], stamps[rows], points[rows], headings[rows], plays.decode_rows(rows)
        )
        is_static = row_counts[code] == 1 and not is_goal[code]
        for period in period_samples if is_static else [period_samples[index]] * bool(len(rows)):
            period.append(samples)
    return period_samples, periods


def _identify_objects(
    table: CsvTable, stamps: Stamps, points: Floats, teams: Categories
) -> tuple[NDArray[np.intp], list[tuple[str, str]]]:
    """Return each row's object code, or -1 if it has no position, and each code's name and team.

    Each team has its own goals. Robots of one name in two teams, as with shirt numbers, are
    named `TEAM_NAME`. Otherwise a robot's team is its most frequent label.
    """
    names = table.parse_categories("object").merge_case_variants().map_labels(_normalize_name)
    has_position = ~np.isnan(points[:, 0] + points[:, 1])
    if not has_position.any():
        raise InputError(f"{table.path}: no row has both x and y")
    codes, objects = np.full(len(table), -1), list[tuple[str, str]]()
    for code, rows in group_rows_by_code(np.where(has_position, names.codes, -1), stamps).items():
        if not (name := names.labels[code]):
            raise table.make_row_error(
                int(rows.min()), "object is empty; name it, or remove the row"
            )
        team_codes, counts = np.unique(teams.codes[rows], return_counts=True)
        labels = [teams.labels[team_code] for team_code in team_codes]
        is_simultaneous = (np.diff(stamps[rows]) == 0) & (np.diff(teams.codes[rows]) != 0)
        if name in GOAL_NAMES or (name != "ball" and all(labels) and is_simultaneous.any()):
            for team_code, team in zip(team_codes, labels, strict=True):
                codes[rows[teams.codes[rows] == team_code]] = len(objects)
                objects.append((name if name in GOAL_NAMES else f"{team}_{name}", team))
        else:
            codes[rows] = len(objects)
            objects.append((name, max(zip(map(bool, labels), counts, labels, strict=True))[2]))
    return codes, objects


def _normalize_name(name: str) -> str:
    normalized = name.lower().replace(" ", "_")
    return normalized if normalized in ("ball", *GOAL_NAMES) else name

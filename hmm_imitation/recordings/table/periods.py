"""The `period` column of a tracks table, and the detection of a clock that restarts without it."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.limits import MAX_PERIOD_COUNT
from hmm_imitation.recordings.recording import Period
from hmm_imitation.recordings.table.csv_io import CsvTable
from hmm_imitation.recordings.tracks.trajectories import Stamps
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND, to_seconds

_OFFSET_STEP_NS = 60 * NANOSECONDS_PER_SECOND
_MIN_BREAK_NS = 2 * NANOSECONDS_PER_SECOND
_JUMP_DISTANCE_M, _JUMP_SPEED_M_S = 0.3, 15.0
_MIN_EXTRA_JUMP_COUNT = 5
_MAX_DESCENT_FRACTION = 0.1
"""With a larger fraction of steps back in time, the rows are not in order of time at all."""


def split_periods(
    table: CsvTable, stamps: Stamps, is_timed: NDArray[np.bool_]
) -> tuple[list[Period], NDArray[np.intp], Stamps]:
    """Put the periods on one increasing clock.

    A period that starts before the previous one has ended is shifted by the smallest number of
    whole minutes that leaves a break between the two.

    Args:
        table: Tracks table.
        stamps: Value of `t` in each row, in ns.
        is_timed: Whether each row is a sample of a moving object, which must have a period.

    Returns:
        The periods, which are none if the column is missing or empty; each row's period index;
        and each row's shifted stamp.
    """
    column = table.parse_categories("period").map_labels(_normalize_label).merge_case_variants()
    codes, labels = column
    timed_codes = np.flatnonzero(np.bincount(codes[is_timed])).tolist()
    if not any(labels[code] for code in timed_codes):
        return [], np.zeros(len(table), np.intp), stamps
    if len(timed_codes) > MAX_PERIOD_COUNT:
        row = int(np.argmax(codes == timed_codes[MAX_PERIOD_COUNT]))
        raise table.make_row_error(
            row, f"has more than {MAX_PERIOD_COUNT} periods; split the table"
        )
    spans = {}
    for code in timed_codes:
        is_member = is_timed & (codes == code)
        if not labels[code]:
            raise table.make_row_error(int(is_member.argmax()), "period is empty; fill it in")
        spans[labels[code]] = (int(stamps[is_member].min()), int(stamps[is_member].max()))
    periods, offset_ns, previous_end = [], 0, -math.inf
    for name in _sort_periods(spans):
        start, end = spans[name]
        if start + offset_ns < previous_end:
            step_count = -((start - int(previous_end) - _MIN_BREAK_NS) // _OFFSET_STEP_NS)
            offset_ns = step_count * _OFFSET_STEP_NS
        periods.append(Period(name, start + offset_ns, offset_ns))
        previous_end = end + offset_ns
    index_by_name = {period.name: index for index, period in enumerate(periods)}
    indices = np.array([index_by_name.get(label, -1) for label in labels])[codes]
    # A goal row without a period belongs to the one that its time is in.
    starts = [period.start_stamp for period in periods if not period.offset_ns]
    indices[indices < 0] = np.maximum(np.searchsorted(starts, stamps[indices < 0], "right") - 1, 0)
    return periods, indices, stamps + np.array([period.offset_ns for period in periods])[indices]


def describe_offsets(periods: Iterable[Period]) -> list[str]:
    """Return a note on the periods whose output times differ from the table's, if any do."""
    offsets = [
        f"t + {to_seconds(period.offset_ns):.0f} s in period {period.name}"
        for period in periods
        if period.offset_ns
    ]
    return [f"the clock restarts, so output times are {', '.join(offsets)}"] if offsets else []


def reject_clock_restart(
    table: CsvTable, row_groups: Iterable[NDArray[np.intp]], stamps: Stamps, points: Floats
) -> None:
    """Raise `InputError` if the rows are runs in order of time that overlap and disagree.

    Sorting such rows by time interleaves two different movements, which adds jumps. Sorting
    shuffled, repeated or wrongly concatenated rows does not.

    Args:
        table: Tracks table.
        row_groups: Rows of each moving object and period, sorted by stamp.
        stamps: Stamp of each row.
        points: Position of each row in m, shape (rows, 2).
    """

    def count_jumps(rows: NDArray[np.intp]) -> int:
        distances = np.hypot(*np.diff(points[rows], axis=0).T)
        limits = (
            _JUMP_DISTANCE_M
            + _JUMP_SPEED_M_S * np.abs(np.diff(stamps[rows])) / NANOSECONDS_PER_SECOND
        )
        return int(np.count_nonzero(distances > limits))

    restarts = []
    for rows in row_groups:
        file_rows = np.sort(rows)
        intervals_ns = np.diff(stamps[file_rows])
        descent_count = np.count_nonzero(intervals_ns < 0)
        if 0 < descent_count <= _MAX_DESCENT_FRACTION * len(rows) and (
            count_jumps(rows) > 2 * count_jumps(file_rows) + _MIN_EXTRA_JUMP_COUNT
        ):
            index = int(np.argmax(intervals_ns < intervals_ns.min() / 10))
            restarts.append((int(file_rows[index + 1]), int(file_rows[index])))
    if restarts:
        row, previous_row = min(restarts)
        # The restart begins at the first row of its instant.
        while row - 1 > previous_row and stamps[row - 1] == stamps[row]:
            row -= 1
        raise table.make_row_error(
            row,
            f"t starts again, at {to_seconds(int(stamps[row])):g} s after "
            f"{to_seconds(int(stamps[previous_row])):g} s; add a `period` column with a new value "
            "from this line on",
        )


def _normalize_label(label: str) -> str:
    with suppress(ValueError):
        number = float(label.replace(",", "."))
        return "" if math.isnan(number) else f"{number:.15g}"
    return label


def _sort_periods(spans: dict[str, tuple[int, int]]) -> list[str]:
    """Sort by number, else by time if no two periods overlap, else by first occurrence."""
    numbers = {name: re.findall(r"\d{1,15}", name) for name in spans}
    if all(numbers.values()) and len({int(found[0]) for found in numbers.values()}) == len(spans):
        return sorted(spans, key=lambda name: int(numbers[name][0]))
    by_time = sorted(spans, key=spans.__getitem__)
    is_disjoint = all(spans[a][1] <= spans[b][0] for a, b in pairwise(by_time))
    return by_time if is_disjoint else list(spans)

"""Handling of the `t` column, shared by tracks tables and observations tables."""

import math
import re
from datetime import UTC, datetime
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.table.csv_io import MISSING_VALUE_TOKENS, CsvTable
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

_MAX_TIME_S = 4.5e9
"""The year 2112 in Unix time, and half the range of an int64 stamp in nanoseconds."""
_CLOCK_PATTERN = re.compile(r"(?:(\d{1,6}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:\.\d*)?)")
_NON_NUMERIC_TIME_PATTERN = re.compile(r"\d:\d|\d[-/.]\d+[-/.]\d|\dT\d")
_SNIFFED_ROW_COUNT = 1000


def parse_times(table: CsvTable, optional: bool = False) -> NDArray[np.float64]:
    """Return `t` in seconds, from numbers, `[hh:]mm:ss` or ISO 8601 (UTC if it has no zone).

    If `optional`, an empty cell is NaN.
    """
    if not any(
        map(_NON_NUMERIC_TIME_PATTERN.search, islice(table.iter_cells("t"), _SNIFFED_ROW_COUNT))
    ):
        return table.parse_numbers("t", optional)
    codes, labels = table.parse_categories("t")
    seconds = np.empty(len(labels))
    for code, label in enumerate(labels):
        try:
            is_missing = optional and label.lower() in MISSING_VALUE_TOKENS
            seconds[code] = math.nan if is_missing else _parse_time(label)
        except ValueError:
            raise table.make_row_error(
                int(np.argmax(codes == code)),
                f"t is {label!r:.40}, in a column of dates or clock times; "
                "write all as mm:ss, hh:mm:ss or ISO 8601 (2026-01-31T14:05:09.25), or as seconds",
            ) from None
    return seconds[codes]


def _parse_time(text: str) -> float:
    if match := _CLOCK_PATTERN.fullmatch(text.replace(",", ".")):
        return 3600 * int(match[1] or 0) + 60 * int(match[2]) + float(match[3])
    if text == "0":
        return 0.0
    time = datetime.fromisoformat(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def convert_to_stamps(table: CsvTable, seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """Convert `seconds` to nanosecond stamps, rounded to 1 µs: float64's precision for
    Unix time.
    """
    if (out_of_range := np.abs(seconds) > _MAX_TIME_S).any():
        row = int(out_of_range.argmax())
        raise table.make_row_error(
            row,
            f"t is {seconds[row]:.6g}, too large for seconds; convert from nano- or milliseconds",
        )
    return np.rint(seconds * 1e6).astype(np.int64) * (NANOSECONDS_PER_SECOND // 10**6)


def group_rows_by_code(
    codes: NDArray[np.integer], stamps: NDArray[np.int64]
) -> dict[int, NDArray[np.intp]]:
    """Return the rows of each code, sorted by stamp. Rows with a negative code are omitted."""
    order = np.lexsort((stamps, codes))
    groups = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)
    return {int(codes[rows[0]]): rows for rows in groups if codes[rows[0]] >= 0}


def drop_duplicate_rows(
    table: CsvTable,
    rows: NDArray[np.intp],
    stamps: NDArray[np.int64],
    values: NDArray[np.float64],
    conflict_description: str,
) -> NDArray[np.intp]:
    """Return `rows` without those that repeat the preceding row's stamp.

    Args:
        table: Table whose line numbers appear in errors.
        rows: Row indices sorted by stamp.
        stamps: Stamps [N] of all rows of the table.
        values: Values [N, D] of all rows of the table.
        conflict_description: Start of the error message, such as "X has two positions".

    Raises:
        InputError: If two rows have the same stamp and different `values`.
    """
    duplicates = np.flatnonzero(np.diff(stamps[rows]) == 0)
    first, second = values[rows[duplicates]], values[rows[duplicates + 1]]
    is_conflict = ((first != second) & ~(np.isnan(first) & np.isnan(second))).any(axis=1)
    if is_conflict.any():
        conflict_index = duplicates[is_conflict.argmax()]
        raise table.make_row_error(
            rows[conflict_index + 1],
            f"{conflict_description} at one instant, here and on line"
            f" {table.line_numbers[rows[conflict_index]]}; "
            "remove one, or give t more decimals",
        )
    return np.delete(rows, duplicates + 1)

"""Mapping of a table's header cells to the column names that the readers use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_ALIASES = {
    "t": ("t", "time", "timestamp", "time_stamp", "stamp", "datetime", "date_time", "seconds"),
    "object": (
        *("object", "name", "object_name", "object_id", "player", "player_name", "player_id"),
        *("robot", "robot_name", "robot_id", "entity", "track", "track_id", "id"),
    ),
    "agent": ("agent", "name", "agent_name", "agent_id", "subject", "robot", "player", "id"),
    "x": ("x", "pos_x", "x_pos", "position_x", "x_position"),
    "y": ("y", "pos_y", "y_pos", "position_y", "y_position"),
}
"""Accepted names of each required column, in order of priority."""
_EXCLUSIVE_COLUMNS = {"object": "agent", "agent": "object"}
"""A header with the second name is of the other table format, so the first has no aliases."""
_TIME_SCALES = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "usec", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nsec", "nanoseconds"), 1e-9),
    **dict.fromkeys(("mm:ss", "hh:mm:ss", "utc", "iso"), 1.0),
}
_LENGTH_SCALES = {
    **dict.fromkeys(("m", "meter", "meters", "metre", "metres"), 1.0),
    "cm": 1e-2,
    "mm": 1e-3,
}
_UNIT_SCALES = {"t": _TIME_SCALES, "x": _LENGTH_SCALES, "y": _LENGTH_SCALES}
_SI_UNIT_PATTERN = re.compile(r"\s*[(\[](s|m|rad|px)[)\]]$")
_WORD_SEPARATOR_PATTERN = re.compile(r"[\s_./()\[\]-]+")


class Header(NamedTuple):
    """Column `names`, and the factor to SI units of each required column that states a unit."""

    names: list[str]
    unit_scales: dict[str, float]


def resolve_header(cells: Sequence[str], required_columns: Sequence[str]) -> Header:
    """Name the columns of a header, giving each of `required_columns` to its best match.

    Args:
        cells: Header cells, stripped and in lower case.
        required_columns: Names whose aliases and units are recognized. Other columns keep their
            names, except for an SI unit in brackets.
    """
    names = [_SI_UNIT_PATTERN.sub("", cell) for cell in cells]
    identifiers = [_WORD_SEPARATOR_PATTERN.sub("_", cell).strip("_") for cell in cells]
    line, unit_scales = " ".join(identifiers), {}
    for column in required_columns:
        aliases = () if _EXCLUSIVE_COLUMNS.get(column) in names else _ALIASES.get(column, ())
        scales = _UNIT_SCALES.get(column, {})
        candidates = ((a, unit) for a in aliases if a in line for unit in ("", *scales))
        for alias, unit in candidates:
            if (identifier := f"{alias}_{unit}".rstrip("_")) in identifiers:
                names[identifiers.index(identifier)] = column
                if unit:
                    unit_scales[column] = scales[unit]
                break
    return Header(names, unit_scales)


def parse_unit_row(cells: Sequence[str], names: Sequence[str]) -> dict[str, float] | None:
    """Return the scales that a row of units or dashes states, or None for a row of data."""
    if any(map(str.isdigit, "".join(cells))):
        return None
    units = {name: cell.strip("()[] ").lower() for name, cell in zip(names, cells, strict=False)}
    scales = {
        name: known[units[name]] for name, known in _UNIT_SCALES.items() if units.get(name) in known
    }
    return scales if scales or not any(map(str.isalpha, "".join(cells))) else None

"""Explanation of why a file is neither a tracks table nor an observations table."""

import re
from pathlib import Path

from hmm_imitation.recordings.limits import MAX_HEADER_SEARCH_LINES
from hmm_imitation.recordings.table.csv_io import iter_header_candidates

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""Zip (xlsx, ods, numbers) and OLE (xls)."""
_GZIP_SIGNATURE = b"\x1f\x8b"
_FRAME_COLUMN_PATTERN = re.compile(r"frame([ _]?(id|no|number|index|idx))?")
_OBJECT_COLUMN_PATTERN = re.compile(r"x[ _.]?\d+|x[ _.].+|.+[ _.:\d]x( .*)?|ball.*|player ?\d+")
_LONG_LAYOUT = "one row per object and instant, with the header t,object,x,y"


def diagnose_file_type(path: Path) -> str | None:
    """Return the cause and remedy if `path` is a workbook or compressed, else None."""
    with path.open("rb") as file:
        signature = file.read(4)
    if signature.startswith(_WORKBOOK_SIGNATURES):
        return "is a spreadsheet workbook; save the sheet as CSV"
    if signature.startswith(_GZIP_SIGNATURE):
        return (
            "is compressed with gzip; decompress it, and if it has a wide layout "
            f"(columns per player), convert it to {_LONG_LAYOUT}"
        )
    if signature[1::2] == b"\0\0" and b"\0" not in signature[::2]:
        return "appears to be UTF-16 without a byte order mark; save it as CSV UTF-8"
    return None


def diagnose_layout(path: Path, track_columns: tuple[str, ...]) -> str:
    """Return the cause and remedy for a text file in which no table header was found."""
    for _, _, (names, _) in iter_header_candidates(path, track_columns):
        has_frames = any(map(_FRAME_COLUMN_PATTERN.fullmatch, names))
        object_columns = list(filter(_OBJECT_COLUMN_PATTERN.fullmatch, names))
        missing_columns = [name for name in track_columns if name not in names]
        if len(object_columns) > 1 and ("t" in names or has_frames) and "object" not in names:
            return (
                f"has a wide layout, with columns per object ({', '.join(object_columns[:3]):.60}, "
                f"...); convert it to {_LONG_LAYOUT}"
            )
        if has_frames and missing_columns == ["t"]:
            return "has frame numbers but no t; add a column t = frame / frame rate, in seconds"
        if missing_columns and len(missing_columns) <= 2:
            return f"the header lacks {', '.join(missing_columns)}; a tracks table has t,object,x,y"
    return (
        "is not a recording; a table needs the header t,object,x,y or t,agent "
        f"within its first {MAX_HEADER_SEARCH_LINES} lines"
    )

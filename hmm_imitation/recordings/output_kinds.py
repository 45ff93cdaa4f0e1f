"""Identification of an existing file by its content, to decide whether an output may replace it."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Literal

from hmm_imitation.world.errors import InputError

OutputKind = Literal[
    "behaviors", "team", "camera", "image", "video", "report", "table", "tracks", "observations"
]
"""`table` is a result that no command reads; `tracks` and `observations` are recordings."""

_DESCRIPTIONS = {
    "behaviors": "a behaviors model",
    "team": "a team model",
    "camera": "a camera file",
    "image": "an image",
    "video": "a video",
    "report": "an HTML report",
    "table": "a table of results",
    "tracks": "a tracks table",
    "observations": "an observations table",
    "mirror": "a mirror calibration",
    "bag": "part of a bag",
    "match log": "a match log",
    "YAML": "settings or a calibration",
    "archive": "arrays or other files",
}
_TABLE_KINDS = ("table", "tracks", "observations")
_USUAL_SUFFIXES = {
    **dict.fromkeys(_TABLE_KINDS, (".csv",)),
    **dict.fromkeys(("behaviors", "team"), (".npz",)),
    "camera": (".yaml", ".yml"),
    "report": (".html", ".htm"),
}
_KINDS_BY_COLUMNS = {
    ("t", "object", "x", "y"): "tracks",
    ("t", "object", "distance", "bearing"): "table",
    ("t", "agent", "behavior"): "table",
    ("t", "kind", "agent", "text"): "table",
    ("t", "agent", "play", "probability"): "table",
    ("t", "agent"): "observations",
    ("radius", "distance"): "mirror",
}
"""The first entry whose columns are all in the header applies."""
_PREFIX_BYTES = 65_536


def check_replaceable(path: Path, kind: OutputKind) -> None:
    """Raise `InputError` if writing an output of `kind` to `path` would destroy another kind.

    A file with unidentifiable content, such as a damaged model, is replaceable only if it has
    the usual suffix of `kind`. Any table may replace a table of results.
    """
    if not path.is_file() or path.stat().st_size == 0:
        return
    existing_kind = _identify_file(path)
    if existing_kind == kind or (existing_kind == "table" and kind in _TABLE_KINDS):
        return
    suffix = path.resolve().suffix.lower()
    if existing_kind is None and suffix in _USUAL_SUFFIXES.get(kind, ()):
        return
    fallback = "a camera or settings file" if suffix in _USUAL_SUFFIXES["camera"] else "other data"
    content = _DESCRIPTIONS.get(existing_kind or "", fallback)
    raise InputError(
        f"{path}: contains {content}, which would be replaced by {_DESCRIPTIONS[kind]}; "
        "choose another output, or delete the file first"
    )


def _identify_file(path: Path) -> str | None:
    """Return a key of `_DESCRIPTIONS`, the kind in a model's header, or None if unknown."""
    # These modules write through `output`, which imports this one.
    from hmm_imitation.recordings.archives import read_archive_kind
    from hmm_imitation.recordings.format_detection import (
        IMAGE_SUFFIXES,
        get_format_by_suffix,
        is_bag,
    )
    from hmm_imitation.recordings.table.csv_io import read_header

    if archive_kind := read_archive_kind(path):
        return archive_kind
    target = path.resolve()
    if is_bag(target):
        return "bag"
    file_format = get_format_by_suffix(target)
    if file_format == "frames":
        return "image" if target.suffix.lower() in IMAGE_SUFFIXES else "video"
    if file_format == "match log":
        return file_format
    with path.open("rb") as file:
        prefix = file.read(_PREFIX_BYTES).decode("utf-8-sig", errors="replace")
    if prefix.lstrip().lower().startswith("<!doctype html"):
        return "report"
    if file_format == "YAML" and (keys := re.findall(r"^([\w/*]+) *:", prefix, re.MULTILINE)):
        from hmm_imitation.world.camera import Camera

        return "camera" if Camera.model_fields.keys() & keys else "YAML"
    with suppress(InputError):
        for columns, kind in _KINDS_BY_COLUMNS.items():
            if read_header(path, columns):
                return kind
    return None

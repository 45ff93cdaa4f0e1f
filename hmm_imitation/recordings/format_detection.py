"""Detection of an input path's format, without importing the readers of bags or videos."""

import re
from pathlib import Path
from typing import Literal

from hmm_imitation.recordings.table.csv_io import read_header
from hmm_imitation.recordings.table.layout_diagnosis import diagnose_file_type, diagnose_layout
from hmm_imitation.world.errors import InputError

FileFormat = Literal["bag", "match log", "frames", "tracks", "observations", "model", "YAML"]

TRACK_COLUMNS = ("t", "object", "x", "y")
OBSERVATION_COLUMNS = ("t", "agent")

BAG_METADATA_FILENAME = "metadata.yaml"
_STORAGE_NAME_PATTERN = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".ppm", ".webp")
_VIDEO_SUFFIXES = ".mp4 .avi .mov .mkv .webm .m4v .mpg .mpeg .ogv .wmv .mjpeg .mjpg .h264"
_FORMAT_BY_SUFFIX: dict[str, FileFormat] = {
    **dict.fromkeys([*IMAGE_SUFFIXES, *_VIDEO_SUFFIXES.split()], "frames"),
    ".zip": "match log",
    ".msl": "match log",
    ".npz": "model",
    ".yaml": "YAML",
    ".yml": "YAML",
}


def is_storage_file(path: Path) -> bool:
    """Return whether the file name is that of a bag's storage file."""
    return bool(_STORAGE_NAME_PATTERN.fullmatch(path.name))


def get_format_by_suffix(path: Path) -> FileFormat | None:
    """Return the format that the suffix of `path` implies, or None for tables and bags."""
    return _FORMAT_BY_SUFFIX.get(path.suffix.lower())


def is_bag(path: Path) -> bool:
    """Return whether `path` names a bag directory or a file of a bag, complete or not."""
    if path.is_dir():
        return (path / BAG_METADATA_FILENAME).exists() or any(map(is_storage_file, path.iterdir()))
    return is_storage_file(path) or path.name == BAG_METADATA_FILENAME


def detect_format(path: Path) -> FileFormat:
    """Return the format of `path`: from the header for tables, otherwise from file names.

    Raises:
        InputError: If `path` does not exist or matches no format.
    """
    if not path.exists():
        raise InputError(f"{path}: no such file or directory")
    if is_bag(path):
        return "bag"
    if path.is_dir():
        contained_formats = set(map(get_format_by_suffix, path.iterdir()))
        if "match log" in contained_formats and (
            "frames" not in contained_formats or any(path.glob("*.msl"))
        ):
            return "match log"
        if "frames" in contained_formats:
            return "frames"
        raise InputError(f"{path}: the directory contains no bag, match log or images")
    if file_format := get_format_by_suffix(path):
        return file_format
    if problem := diagnose_file_type(path):
        raise InputError(f"{path}: {problem}")
    if read_header(path, TRACK_COLUMNS):
        return "tracks"
    if read_header(path, OBSERVATION_COLUMNS):
        return "observations"
    raise InputError(f"{path}: {diagnose_layout(path, TRACK_COLUMNS)}")

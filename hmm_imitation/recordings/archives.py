"""Container format of all model files: a zip of NumPy arrays and a JSON header, without pickle."""

import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import read_array
from numpy.typing import NDArray

from hmm_imitation.recordings.limits import MAX_MODEL_BYTES
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.world.array_files import CORRUPTION_ERRORS, read_arrays
from hmm_imitation.world.errors import InputError

FORMAT_VERSION = 3
"""Newest format that can be read. A file has format 1 unless its header gives a later `format`."""


class Archive(NamedTuple):
    """Contents of a model file: its `kind`, a JSON-serializable `header` and named `arrays`."""

    kind: str
    header: dict[str, Any]
    arrays: Mapping[str, NDArray[Any]]


def save_archive(path: Path, archive: Archive) -> None:
    """Write `archive` to `path` atomically."""
    header = {"format": 1, "kind": archive.kind, **archive.header}
    content: dict[str, Any] = {"header": np.array(json.dumps(header)), **archive.arrays}
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        np.savez_compressed(file, **content)


def read_archive_kind(path: Path) -> str | None:
    """Return a model file's kind, "archive" for another ZIP file, and None if it is neither."""
    try:
        with zipfile.ZipFile(path) as zip_file:
            if "header.npy" not in zip_file.namelist():
                return "archive"
            if zip_file.getinfo("header.npy").file_size > MAX_MODEL_BYTES:
                return None
            with zip_file.open("header.npy") as file:
                return str(json.loads(str(read_array(file, allow_pickle=False)))["kind"])
    except (OSError, *CORRUPTION_ERRORS):
        return None


def load_archive(path: Path, expected_kind: str | None = None) -> Archive:
    """Read a model file.

    Raises:
        InputError: If the file is unreadable, corrupt, larger than `MAX_MODEL_BYTES` or newer than
            `FORMAT_VERSION`, or if `expected_kind` is given and differs from its kind.
    """
    try:
        arrays = read_arrays(path, MAX_MODEL_BYTES)
        header = json.loads(str(arrays.pop("header")))
        # An unpaired surrogate raises here, and not when a name is printed or published.
        json.dumps(header, ensure_ascii=False).encode()
        version, actual_kind = int(header.pop("format")), str(header.pop("kind"))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'damaged model file'}") from None
    except CORRUPTION_ERRORS:
        raise InputError(f"{path}: damaged, or not a model file; learn it again") from None
    if version > FORMAT_VERSION:
        raise InputError(f"{path}: has format {version}; upgrade hmm-imitation to read it")
    if expected_kind is not None and actual_kind != expected_kind:
        raise InputError(
            f"{path}: contains a {actual_kind} model, but a {expected_kind} model is needed here"
        )
    return Archive(actual_kind, header, arrays)

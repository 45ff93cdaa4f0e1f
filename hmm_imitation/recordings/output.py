"""Validation of output paths, and atomic writes."""

import errno
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hmm_imitation.recordings.output_kinds import OutputKind, check_replaceable
from hmm_imitation.world.errors import InputError

_RESULT_SUFFIXES = (".csv", ".html", ".npz")
"""Files that may be overwritten inside an input directory. Any other file is part of the input."""


def validate_output_path(
    path: Path, inputs: Iterable[Path | None] = (), kind: OutputKind = "report"
) -> None:
    """Raise `InputError` if writing `path` would destroy data or fail. Call it before long work.

    Args:
        path: The file to write.
        inputs: The command's inputs; None is skipped.
        kind: Kind of the new file. An existing file of another kind is rejected.
    """
    _reject_input_as_output(path, inputs)
    check_replaceable(path, kind)
    _check_writable(path)


def _reject_input_as_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Raise `InputError` if `path` is a directory, one of `inputs`, or part of one of them."""
    if path.is_dir():
        raise InputError(f"{path}: is a directory; specify an output file")
    for input_path in inputs:
        if input_path is None or not path.exists() or not input_path.exists():
            continue
        is_inside_input = input_path.resolve() in path.resolve().parents
        if path.samefile(input_path) or (
            is_inside_input and path.suffix.lower() not in _RESULT_SUFFIXES
        ):
            raise InputError(f"{path}: is also an input; choose another output")


def validate_output_paths(
    outputs: Iterable[Path | None],
    inputs: Sequence[Path | None],
    kinds: Sequence[OutputKind] = ("report",),
) -> None:
    """Apply `validate_output_path` to each output and its entry in `kinds`, skipping None.

    The outputs must also be distinct.
    """
    resolved_outputs = set()
    for path, kind in zip(outputs, kinds, strict=True):
        if path is None:
            continue
        validate_output_path(path, inputs, kind)
        if path.resolve() in resolved_outputs:
            raise InputError(f"{path}: is used for two outputs; specify two different files")
        resolved_outputs.add(path.resolve())


def _check_writable(path: Path) -> None:
    """Require write access to the nearest existing parent, as `write_atomically` needs."""
    if path.exists() and not path.is_file():
        return
    directory = next(parent for parent in Path(os.path.realpath(path)).parents if parent.exists())
    if not (directory.is_dir() and os.access(directory, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: {directory} is not a writable directory; choose another output")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces `path` if the block succeeds.

    If `path` is a symbolic link, its target is replaced. If it is a pipe or device, such as
    /dev/null, the content is copied into it.
    """
    if path.exists() and not path.is_file():
        with tempfile.TemporaryDirectory() as temporary_directory:
            yield (temporary_path := Path(temporary_directory, path.name))
            with temporary_path.open("rb") as temporary_file, path.open("wb") as stream:
                shutil.copyfileobj(temporary_file, stream)
        return
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = target.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb") as temporary_file:
            os.fsync(temporary_file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        # Report `path`: ENOSPC carries no file name, and the temporary name means nothing to the
        # user.
        if str(error.filename) == str(temporary_path) or error.errno == errno.ENOSPC:
            error.filename = str(path)
        raise
    finally:
        temporary_path.unlink(missing_ok=True)

"""The output directory of a match, in which only an earlier match's files are replaced."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from hmm_imitation.recordings.format_detection import BAG_METADATA_FILENAME
from hmm_imitation.recordings.output import validate_output_path
from hmm_imitation.recordings.output_kinds import OutputKind
from hmm_imitation.training.match.watchers import MAX_WATCHER_COUNT, list_watcher_names
from hmm_imitation.workflows.options import validate_output_directory
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.termination import exit_on_termination

TRACKS_FILENAME, EVENTS_FILENAME = "tracks.csv", "events.csv"
REPORT_FILENAME, RESULT_FILENAME = "report.html", "result.json"
_FILE_KINDS: dict[str, OutputKind] = {
    TRACKS_FILENAME: "tracks",
    EVENTS_FILENAME: "table",
    REPORT_FILENAME: "report",
}


def validate_match_directory(directory: Path, watcher_count: int, inputs: Sequence[Path]) -> None:
    """Raise `InputError` if writing a match to `directory` would fail or destroy other data."""
    validate_output_directory(directory)
    earlier_files = _find_earlier_files(directory)
    for name in list_watcher_names(watcher_count):
        validate_output_directory(directory / name)
    for name in _list_files(watcher_count):
        if (path := directory / name).is_dir() or (path.exists() and name not in earlier_files):
            raise InputError(
                f"{path}: is not from an earlier match; move it, or choose another output directory"
            )
    for name, kind in _FILE_KINDS.items():
        validate_output_path(directory / name, inputs, kind)


@contextmanager
def stage_match_files(directory: Path, watcher_count: int) -> Iterator[Path]:
    """Yield a temporary directory, whose files move to `directory` if the block succeeds.

    Until then `directory` is not changed or created. The files move by renaming, the result last.
    """
    resolved = directory.resolve()
    parent = next(path for path in (resolved, *resolved.parents) if path.is_dir())
    with (
        exit_on_termination(),
        tempfile.TemporaryDirectory(prefix=".match.", dir=parent) as staging_directory,
    ):
        yield Path(staging_directory)
        names = _list_files(watcher_count)
        for name in set(_find_earlier_files(directory)) - set(names):
            (directory / name).unlink(missing_ok=True)
            with suppress(OSError):  # The bag's directory stays while it has any file.
                (directory / name).parent.rmdir()
        for name in names:
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            Path(staging_directory, name).replace(directory / name)


def _list_files(watcher_count: int) -> list[str]:
    bag_files = [
        f"{name}/{filename}"
        for name in list_watcher_names(watcher_count)
        for filename in (f"{name}_0.mcap", BAG_METADATA_FILENAME)
    ]
    return [*bag_files, *_FILE_KINDS, RESULT_FILENAME]


def _find_earlier_files(directory: Path) -> list[str]:
    """Return the files that the match in `directory` wrote; none if it has no valid result."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        result = json.loads((directory / RESULT_FILENAME).read_bytes())
        if "home_goal_count" in result:
            return _list_files(min(result["watcher_count"], MAX_WATCHER_COUNT))
    return []

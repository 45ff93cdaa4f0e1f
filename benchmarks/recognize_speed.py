"""CPU time of `recognize` on 30 minutes of ten robots' tracks: release 0.1.0 over this version.

The tracks are the `tracks.csv` of a match between two scripted teams, at its 10 Hz. Each version
runs the command as a new process with its own default behaviours, after an untimed run on a short
match has filled its caches. The release is taken from git, so this needs a full clone.
"""

import contextlib
import io
import subprocess
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.inputs import measure_command
from hmm_imitation import api

NAMES = ("speed_recognize_tracks", "recognize_tracks_seconds", "recognize_tracks_release_seconds")
RELEASE_COMMIT, SEED = "84eab02", 10_000
_WARM_UP_MINUTES = 1.0
_REPOSITORY = Path(__file__).parents[1]


def measure(minutes: float = 30.0) -> dict[str, float]:
    """Return the ratio and both CPU times."""
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        _extract_release(directory / "release")
        tables = [_write_tracks(directory, length) for length in (_WARM_UP_MINUTES, minutes)]
        own_s, release_s = (
            _measure_recognize(root, tables, directory / "intentions.csv")
            for root in (_REPOSITORY, directory / "release")
        )
    return dict(zip(NAMES, (release_s / own_s, own_s, release_s), strict=True))


def _extract_release(directory: Path) -> None:
    command = ["git", "-C", str(_REPOSITORY), "archive", RELEASE_COMMIT, "hmm_imitation"]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as file:
        file.extractall(directory, filter="data")


def _write_tracks(directory: Path, minutes: float) -> Path:
    output_directory = directory / f"match-{minutes:g}"
    api.play_match("possession", "direct", output_directory, minutes=minutes, seed=SEED)
    return output_directory / "tracks.csv"


def _measure_recognize(root: Path, tables: list[Path], output: Path) -> float:
    """Run the package in `root` on each of `tables`, and return the last run's CPU time in s."""
    # `python -m` looks in the working directory first.
    with contextlib.chdir(root):
        return [measure_command("recognize", table, "-o", output).cpu for table in tables][-1]

"""Scaling benchmark: each command's run time on ten times its baseline input, as a ratio.

The baseline input is enlarged until it takes at least 2 s longer than a minimal input, which
measures start-up. `growth_time` is the worst wall-clock ratio of whole processes.
`growth_beyond_startup` is the worst CPU-time ratio with start-up subtracted; 10 is linear.

`python -m benchmarks.growth NAME...` measures only the named jobs.
"""

import math
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import inputs
from harness.inputs import Cost, measure_command

NAMES = ("growth_time", "growth_beyond_startup")

MIN_WORK_S = 2.0
_FRAMES_PER_FILE = 100

Job = Callable[[Path, int], tuple[object, ...]]
"""Writes an input of the given size into a directory, and returns the command's arguments."""


def _make_job(
    *words: str, write_input: Callable[[Path, int], Path], output: str = "out.csv"
) -> Job:
    """Return a job that appends the path from `write_input` to `words`; `{}` is the directory."""

    def prepare_arguments(directory: Path, size: int) -> tuple[object, ...]:
        output_arguments = ("-o", directory / output) if output else ()
        return (
            *(word.format(directory) for word in words),
            write_input(directory, size),
            *output_arguments,
        )

    return prepare_arguments


def _write_split_bag(directory: Path, frame_count: int) -> Path:
    """Write a bag whose storage files are hard links to one file, which is much faster
    to create.
    """
    storage_file, bag = (
        inputs.write_frames_bag(directory, _FRAMES_PER_FILE) / "frames_0.mcap",
        directory / "split",
    )
    shutil.rmtree(bag, ignore_errors=True)
    bag.mkdir()
    for file_index in range(math.ceil(frame_count / _FRAMES_PER_FILE)):
        os.link(storage_file, bag / f"part_{file_index}.mcap")
    return bag


def _make_generate_arguments(directory: Path, steps: int) -> tuple[object, ...]:
    model = directory / "table.npz"
    return "teamplay", "generate", "--model", model, "--steps", steps, "-o", directory / "play.csv"


_CAMERA_ARGUMENTS = "--camera", "{}/camera.yaml"
_FRAMES, _PERCEPTS = inputs.write_frames_bag, inputs.write_percepts_bag
_TRACKS, _OBSERVATIONS = inputs.write_tracks_table, inputs.write_observations_table
_CALIBRATE_ARGUMENTS = "calibrate", "--ball", "orange", "--force"
_TRAIN_ARGUMENTS = "train", "--from", "{}/skills.npz", "--trials", "0", "--observe"
JOBS: dict[str, tuple[Job, int, int]] = {
    "info-bag": (_make_job("info", write_input=_write_split_bag, output=""), 10, 10_000),
    "calibrate": (
        _make_job(*_CALIBRATE_ARGUMENTS, write_input=_write_split_bag, output="new.yaml"),
        100,
        1000,
    ),
    "detect": (_make_job("detect", *_CAMERA_ARGUMENTS, write_input=_FRAMES), 10, 800),
    "export-log": (
        _make_job("export", write_input=inputs.write_match_log, output="exported.csv"),
        10,
        3000,
    ),
    "recognize-percepts": (_make_job("recognize", write_input=_PERCEPTS), 10, 4000),
    "recognize-tracks": (
        _make_job("recognize", "--report", "{}/r.html", write_input=_TRACKS),
        10,
        3000,
    ),
    "train": (_make_job(*_TRAIN_ARGUMENTS, write_input=_PERCEPTS, output="new.npz"), 300, 2000),
    "evaluate": (lambda _, starts: ("evaluate", "--only", "shoot", "--starts", starts), 1, 20),
    "learn-tracks": (
        _make_job("teamplay", "learn", write_input=_TRACKS, output="out.npz"),
        300,
        5000,
    ),
    "learn-table": (
        _make_job("teamplay", "learn", write_input=_OBSERVATIONS, output="out.npz"),
        400,
        20_000,
    ),
    "segment-tracks": (
        _make_job("teamplay", "segment", "--model", "{}/soccer.npz", write_input=_TRACKS),
        300,
        20_000,
    ),
    "segment-table": (
        _make_job("teamplay", "segment", "--model", "{}/table.npz", write_input=_OBSERVATIONS),
        400,
        50_000,
    ),
    "generate": (_make_generate_arguments, 10, 50_000),
}
"""By name: the job, its minimal input size and an initial estimate of the baseline size."""


def measure(names: Iterable[str] = JOBS) -> dict[str, float]:
    """Print each job's ratios and return the worst ones."""
    wall_ratios, cpu_ratios = [], []
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        inputs.write_camera_file(directory)
        inputs.write_skills_file(directory)
        measure_command(
            "teamplay", "learn", _TRACKS(directory, 300), "-o", directory / "soccer.npz"
        )
        measure_command(
            "teamplay", "learn", _OBSERVATIONS(directory, 1000), "-o", directory / "table.npz"
        )
        for name in names:
            size, startup, baseline, tenfold = _measure_costs(directory, *JOBS[name])
            wall_ratios.append(tenfold.wall / baseline.wall)
            cpu_ratios.append((tenfold.cpu - startup.cpu) / (baseline.cpu - startup.cpu))
            print(
                f"  {name}: size {size}; {startup.cpu:.1f}, {baseline.cpu:.1f} and"
                f" {tenfold.cpu:.1f} "
                f"CPU s; ratio {wall_ratios[-1]:.1f}, beyond start-up {cpu_ratios[-1]:.1f}",
                flush=True,
            )
    return {"growth_time": max(wall_ratios), "growth_beyond_startup": max(cpu_ratios)}


def _measure_costs(
    directory: Path, job: Job, startup_size: int, size: int
) -> tuple[int, Cost, Cost, Cost]:
    """Return the baseline size and the costs of the minimal, baseline and tenfold inputs."""
    arguments = job(directory, startup_size)
    startup = min(measure_command(*arguments), measure_command(*arguments))
    for _ in range(8):
        baseline = measure_command(*job(directory, size))
        work_s = min(baseline.wall - startup.wall, baseline.cpu - startup.cpu)
        if work_s >= MIN_WORK_S:
            return size, startup, baseline, measure_command(*job(directory, 10 * size))
        size = math.ceil(size * min(1.2 * MIN_WORK_S / max(work_s, 1e-3), 4))
    raise RuntimeError(f"{arguments[0]} does not take {MIN_WORK_S} s on any input")


if __name__ == "__main__":
    print(measure(sys.argv[1:] or JOBS))

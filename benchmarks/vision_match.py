"""Detection on annotated match frames, each date by a classifier that was not trained on it.

`tools/fisheye_benchmark.py`, beside the data directory, runs `calibrate` and `detect` and scores
their output. The only change from the defaults is `perception.verifier_weights`, which selects
networks trained as the shipped ones are, but without the date's frames.
"""

import runpy
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

import hmm_imitation
from harness.vision_datasets import get_data_directory
from hmm_imitation.training.verifier import procedure

NAMES = (
    "vision_match_ball_recall",
    "vision_match_robot_recall",
    "vision_match_person_recall",
    "vision_match_people_as_robots",
    "vision_match_robots_as_robots",
    "vision_match_false_balls",
    "vision_match_phantoms",
)
"""In the order of the tool's `summarize_counts`."""


def list_match_directories() -> list[Path]:
    """Return the DATE-ROBOT directories of match frames; none if the data is absent."""
    data_directory = get_data_directory()
    if data_directory is None:
        print("  skipped: HMM_IMITATION_DATA does not name the directory of real recordings")
        return []
    return sorted(data_directory.resolve().glob("falcons/*-*/"))


def score_directories(settings_by_directory: dict[Path, dict[str, object]]) -> list[float]:
    """Return the figures of `NAMES`, each directory run with its `perception` settings."""
    tool_path = next(iter(settings_by_directory)).parents[2] / "tools/fisheye_benchmark.py"
    tool, counts = runpy.run_path(str(tool_path)), Counter()
    with tempfile.TemporaryDirectory() as name:
        executable, config_path = Path(name, "hmm-imitation"), Path(name, "robot.yaml")
        root = str(Path(hmm_imitation.__file__).parents[1])
        code = f"import sys; sys.path.insert(0, {root!r}); import hmm_imitation.cli.main as cli"
        command = shlex.join([sys.executable, "-c", f"{code}; cli.main()"])
        executable.write_text(f'#!/bin/sh\nexec {command} "$@" --config {config_path}\n')
        executable.chmod(0o755)
        for directory, settings in settings_by_directory.items():
            config_path.write_text(yaml.safe_dump({"perception": settings}))
            directory_counts = tool["score_directory"](str(executable), directory)
            print(f"  {directory.name}: { {k: int(v) for k, v in directory_counts.items()} }")
            counts.update(directory_counts)
    return [float(value) for value in tool["summarize_counts"](counts).values()]


def measure() -> dict[str, float]:
    """Train one pair of networks per date, and score every directory with its date's pair."""
    dates = {path: path.name.partition("-")[0] for path in list_match_directories()}
    if not dates:
        return {}
    rendered = procedure.collect_rendered_samples()
    samples = {path: procedure.collect_match_samples(path) for path in dates}
    with tempfile.TemporaryDirectory() as name:
        for date in sorted(set(dates.values())):
            other_samples = [pair for path, pair in samples.items() if dates[path] != date]
            networks = procedure.train_networks([rendered, *other_samples])
            procedure.save_networks(networks, Path(name, f"{date}.npz"))
        figures = score_directories(
            {path: {"verifier_weights": f"{name}/{date}.npz"} for path, date in dates.items()}
        )
    return dict(zip(NAMES, figures, strict=True))

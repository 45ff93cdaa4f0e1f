"""The `train` workflow: behaviour modules and basic plays from observation and own trials."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.recordings.output import validate_output_paths
from hmm_imitation.recordings.skills import load_skills, save_skills
from hmm_imitation.settings.overrides import override_method, override_settings
from hmm_imitation.training.model_cache import train_skills
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.workflows.options import (
    ReadOptions,
    resolve_settings,
    validate_method,
    validate_range,
)
from hmm_imitation.workflows.simulators import open_simulator
from hmm_imitation.world.progress import ProgressCallback, discard_progress

Curves = Mapping[str, Sequence[float]]

_RECENT_TRIAL_COUNT = 10


class TrainingResult(NamedTuple):
    """By behaviour: the outcome (1 or 0) of each own trial in order, and a one-line summary."""

    curves: Curves
    summaries: dict[str, str]


def run_train(
    output: Path,
    observe: Sequence[Path],
    read_options: ReadOptions,
    *,
    start: Path | None = None,
    trials: int | None = None,
    method: str | None = None,
    gazebo: bool = False,
    seed: int = 0,
    report: Path | None = None,
    progress: ProgressCallback = discard_progress,
) -> TrainingResult:
    """Train the behaviour modules, fit the basic plays, and write both to `output`.

    `api.train` documents the options.
    """
    validate_range("trials", trials, 0, 100_000)
    validate_range("seed", seed, 0)
    validate_method(method)
    inputs = read_options.list_input_paths(*observe, start)
    validate_output_paths([output, report], inputs, ["behaviors", "report"])
    settings = resolve_settings(read_options.config)
    if method is not None:
        settings = override_method(settings, method)
    if trials is not None:
        settings = override_settings(settings, behavior={"trials": trials})
    read_options = read_options._replace(config=settings)
    initial_modules = None if start is None else load_skills(start).modules
    with open_simulator(gazebo) as world:
        recordings = [read_options.load_recording(path, progress) for path in observe]
        observed_views = (recording.iter_views() for recording in recordings)
        skills, curves = train_skills(
            settings, seed, observed_views, initial_modules, progress, world
        )
    save_skills(output, skills)
    result = TrainingResult(
        curves, _summarize_training(skills.modules, curves, settings.behavior.tick)
    )
    if report is not None:
        _write_training_report(report, result)
    for recording in recordings:
        read_options.emit_notes(recording.notes)
    return result


def _summarize_training(modules: BehaviorModules, curves: Curves, tick_s: float) -> dict[str, str]:
    """Return one line per behaviour with its observed time, trial count and recent success."""
    lines = {}
    for name, module in modules.items():
        recent = curves[name][-_RECENT_TRIAL_COUNT:]
        parts = [
            f"{module.observed.total * tick_s:.0f} s observed",
            f"{len(curves[name])} own trials",
        ]
        if not module.solution.policy.any():
            parts.append("NOT LEARNED: its goal was never reached; use --observe or more --trials")
        elif recent:
            parts.append(f"{sum(recent):.0f} of the last {len(recent)} succeeded while exploring")
        lines[name] = ", ".join(parts)
    return lines


def _write_training_report(path: Path, result: TrainingResult) -> None:
    """Write an HTML report with the learning curves to `path`."""
    from hmm_imitation.report.page import Chart, Series, write_report

    series = [
        Series(
            name,
            np.arange(1, len(curve) + 1),
            [
                np.mean(curve[max(end - _RECENT_TRIAL_COUNT, 0) : end])
                for end in range(1, len(curve) + 1)
            ],
        )
        for name, curve in result.curves.items()
        if curve
    ]
    chart = Chart(
        "Success while exploring",
        "own trials",
        f"fraction of the last {_RECENT_TRIAL_COUNT}",
        series,
    )
    write_report(path, "Training", facts=result.summaries, charts=[chart] if series else [])

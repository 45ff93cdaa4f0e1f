"""`reproduce tamura`: Figures 4 to 8 and their data, for the `paper` and the `default` method."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hmm_imitation.experiments.noda.diagrams import save_figure
from hmm_imitation.experiments.tamura.protocols import (
    BEHAVIORS,
    CONDITIONS,
    MEASURES,
    ROBOT_TRAINING_TIME_S,
    ROUND_COUNT,
    RUN_COUNT,
    SETTINGS,
    RobotRun,
    compute_mean_heights,
    measure_curves,
    run_robot_protocol,
)
from hmm_imitation.recordings.table.csv_io import write_table
from hmm_imitation.world.progress import ProgressCallback

METHODS = ("paper", "default")

Curves = Mapping[str, NDArray[np.float64]]
RobotRuns = Mapping[str, Mapping[str, RobotRun]]


def run_experiment(
    output_directory: Path,
    seed: int,
    progress: ProgressCallback,
    runs: int = RUN_COUNT,
    rounds: int = ROUND_COUNT,
    robot_seconds: float = ROBOT_TRAINING_TIME_S,
) -> str:
    """Run both protocols, write figures and tables to `output_directory`, and return a summary."""
    with joblib.parallel_config(n_jobs=-1 if runs > 1 else 1):
        results = {
            method: measure_curves(method, seed, runs, rounds, progress) for method in METHODS
        }
    robot_runs: dict[str, dict[str, RobotRun]] = {}
    task = "The real robot's protocol"
    for method in METHODS:
        progress(task, len(robot_runs), len(METHODS))
        robot_runs[method] = run_robot_protocol(method, seed, robot_seconds)
    progress(task, len(METHODS), len(METHODS))
    return write_results(output_directory, results, robot_runs)


def write_results(output_directory: Path, results: Curves, robot_runs: RobotRuns) -> str:
    """Write the figures and CSV tables to `output_directory`, and return the summary."""
    for index, measure in enumerate(MEASURES):
        name = f"figure-{4 + index}-{measure.replace('_', '-')}.png"
        save_figure(output_directory / name, _draw_curves(results, index))
    for figure_number, name in enumerate(BEHAVIORS, 7):
        save_figure(
            output_directory / f"figure-{figure_number}-{name}.png", _draw_traces(robot_runs, name)
        )
    header = ("method", "observation", "behavior", "measure", "round", "mean", "deviation")
    write_table(output_directory / "curves.csv", header, _iter_curve_rows(results))
    outcomes: list[tuple[Any, ...]] = [
        (method, name, robot_run.trial_count, *(round(value, 4) for value in robot_run.measures))
        for method, runs_by_behavior in robot_runs.items()
        for name, robot_run in runs_by_behavior.items()
    ]
    write_table(
        output_directory / "robot.csv", ("method", "behavior", "trials", *MEASURES), outcomes
    )
    columns = ("method", "shown", "t", "behavior", "reliability")
    write_table(output_directory / "reliabilities.csv", columns, _iter_trace_rows(robot_runs))
    lines = [f"{'Mean height of each curve':44}{'without':>9}{'with':>9} observation"]
    for method, result in results.items():
        mean_heights = compute_mean_heights(result).reshape(len(CONDITIONS), -1).T
        for names, (without_observation, with_observation) in zip(
            product(BEHAVIORS, MEASURES), mean_heights, strict=True
        ):
            lines.append(
                f"{method:9}{' '.join(names):35}{without_observation:9.3f}{with_observation:9.3f}"
            )
    lines += ["", f"The real robot's protocol: own trials, {', '.join(MEASURES)}"]
    lines += ["{:9}{:7}{:5}{:8.2f}{:8.2f}{:8.2f}".format(*row) for row in outcomes]
    return "\n".join(lines)


def _draw_curves(results: Curves, measure_index: int) -> Figure:
    figure = Figure((9, 6), layout="constrained")
    figure.suptitle(f"{MEASURES[measure_index].replace('_', ' ').capitalize()}: mean and deviation")
    panels = figure.subplots(len(BEHAVIORS), len(results), sharex=True, sharey=True, squeeze=False)
    for (row, name), (column, method) in product(enumerate(BEHAVIORS), enumerate(results)):
        axes = panels[row, column]
        for condition, runs in zip(
            CONDITIONS, results[method][:, :, row, measure_index], strict=True
        ):
            rounds = np.arange(1, runs.shape[1] + 1)
            label = f"{condition} observation"
            axes.errorbar(rounds, runs.mean(axis=0), runs.std(axis=0), fmt="o-", label=label)
        axes.set(title=f"{name}, {method}", xlabel="round", ylabel="rate", ylim=(-0.03, 1.03))
        axes.label_outer()
    panels[0, 0].legend()
    return figure


def _draw_traces(robot_runs: RobotRuns, name: str) -> Figure:
    figure = Figure((10, 3.5), layout="constrained")
    figure.suptitle(f"Reliabilities while the demonstrator shows {name}")
    panels = figure.subplots(1, len(robot_runs), sharey=True, squeeze=False)[0]
    for axes, (method, runs) in zip(panels, robot_runs.items(), strict=True):
        behaviors, _, reliabilities = runs[name].trace
        seconds = np.arange(len(reliabilities)) / SETTINGS.sim.frame_rate
        axes.plot(seconds, reliabilities, label=behaviors)
        axes.axhline(SETTINGS.recognition.threshold, color="grey", linestyle=":")
        axes.set(title=method, xlabel="seconds", ylabel="reliability", ylim=(-0.03, 1.03))
        axes.label_outer()
    panels[-1].legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def _iter_curve_rows(results: Curves) -> Iterator[tuple[object, ...]]:
    for method, result in results.items():
        keys = product(CONDITIONS, BEHAVIORS, MEASURES, range(1, result.shape[-1] + 1))
        statistics = np.column_stack([result.mean(axis=1).ravel(), result.std(axis=1).ravel()])
        for key, row in zip(keys, statistics.round(4).tolist(), strict=True):
            yield method, *key, *row


def _iter_trace_rows(robot_runs: RobotRuns) -> Iterator[tuple[object, ...]]:
    for method, name in product(robot_runs, BEHAVIORS):
        behaviors, _, reliabilities = robot_runs[method][name].trace
        for (frame, column), value in np.ndenumerate(reliabilities):
            seconds = round(frame / SETTINGS.sim.frame_rate, 3)
            yield method, name, seconds, behaviors[column], round(float(value), 4)

"""The paper's state diagrams (Figures 5, 6, 8 and 9), and the output files of a reproduction."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.smoothing import BlockPosterior, run_forward_backward
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.model import TeamModel

MetricsByMethod = Mapping[str, Mapping[str, float]]
"""Metric values by method and metric name."""


def draw_state_diagrams(
    output_directory: Path,
    figure_numbers: tuple[int, int],
    models: Mapping[str, TeamModel],
    demonstration: Mapping[str, Floats],
    mentor_plays: Integers,
    rng: np.random.Generator,
) -> None:
    """Save one figure of the states that each method recognises in `demonstration`, and one of
    those it generates.
    """
    recognized, generated = {}, {}
    for method, model in models.items():
        plays, states, _ = generate_sequence(model, len(mentor_plays), rng)
        for role, name in enumerate(model.roles):
            blocks: list[BlockPosterior] = []
            run_forward_backward(
                model.basic_plays, model.uppers[role], demonstration[name], on_block=blocks.append
            )
            posterior = np.concatenate([block.states for block in reversed(blocks)])
            one_hot = np.zeros_like(posterior)
            one_hot[range(len(plays)), plays[:, role], states[:, role]] = 1
            recognized[method, role], generated[method, role] = posterior, one_hot
    kinds = (("recognition", recognized), ("generation", generated))
    for number, (kind, panels) in zip(figure_numbers, kinds, strict=True):
        figure = _draw_diagram(panels, model, mentor_plays)
        figure.suptitle(f"Figure {number}: {kind}. Shaded: the mentor's play.")
        save_figure(output_directory / f"figure-{number}-{kind}.png", figure)


def save_figure(path: Path, figure: Figure) -> None:
    """Write `figure` to `path` atomically."""
    with write_atomically(path) as scratch:
        figure.savefig(scratch, dpi=130)


def save_numbers(output_directory: Path, content: Mapping[str, object]) -> None:
    """Write `content` to `numbers.json` in `output_directory`."""
    with write_atomically(output_directory / "numbers.json") as scratch:
        scratch.write_text(json.dumps(content, indent=2) + "\n", "utf-8")


def format_comparison(title: str, metrics: MetricsByMethod) -> str:
    """Format `metrics` as a text table with one column per method."""
    names = list(next(iter(metrics.values())))
    width = max(map(len, [title, *names])) + 2
    lines = [f"{title:<{width}}" + "".join(f"{method:>9}" for method in metrics)]
    for name in names:
        lines.append(
            f"{name:<{width}}" + "".join(f"{values[name]:>9.3f}" for values in metrics.values())
        )
    return "\n".join(lines)


def get_gates_at_switches(model: TeamModel, mentor_plays: Integers) -> dict[str, float]:
    """Return h_mn(u) for each switch in `mentor_plays` [T, 2], where u is the partner's preceding
    play.
    """
    names, gates = model.basic_plays.names, {}
    for step, role in np.argwhere(np.diff(mentor_plays, axis=0)):
        m, n, u = (
            mentor_plays[step, role],
            mentor_plays[step + 1, role],
            mentor_plays[step, 1 - role],
        )
        label = f"{model.roles[role]}: {names[m]} to {names[n]}, partner in {names[u]}"
        gates[label] = float(model.gates[role, 1 - role, m, n, u])
    return gates


def _draw_diagram(
    panels: Mapping[tuple[str, int], Floats], model: TeamModel, mentor_plays: Integers
) -> Figure:
    """Draw the paper's layout: a band per play, a row per state, and squares with area proportional
    to likelihood.
    """
    names, (play_count, state_count) = model.basic_plays.names, model.basic_plays.initial.shape
    figure = Figure(figsize=(14, 2.5 * len(panels)), layout="constrained")
    marker_size = min(900 / len(mentor_plays), 150 / (play_count * state_count)) + 0.6
    for panel_index, ((method, role), likelihoods) in enumerate(panels.items(), start=1):
        axes = figure.add_subplot(len(panels), 1, panel_index)
        flat = likelihoods.reshape(len(likelihoods), -1)
        steps, rows = np.nonzero(flat > 0.01)
        band = mentor_plays[:, role] * state_count - 0.5
        axes.fill_between(
            range(len(band)), band, band + state_count, step="mid", color="#ffe9b8", lw=0
        )
        axes.scatter(steps, rows, s=marker_size**2 * flat[steps, rows], c="black", marker="s", lw=0)
        axes.hlines(
            np.arange(1, play_count) * state_count - 0.5, -0.5, len(band) - 0.5, "grey", lw=0.5
        )
        axes.set_yticks((np.arange(play_count) + 0.5) * state_count - 0.5, names)
        axes.set(xlim=(-0.5, len(band) - 0.5), ylim=(play_count * state_count - 0.5, -0.5))
        axes.set_title(f"{method}: agent {model.roles[role]}", loc="left", fontsize=10)
    axes.set_xlabel("step")
    return figure

"""Noda's Exp. 1: two agents switch in turn among four figures, learned from one cycle."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.experiments.noda import diagrams
from hmm_imitation.experiments.noda.announcements import measure_announcements, plot_announcements
from hmm_imitation.experiments.noda.closed_loop import extract_switches, run_closed_loop
from hmm_imitation.experiments.noda.figure_environment import (
    CYCLE,
    DWELL_STEPS,
    FIGURES,
    GRID_SIZE,
    build_script,
    create_environment,
    generate_examples,
    generate_trace,
    to_grid_cells,
)
from hmm_imitation.hmm.arrays import Floats
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.teamplay.discovery import compute_agreement, discover_plays
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.learning import LearningResult, learn_team
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.world.progress import ProgressCallback

STATE_COUNT = 20
CYCLE_COUNT = 10
ORDER_MEASURES = (
    "switches in order, generated",
    "switches in order, two learners",
    "switches in order, partner at half speed",
    "switches in order, partner at double speed",
)
TIMING_MEASURES = ("timing error, generated", "timing error, two learners")


class TrainedModels(NamedTuple):
    """The mentors' observations by agent, and the learning result by method."""

    demonstration: dict[str, Floats]
    results: dict[str, LearningResult]


def train_models(
    rng: np.random.Generator, methods: Sequence[str] = ("paper", "default")
) -> TrainedModels:
    """Fit the figures to labelled examples, then learn the team from one unlabelled cycle with each
    method.
    """
    example_cells = {
        name: list(map(to_grid_cells, traces)) for name, traces in generate_examples(rng).items()
    }
    plays = fit_basic_plays(example_cells, STATE_COUNT, rng, symbol_count=GRID_SIZE**2)
    demonstration = {
        agent: to_grid_cells(generate_trace(path, rng))
        for agent, path in zip("XY", build_script().T, strict=True)
    }
    return TrainedModels(
        demonstration,
        {
            method: learn_team(plays, [demonstration], step=1, rng=rng, method=method)
            for method in methods
        },
    )


def measure_recognition(result: LearningResult) -> dict[str, float]:
    """Return the fraction of correctly segmented steps and the two gate values that the paper
    reports.
    """
    gates = result.model.gates[0, 1]
    return {
        "frame accuracy": float((result.segmentations[0] == build_script()).mean()),
        "h_AB(B)": float(gates[0, 1, 1]),
        "h_AD(B)": float(gates[0, 3, 1]),
    }


def measure_generation(
    model: TeamModel, rng: np.random.Generator, cycles: int = CYCLE_COUNT
) -> dict[str, float]:
    """Measure the order and timing of switches over `cycles` cycles.

    The team is generated jointly, and also executed by two learners that only observe each other.
    Then each role is executed beside a scripted partner that runs at half or double speed and never
    waits.
    """
    switch_count = cycles * len(CYCLE)
    step_count = round(1.2 * switch_count * DWELL_STEPS)
    teams = (
        generate_sequence(model, step_count, rng).plays,
        run_closed_loop(model, create_environment(2, rng), step_count, rng),
    )
    switches = [extract_switches(plays, CYCLE) for plays in teams]
    orders = [record.compute_order_accuracy(switch_count) for record in switches]
    for dwell in 2 * DWELL_STEPS, DWELL_STEPS // 2:
        scripted, fractions = build_script(dwell=dwell, cycles=cycles), []
        for role, partner in (0, 1), (1, 0):
            scripts = {partner: scripted[:, partner]}
            plays = run_closed_loop(model, create_environment(2, rng), len(scripted), rng, scripts)
            fractions.append(
                extract_switches(plays, CYCLE).compute_order_accuracy(switch_count // 2, role)
            )
        orders.append(float(np.mean(fractions)))
    errors = [record.compute_timing_error(DWELL_STEPS) for record in switches]
    return dict(zip((*ORDER_MEASURES, *TIMING_MEASURES), (*orders, *errors), strict=True))


def measure_discovery(demonstration: dict[str, Floats], rng: np.random.Generator) -> float:
    """Return the agreement of four plays discovered in `demonstration` with the true
    segmentation.
    """
    plays = discover_plays(list(demonstration.values()), len(FIGURES), rng, symbols=GRID_SIZE**2)
    return compute_agreement(
        learn_team(plays, [demonstration], step=1, rng=rng).segmentations[0], build_script()
    )


def run_experiment(output_directory: Path, seed: int, progress: ProgressCallback) -> str:
    """Write Figures 5 and 6 and `numbers.json` to `output_directory`, and return the results as
    text.
    """
    rng, task = np.random.default_rng(seed), "Noda's Exp. 1"
    progress(task, 0, 4)
    demonstration, results = train_models(rng)
    models = {method: result.model for method, result in results.items()}
    diagrams.draw_state_diagrams(
        output_directory, (5, 6), models, demonstration, build_script(), rng
    )
    gates = {
        method: diagrams.get_gates_at_switches(model, build_script())
        for method, model in models.items()
    }
    progress(task, 1, 4)
    metrics = {
        name: measure_recognition(result) | measure_generation(result.model, rng)
        for name, result in results.items()
    }
    progress(task, 2, 4)
    discovery_agreement = measure_discovery(demonstration, rng)
    progress(task, 3, 4)
    announcement_results = measure_announcements(models["default"], rng)
    diagrams.save_figure(
        output_directory / "section-5-announcing.png", plot_announcements(announcement_results)
    )
    content = {
        "gates": gates,
        "figures": metrics,
        "discovery": discovery_agreement,
        "announcing": announcement_results,
    }
    diagrams.save_numbers(output_directory, content)
    progress(task, 4, 4)
    return "\n\n".join(
        [
            diagrams.format_comparison("Gate h at each of the mentors' switches", gates),
            diagrams.format_comparison(f"Seed {seed}, {CYCLE_COUNT} cycles", metrics),
            "The paper reports h_AB(B) = 0.97 and h_AD(B) = 0.00.\n"
            "Four plays found without labels agree with the true ones on"
            f" {discovery_agreement:.1%} of steps.",
            diagrams.format_comparison("Section 5: announcing", announcement_results),
        ]
    )

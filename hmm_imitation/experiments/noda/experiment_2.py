"""Noda's Exp. 2: a dribble and a pass, learned from one demonstration."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.experiments.noda import diagrams
from hmm_imitation.experiments.noda.closed_loop import run_closed_loop
from hmm_imitation.experiments.noda.soccer_environment import (
    MENTOR_PLAYS,
    PLAYS,
    SYMBOL_COUNT,
    TICK_PERIOD_S,
    SoccerEnvironment,
    generate_demonstration,
)
from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.hmm.fitting import fit_basic_plays
from hmm_imitation.hmm.plays import BasicPlays
from hmm_imitation.teamplay.generation import generate_sequence
from hmm_imitation.teamplay.learning import LearningResult, learn_team
from hmm_imitation.teamplay.segmentation import find_runs
from hmm_imitation.world.progress import ProgressCallback, discard_progress

STATE_COUNT = 5
TRAINING_RUN_COUNT = 30
RUN_COUNT = 40
ORDER_MEASURES = ("plays in order, generated", "plays in order, two learners")


class TrainedModels(NamedTuple):
    """The mentors' true plays [T, 2], their observations by agent, and the learning result by
    method.
    """

    mentor_plays: Integers
    demonstration: dict[str, Floats]
    results: dict[str, LearningResult]


def train_basic_plays(rng: np.random.Generator) -> BasicPlays:
    """Step L-1: fit the six plays to labelled segments of runs other than the imitated one."""
    examples: dict[str, list[Floats]] = {name: [] for name in PLAYS}
    for _ in range(TRAINING_RUN_COUNT):
        plays, observations = generate_demonstration(rng)
        for player in range(2):
            for play, span in find_runs(plays[:, player]):
                examples[PLAYS[play]].append(observations[span, player])
    return fit_basic_plays(examples, STATE_COUNT, rng, symbol_count=SYMBOL_COUNT)


def train_models(
    plays: BasicPlays, rng: np.random.Generator, methods: Sequence[str]
) -> TrainedModels:
    """Learn the team from one new, unlabelled demonstration with each method."""
    mentor_plays, observations = generate_demonstration(rng)
    demonstration = {"X": observations[:, 0], "Y": observations[:, 1]}
    learning_results = {
        method: learn_team(plays, [demonstration], step=TICK_PERIOD_S, rng=rng, method=method)
        for method in methods
    }
    return TrainedModels(mentor_plays, demonstration, learning_results)


def is_in_order(plays: Integers) -> bool:
    """Return whether both agents in `plays` [T, 2] execute exactly the mentors'
    sequence of plays.
    """
    return tuple(tuple(play for play, _ in find_runs(path)) for path in plays.T) == MENTOR_PLAYS


def measure_methods(
    plays: BasicPlays,
    rng: np.random.Generator,
    methods: Sequence[str] = ("paper", "default"),
    run_count: int = RUN_COUNT,
    progress: ProgressCallback = discard_progress,
) -> dict[str, dict[str, float]]:
    """Return each method's mean metrics over `run_count` runs, each with its own demonstration.

    The team is generated jointly, and also executed by two learners in a new environment, for 1.5
    times the demonstration's length.
    """
    results: dict[str, list[tuple[float, ...]]] = {method: [] for method in methods}
    for run in range(run_count):
        mentor_plays, _, learning_results = train_models(plays, rng, methods)
        step_count = len(mentor_plays) * 3 // 2
        for method, (model, (recognized,)) in learning_results.items():
            generated = generate_sequence(model, step_count, rng).plays
            played = run_closed_loop(model, SoccerEnvironment(rng).step, step_count, rng)
            orders = map(is_in_order, (recognized, generated, played))
            results[method].append(((recognized == mentor_plays).mean(), *orders))
        progress("Noda's Exp. 2", run + 1, run_count)
    names = ("frame accuracy", "plays in order, recognised", *ORDER_MEASURES)
    return {
        method: dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))
        for method, rows in results.items()
    }


def run_experiment(output_directory: Path, seed: int, progress: ProgressCallback) -> str:
    """Write Figures 8 and 9 and `numbers.json` to `output_directory`, and return the results as
    text.
    """
    rng = np.random.default_rng(seed)
    plays = train_basic_plays(rng)
    mentor_plays, demonstration, learning_results = train_models(plays, rng, ("paper", "default"))
    models = {method: result.model for method, result in learning_results.items()}
    diagrams.draw_state_diagrams(output_directory, (8, 9), models, demonstration, mentor_plays, rng)
    gates = {
        method: diagrams.get_gates_at_switches(model, mentor_plays)
        for method, model in models.items()
    }
    metrics = measure_methods(plays, rng, progress=progress)
    diagrams.save_numbers(output_directory, {"gates": gates, "figures": metrics})
    return "\n\n".join(
        [
            diagrams.format_comparison("Gate h at each of the mentors' switches", gates),
            diagrams.format_comparison(f"Seed {seed}, {RUN_COUNT} demonstrations", metrics),
        ]
    )

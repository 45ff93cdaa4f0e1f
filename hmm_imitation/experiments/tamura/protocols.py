"""The protocols of section 3.1: rounds of observations and trials on the 3 x 3 placements."""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import joblib
import numpy as np
from numpy.typing import NDArray

from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.experiments.tamura.recognition_scoring import (
    RecognitionTrace,
    record_recognition,
    score_recognition,
)
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_method, override_settings
from hmm_imitation.sim.scripted.demonstrator import DemonstrationStyle
from hmm_imitation.training.demonstrations import ROBOT_NAMES, Demonstration, demonstrate_behavior
from hmm_imitation.training.evaluation import CachedEvaluator
from hmm_imitation.training.modules import create_learner, learn_from_recording
from hmm_imitation.training.trials import Trial, build_grid_trials, run_training_trial
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.world.progress import ProgressCallback, discard_progress

BEHAVIORS = ("shoot", "pass")
MEASURES = ("success", "recognition_success", "recognition_period")
CONDITIONS = {"without": (0, 15), "with": (5, 10)}
"""Numbers of observations and own trials per behaviour and round, without and with observation."""
RUN_COUNT, ROUND_COUNT = 10, 6
ROBOT_OBSERVATION_COUNT, ROBOT_TRAINING_TIME_S = 10, 30 * 60.0

SETTINGS = override_settings(Settings(), sim={"frame_rate": 10.0, "sight": 20.0})
"""One frame per tick, as equation 5 assumes, and a sensor range that covers all cells."""


class TrialSet(NamedTuple):
    """One trial for each placement of robot and ball, and each behaviour's demonstrations from
    them.
    """

    trials: list[Trial]
    demonstrations: dict[str, list[Demonstration]]


class RobotRun(NamedTuple):
    """Result of the real robot's protocol for one behaviour."""

    trial_count: int
    measures: list[float]
    trace: RecognitionTrace


@lru_cache(maxsize=1)
def build_trial_set(seed: int) -> TrialSet:
    """Build the 72 placements. The second robot is in a random one of the seven remaining cells."""
    rng = np.random.default_rng(seed)
    all_trials = build_grid_trials(SETTINGS, ROBOT_NAMES, seed)
    groups = groupby(all_trials, lambda trial: (trial.start.ball, trial.start.robots[0].pose[:2]))
    trials = [
        options[rng.integers(len(options))] for options in (list(group) for _, group in groups)
    ]
    demonstrations = {
        name: [
            demonstration
            for trial in trials
            if (demonstration := demonstrate_behavior(SETTINGS, name, trial, DemonstrationStyle()))
        ]
        for name in BEHAVIORS
    }
    return TrialSet(trials, demonstrations)


def run_rounds(
    method: str, condition: str, trial_set_seed: int, seed: int, rounds: int
) -> NDArray[np.float64]:
    """Train one learner, and return its measures after each round, [behaviours,
    measures, rounds].
    """
    # Each worker regenerates the demonstrations, which is faster than serialising them.
    trial_set, rng = build_trial_set(trial_set_seed), np.random.default_rng([seed, 1])
    learner = create_learner(override_method(SETTINGS, method), seed)
    evaluators = {
        name: CachedEvaluator(learner.settings, name, trial_set.trials) for name in BEHAVIORS
    }
    observation_count, trial_count = CONDITIONS[condition]
    results = np.zeros((len(BEHAVIORS), len(MEASURES), rounds))
    for round_index in range(rounds):
        _observe_demonstrations(learner, trial_set, observation_count, rng)
        for name in BEHAVIORS * trial_count:
            run_training_trial(learner, name, trial_set.trials[rng.integers(len(trial_set.trials))])
        for index, name in enumerate(BEHAVIORS):
            results[index, :, round_index] = _measure_behavior(
                learner, trial_set, name, evaluators[name]
            )
    return results


def measure_curves(
    method: str,
    seed: int,
    runs: int = RUN_COUNT,
    rounds: int = ROUND_COUNT,
    progress: ProgressCallback = discard_progress,
) -> NDArray[np.float64]:
    """Return the data of Figures 4 to 6, [conditions, runs, behaviours, measures, rounds]."""
    task = f"Tamura's rounds, {method} method"
    progress(task, 0, len(CONDITIONS) * runs)
    jobs = (
        joblib.delayed(run_rounds)(method, condition, seed, seed * runs + run_index, rounds)
        for condition in CONDITIONS
        for run_index in range(runs)
    )
    results = []
    for result in joblib.Parallel(return_as="generator")(jobs):
        results.append(result)
        progress(task, len(results), len(CONDITIONS) * runs)
    return np.array(results).reshape(len(CONDITIONS), runs, *results[0].shape)


def compute_mean_heights(results: NDArray[np.float64]) -> NDArray[np.float64]:
    """Average `results` over runs and rounds, to [conditions, behaviours, measures]."""
    return np.asarray(results.mean(axis=(1, -1)))


def run_robot_protocol(
    method: str, seed: int, seconds: float = ROBOT_TRAINING_TIME_S
) -> dict[str, RobotRun]:
    """Run section 3.1.2 in simulated time: ten observations and `seconds` of trials per
    behaviour.
    """
    trial_set, rng = build_trial_set(seed), np.random.default_rng([seed, 1])
    learner, trial_counts = (
        create_learner(override_method(SETTINGS, method), seed),
        dict.fromkeys(BEHAVIORS, 0),
    )
    _observe_demonstrations(learner, trial_set, ROBOT_OBSERVATION_COUNT, rng)
    for name in BEHAVIORS:
        elapsed_s = 0.0
        while elapsed_s < seconds:
            elapsed_s += run_training_trial(
                learner, name, trial_set.trials[rng.integers(len(trial_set.trials))]
            )[1]
            trial_counts[name] += 1
    recognition, results = Recognition(learner.settings, learner.get_values()), {}
    for name in BEHAVIORS:
        measures = _measure_behavior(
            learner, trial_set, name, CachedEvaluator(learner.settings, name, trial_set.trials)
        )
        median_demonstration = sorted(
            trial_set.demonstrations[name], key=lambda demonstration: demonstration.end_index
        )[len(trial_set.demonstrations[name]) // 2]
        results[name] = RobotRun(
            trial_counts[name], measures, record_recognition(recognition, median_demonstration)
        )
    return results


def _observe_demonstrations(
    learner: Behavior, trial_set: TrialSet, count: int, rng: np.random.Generator
) -> None:
    """Let `learner` observe `count` unlabelled demonstrations of each behaviour."""
    for name in BEHAVIORS * count:
        learn_from_recording(
            learner,
            trial_set.demonstrations[name][rng.integers(len(trial_set.demonstrations[name]))].views,
        )


def _measure_behavior(
    learner: Behavior, trial_set: TrialSet, name: str, evaluator: CachedEvaluator
) -> list[float]:
    module = learner.modules[name]
    if not module.solution.values.any():
        # With all values zero, there is no policy and no reliability can rise.
        return [0.0] * len(MEASURES)
    recognition = Recognition(learner.settings, create_values_snapshot(learner.modules))
    scores = [
        score_recognition(recognition, demonstration)
        for demonstration in trial_set.demonstrations[name]
    ]
    return [
        evaluator.measure_success_rate(module),
        float(np.mean([result.is_correct for result in scores])),
        float(np.mean([result.reliable_fraction for result in scores])),
    ]

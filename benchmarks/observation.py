"""Reduction in the number of own trials through observation, with the default settings."""

from itertools import accumulate

import joblib
import numpy as np

from harness.behavior_demonstrations import sample_demonstration
from hmm_imitation.settings import Settings
from hmm_imitation.training.evaluation import CachedEvaluator, sample_evaluation_trials
from hmm_imitation.training.modules import create_learner, learn_from_recording
from hmm_imitation.training.trials import get_robot_names, run_training_trial, sample_trial
from hmm_imitation.values.module import BehaviorModule

NAMES = ("behavior_observation_saving",)

SEEDS = range(10_000, 10_010)
START_COUNT, MAX_FAILURES = 20, 4
"""80% success is at most `MAX_FAILURES` failures in `START_COUNT` starts."""
MAX_TRIALS = 300


def has_reached_target_rate(evaluator: CachedEvaluator, module: BehaviorModule) -> bool:
    """Return whether the greedy policy reaches 80% success."""
    failures = accumulate(not result for result in evaluator.iter_results(module))
    return all(count <= MAX_FAILURES for count in failures)


def count_required_trials(name: str, seed: int, with_observation: bool) -> int:
    """Return the number of own trials until 80% success. `with_observation` adds one demonstration
    before every two trials.
    """
    settings = Settings()
    learner = create_learner(settings, seed)
    module = learner.modules[name]
    start_rng, demonstration_rng = (
        np.random.default_rng([seed, 1]),
        np.random.default_rng([seed, 3]),
    )
    evaluator = CachedEvaluator(
        settings, name, sample_evaluation_trials(settings, module, START_COUNT, seed)
    )
    for trial_index in range(MAX_TRIALS):
        if with_observation and trial_index % 2 == 0:
            learn_from_recording(
                learner, sample_demonstration(settings, name, demonstration_rng).views
            )
        run_training_trial(
            learner,
            name,
            sample_trial(settings, get_robot_names(module.grid.definition), start_rng),
        )
        if has_reached_target_rate(evaluator, module):
            return trial_index + 1
    raise RuntimeError(f"{name} was not learned in {MAX_TRIALS} trials from seed {seed}")


def measure() -> dict[str, float]:
    """Return the smaller of the ratios for shoot and pass, and print the trial counts."""
    savings = []
    for name in ("shoot", "pass"):
        counts_without, counts_with = (
            joblib.Parallel(-1)(
                joblib.delayed(count_required_trials)(name, seed, with_observation)
                for seed in SEEDS
            )
            for with_observation in (False, True)
        )
        print(
            f"  {name}: {np.mean(counts_without)} trials alone {counts_without},"
            f" {np.mean(counts_with)} {counts_with}"
        )
        savings.append(float(np.mean(counts_without) / np.mean(counts_with)))
    return {"behavior_observation_saving": min(savings)}

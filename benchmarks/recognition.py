"""Recognition of the simulated demonstrator through noisy sensors, and of kinematic demonstrators
in tracks tables.

Each figure is that of the worse of the two sources.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness import kinematic_demonstrators
from harness.behavior_demonstrations import sample_demonstration
from harness.idle_scenes import IDLE_CASES, detect_alarms_in_simulator, detect_alarms_in_table
from hmm_imitation.experiments.tamura.recognition_scoring import (
    score_recognition,
)
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_method
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.snapshot import create_values_snapshot

NAMES = (
    "recognition_success",
    "recognition_period",
    "recognition_before_kick",
    "recognition_false_alarms",
    "recognition_errors_vs_paper",
)

SEED = 10_000
EPISODE_COUNT = 100
IDLE_EPISODE_COUNT = 20


def measure_false_alarms(
    recognition: Recognition, path: Path, seed: int
) -> Iterator[tuple[str, float]]:
    """Yield the fraction of the time with a recognised behaviour, for each idle case and source."""
    for index, case in enumerate(IDLE_CASES):
        rng, episodes = np.random.default_rng([seed, index]), range(IDLE_EPISODE_COUNT)
        simulator_rates = [
            np.mean(detect_alarms_in_simulator(recognition, case, rng)) for _ in episodes
        ]
        yield f"{case}, sensed", float(np.mean(simulator_rates))
        table_rates = [
            np.mean(detect_alarms_in_table(recognition, case, rng, path)) for _ in episodes
        ]
        yield f"{case}, table", float(np.mean(table_rates))


def measure() -> dict[str, float]:
    """Return the five figures, and print the details."""
    settings = Settings()
    values = create_values_snapshot(get_default_skills(settings).modules)
    default, paper = (
        Recognition(settings, values),
        Recognition(override_method(settings, "paper"), values),
    )
    successes, periods, at_kicks, ratios = [], [], [], []
    with TemporaryDirectory() as directory:
        path = Path(directory, "tracks.csv")
        sources = {
            "sensed": lambda name, rng: sample_demonstration(settings, name, rng),
            "table": lambda name, rng: kinematic_demonstrators.sample_table_demonstration(
                path, name, rng
            ),
        }
        for source, make_demonstration in sources.items():
            kicks, errors, paper_errors = [], 0, 0
            for index, name in enumerate(DEMONSTRATED_BEHAVIORS):
                rng, scores = np.random.default_rng([SEED, index]), []
                for _ in range(EPISODE_COUNT):
                    scores.append(
                        score_recognition(default, demonstration := make_demonstration(name, rng))
                    )
                    errors += not scores[-1].is_correct
                    paper_errors += not score_recognition(paper, demonstration).is_correct
                    if name in (
                        "shoot",
                        "pass",
                    ) and demonstration.target_separation_rad >= math.radians(30):
                        kicks.append(scores[-1].is_correct_at_kick)
                successes.append(np.mean([result.is_correct for result in scores]))
                periods.append(np.mean([result.exclusive_fraction for result in scores]))
                print(f"  {source} {name}: success {successes[-1]:.2f}, period {periods[-1]:.2f}")
            at_kicks.append(np.mean(kicks))
            ratios.append(errors / paper_errors)
            print(f"  {source}: at kick {at_kicks[-1]:.3f}, errors {errors} : {paper_errors}")
        alarms = dict(measure_false_alarms(default, path, SEED))
    print(f"  most false alarms: {max(alarms, key=alarms.__getitem__)}")
    figures = min(successes), min(periods), min(at_kicks), max(alarms.values()), max(ratios)
    return dict(zip(NAMES, map(float, figures), strict=True))

"""Final success after default training with observation, over that without.

For each of 10 seeds, `train_modules` runs twice with default settings. One run first watches what
the demo watches (the mentors' pass and shot, through a third robot's rendered camera) and one
demonstration of each behaviour. Both are evaluated on the same 100 starts; a start is run again
only if the policies differ in a state that it met. The figure is the smallest ratio over all
behaviours and seeds.
"""

from collections.abc import Sequence

import joblib
import numpy as np

from harness.behavior_demonstrations import sample_demonstration
from harness.mentor_demonstrations import observe_demonstration
from hmm_imitation.settings import Settings
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.training.evaluation import CachedEvaluator, sample_evaluation_trials
from hmm_imitation.training.modules import train_modules
from hmm_imitation.values.module import create_untrained_modules

NAMES = ("observation_final_success",)

SEEDS = range(10_000, 10_010)
START_SEED, START_COUNT = 10_000, 100


def measure_ratios(seeds: Sequence[int]) -> list[float]:
    """Return the ratio of each seed and behaviour, and print both success rates."""
    settings, ratios = Settings(), []
    untrained = create_untrained_modules(settings)
    examiners = {
        name: CachedEvaluator(
            settings, name, sample_evaluation_trials(settings, module, START_COUNT, START_SEED)
        )
        for name, module in untrained.items()
    }
    for seed in seeds:
        rng = np.random.default_rng([seed, 3])
        play = [
            moment.cycle.views
            for moment in observe_demonstration(settings, untrained, "pass_and_shoot", seed)
        ]
        recordings = [
            play,
            *(sample_demonstration(settings, name, rng).views for name in DEMONSTRATED_BEHAVIORS),
        ]
        runs = [train_modules(settings, seed, watched).modules for watched in (recordings, ())]
        rates = {
            name: [examiner.measure_success_rate(modules[name]) for modules in runs]
            for name, examiner in examiners.items()
        }
        print(f"  seed {seed}, [with, without]: {rates}", flush=True)
        ratios += [observing / alone for observing, alone in rates.values()]
    return ratios


def measure() -> dict[str, float]:
    """Return the smallest ratio. Each core takes a share of the seeds."""
    job_count = min(joblib.cpu_count(), len(SEEDS))
    jobs = (joblib.delayed(measure_ratios)(SEEDS[index::job_count]) for index in range(job_count))
    return {"observation_final_success": min(map(min, joblib.Parallel(job_count)(jobs)))}

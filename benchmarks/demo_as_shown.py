"""The demo's own path, rendered: watch, train with observation, learn the team model, and play.

For each demo seed, `learn_demo` writes the demo's files, and the learners play from those files.
The first start is that of `demo --seed`; the other nine are the first of `evaluate --team --seed`.
An attack counts if `DemoResult.as_shown` holds, which decides the demo's exit status. The figure is
0 if seed 0's own attack fails, since the target requires that one.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import numpy as np

from hmm_imitation.experiments.demo.runner import DemoResult, get_demo_files, learn_demo
from hmm_imitation.recordings.skills import load_skills
from hmm_imitation.recordings.teams import load_team
from hmm_imitation.settings import Settings
from hmm_imitation.training.team import run_attack

NAMES = ("demo_as_shown",)
EVALUATION_SEED_STRIDE = 10_000


def evaluate_demo_seed(seed: int, start_count: int) -> list[bool]:
    """Whether each attack is as shown, beginning with the demo's own."""
    settings = Settings()
    with TemporaryDirectory() as directory:
        files = get_demo_files(Path(directory))
        shown_possessions = learn_demo(files, settings, "pass_and_shoot", seed).shown_possessions
        modules, team = load_skills(files.behaviors).modules, load_team(files.team)
    first_seed = (seed + 1) * EVALUATION_SEED_STRIDE
    results = []
    for start_seed in (seed, *range(first_seed, first_seed + start_count - 1)):
        match = run_attack(settings, modules, team, start_seed)
        results.append(DemoResult(match, shown_possessions).as_shown)
        if not results[-1]:
            print(f"  demo seed {seed}, start {start_seed}: {match}", flush=True)
    return results


def measure(seeds: Iterable[int] = range(10), start_count: int = 10) -> dict[str, float]:
    """The share of attacks that are as shown."""
    jobs = (joblib.delayed(evaluate_demo_seed)(seed, start_count) for seed in seeds)
    results = np.array(joblib.Parallel(n_jobs=-1)(jobs))
    return {"demo_as_shown": float(results.mean()) if results[0, 0] else 0.0}

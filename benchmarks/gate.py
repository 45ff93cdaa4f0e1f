"""Noda's gate in closed loop: does a robot wait for its partner, and take the branch it calls for?

Each of 10 random pairs of branches (`harness.branching_plays`) is learned by `api.learn_team` from
two tracks tables of each branch. A learner then fetches the ball beside replayed partners, one of
whom starts its run 0 to 4 s after the holder's demonstrated arrival. Each branch is tried twice,
with new positions and delays. The learner senses noisy tracks and has the default settings.

A trial is right if the first kick comes after the run has started and goes where that branch was
shown to go. It has stalled if there is no kick within 5 s of the run's end.

`gate_branch_accuracy_ablated` repeats the trials with every gate H uniform. It counts every kick in
the right direction, also an early one, so the control cannot fail merely by not waiting.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from harness.branching_plays import generate_pair
from harness.gate_trials import flatten_gates, run_trial, write_demonstrations
from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills

NAMES = (
    "gate_branch_accuracy",
    "gate_branch_accuracy_ablated",
    "gate_stalls",
    "gate_stalls_ablated",
)
PAIR_SEEDS = range(60_000, 60_010)
TRIALS_PER_BRANCH = 2


def measure(
    seeds: Iterable[int] = PAIR_SEEDS, method: str = "default", rendered: bool = False
) -> dict[str, float]:
    """Return the figures in `NAMES`, each as a share of the trials."""
    settings = Settings()
    modules = get_default_skills(settings).modules
    gated, ablated = Counter[str](), Counter[str]()
    ablated_right_count = 0
    for seed in seeds:
        pair, rng = generate_pair(seed), np.random.default_rng([seed, 1])
        with TemporaryDirectory() as directory:
            model = api.learn_team(write_demonstrations(pair, Path(directory), rng), method=method)
        for choice in pair.choices * TRIALS_PER_BRANCH:
            trial = pair, choice, int(rng.integers(2**31)), rendered
            outcome, _ = run_trial(settings, modules, model, *trial)
            gated[outcome] += 1
            if outcome != "right":
                print(f"gate: pair {seed}, trial {trial[2]}, {choice}: {outcome}")
            outcome, is_right = run_trial(settings, modules, flatten_gates(model), *trial)
            ablated[outcome] += 1
            ablated_right_count += is_right
    print(f"gate: learned gates {dict(gated)}; uniform gates {dict(ablated)}")
    counts = gated["right"], ablated_right_count, gated["stalled"], ablated["stalled"]
    return {name: count / gated.total() for name, count in zip(NAMES, counts, strict=True)}

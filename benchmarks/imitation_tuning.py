"""The search that selects the baselines' defaults: `python -m benchmarks.imitation_tuning`.

Each candidate changes some defaults, and attacks once from a random start in each of eight plays
that `benchmarks.imitation` does not measure: four learned from one demonstration and four from 20.
A candidate replaces the defaults only if it has more successes.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.imitation import run_attack
from harness.baselines.demonstrations import write_demonstrations
from harness.baselines.policies import BASELINES
from harness.random_plays.generator import generate_play
from hmm_imitation import api

DEMONSTRATION_COUNTS = dict.fromkeys(range(100, 104), 1) | dict.fromkeys(range(104, 108), 20)
"""Number of demonstrations, by the play's seed."""
CANDIDATES: dict[str, list[dict[str, float]]] = {
    "replay": [
        {},
        {"slowdown": 1.0},
        {"first_kick_s": 20.0, "kick_window_s": 1.5},
        {"slowdown": 1.0, "horizon_s": 1.0, "first_kick_s": 8.0},
    ],
    "nearest neighbour": [
        {},
        {"neighbor_count": 1},
        {"neighbor_count": 1, "teammate_weight": 1.0, "kick_window_s": 0.7},
        {"neighbor_count": 1, "horizon_s": 1.0, "holder_weight": 0.0},
    ],
    "behaviour cloning": [
        {},
        {"position_noise": 0.8},
        {"noise": 0.2, "kick_window_s": 3.0},
        {"horizon_s": 1.0, "holder_weight": 0.0, "noise": 0.02, "position_noise": 0.0},
    ],
}


def evaluate_candidates(candidates: dict[str, list[dict[str, float]]]) -> None:
    """Print the outcomes of each baseline's `candidates`."""
    cases = []
    with TemporaryDirectory() as name:
        for seed, count in DEMONSTRATION_COUNTS.items():
            play = generate_play(seed)
            demonstrations = write_demonstrations(play, count, Path(name))
            team = api.learn_team(next(iter(demonstrations)))
            cases.append((play, team, list(demonstrations.values())))
    for method, overrides in candidates.items():
        for parameters in overrides:
            failures = [
                run_attack(play, team, BASELINES[method](shown, **parameters), play.seed)
                for play, team, shown in cases
            ]
            outcomes = ", ".join(failure or "ok" for failure in failures)
            print(f"{method} {parameters}: {failures.count('')} ({outcomes})", flush=True)


if __name__ == "__main__":
    evaluate_candidates(CANDIDATES)

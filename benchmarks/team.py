"""Two robots, each with its own rendered camera, reproduce a play that a third has
observed once.
"""

import joblib
import numpy as np

from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.recordings.skills import Skills
from hmm_imitation.settings import Settings
from hmm_imitation.training.attack import AttackResult
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.training.team import evaluate_team, run_attack
from hmm_imitation.values.module import create_untrained_modules

NAMES = (
    "team_success",
    "team_seconds",
    "team_pass_and_shoot",
    "team_direct_shot",
    "team_give_and_go",
    "team_untrained_modules",
)
FIRST_SEED = 10_000
PASSES = {"direct_shot": 0, "pass_and_shoot": 1, "give_and_go": 2}
OTHER_SEEDS = range(11_000, 11_020)


def is_as_demonstrated(result: AttackResult, pass_count: int) -> bool:
    """A goal after the shown order of ball holders, with exactly `passes` completed passes."""
    return result.as_shown and result.passes == pass_count


def is_play_reproduced(settings: Settings, skills: Skills, play: str, seed: int) -> bool:
    """Return whether the demonstration of `seed` is reproduced from the start of the same seed."""
    team = learn_from_demonstration(settings, skills, play, seed)
    return is_as_demonstrated(run_attack(settings, skills.modules, team, seed), PASSES[play])


def measure() -> dict[str, float]:
    """Return success rates on unseen starts, and the median duration of an attack.

    The figures named after a play use a separate demonstration for each start.
    """
    settings = Settings()
    skills = get_default_skills(settings)

    def run_attacks(team, attack_count, modules=skills.modules):
        return evaluate_team(settings, modules, team, range(FIRST_SEED, FIRST_SEED + attack_count))

    def measure_reproduction_rate(name):
        jobs = (
            joblib.delayed(is_play_reproduced)(settings, skills, name, seed) for seed in OTHER_SEEDS
        )
        return float(np.mean(joblib.Parallel()(jobs)))

    def compute_success_rate(results, pass_count):
        return float(np.mean([is_as_demonstrated(result, pass_count) for result in results]))

    team = learn_from_demonstration(settings, skills, "pass_and_shoot", FIRST_SEED)
    with joblib.parallel_config(n_jobs=-1):
        results = run_attacks(team, 100)
        return {
            "team_success": compute_success_rate(results, 1),
            "team_seconds": float(np.median([result.seconds for result in results])),
            **{f"team_{name}": measure_reproduction_rate(name) for name in PASSES},
            "team_untrained_modules": compute_success_rate(
                run_attacks(team, 4, create_untrained_modules(settings)), 1
            ),
        }

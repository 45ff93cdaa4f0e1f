"""Team success in Gazebo, with skills from the built-in simulator and one Gazebo demonstration."""

from benchmarks.team import FIRST_SEED, is_as_demonstrated
from harness.mentor_demonstrations import learn_from_demonstration
from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.settings import Settings
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.training.team import run_attack

NAMES = ("gazebo_team_success",)

SEEDS = range(FIRST_SEED, FIRST_SEED + 20)


def measure() -> dict[str, float]:
    settings, success_count = Settings(), 0
    skills = get_default_skills(settings)
    with Gazebo() as gazebo:
        team = learn_from_demonstration(
            settings, skills, "pass_and_shoot", FIRST_SEED, gazebo.episode
        )
        for seed in SEEDS:
            match = run_attack(settings, skills.modules, team, seed, world=gazebo.episode)
            print(f"  {seed}: {match}", flush=True)
            success_count += is_as_demonstrated(match, pass_count=1)
    return {"gazebo_team_success": success_count / len(SEEDS)}

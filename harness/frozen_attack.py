"""An attack without online learning and at a low frame rate, which is cheap to simulate."""

from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.teamplay.model import TeamModel
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.values.module import BehaviorModules
from hmm_imitation.world.records import Intentions, Values, Views


class _IdleRecognition(Recognition):
    def set_values(self, values: Values) -> None:
        """Ignore `values`."""

    def step(self, views: Views) -> Intentions:
        """Recognize nothing."""
        return Intentions(views.stamp, (), (), 0, views)


def create_frozen_attack(
    modules: BehaviorModules, team: TeamModel, seed: int, setup: AttackSetup, frame_rate_hz: float
) -> Attack:
    """Return an attack in which `modules` are constant and `recognition`, their input, is idle."""
    overrides = {"sim": {"frame_rate": frame_rate_hz}, "behavior": {"learn": False}}
    settings = Settings.model_validate(overrides)
    attack = Attack(settings, modules, team, seed, setup)
    for pipeline in attack.pipelines.values():
        pipeline.recognition = _IdleRecognition(settings, None)
    return attack

"""The baselines of the imitation benchmark can perform a play."""

import pytest

from harness.baselines.demonstrations import build_shown_start, write_demonstrations
from harness.baselines.policies import BASELINES
from harness.baselines.stage import install_policy
from harness.random_plays.generator import generate_play
from hmm_imitation import api
from hmm_imitation.settings import Settings
from hmm_imitation.training.attack import Attack, AttackSetup
from hmm_imitation.training.model_cache import get_default_skills


@pytest.mark.parametrize("method", BASELINES)
def test_baseline_performs_play_from_demonstrated_start(method, tmp_path):
    play, settings = generate_play(1), Settings.model_validate({"sim": {"frame_rate": 10}})
    ((path, demonstration),) = write_demonstrations(play, 1, tmp_path).items()
    setup = AttackSetup(build_shown_start(play), rendered=False)
    attack = Attack(settings, get_default_skills(settings).modules, api.learn_team(path), 0, setup)
    install_policy(attack, BASELINES[method]([demonstration]))

    while not attack.is_over:
        attack.step()

    result = attack.build_result()
    assert result.is_legal_goal
    assert [kick.robot for kick in result.kicks] == [kick.robot for kick in play.kicks]
    assert all(output.play.play == "" for output in attack.outputs.values())

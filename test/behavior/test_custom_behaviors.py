"""The manual's example of a user-defined behaviour, and rejection of invalid definitions."""

from pathlib import Path

import numpy as np
import pytest

from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings.loading import load_settings
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.evaluation import (
    build_greedy_behavior,
    get_trial_outcome,
    measure_success_rate,
    sample_evaluation_trials,
)
from hmm_imitation.training.modules import create_learner
from hmm_imitation.training.trials import (
    ACTOR,
    Trial,
    run_training_trial,
    sample_trial,
    simulate_trial,
)
from hmm_imitation.values.actions import Action
from hmm_imitation.values.module import create_untrained_module
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Pose

GUARD = Path(__file__).parents[2] / "docs/examples/guard.yaml"


def test_guarding_the_own_goal_is_learned_and_recognised(skills):
    settings, rng = load_settings(GUARD), np.random.default_rng(0)
    learner = create_learner(settings, 0, skills.modules)
    for _ in range(4 * settings.behavior.trials):
        run_training_trial(learner, "guard", sample_trial(settings, (ACTOR,), rng))
    module = learner.modules["guard"]
    trials = sample_evaluation_trials(settings, module, 30, 0)
    assert measure_success_rate(settings, "guard", module, trials) >= 0.9
    recognition, recognized = Recognition(settings, learner.get_values()), []
    for trial in trials[:10]:
        recognition.reset()
        recognized.append([])
        for simulator in simulate_trial(
            build_greedy_behavior(settings, "guard", module), "guard", trial
        ):
            agent, *_ = recognition.step(compute_views(simulator.get_scene(), settings)).agents
            recognized[-1] += filter(None, [agent.behavior])
            if get_trial_outcome(module.grid, simulator, trial) is not None:
                break
    assert sum(names[-1:] == ["guard"] for names in recognized) >= 8


def test_a_behavior_that_cannot_see_possession_never_takes_the_ball():
    settings = load_settings(GUARD)
    module = create_untrained_module(settings.behavior.behaviors["guard"])
    module.solution.policy[:] = Action.TO_BALL
    trial = Trial(Start((Placement(ACTOR, Pose(3.0, 0.0, 3.0)),), (0.0, 0.0)), 0)
    *_, simulator = simulate_trial(build_greedy_behavior(settings, "guard", module), "guard", trial)
    assert not simulator.ball.touched_by
    assert np.hypot(*simulator.get_pose(ACTOR)[:2]) < 2.0


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        ({"wind": [1]}, "unknown variable 'wind'"),
        ({"goal_distance": [2, 1]}, "positive and rising"),
        ({"ball_goal_angle": [30]}, "radians"),
        ({f"{n}_distance": [*range(1, 200)] for n in ("ball", "goal", "teammate")}, "memory"),
    ],
)
def test_invalid_behavior_definition_is_rejected(tmp_path, variables, reason):
    definition = {"target": "goal", "variables": variables, "goal": {"goal_distance": [0, 1]}}
    (path := tmp_path / "robot.yaml").write_text(
        str({"behavior": {"behaviors": {"x": definition}}})
    )
    with pytest.raises(InputError, match=reason):
        load_settings(path)

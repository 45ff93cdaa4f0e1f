"""Live learning keeps a good model under adverse conditions, and improves a poor one."""

from functools import partial
from itertools import islice

import numpy as np
import pytest

from harness.behavior_demonstrations import sample_demonstration
from harness.robot_faults import generate_clumsy_motions, step_blocked, step_off_ground
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.pipeline import Pipeline
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.demonstrations import OBSERVER, ROBOT_NAMES
from hmm_imitation.training.evaluation import evaluate_modules
from hmm_imitation.training.modules import learn_from_recording
from hmm_imitation.training.trials import (
    ACTOR,
    Trial,
    run_training_trial,
    sample_trial,
    simulate_trial,
)
from hmm_imitation.values.actions import Action
from hmm_imitation.values.counts import SUCCESS
from hmm_imitation.values.learning import solve_module
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.world.records import Pose

SETTINGS = Settings()
ROBOTS = (Placement(ACTOR, Pose(1.0, 0.0, 2.0)), Placement(OBSERVER, Pose(4.0, -3.0)))
FAULTS = {
    "off_ground": step_off_ground,
    "blocked": partial(step_blocked, can_turn=False),
    "blocked_but_turning": partial(step_blocked, can_turn=True),
}


def get_success_rate(modules, name):
    return evaluate_modules(SETTINGS, modules, [name], 8, 1)[name]


def run_with_fault(settings, modules, name, fault, holder="", rendered=False, frame_count=300):
    """Return the own tick count that `name` gains."""
    simulator = Simulator(settings, Start(ROBOTS, (3.0, 1.0), holder=holder))
    pipeline = Pipeline(settings, modules, camera=simulator.camera if rendered else None)
    pipeline.behavior.select_module(name)
    commanded = False
    for _ in range(frame_count):
        if rendered:
            cycle = pipeline.step(simulator.render_frame(ACTOR), simulator.get_odometry(ACTOR))
        else:
            cycle = pipeline.step_percepts(simulator.sample_percepts(ACTOR))
        commanded |= any(cycle.motion.velocity)
        FAULTS[fault](simulator, ACTOR, cycle.motion)
    assert commanded
    return pipeline.behavior.modules[name].own.total - modules[name].own.total


@pytest.mark.parametrize("explore", [False, True])
@pytest.mark.parametrize("fault", ["off_ground", "blocked"])
@pytest.mark.parametrize(
    ("name", "holder"), [("pass", ""), ("pass", ACTOR), ("shoot", ACTOR), ("approach_goal", "")]
)
def test_an_immobile_robot_gains_no_experience(skills, name, holder, fault, explore):
    settings = override_settings(SETTINGS, behavior={"explore": explore})
    assert run_with_fault(settings, skills.modules, name, fault, holder) == 0


def test_turning_alone_does_not_validate_a_blocked_drive(skills):
    assert run_with_fault(SETTINGS, skills.modules, "pass", "blocked_but_turning") == 0


@pytest.mark.parametrize(("name", "holder"), [("pass", ""), ("shoot", ACTOR)])
def test_wheels_off_the_ground_gain_no_experience_through_the_camera(skills, name, holder):
    assert run_with_fault(SETTINGS, skills.modules, name, "off_ground", holder, True, 120) == 0


@pytest.mark.parametrize("rendered", [False, True])
def test_a_mobile_robot_keeps_most_of_its_experience(skills, rendered):
    trial, gains = Trial(Start(ROBOTS, (-3.0, 2.0)), 0), []
    for validate_experience in (True, False):
        behavior = Behavior(SETTINGS, skills.modules, np.random.default_rng(0), validate_experience)
        next(
            s
            for s in simulate_trial(behavior, "pass", trial, rendered)
            if behavior.outcome is not None
        )
        gains.append(behavior.modules["pass"].own.total - skills.modules["pass"].own.total)
    assert gains[0] >= 0.7 * gains[1] > 0


@pytest.mark.parametrize(("opponent_y", "expected"), [(0.45, 0), (2.5, 1)])
def test_a_kick_counts_only_with_a_clear_lane(skills, opponent_y, expected):
    modules = {"shoot": create_untrained_modules(SETTINGS)["shoot"]}
    modules["shoot"].solution = skills.modules["shoot"].solution
    robots = (Placement(ACTOR, Pose(0.0, 0.0)), Placement("a", Pose(8.5, opponent_y), "opponent"))
    behavior = Behavior(SETTINGS, modules, np.random.default_rng(0))
    steps = simulate_trial(behavior, "shoot", Trial(Start(robots, holder=ACTOR), 0))
    assert next(s for s in steps if behavior.outcome is not None).has_event("kick")
    counted = behavior.modules["shoot"].own.to_transitions()
    assert counted.counts[counted.successors < 0].sum() == expected


@pytest.mark.parametrize("name", ["pass", "shoot"])
def test_a_clumsy_demonstrator_leaves_a_good_model_successful(skills, name):
    rng = np.random.default_rng(0)
    simulator = Simulator(SETTINGS, sample_trial(SETTINGS, ROBOT_NAMES, rng).start)
    pipeline = Pipeline(SETTINGS, skills.modules, observe_only=True)
    for motion in islice(generate_clumsy_motions(simulator, ACTOR, OBSERVER, name, rng), 2700):
        pipeline.step_percepts(simulator.sample_percepts(OBSERVER))
        simulator.step({ACTOR: motion})
    pipeline.behavior.solve_modules()
    assert pipeline.behavior.modules[name].observed.total > 100
    assert get_success_rate(pipeline.behavior.modules, name) == 1


def test_an_empty_model_learns_live_by_watching():
    rng = np.random.default_rng(0)
    behavior = Behavior(SETTINGS, create_untrained_modules(SETTINGS), rng)
    for _ in range(3):
        learn_from_recording(behavior, sample_demonstration(SETTINGS, "pass", rng).views)
    assert get_success_rate(behavior.modules, "pass") >= 0.75


@pytest.mark.parametrize(("name", "trial_count"), [("approach_ball", 8), ("approach_goal", 8)])
def test_an_empty_model_learns_live_by_exploring(name, trial_count):
    settings, rng = (
        override_settings(SETTINGS, behavior={"explore": True}),
        np.random.default_rng(0),
    )
    behavior = Behavior(settings, create_untrained_modules(settings), rng)
    for _ in range(trial_count):
        run_training_trial(behavior, name, sample_trial(settings, (ACTOR,), rng))
    assert get_success_rate(behavior.modules, name) == 1


def test_a_poor_model_corrects_itself_live_without_exploring():
    modules, rng = create_untrained_modules(SETTINGS), np.random.default_rng(0)
    module = modules["approach_ball"]
    module.own.add_transition(1, Action.TO_BALL, SUCCESS, 5)
    for state in range(2, module.grid.size):
        for action, drift in (Action.TO_BALL, -1.0), (Action.LEFT_OF_BALL, -3.0):
            module.own.add_transition(state, action, state, 10)
            module.own.add_drift(state, action, [drift])
    module.solution = solve_module(module, SETTINGS.behavior)
    assert get_success_rate(modules, "approach_ball") <= 0.25
    behavior = Behavior(SETTINGS, modules, rng)
    for _ in range(12):
        run_training_trial(behavior, "approach_ball", sample_trial(SETTINGS, (ACTOR,), rng))
    assert get_success_rate(behavior.modules, "approach_ball") == 1

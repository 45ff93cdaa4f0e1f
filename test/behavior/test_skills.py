"""Execution and learning of the behaviour modules."""

import numpy as np
import pytest

from harness.behavior_demonstrations import sample_demonstration
from hmm_imitation.behavior.stage import Behavior
from hmm_imitation.settings import Settings
from hmm_imitation.settings.definitions import BUILT_IN_DEFINITIONS
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.training.evaluation import (
    CachedEvaluator,
    build_greedy_behavior,
    evaluate_modules,
    evaluate_trial,
    measure_success_rate,
    sample_evaluation_trials,
)
from hmm_imitation.training.modules import create_learner, learn_from_recording
from hmm_imitation.training.trials import (
    ACTOR,
    Trial,
    get_robot_names,
    run_training_trial,
    sample_trial,
    simulate_trial,
)
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.world.records import Pose

SETTINGS = Settings()
ACTOR_PLACEMENT = Placement(ACTOR, Pose(-3.0, 0.0))


def test_the_default_modules_succeed_and_untrained_ones_do_not(skills):
    assert set(
        evaluate_modules(SETTINGS, skills.modules, list(BUILT_IN_DEFINITIONS), 5, 1).values()
    ) == {1}
    untrained = create_untrained_modules(SETTINGS)
    assert set(
        evaluate_modules(SETTINGS, untrained, list(BUILT_IN_DEFINITIONS), 2, 1).values()
    ) == {0}


def test_a_shot_is_scored_through_rendered_frames(skills):
    trial = Trial(Start((Placement(ACTOR, Pose(2.0, 1.0, 2.0)),), (4.0, -1.0)), 0)
    assert evaluate_trial(SETTINGS, "shoot", skills.modules["shoot"], trial, camera=True)


@pytest.mark.parametrize("velocity", [(-3.0, 0.0), (-2.5, 0.7), (-2.0, -0.8)])
def test_rolling_ball_is_intercepted(skills, velocity):
    behavior = build_greedy_behavior(SETTINGS, "approach_ball", skills.modules["approach_ball"])
    steps = simulate_trial(
        behavior, "approach_ball", Trial(Start((ACTOR_PLACEMENT,), (2.0, 0.0), velocity), 0)
    )
    assert next(simulator.time for simulator in steps if simulator.is_ball_held(ACTOR)) < 3.0


def test_ball_beyond_sensor_range_is_found(skills):
    short_range, trial = (
        override_settings(SETTINGS, sim={"sight": 4.0}),
        Trial(Start((ACTOR_PLACEMENT,), (-6.0, -5.0)), 0),
    )
    assert evaluate_trial(short_range, "approach_ball", skills.modules["approach_ball"], trial)


def test_keep_station_without_station_searches_for_ball(skills):
    short_range = override_settings(SETTINGS, sim={"sight": 4.0})
    behavior = build_greedy_behavior(short_range, "keep_station", skills.modules["keep_station"])
    steps = simulate_trial(
        behavior, "keep_station", Trial(Start((ACTOR_PLACEMENT,), (-6.0, -5.0)), 0)
    )
    assert any(np.hypot(s.get_pose(ACTOR).x + 6, s.get_pose(ACTOR).y + 5) < 4.1 for s in steps)


def test_no_pass_to_unmarked_obstacle(skills):
    person = Placement("person", Pose(1.0, 0.0), "obstacle")
    behavior = build_greedy_behavior(SETTINGS, "pass", skills.modules["pass"])
    *_, last = simulate_trial(
        behavior, "pass", Trial(Start((ACTOR_PLACEMENT, person), holder=ACTOR), 0)
    )
    assert not last.has_event("kick")


def test_exploration_is_off_by_default_and_speed_limited(skills):
    assert not SETTINGS.behavior.explore
    exploring = override_settings(SETTINGS, behavior={"explore": True})
    behavior = Behavior(exploring, skills.modules, np.random.default_rng(0))
    start = Start((Placement(ACTOR, Pose(3.0, 0.0)),), (4.0, 0.0))
    speeds = np.array(
        [
            (np.hypot(s.robots[ACTOR].vx, s.robots[ACTOR].vy), np.hypot(s.ball.vx, s.ball.vy))
            for s in simulate_trial(behavior, "shoot", Trial(start, 0))
        ]
    ).max(axis=0)
    assert 0.4 < speeds[0] < 1.15 * exploring.behavior.exploration_speed
    assert 2.0 < speeds[1] < 1.1 * exploring.behavior.exploration_kick + speeds[0]


@pytest.mark.parametrize("learn", [True, False])
def test_learn_setting_controls_value_updates(skills, learn):
    settings, rng = override_settings(SETTINGS, behavior={"learn": learn}), np.random.default_rng(0)
    behavior = Behavior(settings, skills.modules, rng)
    run_training_trial(behavior, "shoot", sample_trial(settings, (ACTOR,), rng))
    learn_from_recording(behavior, sample_demonstration(settings, "pass", rng).views)
    assert (behavior.get_values().version > 0) == learn


@pytest.mark.parametrize("name", DEMONSTRATED_BEHAVIORS)
def test_one_unlabelled_demonstration_gives_its_behaviour_a_value(name):
    learner = create_learner(SETTINGS, 0)
    learn_from_recording(
        learner, sample_demonstration(SETTINGS, name, np.random.default_rng(1)).views
    )
    assert learner.modules[name].solution.policy.any()
    for other in {"shoot", "pass"} - {name}:
        assert not learner.modules[other].solution.values.any()


def test_observation_enables_learning_shoot_in_two_trials():
    def train_and_evaluate(seed, with_observation):
        learner, rng = create_learner(SETTINGS, seed), np.random.default_rng(seed)
        if with_observation:
            learn_from_recording(learner, sample_demonstration(SETTINGS, "shoot", rng).views)
        for _ in range(2):
            run_training_trial(
                learner,
                "shoot",
                sample_trial(SETTINGS, get_robot_names(BUILT_IN_DEFINITIONS["shoot"]), rng),
            )
        module = learner.modules["shoot"]
        return measure_success_rate(
            SETTINGS, "shoot", module, sample_evaluation_trials(SETTINGS, module, 5, 0)
        )

    assert np.median([train_and_evaluate(seed, with_observation=False) for seed in range(5)]) <= 0.2
    assert np.median([train_and_evaluate(seed, with_observation=True) for seed in range(5)]) >= 0.8


def test_cached_evaluator_matches_uncached_evaluation():
    learner, rng, name = create_learner(SETTINGS, 0), np.random.default_rng(0), "approach_goal"
    module = learner.modules[name]
    trials = sample_evaluation_trials(SETTINGS, module, 5, 0)
    evaluator, rates = CachedEvaluator(SETTINGS, name, trials), []
    for _ in range(5):
        rates.append(evaluator.measure_success_rate(module))
        assert rates[-1] == measure_success_rate(SETTINGS, name, module, trials)
        run_training_trial(learner, name, sample_trial(SETTINGS, (ACTOR,), rng))
    assert rates[0] < rates[-1]

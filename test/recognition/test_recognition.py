"""Recognition of kinematic demonstrators in tracks tables, and of the simulated demonstrator."""

from itertools import groupby

import numpy as np
import pytest

from harness.behavior_demonstrations import sample_demonstration
from harness.idle_scenes import IDLE_CASES, detect_alarms_in_simulator, detect_alarms_in_table
from harness.kinematic_demonstrators import (
    GOAL,
    TECHNIQUES,
    KinematicDemonstrator,
    TableSampling,
    build_demonstration,
    run_behavior,
)
from hmm_imitation.experiments.tamura.recognition_scoring import (
    record_recognition,
    score_recognition,
)
from hmm_imitation.recognition.sign_rule import update_reliability
from hmm_imitation.recognition.stage import Recognition
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_method
from hmm_imitation.sim.scripted.demonstrator import DEMONSTRATED_BEHAVIORS
from hmm_imitation.training.model_cache import get_default_skills
from hmm_imitation.values.module import create_untrained_modules
from hmm_imitation.values.snapshot import create_values_snapshot
from hmm_imitation.viewpoint.views import compute_views
from hmm_imitation.world.records import Body, Player, Scene

SETTINGS = Settings()


@pytest.fixture(scope="module")
def values():
    return create_values_snapshot(get_default_skills(SETTINGS).modules)


@pytest.fixture
def recognition(values):
    return Recognition(SETTINGS, values)


@pytest.fixture
def make_demonstration(tmp_path):
    def generate_demonstration(names, sampling=None, speed=1.0, technique="turn", pause_s=0.0):
        demonstrator, rng = (
            KinematicDemonstrator(-1 - 3j, 1 + 1j, -3 + 5j, speed),
            np.random.default_rng(0),
        )
        for name in names.split():
            run_behavior(demonstrator, name, rng, technique)
            demonstrator.wait_for(pause_s)
        return build_demonstration(
            tmp_path / "tracks.csv", name, demonstrator, sampling or TableSampling(), rng
        )

    return generate_demonstration


def get_recognized_sequence(recognition, demonstration):
    return [
        name
        for name, _ in groupby(
            filter(None, record_recognition(recognition, demonstration).recognized)
        )
    ]


@pytest.mark.parametrize("name", DEMONSTRATED_BEHAVIORS)
def test_result_is_invariant_to_rate_speed_and_frame(recognition, make_demonstration, name):
    expected = ["approach_ball", name] if name in ("shoot", "pass") else [name]
    for sampling, speed in [
        (TableSampling(10), 1.0),
        (TableSampling(60, rotation=2.0, shift=30 - 9j), 2.5),
        (TableSampling(30, noise=0.02, dropped=0.2), 0.5),
    ]:
        demonstration = make_demonstration(name, sampling, speed)
        assert get_recognized_sequence(recognition, demonstration) == expected
        assert score_recognition(recognition, demonstration).exclusive_fraction > 0.7


@pytest.mark.parametrize("technique", TECHNIQUES)
@pytest.mark.parametrize("name", ["shoot", "pass"])
def test_shot_and_pass_are_distinguished_before_kick(
    recognition, make_demonstration, name, technique
):
    assert score_recognition(
        recognition, make_demonstration(name, TableSampling(noise=0.01), technique=technique)
    ).is_correct_at_kick


@pytest.mark.parametrize("name", DEMONSTRATED_BEHAVIORS)
def test_the_simulated_demonstrator_is_recognised_through_noisy_sensors(recognition, name):
    rng = np.random.default_rng(4)
    assert score_recognition(recognition, sample_demonstration(SETTINGS, name, rng)).is_correct


@pytest.mark.parametrize("case", IDLE_CASES)
def test_idle_robot_has_no_recognized_behavior(recognition, tmp_path, case):
    rng = np.random.default_rng(0)
    assert np.mean(detect_alarms_in_simulator(recognition, case, rng)) <= 0.05
    assert np.mean(detect_alarms_in_table(recognition, case, rng, tmp_path / "idle.csv")) <= 0.05


def test_behavior_sequence_is_recognized_without_boundaries(recognition, make_demonstration):
    demonstration = make_demonstration("approach_teammate shoot approach_goal")
    names = record_recognition(recognition, demonstration).recognized
    # During a sharp turn the course passes other targets, whose behaviours are recognised briefly.
    sustained = [name for name, frames in groupby(names) if name and len(list(frames)) >= 15]
    assert sustained[:3] == ["approach_teammate", "approach_ball", "shoot"]


def test_default_rule_clears_ended_behavior_and_equation_5_does_not(
    recognition, values, make_demonstration
):
    demonstration = make_demonstration("approach_goal", pause_s=3.0)
    assert record_recognition(recognition, demonstration).recognized[-1] == ""
    assert (
        record_recognition(
            Recognition(override_method(SETTINGS, "paper"), values), demonstration
        ).recognized[-1]
        != ""
    )


def test_multiple_robots_are_recognized_and_opponents_use_other_goal(recognition):
    for frame in range(45):
        distance = frame / 30
        players = (
            Player(Body("fetcher", 0.0, distance, 0.0, 1.0)),
            Player(Body("idler", 5.0, -5.0)),
            Player(Body("rival", -3.0 - distance, 0.0, -1.0, 0.0), "opponent"),
        )
        bodies = Body("ball", 0.0, 5.0), Body("goal", GOAL.real, 0.0), Body("own", -GOAL.real, 0.0)
        intentions = recognition.step(
            compute_views(Scene(round(distance * 1e9), players, *bodies), SETTINGS)
        )
    assert [agent.behavior for agent in intentions.agents] == ["approach_ball", "", "approach_goal"]


def test_without_values_nothing_is_recognised(make_demonstration):
    untrained = Recognition(SETTINGS, create_values_snapshot(create_untrained_modules(SETTINGS)))
    assert get_recognized_sequence(untrained, make_demonstration("shoot")) == []


def test_equation_5_steps_by_the_sign_and_stays_within_0_and_1():
    assert update_reliability(update_reliability(0.5, 0.1, 0.2, 0.1), 0.2, 0.9, 0.1) == 0.7
    assert [update_reliability(0.5, 0.3, after, 0.1) for after in (0.3, 0.29)] == [0.5, 0.4]
    assert (update_reliability(1.0, 0, 1, 0.1), update_reliability(0.0, 1, 0, 0.1)) == (1.0, 0.0)

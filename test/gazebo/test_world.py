"""Tests of Gazebo's physics and rendering, and comparisons with the built-in simulator."""

import math
from pathlib import Path

import numpy as np
import pytest

from harness.detection_errors import compute_90th_percentile, measure_detection_errors
from hmm_imitation.nodes.gazebo.server import Gazebo
from hmm_imitation.settings import Settings
from hmm_imitation.settings.overrides import override_settings
from hmm_imitation.sim.mentors import demonstrate
from hmm_imitation.sim.rendering.renderer import Renderer
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion, Pose, Velocity

SETTINGS = Settings()
GAZEBO_RATE_SETTINGS = override_settings(
    SETTINGS, sim={"frame_rate": SETTINGS.sim.gazebo_frame_rate}
)


@pytest.fixture(scope="module")
def gazebo(gazebo_installation):
    with Gazebo() as gazebo:
        gazebo.episode(SETTINGS, Start(create_placements((0, 1, 0), (0, 2, 0), (0, 3, 0))), 0)
        yield gazebo


def create_placements(*poses):
    return tuple(Placement(name, Pose(*pose)) for name, pose in zip("abc", poses, strict=False))


def run_simulator(simulator, motion, end_time_s):
    while simulator.time < end_time_s:
        simulator.step({"a": motion} if motion else {})
    return simulator


@pytest.mark.parametrize(
    ("start", "motion", "events"),
    [
        (Start(create_placements((0, 3, 0)), (0, 0), (2, 1)), None, []),
        (
            Start(create_placements((2, 0, math.pi)), (0, 0), (3, 0)),
            Motion(dribbler=True),
            ["catch"],
        ),
        (
            Start(create_placements((0, 0, 0)), (0.5, 0)),
            Motion(Velocity(1.2, 0, 0.8), True),
            ["catch"],
        ),
        (
            Start(create_placements((6, 0, 0)), holder="a"),
            Motion(dribbler=True, kick=7.0),
            ["kick", "goal"],
        ),
    ],
    ids=["roll", "catch", "dribble", "shoot"],
)
def test_final_state_matches_builtin_simulator(gazebo, start, motion, events):
    gazebo_result = run_simulator(gazebo.episode(SETTINGS, start, 1), motion, 1.2)
    builtin_result = run_simulator(Simulator(GAZEBO_RATE_SETTINGS, start, 1), motion, 1.2)
    assert [event.kind for event in gazebo_result.events] == events
    assert gazebo_result.events == builtin_result.events
    assert (
        max(
            map(
                abs,
                gazebo_result.get_pose("a").compute_displacement_to(builtin_result.get_pose("a")),
            )
        )
        < 0.06
    )
    assert (
        math.dist(
            (gazebo_result.ball.x, gazebo_result.ball.y),
            (builtin_result.ball.x, builtin_result.ball.y),
        )
        < 0.06
    )


def test_ball_rebounds_from_post(gazebo):
    start = Start(create_placements((0, 0, 0)), (7.0, 1.2625), (5.0, 0.0))
    ball = run_simulator(gazebo.episode(SETTINGS, start, 0), None, 1.0).ball
    assert ball.x < 8.5
    assert ball.vx < -0.5


def test_colliding_robots_push_without_overlap(gazebo):
    simulator = gazebo.episode(
        SETTINGS, Start(create_placements((0, 0, 0), (0.8, 0.1, 0)), (0, 3)), 0
    )
    run_simulator(simulator, Motion(Velocity(1.0)), 1.2)
    assert simulator.has_event("collision", "b")
    assert simulator.get_pose("b").x > 0.9
    assert math.dist(simulator.get_pose("a")[:2], simulator.get_pose("b")[:2]) > 0.49


def test_base_stops_on_command_timeout(gazebo):
    simulator = gazebo.episode(SETTINGS, Start(create_placements((0, 1, 0))), 0)
    stopped_pose = run_simulator(
        run_simulator(simulator, Motion(Velocity(1.0)), 0.5), None, 1.5
    ).get_pose("a")
    assert stopped_pose.x > 0.4
    assert run_simulator(simulator, None, 2.0).get_pose("a") == pytest.approx(
        stopped_pose, abs=1e-3
    )


def test_new_episode_reuses_server_and_resets_state(gazebo):
    process = gazebo.process
    moving_start = Start(create_placements((0, 1, 0), (1, 1, 0)), (0, 0), (6, 0))
    run_simulator(gazebo.episode(SETTINGS, moving_start, 0), Motion(Velocity(2, 0, 3)), 0.7)
    second_episode = run_simulator(
        gazebo.episode(SETTINGS, Start(create_placements((1, 1, 2)), (3, 2)), 0), None, 0.5
    )
    assert gazebo.process is process
    assert tuple(second_episode.get_pose("a")) == pytest.approx((1, 1, 2), abs=1e-3)
    assert (second_episode.ball.x, second_episode.ball.y) == pytest.approx((3, 2), abs=1e-3)


@pytest.mark.parametrize("rolling_time_s", [0.2, 0.3, 0.4])
def test_repositioned_ball_stays_at_rest(gazebo, rolling_time_s):
    start = Start(create_placements((0, 3, 0)), (0, 0), (4, 1))
    simulator = run_simulator(gazebo.episode(SETTINGS, start, 0), None, rolling_time_s)
    simulator.set_ball_position(-2, -1)
    ball = run_simulator(simulator, None, rolling_time_s + 0.3).ball
    assert (ball.x, ball.y) == pytest.approx((-2, -1), abs=1e-3)


def test_builtin_renderer_matches_gazebo_during_rotation(gazebo):
    simulator = gazebo.episode(
        SETTINGS, Start(create_placements((5, 1, 0.3), (3, -1, 0)), (6.5, 2)), 0
    )
    simulator.render_frame("a")
    gazebo_image = run_simulator(simulator, Motion(Velocity(1, 0, 2)), 0.4).render_frame("a").image
    builtin_image = (
        Renderer(SETTINGS, simulator.camera, 0).render_frame(simulator.get_scene(), "a").image
    )
    near_mask = np.hypot(*(np.indices(builtin_image.shape[:2]) - 239.5)) < 185

    def compute_ball_centroid(image):
        return np.argwhere(near_mask & (image[..., 2] > 110) & (image[..., 0] < 60)).mean(axis=0)

    assert compute_ball_centroid(gazebo_image) == pytest.approx(
        compute_ball_centroid(builtin_image), abs=1.0
    )
    assert (
        np.mean(np.abs(gazebo_image.astype(int) - builtin_image).max(axis=2)[near_mask] > 80)
        < 0.015
    )


def test_perception_detects_ball_goal_and_teammate(gazebo):
    errors = measure_detection_errors(gazebo.episode, range(2))
    assert compute_90th_percentile(errors.pop("range")) < 0.05
    assert all(compute_90th_percentile(samples) < 1.0 for samples in errors.values())


def test_mentors_pass_and_score(gazebo):
    *_, (simulator, _) = demonstrate(SETTINGS, world=gazebo.episode)
    assert [event[1:] for event in simulator.events] == [
        ("catch", "X"),
        ("kick", "X"),
        ("catch", "Y"),
        ("kick", "Y"),
        ("goal", "Y"),
    ]


def test_server_crash_is_reported_and_leaves_no_process(gazebo):
    simulator = gazebo.episode(SETTINGS, Start(create_placements((0, 1, 0))), 0)
    processes_by_role = gazebo.process._processes_by_role
    processes_by_role["server"].kill()
    with pytest.raises(InputError, match="Gazebo failed: its server process ended"):
        simulator.step({})
    gazebo.close()
    assert not any(Path(f"/proc/{process.pid}").exists() for process in processes_by_role.values())

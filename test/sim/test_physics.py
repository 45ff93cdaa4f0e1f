"""The built-in simulator's robots, ball, dribbler and kicker."""

import math

import numpy as np
import pytest

from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start, sample_start, sample_team_start
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Motion, Pose, Velocity

NOISELESS = Settings(sim={"motor_noise": 0, "odometry_drift": 0, "sensor_noise": 0})
SINGLE_ROBOT = (Placement("a", Pose()),)
DISTANT_BALL = (0.0, 5.0)


def run_for(simulator, motion, seconds):
    for _ in range(round(seconds / simulator.period)):
        simulator.step({} if motion is None else {"a": motion})
    return simulator


def get_event_kinds(simulator):
    return [event.kind for event in simulator.events]


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_a_command_acts_after_the_delay_at_any_frame_rate(rate):
    settings = Settings(sim={"motor_noise": 0, "frame_rate": rate}, robot={"max_acceleration": 10})
    simulator = run_for(
        Simulator(settings, Start(SINGLE_ROBOT, DISTANT_BALL)), Motion(Velocity(0, 0.1, 0)), 1
    )
    assert simulator.get_pose("a").y == pytest.approx(0.1 * (1 - 0.05))


def test_base_respects_speed_and_acceleration_limits():
    simulator, speeds = Simulator(NOISELESS, Start(SINGLE_ROBOT, DISTANT_BALL)), [0.0]
    for _ in range(45):
        simulator.step({"a": Motion(Velocity(9, -9, 0))})
        speeds.append(math.hypot(*simulator.get_odometry("a").velocity[:2]))
    assert max(speeds) == pytest.approx(NOISELESS.robot.max_speed)
    assert max(np.diff(speeds)) * 30 == pytest.approx(NOISELESS.robot.max_acceleration)


@pytest.mark.parametrize("silence", [None, Motion(Velocity(math.nan, 0, 0))])
def test_base_repeats_last_command_until_timeout(silence):
    simulator = run_for(
        Simulator(NOISELESS, Start(SINGLE_ROBOT, DISTANT_BALL)), Motion(Velocity(1, 0, 0)), 1
    )
    assert run_for(simulator, silence, 0.2).get_odometry("a").velocity.vx == pytest.approx(1)
    assert run_for(simulator, silence, 0.6).get_odometry("a").velocity.vx == 0


def test_odometry_starts_at_zero_and_drifts_unless_disabled():
    start, errors = Start((Placement("a", Pose(-4, 1, 1)),), DISTANT_BALL), []
    for settings in (NOISELESS, Settings()):
        simulator = run_for(Simulator(settings, start, 3), Motion(Velocity(1, 0.2, -0.5)), 8)
        odometry_pose = start.robots[0].pose.apply_displacement(simulator.get_odometry("a").pose)
        errors.append(math.dist(odometry_pose[:2], simulator.get_pose("a")[:2]))
    assert errors[0] < 1e-9
    assert 0.02 < errors[1] < 1


def test_rolling_distance_matches_friction():
    simulator = run_for(Simulator(NOISELESS, Start((), (-3, 0), (2, 0))), None, 8)
    assert simulator.ball.x + 3 == pytest.approx(2**2 / (2 * 0.35), rel=0.01)


@pytest.mark.parametrize(
    ("ball", "velocity", "dribbler", "caught"),
    [
        ((2, 0.1), (-2.5, 0), True, True),
        ((2, 0), (-2.5, 0), False, False),
        ((2, 0), (-7, 0), True, False),
        ((0, 2), (0, -2.5), True, False),
    ],
)
def test_the_dribbler_catches_only_a_moderate_ball_in_front(ball, velocity, dribbler, caught):
    simulator = run_for(
        Simulator(NOISELESS, Start(SINGLE_ROBOT, ball, velocity)), Motion(dribbler=dribbler), 1.2
    )
    assert simulator.is_ball_held("a") == caught
    assert np.dot((simulator.ball.x, simulator.ball.y), ball) > 0, "it passed through the robot"


@pytest.mark.parametrize(
    ("motion", "kept"),
    [
        (Motion(Velocity(-1, 0.5, 2.5), True), True),
        (Motion(Velocity(-2, 0, 0), True), False),
        (Motion(Velocity(0, 0, 3.5), True), False),
        (Motion(), False),
    ],
)
def test_a_robot_turns_and_reverses_with_the_ball_within_limits(motion, kept):
    simulator = run_for(Simulator(Settings(), Start(SINGLE_ROBOT, holder="a")), motion, 2)
    assert ("lose" not in get_event_kinds(simulator)) == kept


@pytest.mark.parametrize(
    ("heading", "call"), [(0, "goal"), (math.pi, "own_goal"), (0.3, "out"), (1.5, "out")]
)
def test_kick_produces_one_goal_or_out_event(heading, call):
    simulator = Simulator(NOISELESS, Start((Placement("a", Pose(0, 0, heading)),), holder="a"))
    run_for(simulator, Motion(dribbler=True, kick=6), 4)
    assert [event[1:] for event in simulator.events] == [("kick", "a"), (call, "a")]


def test_ball_rebounds_from_post():
    simulator = run_for(Simulator(NOISELESS, Start((), (7, 1.26), (6, 0))), None, 1)
    assert simulator.ball.vx < 0
    assert not simulator.events


def test_a_kick_without_the_ball_does_nothing():
    assert not run_for(
        Simulator(NOISELESS, Start(SINGLE_ROBOT, (0.6, 0))), Motion(kick=5), 1
    ).events


def test_robots_push_each_other_and_never_overlap():
    simulator = Simulator(
        NOISELESS, Start((*SINGLE_ROBOT, Placement("b", Pose(1.5, 0, 0))), DISTANT_BALL)
    )
    for _ in range(60):
        simulator.step({"a": Motion(Velocity(2, 0, 0))})
        assert simulator.get_pose("b").x - simulator.get_pose("a").x > 0.5 - 1e-9
    assert simulator.has_event("collision", "a")
    assert simulator.get_pose("b").x > 1.5


def test_simulation_is_seeded_and_independent_of_sensing():
    def simulate_final_scene(seed, with_sensing):
        simulator = Simulator(Settings(), Start(SINGLE_ROBOT, (1, 0)), seed)
        for _ in range(60):
            simulator.step({"a": Motion(Velocity(1, 0, 0.1), True)})
            if with_sensing:
                simulator.sample_percepts("a")
        return simulator.get_scene()

    assert (
        simulate_final_scene(1, True)
        == simulate_final_scene(1, False)
        != simulate_final_scene(2, False)
    )


def test_track_noise_matches_reported_sigma():
    simulator = Simulator(Settings(), Start(SINGLE_ROBOT, DISTANT_BALL))
    balls = [
        t for _ in range(500) for t in simulator.sample_percepts("a").tracks if t.kind == "ball"
    ]
    assert np.mean([t.distance for t in balls]) == pytest.approx(5, abs=0.01)
    assert np.std([t.distance for t in balls]) == pytest.approx(balls[0].distance_sigma, rel=0.15)


def test_team_starts_fill_the_own_half_at_any_heading():
    poses = np.array([r.pose for s in range(200) for r in sample_team_start(NOISELESS, s).robots])
    assert poses.min(axis=0) == pytest.approx([-8.5, -5.5, -math.pi], abs=0.2)
    assert poses.max(axis=0) == pytest.approx([0, 5.5, math.pi], abs=0.2)


def test_too_many_robots_are_rejected():
    with pytest.raises(InputError, match="no room"):
        sample_start(NOISELESS, [str(n) for n in range(400)], np.random.default_rng(0))

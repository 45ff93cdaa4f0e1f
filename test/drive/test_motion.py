"""`drive` in closed loop with the simulator: limits, obstacles and field boundaries."""

import math

import numpy as np
import pytest

from hmm_imitation.drive.stage import Drive
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import Placement, Start, sample_start
from hmm_imitation.viewpoint.stage import Viewpoint
from hmm_imitation.world.geometry import limit_length, rotate_vector
from hmm_imitation.world.records import Command, Motion, Pose, Velocity

SETTINGS = Settings()
DISTANT_BALL_POSITION = (0.0, 5.5)


def simulate_drive(
    start, controllers, duration_s, seed=0, transform_percepts=None, settings=SETTINGS
):
    """Yield the simulator and motions per step; `controllers` map a pose to a velocity."""
    simulator = Simulator(SETTINGS, start, seed)
    stages = {name: (Viewpoint(SETTINGS), Drive(settings)) for name in controllers}
    while simulator.time < duration_s:
        motions = {}
        for name, (viewpoint, stage) in stages.items():
            percepts = simulator.sample_percepts(name)
            views = viewpoint.step(
                percepts if transform_percepts is None else transform_percepts(percepts)
            )
            requested_motion = Motion(
                Velocity(*controllers[name](simulator.get_pose(name))), dribbler=True
            )
            motions[name] = stage.step(
                Command(views.stamp, "", requested_motion, views), views.stamp
            )
        simulator.step(motions)
        yield simulator, motions


def create_goto_controller(x, y, speed=2.0):
    return lambda pose: (*limit_length(*(2 * offset for offset in pose.to_local(x, y)), speed), 0.0)


def test_ground_speed_and_acceleration_are_limited():
    start, previous_velocity = Start((Placement("a", Pose()),), DISTANT_BALL_POSITION), Velocity()
    for _, motions in simulate_drive(
        start, {"a": lambda pose: (*rotate_vector(9, 0, -pose.heading), 9)}, 2
    ):
        velocity = motions["a"].velocity
        rotated_previous = rotate_vector(
            previous_velocity.vx, previous_velocity.vy, -previous_velocity.omega / 30
        )
        assert math.dist(velocity[:2], rotated_previous) * 30 <= 2.5 + 1e-6
        assert abs(velocity.omega - previous_velocity.omega) * 30 <= 10 + 1e-6
        previous_velocity = velocity
    assert math.hypot(previous_velocity.vx, previous_velocity.vy) == pytest.approx(2)
    assert previous_velocity.omega == pytest.approx(3.5)


def test_excessive_command_does_not_lose_ball():
    start = Start((Placement("a", Pose()),), holder="a")
    *_, (simulator, _) = simulate_drive(start, {"a": lambda pose: (-9, 0, 9)}, 4)
    assert not simulator.has_event("lose")


@pytest.mark.parametrize("speed", [0.4, 2])
@pytest.mark.parametrize(
    ("team", "positions", "gap"),
    [
        ("opponent", [(0, 0)], 0.1),
        ("obstacle", [(0, 0)], 0.45),
        ("opponent", [(0, -0.9), (0, 0), (0, 0.9)], 0.1),
        ("opponent", [(-0.6, -1.1), (0, -0.4), (0, 0.4), (-0.6, 1.1)], 0.1),
    ],
)
def test_robot_detours_around_obstacles(team, positions, gap, speed):
    others = (Placement(str(n), Pose(*position), team) for n, position in enumerate(positions))
    start = Start((Placement("a", Pose(-3, 0, 0.5)), *others), DISTANT_BALL_POSITION)
    for simulator, _ in simulate_drive(
        start, {"a": create_goto_controller(3, 0, speed)}, 4 + 10 / speed
    ):
        assert (
            min(math.dist(simulator.get_pose("a")[:2], position) for position in positions)
            > 0.5 + gap
        )
    assert simulator.get_pose("a")[:2] == pytest.approx((3, 0), abs=0.1)


@pytest.mark.parametrize("seed", range(6))
def test_five_robots_swap_positions_without_collision_or_deadlock(seed):
    start = sample_start(SETTINGS, "abcde", np.random.default_rng(seed), own_half=True)
    targets = {robot.name: start.robots[n - 2].pose[:2] for n, robot in enumerate(start.robots)}
    controllers = {name: create_goto_controller(*target) for name, target in targets.items()}
    *_, (simulator, _) = simulate_drive(start._replace(ball=(8, 5)), controllers, 12, seed)
    assert not simulator.has_event("collision")
    assert all(
        math.dist(simulator.get_pose(name)[:2], target_position) < 0.2
        for name, target_position in targets.items()
    )


def test_head_on_robots_pass_each_other():
    start = Start(
        (Placement("a", Pose(-3, 0, 0)), Placement("b", Pose(3, 0, math.pi))), DISTANT_BALL_POSITION
    )
    *_, (simulator, _) = simulate_drive(
        start, {"a": create_goto_controller(3, 0), "b": create_goto_controller(-3, 0)}, 7
    )
    assert not simulator.has_event("collision")
    assert (simulator.get_pose("a").x, simulator.get_pose("b").x) == pytest.approx((3, -3), abs=0.1)


def test_robot_reaches_ball_near_another_robot():
    start = Start((Placement("a", Pose(-3, 0, 0)), Placement("b", Pose(0.5, 0, 0))), (0, 0))
    for simulator, _ in simulate_drive(start, {"a": lambda pose: (1.5, 0, 0)}, 3):
        if simulator.is_ball_held("a"):
            break
    assert simulator.is_ball_held("a")


def test_approaching_robot_does_not_move_stationary_robot():
    start = Start((Placement("a", Pose(0, 6.6, 0)), Placement("b", Pose(-3, 6.3, 0))), (0, 0))
    for _, motions in simulate_drive(
        start, {"a": lambda pose: (0, 0, 0), "b": create_goto_controller(0, 6.3)}, 3
    ):
        assert motions["a"].velocity == (0, 0, 0)


def remove_pose(percepts):
    return percepts._replace(status=percepts.status._replace(pose=None))


@pytest.mark.parametrize("transform_percepts", [None, remove_pose])
@pytest.mark.parametrize("direction", [0, 0.14, 0.6, 1.6, 3, -2])
def test_robot_stays_on_field(direction, transform_percepts):
    start = Start((Placement("a", Pose(0, 0, 1)),), (-1, 1))
    controllers = {"a": lambda pose: (*rotate_vector(2, 0, direction - pose.heading), 0)}
    poses = [
        simulator.get_pose("a")
        for simulator, _ in simulate_drive(
            start, controllers, 9, transform_percepts=transform_percepts
        )
    ]
    assert all(SETTINGS.field.contains_point(x, y, 0.65) for x, y, _ in poses)
    assert not SETTINGS.field.contains_point(*poses[-1][:2], -0.5)


def remove_localization(percepts):
    return remove_pose(percepts)._replace(tracks=()) if percepts.stamp else percepts


def test_an_unlocalized_robot_stops():
    start = Start((Placement("a", Pose()),), DISTANT_BALL_POSITION)
    for _, motions in simulate_drive(
        start, {"a": create_goto_controller(8, 0, 1)}, 2, transform_percepts=remove_localization
    ):
        assert motions["a"].velocity == (0, 0, 0)


def test_blind_distance_lets_a_lost_robot_drive_that_far_on_odometry():
    settings = Settings(drive={"blind_distance": 3})
    start = Start((Placement("a", Pose()),), DISTANT_BALL_POSITION)
    controllers = {"a": create_goto_controller(8, 0, 1)}
    *_, (simulator, motions) = simulate_drive(
        start, controllers, 6, transform_percepts=remove_localization, settings=settings
    )
    assert motions["a"] == Motion()
    assert 3 < simulator.get_pose("a").x < 3.5


@pytest.mark.parametrize("turn_rate", [0, 1, -2])
@pytest.mark.parametrize("direction", [0, 0.7, 1.3, -1.6])
def test_a_held_ball_is_not_carried_over_a_line(direction, turn_rate):
    opponents = (Placement("b", Pose(7, 5.2), "opponent"), Placement("c", Pose(8, 0), "opponent"))
    start = Start((Placement("a", Pose(6, 0 if direction == 0 else 4, direction)), *opponents))
    controllers = {"a": lambda pose: (*rotate_vector(2, 0, direction - pose.heading), turn_rate)}
    for simulator, _ in simulate_drive(start._replace(holder="a"), controllers, 7):
        assert not simulator.is_ball_held("a") or SETTINGS.field.contains_point(
            *simulator.get_scene().ball[1:3]
        )


@pytest.mark.parametrize("pose", [Pose(0, 5.95, 0), Pose(8.9, 5.9, -1.6), Pose(0, 6.2, -1)])
def test_a_robot_on_a_line_moves_infield_to_turn_with_the_ball(pose):
    start, angle = Start((Placement("a", pose),), holder="a"), 0.0
    for simulator, _ in simulate_drive(start, {"a": lambda pose: (0, 0, 2)}, 6):
        angle += simulator.robots["a"].omega * simulator.period
        assert SETTINGS.field.contains_point(simulator.ball.x, simulator.ball.y)
    assert angle > math.tau
    assert simulator.is_ball_held("a")


def test_a_ball_on_a_line_is_fetched_and_stays_in_play():
    start = Start((Placement("a", Pose(0, 3, math.pi / 2)),), (0, 5.95))
    *_, (simulator, _) = simulate_drive(start, {"a": lambda pose: (2, 0, 0)}, 5)
    assert simulator.is_ball_held("a")
    assert not simulator.has_event("out")


@pytest.mark.parametrize(("teammate_vy", "is_waiting"), [(-1.0, True), (0.0, False)])
def test_holder_waits_instead_of_retreating_with_a_teammate(teammate_vy, is_waiting):
    start = Start((Placement("a", Pose()), Placement("b", Pose(0.8, 0.0, 0.0))), holder="a")
    simulator, viewpoint, drive = (
        Simulator(SETTINGS, start, 0),
        Viewpoint(SETTINGS),
        Drive(SETTINGS),
    )
    for _ in range(10):
        simulator.step({"a": Motion(dribbler=True)})
        views = viewpoint.step(simulator.sample_percepts("a"))
        # Teammates on a concave arc leave only a detour that leads backwards, to the right.
        obstacles = tuple(
            body._replace(x=x, y=y, vx=0.0, vy=teammate_vy)
            for body in views.obstacles
            for x, y in ((0.8, 0.0), (0.3, -0.6), (0.0, 0.65))
        )
        motion = Motion(Velocity(1.5), dribbler=True)
        command = Command(views.stamp, "", motion, views._replace(obstacles=obstacles))
        velocity = drive.step(command, views.stamp).velocity
    assert (math.hypot(velocity.vx, velocity.vy) < 0.01) == is_waiting

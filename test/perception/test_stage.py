"""Tracking and localization over time, on rendered frames with drifting odometry."""

import math

import numpy as np
import pytest

from hmm_imitation.perception.localization.pose_memory import PoseFix, PoseMemory
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import rotate_vector, wrap_angle
from hmm_imitation.world.records import Frame, GameState, Motion, Pose, Velocity

WHITE_GOALS = {"goal_color": "white", "own_goal_color": "white"}
START_POSE = Pose(-4.0, 1.5, 0.3)


def run_perception(
    simulator, perception, duration_s, transform_image=lambda image: image, **velocities
):
    """Simulate with `velocities` by robot name; return the percepts of every frame."""
    motions = {name: Motion(Velocity(*velocity)) for name, velocity in velocities.items()}
    history = []
    for _ in range(round(duration_s / simulator.period)):
        simulator.step(motions)
        frame = Frame(simulator.stamp, transform_image(simulator.render_frame("a").image))
        history.append(perception.step(frame, simulator.get_odometry("a")))
    return history


def add_perception(simulator):
    return simulator, Perception(simulator.settings, simulator.camera)


def select_tracks(percepts, kind):
    return [track for track in percepts.tracks if track.kind == kind]


def compute_position_error(percepts, simulator):
    return math.dist(percepts.status.pose[:2], simulator.get_pose("a")[:2])


def test_stationary_ball_has_zero_velocity_under_ego_motion(create_scene):
    history = run_perception(*add_perception(create_scene((3.0, 0.5))), 1.5, a=(1.0, -0.5, 2.0))
    balls = [select_tracks(percepts, "ball")[0] for percepts in history]
    assert len({ball.id for ball in balls}) == 1
    assert max(math.hypot(ball.vx, ball.vy) for ball in balls[10:]) < 0.25


def test_rolling_ball_velocity_is_in_robot_frame(create_scene):
    simulator, perception = add_perception(create_scene((2.0, 0.5), ball_velocity=(1.5, -1.0)))
    (ball,) = select_tracks(run_perception(simulator, perception, 0.6)[-1], "ball")
    expected_velocity = rotate_vector(
        simulator.ball.vx, simulator.ball.vy, -simulator.get_pose("a").heading
    )
    assert math.dist((ball.vx, ball.vy), expected_velocity) < 0.3


def test_undetected_ball_track_expires_after_timeout(create_scene):
    simulator, perception = add_perception(create_scene((3.0, 0.5)))
    (detected_track,) = select_tracks(run_perception(simulator, perception, 0.3)[-1], "ball")
    simulator.ball.x = 90.0
    (predicted_track,) = select_tracks(run_perception(simulator, perception, 0.6)[-1], "ball")
    assert predicted_track.id == detected_track.id
    assert math.isnan(predicted_track.column)
    assert predicted_track.confidence < detected_track.confidence
    assert predicted_track.distance_sigma > detected_track.distance_sigma
    assert not select_tracks(run_perception(simulator, perception, 0.6)[-1], "ball")


def test_track_ids_persist_through_occlusion(create_scene):
    simulator, perception = add_perception(
        create_scene(None, ("teammate", 2.0, 0.0), ("teammate", 4.0, -0.4))
    )
    history = run_perception(simulator, perception, 3.0, r1=(0.0, -1.0, 0.0))

    def list_teammate_ids(percepts):
        return [
            teammate.id
            for teammate in sorted(select_tracks(percepts, "teammate"), key=lambda t: t.distance)
        ]

    assert any(track.age > 0.1 for percepts in history for track in percepts.tracks)
    assert len(list_teammate_ids(history[0])) == 2
    assert all(list_teammate_ids(percepts) == list_teammate_ids(history[0]) for percepts in history)


def test_backward_time_jump_resets_tracks(create_scene):
    simulator, perception = add_perception(create_scene((3.0, 0.5)))
    run_perception(simulator, perception, 0.3)
    assert not select_tracks(perception.step(create_scene(None).render_frame("a")), "ball")


def test_repeated_image_sets_frozen_status(create_scene):
    simulator, perception = add_perception(create_scene((3.0, 0.5)))
    assert not any(
        percepts.status.frozen for percepts in run_perception(simulator, perception, 0.5)
    )
    frozen_image = simulator.render_frame("a").image
    assert run_perception(simulator, perception, 0.4, lambda _: frozen_image)[-1].status.frozen


def test_colored_goals_localize_without_initial_pose(create_scene):
    simulator, perception = add_perception(create_scene(None, observer_pose=START_POSE))
    last_percepts = run_perception(simulator, perception, 0.3)[-1]
    (goal,) = select_tracks(last_percepts, "goal")
    assert compute_position_error(last_percepts, simulator) < 0.1
    assert goal.distance == pytest.approx(math.hypot(13.0, 1.5), abs=0.15)


def test_white_goals_require_initial_pose(create_scene):
    simulator, perception = add_perception(
        create_scene(None, observer_pose=START_POSE, settings=Settings(field=WHITE_GOALS))
    )
    for percepts in run_perception(simulator, perception, 0.5):
        assert percepts.status.pose is None
        assert not select_tracks(percepts, "goal")
    perception.set_pose(Pose(START_POSE.x + 0.4, START_POSE.y - 0.3, START_POSE.heading + 0.2))
    history = run_perception(simulator, perception, 4.0, a=(1.5, 0.3, -0.3))
    assert all(percepts.status.pose is not None for percepts in history[5:])
    assert compute_position_error(history[-1], simulator) < 0.08


def test_start_pose_resolves_field_symmetry(create_scene):
    mirrored = Pose(heading=math.pi).apply_displacement(START_POSE)
    settings = Settings(field=WHITE_GOALS, robot={"start_pose": mirrored})
    last_percepts = run_perception(
        *add_perception(create_scene(None, observer_pose=START_POSE, settings=settings)), 0.3
    )[-1]
    assert math.dist(last_percepts.status.pose[:2], mirrored[:2]) < 0.1


@pytest.mark.parametrize("before", [0.0, 0.3])
def test_swapping_ends_rotates_pose_before_and_after_first_frame(create_scene, before):
    settings = Settings(field=WHITE_GOALS, robot={"start_pose": START_POSE})
    simulator, perception = add_perception(
        create_scene(None, observer_pose=START_POSE, settings=settings)
    )
    run_perception(simulator, perception, before)
    perception.set_game_state(GameState(0, True, "-x"))
    pose = run_perception(simulator, perception, 0.3)[-1].status.pose
    assert math.dist(pose[:2], (-START_POSE.x, -START_POSE.y)) < 0.1
    assert abs(wrap_angle(pose.heading - START_POSE.heading - math.pi)) < 0.03


@pytest.mark.parametrize(("goal_attacked", "sign"), [("+x", 1), ("-x", -1)])
def test_pose_memory_replaces_start_pose_after_reset(create_scene, goal_attacked, sign):
    mirrored = Pose(heading=math.pi).apply_displacement(START_POSE)
    settings = Settings(field=WHITE_GOALS, robot={"start_pose": mirrored})
    simulator = create_scene(None, observer_pose=START_POSE, settings=settings)
    memory = PoseMemory(PoseFix(START_POSE))
    perception = Perception(settings, simulator.camera, memory)
    perception.set_game_state(GameState(0, True, goal_attacked))
    for _ in range(2):
        pose = run_perception(simulator, perception, 0.3)[-1].status.pose
        assert math.dist(pose[:2], (sign * START_POSE.x, sign * START_POSE.y)) < 0.1
        assert math.dist(memory.fix.pose[:2], START_POSE[:2]) < 0.1
        perception.reset()


def test_pose_memory_is_ignored_after_an_odometry_reset(create_scene):
    settings = Settings(field=WHITE_GOALS, perception={"pose_restore_distance": 1.0})
    simulator = create_scene(None, observer_pose=START_POSE, settings=settings)
    shift = Pose(2.0)
    fix = PoseFix(START_POSE.apply_displacement(shift), shift)
    perception = Perception(settings, simulator.camera, PoseMemory(fix))
    assert run_perception(simulator, perception, 0.3)[-1].status.pose is None


def test_kidnapped_robot_reports_no_wrong_pose(create_scene):
    settings = Settings(field=WHITE_GOALS, robot={"start_pose": START_POSE})
    rng = np.random.default_rng(0)
    for _ in range(6):
        simulator, perception = add_perception(
            create_scene(None, observer_pose=START_POSE, settings=settings)
        )
        run_perception(simulator, perception, 0.2)
        robot = simulator.robots["a"]
        robot.x, robot.y, robot.heading = rng.uniform((-1, -5, -3), (3, 5, 3)).tolist()
        last_percepts = run_perception(simulator, perception, 1.5)[-1]
        assert (
            last_percepts.status.pose is None
            or compute_position_error(last_percepts, simulator) < 0.2
        )


def test_pose_expires_without_lines_and_recovers(create_scene):
    settings = Settings(field=WHITE_GOALS, robot={"start_pose": START_POSE})
    simulator, perception = add_perception(
        create_scene(None, observer_pose=START_POSE, settings=settings)
    )
    run_perception(simulator, perception, 0.3)
    assert (
        run_perception(simulator, perception, 2.0, np.zeros_like, a=(0.5, 0, 0))[-1].status.pose
        is None
    )
    assert compute_position_error(run_perception(simulator, perception, 0.5)[-1], simulator) < 0.1


def test_game_state_overrides_team_color(create_scene):
    simulator, perception = add_perception(create_scene(None, ("teammate", 2.0, 0.0)))
    perception.set_game_state(GameState(0, True, team_color="magenta"))
    assert select_tracks(run_perception(simulator, perception, 0.1)[-1], "opponent")
    with pytest.raises(InputError, match="team_color is 'plaid'"):
        perception.set_game_state(GameState(0, True, team_color="plaid"))


@pytest.mark.parametrize("field", [WHITE_GOALS, {}])
@pytest.mark.parametrize(
    "observer_pose", [Pose(3.5, 0.0, 0.0), Pose(6.0, 0.0, 0.0), Pose(7.0, -2.5, 0.0)]
)
def test_person_in_goal_is_obstacle_but_goal_is_not(create_scene, field, observer_pose):
    settings, (x, y) = (
        Settings(field=field, robot={"start_pose": observer_pose}),
        observer_pose.to_local(9.2, 0.2),
    )
    for people in ([], [("obstacle", math.hypot(x, y), math.atan2(y, x))]):
        last_percepts = run_perception(
            *add_perception(
                create_scene(None, *people, observer_pose=observer_pose, settings=settings)
            ),
            0.3,
        )[-1]
        assert len(select_tracks(last_percepts, "obstacle")) == len(people)

"""Detection in single rendered frames."""

import math

import cv2
import numpy as np
import pytest

from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.geometry import wrap_angle
from hmm_imitation.world.records import Frame, Pose

CAMERA = create_simulated_camera()
OTHER_CAMERA = create_simulated_camera(803, 601).model_copy(
    update={"mirrored": False, "ahead": 1.0, "center": (380.2, 310.7), "mount_height": 0.6}
)


def detect_scene(simulator, transform_image=lambda image: image):
    detector = Detector(simulator.settings, simulator.camera)
    return detector.detect_objects(transform_image(simulator.render_frame("a").image))


def assert_polar_position(
    detection, distance, bearing, relative_tolerance=0.03, angle_tolerance=0.01
):
    assert detection.distance == pytest.approx(distance, rel=relative_tolerance)
    assert abs(wrap_angle(detection.bearing - bearing)) < angle_tolerance


@pytest.mark.parametrize("camera", [CAMERA, OTHER_CAMERA])
@pytest.mark.parametrize("ball", [(0.5, 0.3), (1.5, 2.0), (4.0, -1.5), (9.0, -0.3)])
def test_ball_distance_and_bearing_are_accurate(create_scene, camera, ball):
    assert_polar_position(detect_scene(create_scene(ball, camera=camera)).balls[0], *ball)


def test_ball_between_scan_rays_is_detected(create_scene):
    for distance in (3.3, 6.0, 9.5):
        for bearing in np.radians(np.arange(-20, -17.9, 0.25)):
            assert_polar_position(
                detect_scene(create_scene((distance, bearing))).balls[0], distance, bearing
            )


def test_objects_at_bearing_wraparound_are_detected_once(create_scene):
    unmasked_camera = CAMERA.model_copy(update={"masks": ()})
    (ball,) = detect_scene(create_scene((2.0, math.pi), camera=unmasked_camera)).balls
    (robot,) = detect_scene(
        create_scene(None, ("opponent", 2.0, math.pi), camera=unmasked_camera)
    ).robots
    assert_polar_position(ball, 2.0, math.pi)
    assert_polar_position(robot, 2.0, math.pi)


def test_robots_are_classified_by_marker_and_measured_to_center(create_scene):
    others = [("teammate", 1.2, 0.2), ("opponent", 3.0, 2.0), ("obstacle", 4.0, -1.6)]
    robots = detect_scene(create_scene(None, *others)).robots
    assert [robot.kind for robot in robots] == [team for team, *_ in others]
    for robot, (_, *polar_position) in zip(robots, others, strict=True):
        assert_polar_position(robot, *polar_position)


def test_ball_in_own_dribbler_is_measured_from_far_edge(create_scene):
    assert_polar_position(
        detect_scene(create_scene(None, holder="a")).balls[0], 0.36, 0.0, angle_tolerance=0.03
    )


def test_ball_held_by_facing_robot_is_detected(create_scene):
    simulator = create_scene(None, ("opponent", 3.0, 0.5), holder="r0")
    assert_polar_position(detect_scene(simulator).balls[0], 3.0 - 0.36, 0.5)


def test_half_occluded_ball_has_correct_bearing(create_scene):
    edge_bearing = math.asin(0.25 / 1.5)
    assert_polar_position(
        detect_scene(create_scene((3.0, edge_bearing), ("opponent", 1.5, 0.0))).balls[0],
        3.0,
        edge_bearing,
        0.06,
        0.012,
    )


def test_ball_fragments_are_merged(create_scene):
    simulator = create_scene((1.5, 0.0))

    def draw_dark_band(image):
        image[150:220, 319:321] = 30
        return image

    (ball,) = detect_scene(simulator, draw_dark_band).balls
    assert_polar_position(ball, 1.5, 0.0)


def test_motion_blurred_ball_is_detected_at_its_center(create_scene):
    ball = detect_scene(create_scene((2.5, 0.0)), lambda image: cv2.blur(image, (13, 1))).balls[0]
    assert_polar_position(ball, 2.5, 0.0, relative_tolerance=0.05)


@pytest.mark.parametrize("gains", [(0.35,) * 3, (1.7,) * 3, (0.7, 1.0, 1.3), (1.3, 1.0, 0.75)])
def test_detection_is_invariant_to_illumination(create_scene, gains):
    simulator = create_scene((3.0, 0.5), ("teammate", 2.0, -1.5))
    detections = detect_scene(simulator, lambda image: cv2.transform(image, np.diag(gains)))
    assert_polar_position(detections.balls[0], 3.0, 0.5)
    assert [robot.kind for robot in detections.robots if robot.distance < 5] == ["teammate"]


def test_yellow_ball_is_distinguished_from_yellow_goal(create_scene):
    settings, observer_pose = Settings(field={"ball_color": "yellow"}), Pose(-5.0, 0.0, math.pi)
    detections = detect_scene(
        create_scene((2.0, 0.1), settings=settings, observer_pose=observer_pose)
    )
    assert_polar_position(detections.balls[0], 2.0, 0.1)
    assert not detect_scene(
        create_scene(None, settings=settings, observer_pose=observer_pose)
    ).balls
    assert "own_goal" in [goal.kind for goal in detections.goals]


def test_clutter_beyond_carpet_is_not_detected_as_ball(create_scene):
    for seed in range(25):
        observer_pose = sample_start(Settings(), "a", np.random.default_rng(seed)).robots[0].pose
        simulator = create_scene(None, observer_pose=observer_pose, seed=seed)
        tracks = Perception(Settings(), CAMERA).step(simulator.render_frame("a")).tracks
        assert "ball" not in [track.kind for track in tracks]


def test_sigmas_cover_errors_and_stay_small(create_scene):
    rng, errors = np.random.default_rng(0), []
    for seed in range(30):
        distance, bearing = rng.uniform(0.6, 8.0), rng.uniform(-0.9, 0.1)
        percepts = Perception(Settings(), CAMERA).step(
            create_scene((distance, bearing), seed=seed).render_frame("a")
        )
        ball = percepts.tracks[0]
        errors.append(
            [
                (ball.distance - distance) / ball.distance_sigma,
                (ball.bearing - bearing) / ball.bearing_sigma,
            ]
        )
        assert ball.distance_sigma < 0.06 * distance
    assert np.abs(errors).max() < 2.5


def test_uncalibrated_camera_is_reflected_in_status_and_sigmas(create_scene):
    uncalibrated_camera = CAMERA.model_copy(
        update={"distances_calibrated": False, "oriented": False}
    )
    percepts = Perception(Settings(), uncalibrated_camera).step(
        create_scene((2.0, 0.3)).render_frame("a")
    )
    assert not percepts.status.calibrated
    assert percepts.status.pose is None
    assert percepts.tracks[0].distance_sigma > 1.0
    assert percepts.tracks[0].bearing_sigma == math.pi


def test_camera_scales_to_resolution_and_rejects_other_aspect_ratio(create_scene):
    perception = Perception(Settings(), CAMERA)
    large_frame = create_scene((3.0, 0.5), camera=create_simulated_camera(1280, 960)).render_frame(
        "a"
    )
    assert_polar_position(perception.step(large_frame).tracks[0], 3.0, 0.5)
    with pytest.raises(InputError, match=r"1280x900.*640x480"):
        perception.step(Frame(1, large_frame.image[:900]))


@pytest.mark.parametrize("kind", ["black", "white", "orange", "noise"])
def test_blank_or_noise_image_has_no_ball(kind):
    noise = np.random.default_rng(0).integers(0, 256, (480, 640, 3))
    color = {"black": 0, "white": 255, "orange": (0, 110, 255), "noise": noise}[kind]
    image = (np.zeros((480, 640, 3)) + color).astype(np.uint8)
    percepts = Perception(Settings(), CAMERA).step(Frame(0, image))
    assert percepts.status.pose is None
    assert "ball" not in [track.kind for track in percepts.tracks]

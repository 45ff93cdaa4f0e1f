"""Calibration on rendered frames with known camera geometry, and on real frames."""

import math
import re

import cv2
import numpy as np
import pytest

from harness.ball_scoring import evaluate_still_images
from harness.camera_errors import measure_line_distances
from harness.vision_datasets import AUGMENTATIONS, load_dataset
from hmm_imitation.perception.calibration.procedure import CalibrationHints, calibrate_camera
from hmm_imitation.perception.calibration.profiles import (
    TILTS_RAD,
    compute_unified_radii,
    to_camera_fields,
)
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.scan_pattern import compute_visibility_mask
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.camera import Venue, create_simulated_camera, create_strut_mask
from hmm_imitation.world.errors import InputError

CENTER = (301.3, 252.6)
TRUE_CAMERA = create_simulated_camera().model_copy(
    update=to_camera_fields(compute_unified_radii(TILTS_RAD, 205.0, 1.0))
    | {"center": CENTER, "rim": 222.0, "body": (36.0,), "masks": (), "ahead": 2.0}
)


def render_frames(frame_count, camera=TRUE_CAMERA, settings=None):
    settings, rng = settings or Settings(), np.random.default_rng(3)
    starts = (sample_start(settings, ("a", "b"), rng) for _ in range(frame_count))
    return [
        Simulator(settings, start, 1, camera=camera).render_frame("a").image for start in starts
    ]


def compute_distance_errors(estimated_camera, true_camera=TRUE_CAMERA):
    distances = np.arange(1.0, 7.0)[:, None]
    pixels = true_camera.to_pixels(np.arange(6), np.arctan2(distances, true_camera.mount_height))
    return np.abs(
        estimated_camera.mount_height
        * np.tan(estimated_camera.to_directions(*pixels)[1])
        / distances
        - 1
    )


def test_center_rim_body_and_struts_are_estimated_from_one_frame(create_scene):
    image = create_scene((2.0, 0.5), camera=TRUE_CAMERA).render_frame("a").image
    struts = [np.int32(create_strut_mask(CENTER, angle, (2, 5), 222)) for angle in (0.5, 2.6, 4.7)]
    cv2.fillPoly(image, struts, (25, 25, 25))
    camera = calibrate_camera([image], CalibrationHints(), Settings()).camera
    assert math.dist(camera.center, CENTER) < 1.5
    assert camera.rim == pytest.approx(222, abs=7)
    assert all(31 < radius < 39 for radius in camera.body)
    strut_pixels = cv2.fillPoly(np.zeros((480, 640), np.uint8), struts, 1) > 0
    assert compute_visibility_mask(camera)[strut_pixels].mean() < 0.15
    assert not camera.oriented


def test_center_is_found_when_mirror_is_cropped():
    camera = calibrate_camera(
        [image[90:390, 100:480] for image in render_frames(3)], CalibrationHints(), Settings()
    ).camera
    assert math.dist(camera.center, np.subtract(CENTER, (100, 90))) < 1.5
    assert camera.rim > 215


def test_distances_are_calibrated_from_field_lines():
    camera, notes = calibrate_camera(render_frames(6), CalibrationHints(), Settings())
    assert camera.distances_calibrated
    assert compute_distance_errors(camera).max() < 0.02
    assert any("18x12" in note for note in notes)


def test_scaled_field_calibrates_only_with_explicit_size():
    markings = {"circle_radius": 1.2, "goal_area": (0.45, 2.34), "penalty_area": (1.35, 4.14)}
    small_field_settings = Settings(field={"length": 10.8, "width": 7.2, **markings})
    images = render_frames(5, settings=small_field_settings)
    camera, notes = calibrate_camera(images, CalibrationHints(), Settings())
    assert not camera.distances_calibrated
    assert re.search(r"lines is refused: \D*\d.*\d.*(needed|accepted)", notes[-1])
    camera = calibrate_camera(images, CalibrationHints(), small_field_settings).camera
    assert camera.distances_calibrated
    assert compute_distance_errors(camera).max() < 0.03


def test_measured_pairs_calibrate_distances_at_other_mount_height():
    low_camera = TRUE_CAMERA.model_copy(update={"mount_height": 0.55, "body": (50.0,)})
    distances = np.array([0.5, 1, 2, 3, 4.5, 6.5])
    pairs = np.c_[
        np.interp(np.arctan2(distances, 0.55), low_camera.tilts, low_camera.radii), distances
    ]
    camera = calibrate_camera(
        render_frames(2, low_camera), CalibrationHints(mirror=pairs, mount_height=0.55), Settings()
    ).camera
    assert camera.distances_calibrated
    assert compute_distance_errors(camera, low_camera).max() < 0.05


@pytest.mark.parametrize("scale", [0.6, 3.0])
def test_table_for_other_image_size_leaves_distances_uncalibrated(scale):
    distances = np.array([0.5, 1, 2, 4])
    radii = scale * np.interp(np.arctan2(distances, 0.8), TRUE_CAMERA.tilts, TRUE_CAMERA.radii)
    camera, notes = calibrate_camera(
        render_frames(1), CalibrationHints(mirror=np.c_[radii, distances]), Settings()
    )
    assert not camera.distances_calibrated
    assert any("contradicts" in note for note in notes)


@pytest.mark.parametrize(("ahead", "mirrored"), [(2.0, True), (-0.7, False)])
def test_orientation_is_calibrated_from_ahead_and_left_images(create_scene, ahead, mirrored):
    rig = TRUE_CAMERA.model_copy(update={"ahead": ahead, "mirrored": mirrored})
    ahead_image, left, test_image = (
        create_scene((1.5, bearing), camera=rig).render_frame("a").image
        for bearing in (0, 1.4, -2.2)
    )
    camera = calibrate_camera(
        [test_image],
        CalibrationHints(mirror=TRUE_CAMERA, orientation_images=(ahead_image, left)),
        Settings(),
    ).camera
    assert camera.oriented
    assert Detector(Settings(), camera).detect_objects(test_image).balls[
        0
    ].bearing == pytest.approx(-2.2, abs=0.01)


@pytest.mark.parametrize(
    ("left", "problem"), [((1.5, 0.2), "11 degrees apart"), (None, "--left shows no")]
)
def test_invalid_orientation_images_are_rejected(create_scene, left, problem):
    orientation_images = tuple(
        create_scene(ball, camera=TRUE_CAMERA).render_frame("a").image
        for ball in ((1.5, 0.0), left)
    )
    with pytest.raises(InputError, match=problem):
        calibrate_camera(
            [orientation_images[0]],
            CalibrationHints(mirror=TRUE_CAMERA, orientation_images=orientation_images),
            Settings(),
        )


def test_yellow_ball_is_calibrated_under_dim_warm_light(create_scene):
    settings = Settings(field={"ball_color": "yellow", "own_goal_color": "white"})
    near_image, far_image = (
        cv2.transform(
            create_scene(ball, camera=TRUE_CAMERA, settings=settings).render_frame("a").image,
            np.diag([0.3, 0.4, 0.5]),
        )
        for ball in ((1.5, 0.0), (6.0, -0.4))
    )
    camera = calibrate_camera(
        [near_image], CalibrationHints(Venue(ball_color="yellow"), TRUE_CAMERA), Settings()
    ).camera
    assert camera.colors.ball.hue < 52
    assert Detector(settings, camera).detect_objects(far_image).balls[0].distance == pytest.approx(
        6, rel=0.05
    )


def test_held_ball_is_excluded_from_body_mask(create_scene):
    image = create_scene(None, camera=TRUE_CAMERA, holder="a").render_frame("a").image
    camera = calibrate_camera([image], CalibrationHints(mirror=TRUE_CAMERA), Settings()).camera
    assert Detector(Settings(), camera).detect_objects(image).balls[0].distance == pytest.approx(
        0.36, abs=0.03
    )


def test_missing_ball_keeps_nominal_color_and_adds_note(create_scene):
    camera, notes = calibrate_camera(
        [create_scene(None, camera=TRUE_CAMERA).render_frame("a").image],
        CalibrationHints(),
        Settings(),
    )
    assert camera.colors.ball is None
    assert any("no orange ball was seen" in note for note in notes)


@pytest.mark.parametrize(
    ("color", "problem"), [((90, 60, 160), "no green carpet"), ((50, 140, 50), "no robot")]
)
def test_image_without_mirror_is_rejected(color, problem):
    with pytest.raises(InputError, match=problem):
        calibrate_camera([np.full((240, 320, 3), color, np.uint8)], CalibrationHints(), Settings())


@pytest.mark.parametrize(
    ("name", "copy"),
    [("minho/cam2016", "mirrored"), ("minho/cam2016", "yellow"), ("minho/cam2017", "small")],
)
def test_real_balls_are_detected_after_one_calibration(data_directory, name, copy):
    rig = AUGMENTATIONS[copy](load_dataset(data_directory, name))
    camera = rig.run_calibration()
    assert np.mean(evaluate_still_images(rig, camera)) >= 0.9
    assert not camera.distances_calibrated


def test_real_yellow_goal_is_detected(data_directory):
    images = [
        cv2.imread(str(file))
        for file in sorted((data_directory / "omni/carpenoctem").glob("*.png"))
    ]
    camera = calibrate_camera(images, CalibrationHints(), Settings()).camera
    goals = Detector(Settings(), camera).detect_objects(images[0]).goals
    assert len(camera.masks) == 3
    assert [(goal.kind, goal.column > 450) for goal in goals] == [("own_goal", True)]


def test_spare_ball_and_box_at_image_border_are_no_goal(data_directory):
    _, image = cv2.VideoCapture(str(data_directory / "omni/iris/field.mp4")).read()
    camera = calibrate_camera([image], CalibrationHints(), Settings()).camera
    assert not Detector(Settings(), camera).detect_objects(image).goals


def test_yellow_ball_is_detected_despite_yellow_line_fringes(data_directory):
    image = cv2.imread(str(data_directory / "omni/carpenoctem/log-image-0002.png"))
    cv2.circle(image, (380, 275), 11, (45, 170, 180), -1, cv2.LINE_AA)
    camera = calibrate_camera(
        [image], CalibrationHints(Venue(ball_color="yellow")), Settings()
    ).camera
    ball = Detector(Settings(field={"ball_color": "yellow"}), camera).detect_objects(image).balls[0]
    assert math.dist((ball.column, ball.row), (380, 275)) < 2


def test_real_line_distances_match_measurements(data_directory):
    expected_distances, measured_distances, _ = measure_line_distances(data_directory).T
    assert np.abs(measured_distances / expected_distances - 1).max() < 0.12

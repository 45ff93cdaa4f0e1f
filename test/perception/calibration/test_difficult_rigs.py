"""Calibration on degraded frames, with distractors, and its refusals."""

import math

import cv2
import numpy as np
import pytest

from harness.hard_frames import list_faults, load_hard_frames
from harness.real_line_fit import calibrate_from_lines, measure_localization_errors
from hmm_imitation import api
from hmm_imitation.perception.calibration.procedure import CalibrationHints, calibrate_camera
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import ImageCorrection, Venue, create_simulated_camera
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.records import Frame

CAMERA = create_simulated_camera()
DISTANCES_M = np.array([0.5, 1, 2, 4, 8])
PAIRS = np.c_[np.interp(np.arctan2(DISTANCES_M, 0.8), CAMERA.tilts, CAMERA.radii), DISTANCES_M]
HINTS = CalibrationHints(mirror=PAIRS)


@pytest.fixture(scope="module")
def ball_image(create_scene):
    return create_scene((1.5, 0.5)).render_frame("a").image


@pytest.fixture
def empty_image(create_scene):
    return create_scene(None).render_frame("a").image.copy()


@pytest.mark.parametrize(
    ("gains", "glare", "noise_sigma"),
    [
        pytest.param(0.3, (90, 75, 95), 0, id="pale_and_pink"),
        pytest.param(0.35, (70, 60, 70), 14, id="pale_and_noisy"),
        pytest.param((0.45, 0.25, 0.2), (14, 4, 0), 1, id="dark_and_blue"),
        pytest.param(1.6, (50, 50, 50), 0, id="overexposed"),
    ],
)
def test_center_body_and_ball_are_found_in_degraded_frame(ball_image, gains, glare, noise_sigma):
    noise = np.random.default_rng(0).normal(0, noise_sigma, ball_image.shape)
    image = (ball_image * np.array(gains) + glare + noise).clip(0, 255).astype(np.uint8)
    camera = calibrate_camera([image], HINTS, Settings()).camera
    detections = Detector(Settings(), camera).detect_objects(image)
    assert math.dist(camera.center, CAMERA.center) < 3
    assert max(camera.body) < CAMERA.body[0] + 10
    assert detections.balls[0].distance == pytest.approx(1.5, rel=0.1)


def test_plain_frame_gets_no_correction(ball_image):
    assert calibrate_camera([ball_image], HINTS, Settings()).camera.correction == ImageCorrection()


def test_person_beside_robot_is_neither_center_nor_masked(empty_image):
    cv2.ellipse(empty_image, (385, 255), (55, 34), 10, 0, 360, (40, 30, 30), -1)
    camera = calibrate_camera([empty_image], HINTS, Settings()).camera
    assert math.dist(camera.center, CAMERA.center) < 3
    assert max(camera.body) < CAMERA.body[0] + 10


def test_shirt_is_not_learned_as_ball(empty_image):
    cv2.rectangle(empty_image, (380, 222), (440, 258), (30, 30, 30), -1)
    cv2.rectangle(empty_image, (398, 230), (418, 250), (30, 110, 240), -1)
    camera, notes = calibrate_camera([empty_image], HINTS, Settings())
    assert camera.colors.ball is None
    assert any("no orange ball was seen" in note for note in notes)


@pytest.mark.parametrize(
    ("gain", "center", "problem"),
    [
        (1, (400.0, 300.0), r"no robot at the centre \(400, 300\): \d+% .* at most 60%"),
        (40, None, r"\d+% of the central pixels are green, 8% are needed; .* reduce the exposure"),
    ],
)
def test_refusal_gives_value_and_limit_and_writes_nothing(
    tmp_path, ball_image, gain, center, problem
):
    image = (ball_image * float(gain) + 4 * gain).clip(0, 255).astype(np.uint8)
    cv2.imwrite(str(tmp_path / "frame.png"), image)
    with pytest.raises(InputError, match=problem):
        api.calibrate(tmp_path / "frame.png", tmp_path / "c.yaml", ball="orange", center=center)
    assert [path.name for path in tmp_path.iterdir()] == ["frame.png"]


def test_hard_frames_have_no_faults(data_directory):
    faults = {}
    for frame in load_hard_frames(data_directory):
        image = cv2.imread(str(data_directory / "omni" / frame.file))
        hints = CalibrationHints(Venue(ball_color=frame.ball_color))
        camera = calibrate_camera([image], hints, Settings()).camera
        tracks = Perception(Settings(), camera).step(Frame(0, image)).tracks
        detections = [(track.kind, track.column, track.row) for track in tracks]
        faults[frame.file] = list_faults(frame, camera, detections)
    assert faults == {file: [] for file in faults}


def test_real_line_fit_localizes_within_measured_distances(data_directory, tmp_path):
    frames = data_directory / "omni/minho/line_distance"
    camera = calibrate_from_lines(frames, tmp_path)
    assert camera.colors.ball is None
    assert np.abs(measure_localization_errors(frames, camera)).max() < 0.06


def test_real_line_fit_succeeds_despite_cable(data_directory, tmp_path):
    camera = calibrate_from_lines(data_directory / "omni/minho/cam2017", tmp_path)
    distances = camera.mount_height * np.tan(np.interp([155, 195], camera.radii, camera.tilts))
    assert camera.distances_calibrated
    assert distances == pytest.approx([1, 2], rel=0.1)

"""Front camera detection, on images rendered with OpenCV's projection."""

import math

import cv2
import numpy as np
import pytest

from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import create_simulated_camera
from hmm_imitation.world.colors import ColorRange, Palette
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.intrinsics import CameraIntrinsics
from hmm_imitation.world.records import Frame

CAMERA_MATRIX = (620.0, 0.0, 325.0, 0.0, 615.0, 235.0, 0.0, 0.0, 1.0)
PINHOLE = CameraIntrinsics(640, 480, CAMERA_MATRIX, (-0.25, 0.08, 0.001, -0.001, 0.0))
FISHEYE = CameraIntrinsics(640, 480, CAMERA_MATRIX, (0.05, -0.02, 0.0, 0.0), "equidistant")


def render_front_image(
    distance, bearing, lens=PINHOLE, height=0.11, ground_bgr=(50, 135, 45), ball_bgr=(20, 110, 245)
):
    perception_settings = Settings().perception
    center = [distance * math.cos(bearing), distance * math.sin(bearing), height]
    sphere = np.random.default_rng(0).normal(size=(3000, 3))
    sphere *= 0.11 / np.linalg.norm(sphere, axis=1, keepdims=True)
    ahead, left, up = (center + sphere - perception_settings.front_position).T
    cos, sin = math.cos(perception_settings.front_pitch), math.sin(perception_settings.front_pitch)
    points = np.stack([-left, -sin * ahead - cos * up, cos * ahead - sin * up], axis=1)[:, None]
    project = cv2.fisheye.projectPoints if lens is FISHEYE else cv2.projectPoints
    pixels, _ = project(
        points,
        np.zeros(3),
        np.zeros(3),
        np.reshape(CAMERA_MATRIX, (3, 3)),
        np.array(lens.distortion),
    )
    image = np.full((4 * 480, 4 * 640, 3), ground_bgr, np.uint8)
    cv2.fillConvexPoly(image, cv2.convexHull(np.int32(4 * pixels + 2)), ball_bgr)
    return cv2.resize(image, (640, 480), interpolation=cv2.INTER_AREA)


def track_ball(mirror_frame, front_image=None, lens=PINHOLE, lag_ns=0, palette=None):
    camera = create_simulated_camera()
    perception = Perception(
        Settings(), camera.model_copy(update={"colors": palette or camera.colors})
    )
    if front_image is not None:
        perception.process_front_frame(Frame(mirror_frame.stamp - lag_ns, front_image), lens)
    return next(
        (track for track in perception.step(mirror_frame).tracks if track.kind == "ball"), None
    )


@pytest.mark.parametrize("lens", [PINHOLE, FISHEYE])
@pytest.mark.parametrize(("distance", "bearing"), [(1.2, 0.2), (4.0, -0.35), (9.0, 0.0)])
def test_front_camera_alone_locates_ball(create_scene, lens, distance, bearing):
    ball = track_ball(
        create_scene(None).render_frame("a"), render_front_image(distance, bearing, lens), lens
    )
    assert ball.distance == pytest.approx(distance, rel=0.05)
    assert ball.bearing == pytest.approx(bearing, abs=0.01)


def test_fusion_reduces_distance_sigma(create_scene):
    mirror_frame = create_scene((9.0, -0.2)).render_frame("a")
    mirror_only, fused = (
        track_ball(mirror_frame),
        track_ball(mirror_frame, render_front_image(9.0, -0.2)),
    )
    assert fused.distance == pytest.approx(9.0, rel=0.03)
    assert fused.distance_sigma < mirror_only.distance_sigma
    assert fused.column == mirror_only.column


def test_stale_frame_and_ball_off_carpet_are_ignored(create_scene):
    empty_frame = create_scene(None).render_frame("a")
    assert track_ball(empty_frame, render_front_image(3.0, 0.0), lag_ns=300_000_000) is None
    assert track_ball(empty_frame, render_front_image(3.0, 0.0, ground_bgr=(120, 120, 120))) is None
    assert track_ball(empty_frame, render_front_image(3.0, 0.0, height=0.45)) is None


@pytest.mark.parametrize(
    ("lens", "problem"),
    [
        (PINHOLE._replace(width=800), "camera_info is for 800x480"),
        (PINHOLE._replace(matrix=(0.0,) * 9), "no focal length"),
        (PINHOLE._replace(model="unknown_model"), "unknown_model"),
    ],
)
def test_invalid_camera_info_is_reported(create_scene, lens, problem):
    with pytest.raises(InputError, match=problem):
        track_ball(create_scene(None).render_frame("a"), render_front_image(3.0, 0.0), lens)


def test_calibrated_ball_color_applies_to_front_camera(create_scene):
    """The ball's hue is 355 degrees, which is outside the nominal range of orange."""
    image = render_front_image(3.0, 0.0, ball_bgr=(40, 20, 245))
    empty_frame = create_scene(None).render_frame("a")
    assert track_ball(empty_frame, image) is None
    ball = track_ball(empty_frame, image, palette=Palette(ball=ColorRange(hue=358.0)))
    assert ball.distance == pytest.approx(3.0, rel=0.05)


@pytest.mark.parametrize("brightness", [0.25, 0.5])
def test_front_camera_compensates_dim_light(create_scene, brightness):
    image = (brightness * render_front_image(3.0, 0.0)).astype(np.uint8)
    ball = track_ball(create_scene(None).render_frame("a"), image)
    assert ball.distance == pytest.approx(3.0, rel=0.05)

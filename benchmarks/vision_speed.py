"""Speed and recall of the detector against a plain OpenCV baseline, on rendered frames."""

import math
from functools import partial

import cv2
import numpy as np

from benchmarks.timing import measure_best_times
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.scan_pattern import compute_visibility_mask
from hmm_imitation.settings import Settings
from hmm_imitation.sim.simulator import Simulator
from hmm_imitation.sim.starts import sample_start
from hmm_imitation.world.camera import Camera, create_simulated_camera
from hmm_imitation.world.colors import NOMINAL_HUES_DEG
from hmm_imitation.world.field import BALL_RADIUS_M

NAMES = (
    "speed_vision_640",
    "speed_vision_1280",
    "vision_ms_640",
    "vision_ms_1280",
    "vision_rendered_recall",
    "vision_rendered_recall_opencv",
)
IMAGE_SIZES = ((640, 480), (1280, 1024))
SCENE_COUNT, TIMED_FRAME_COUNT = 100, 10
_COLORS = ("orange", "blue", "yellow", "cyan", "magenta")


def find_opencv_contours(image: np.ndarray) -> list[tuple[np.ndarray, ...]]:
    """Return the contours of ball, goals and markers; the baseline's only timed part."""
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV)
    masks = (
        cv2.inRange(
            hsv,
            (max(NOMINAL_HUES_DEG[name] - 16, 0) // 2, 115, 70),
            ((NOMINAL_HUES_DEG[name] + 16) // 2, 255, 255),
        )
        for name in _COLORS
    )
    return [cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0] for mask in masks]


def select_opencv_ball(
    contours: tuple[np.ndarray, ...], camera: Camera
) -> tuple[float, float] | None:
    """Return the column and row of the largest contour whose centre is a visible pixel, or None."""
    visible = compute_visibility_mask(camera)
    for contour in sorted(contours, key=cv2.contourArea, reverse=True):
        (column, row), _ = cv2.minEnclosingCircle(contour)
        if visible[round(row), round(column)]:
            return column, row
    return None


def render_scenes(camera: Camera) -> list[tuple[np.ndarray, tuple[float, float]]]:
    """Render frames with a ball and two robots; return each with the ball's true pixel."""
    settings, labeled_frames = Settings(), []
    for seed in range(10_000, 10_000 + SCENE_COUNT):
        start = sample_start(settings, ("a", "b", "c"), np.random.default_rng(seed))
        robots = (*start.robots[:2], start.robots[2]._replace(team="opponent"))
        simulator = Simulator(settings, start._replace(robots=robots), seed, camera=camera)
        x, y = simulator.get_pose("a").to_local(*start.ball)
        tilt = math.atan2(math.hypot(x, y), camera.mount_height - BALL_RADIUS_M)
        labeled_frames.append(
            (simulator.render_frame("a").image, camera.to_pixels(math.atan2(y, x), tilt))
        )
    return labeled_frames


def _run_on_images(detect, images: list[np.ndarray]) -> None:
    for image in images:
        detect(image)


def count_hits(
    detector: Detector, frames: list[tuple[np.ndarray, tuple[float, float]]], radius_px: float
) -> tuple[int, int]:
    """Return how often the detector's and the baseline's best ball is within `radius_px`."""
    hits = np.zeros(2, int)
    for image, true_position in frames:
        balls = detector.detect_objects(image).balls
        positions = (
            (balls[0].column, balls[0].row) if balls else None,
            select_opencv_ball(find_opencv_contours(image)[0], detector.camera),
        )
        hits += [
            position is not None and math.dist(position, true_position) < radius_px
            for position in positions
        ]
    return int(hits[0]), int(hits[1])


def measure_frame_times(detector: Detector, images: list[np.ndarray]) -> tuple[float, float]:
    """Return the detector's and the baseline's seconds per image.

    The images are repeated three times, because the verifier's work has a period of three frames.
    """
    times = measure_best_times(
        ours=partial(_run_on_images, detector.detect_objects, 3 * images),
        peer=partial(_run_on_images, find_opencv_contours, 3 * images),
    )
    return times["ours"] / (3 * len(images)), times["peer"] / (3 * len(images))


def measure() -> dict[str, float]:
    """Measure speedup and recall; the speedup is 0 if recall is below the baseline's."""
    cv2.setNumThreads(1)
    figures, recalls = {}, []
    for width, height in IMAGE_SIZES:
        camera = create_simulated_camera(width, height)
        frames, detector = render_scenes(camera), Detector(Settings(), camera)
        hits = np.array(count_hits(detector, frames, height / 160))
        images = [image for image, _ in frames[:TIMED_FRAME_COUNT]]
        own_time, opencv_time = measure_frame_times(detector, images)
        figures[f"speed_vision_{width}"] = opencv_time / own_time * (hits[0] >= hits[1])
        figures[f"vision_ms_{width}"] = 1000 * own_time
        recalls.append(hits / SCENE_COUNT)
    own_result, opencv_result = np.mean(recalls, axis=0)
    return figures | {
        "vision_rendered_recall": own_result,
        "vision_rendered_recall_opencv": opencv_result,
    }

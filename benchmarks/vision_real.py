"""Recall of `calibrate` and `detect` on other teams' frames, and on augmented variants of them."""

import math
from pathlib import Path

import cv2
import numpy as np

from harness.ball_scoring import evaluate_still_images, get_ball_pixel
from harness.vision_datasets import (
    AUGMENTATIONS,
    DATASET_NAMES,
    HIT_RADIUS_PX,
    get_data_directory,
    load_dataset,
    load_labels,
)
from hmm_imitation.offline.video_recording import run_perception
from hmm_imitation.recordings.video.frames import FrameReader
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera

NAMES = (
    "vision_real_recall",
    "vision_real_false",
    "vision_copies_recall",
    "vision_copies_worst_recall",
    "vision_relit_recall",
)
_ILLUMINATION_VARIANTS = ("dim", "bright", "warm", "cool")


def detect_ball_pixels(path: Path, camera: Camera) -> list[tuple[float, float] | None]:
    """Return the ball's pixel position, or None, for each frame of the image or video `path`."""
    return [
        get_ball_pixel(percepts)
        for _, percepts in run_perception(FrameReader(path), Settings(), camera, path)
    ]


def compute_off_field_fraction(
    balls: list[tuple[float, float] | None], samples: list[np.ndarray]
) -> float:
    """Return the fraction of frames whose ball detection lies outside the field.

    The camera of field.mp4 is stationary, so the field is the convex hull of the green in the
    median of `samples`. The green range is fixed, independent of the code under test.
    """
    hsv = cv2.cvtColor(np.median(samples, axis=0).astype(np.uint8), cv2.COLOR_BGR2HSV)
    green = cv2.morphologyEx(
        cv2.inRange(hsv, (70, 110, 70), (90, 255, 255)), cv2.MORPH_OPEN, np.ones((5, 5))
    )
    field = cv2.convexHull(cv2.findNonZero(green))
    is_off_field = [
        ball is not None and cv2.pointPolygonTest(field, ball, False) < 0 for ball in balls
    ]
    return float(np.mean(is_off_field))


def measure() -> dict[str, float]:
    """Measure with one unedited calibration per dataset and variant.

    `vision_relit_recall` instead applies the original's calibration to the illumination variants.
    """
    data_directory = get_data_directory()
    if data_directory is None:
        print("  skipped: HMM_IMITATION_DATA does not name the directory of real recordings")
        return {}
    figures, hits, relit_hits, hits_by_variant = {}, [], [], {name: [] for name in AUGMENTATIONS}
    for name in DATASET_NAMES:
        dataset, labels = load_dataset(data_directory, name), load_labels(data_directory, name)
        camera = dataset.run_calibration()
        balls = {
            file: detect_ball_pixels(data_directory / "omni" / file, camera)
            for file in {f for f, _ in labels}
        }
        for (file, frame_index), label_position in labels.items():
            if label_position is not None:
                ball = balls[file][frame_index]
                hits.append(ball is not None and math.dist(ball, label_position) <= HIT_RADIUS_PX)
        if name.endswith(".mp4"):
            figures["vision_real_false"] = compute_off_field_fraction(balls[name], dataset.samples)
        for variant_name, augment in AUGMENTATIONS.items():
            variant = augment(
                dataset._replace(samples=dataset.samples[:: 1 + len(dataset.samples) // 21])
            )
            hits_by_variant[variant_name] += evaluate_still_images(
                variant, variant.run_calibration()
            )
            relit_hits += (
                evaluate_still_images(variant, camera)
                if variant_name in _ILLUMINATION_VARIANTS
                else []
            )
    recalls = [float(np.mean(variant_hits)) for variant_hits in hits_by_variant.values()]
    return figures | {
        "vision_real_recall": float(np.mean(hits)),
        "vision_copies_recall": float(np.mean(recalls)),
        "vision_copies_worst_recall": min(recalls),
        "vision_relit_recall": float(np.mean(relit_hits)),
    }

"""Scoring of ball detections in real images against their labels."""

import math

from harness.vision_datasets import (
    Dataset,
)
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.records import Frame, Percepts


def get_ball_pixel(percepts: Percepts) -> tuple[float, float] | None:
    """Return the ball's column and row as `detect` writes them, or None if it is not detected."""
    ball_tracks = (
        track for track in percepts.tracks if track.kind == "ball" and math.isfinite(track.column)
    )
    return next(((track.column, track.row) for track in ball_tracks), None)


def evaluate_still_images(dataset: Dataset, camera: Camera) -> list[bool]:
    """Return whether each labelled ball is detected, resetting perception for every frame."""
    perception, hits = Perception(Settings(), camera), []
    for image, label_position in dataset.labeled_images:
        perception.reset()
        ball = get_ball_pixel(perception.step(Frame(0, image)))
        if label_position is not None:
            hits.append(
                ball is not None and math.dist(ball, label_position) <= dataset.hit_radius_px
            )
    return hits

"""Labelled patches from annotated frames: the detector's own candidates, and random ones."""

import math
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hmm_imitation.perception.arrays import Float32Array, Int32Array, UInt8Array
from hmm_imitation.perception.detection import blobs, obstacle_segments
from hmm_imitation.perception.detection.ball_scoring import compute_on_carpet_score
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD
from hmm_imitation.perception.verification.network import BALL
from hmm_imitation.perception.verification.patches import (
    create_projection,
    extract_ball_patches,
    extract_body_patches,
)
from hmm_imitation.perception.verification.probes import list_boundary_points
from hmm_imitation.settings import Settings
from hmm_imitation.training.verifier.annotations import AnnotatedFrame, label_ball, label_body
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.colors import NOMINAL_HUES_DEG, ColorRange

_MAX_DISTANCE_M = 10.0
_NEAR_M = 6.5
_COPIES_BY_KIND = {"ball": 1, "robot": 4, "person": 16}
"""Jittered candidates per object within `_NEAR_M` in a real frame, where people are rare."""
_RANDOM_CANDIDATE_COUNT = 3
_MAX_PROBE_COUNT = 16
_BALL_COPY_COUNT = 6


class Samples(NamedTuple):
    """The arguments of `encode_patches`, and the class of each patch."""

    patches: UInt8Array
    transforms: Float32Array
    labels: Int32Array


def concatenate_samples(parts: Iterable[Samples]) -> Samples:
    """Return all of `parts` as one set."""
    return Samples(*map(np.concatenate, zip(*parts, strict=True)))


def collect_samples(
    frames: Iterable[AnnotatedFrame], rng: np.random.Generator
) -> tuple[Samples, Samples]:
    """Return the samples of `frames` for the body network and for the ball network."""
    body_parts, ball_parts = [], []
    for frame in frames:
        frame.image.flags.writeable = False
        for index, color_name in enumerate(frame.ball_colors):
            detector = _create_detector(frame.camera, color_name)
            detector.detect_objects(frame.image)
            ball_parts.append(_collect_ball_samples(frame, detector, rng))
            if index == 0:
                body_parts.append(_collect_body_samples(frame, detector, rng))
    return concatenate_samples(body_parts), concatenate_samples(ball_parts)


@lru_cache(maxsize=4)
def _create_detector(camera: Camera, color_name: str) -> Detector:
    """Return a detector without verification, for a broad colour range around `color_name`."""
    ball_range = ColorRange(
        hue=NOMINAL_HUES_DEG[color_name], spread=25, saturation=0.33, value=camera.colors.black
    )
    palette = camera.colors.model_copy(update={"ball": ball_range})
    settings = Settings.model_validate({"perception": {"verify": False}})
    return Detector(settings, camera.model_copy(update={"colors": palette}))


def _collect_body_samples(
    frame: AnnotatedFrame, detector: Detector, rng: np.random.Generator
) -> Samples:
    segments = detector.segments[:, [obstacle_segments.DISTANCE, obstacle_segments.BEARING]]
    probes = list_boundary_points(detector.outline, detector.ground_contacts, detector.distances)
    probes = rng.permutation(probes[np.abs(probes[:, 1]) < frame.max_bearing])[:_MAX_PROBE_COUNT]
    is_real = frame.max_bearing < math.pi
    annotated_points = [
        (one.distance, one.bearing + rng.uniform(-0.8, 0.8) * one.half_angle)
        for one in frame.annotations
        for _ in range(_COPIES_BY_KIND[one.kind] if is_real and one.distance < _NEAR_M else 2)
    ]
    bearings = rng.uniform(-1, 1, _RANDOM_CANDIDATE_COUNT * (1 + 9 * is_real)) * frame.max_bearing
    edge_steps = detector.outline[((bearings + math.pi) / RAY_ANGLE_RAD).astype(int)]
    distances = np.interp(edge_steps, np.arange(len(detector.distances)), detector.distances)
    # Most random points are on the carpet's edge, and a third are anywhere before it.
    distances = np.clip(distances, 0.5, 9.0)
    distances[::3] = rng.uniform(0.5, distances[::3])
    jittered = np.vstack([segments, probes, np.c_[distances, bearings], *annotated_points])
    jittered[:, 0] *= np.exp(rng.normal(0, 0.1, len(jittered)))
    jittered[:, 1] += rng.normal(0, 0.04, len(jittered)) / jittered[:, 0]
    feet = np.vstack([segments, jittered, *([probes] if is_real else [])])
    feet = feet[(np.abs(feet[:, 1]) < frame.max_bearing) & (feet[:, 0] < _MAX_DISTANCE_M)]
    feet, labels = _drop_ambiguous(
        feet, [label_body(frame.annotations, *foot) for foot in feet.tolist()]
    )
    projection = create_projection(frame.camera, detector.rays.visible)
    carpet_level = detector.illumination.carpet_bgr[1]
    return Samples(*extract_body_patches(frame.image, projection, feet, carpet_level), labels)


def _collect_ball_samples(
    frame: AnnotatedFrame, detector: Detector, rng: np.random.Generator
) -> Samples:
    records = np.reshape(detector.ball_detector.blobs, (-1, blobs.FIELD_COUNT))
    # Spare balls beyond the carpet are not annotated.
    is_on_carpet = np.array([compute_on_carpet_score(blob) > 0.7 for blob in records], bool)
    records = records[is_on_carpet & (np.abs(records[:, blobs.BEARING]) < frame.max_bearing)]
    directions = records[:, [blobs.TILT, blobs.BEARING]].tolist()
    records, labels = _drop_ambiguous(
        records, [label_ball(frame.annotations, *direction) for direction in directions]
    )
    copy_counts = np.where(labels == BALL, _BALL_COPY_COUNT, 2)
    records, labels = records.repeat(copy_counts, axis=0), labels.repeat(copy_counts)
    radii = np.sqrt(records[:, blobs.SOLID_ANGLE] / math.pi)
    for field in (blobs.TILT, blobs.BEARING):
        records[:, field] += rng.normal(0, 0.12, len(records)) * radii
    records[:, blobs.HALF_WIDTH_ALONG] *= np.exp(rng.normal(0, 0.3, len(records)))
    projection = create_projection(frame.camera, detector.rays.visible)
    # An uncalibrated mirror profile distorts the size that is expected of a ball.
    projection = projection._replace(mount_height=projection.mount_height * rng.uniform(0.75, 1.3))
    carpet_bgr = detector.illumination.carpet_bgr
    return Samples(*extract_ball_patches(frame.image, projection, records, carpet_bgr), labels)


def _drop_ambiguous(candidates: Floats, labels: list[int | None]) -> tuple[Floats, Int32Array]:
    indices = [index for index, label in enumerate(labels) if label is not None]
    return candidates[indices], np.array([labels[index] for index in indices], np.int32)

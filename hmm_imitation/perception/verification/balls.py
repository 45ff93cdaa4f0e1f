"""Verification of the ball candidates that colour and size leave in doubt."""

import math

import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.detection import blobs
from hmm_imitation.perception.detection.ball_scoring import (
    compute_on_carpet_score,
    locate_airborne_ball,
)
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.verification.cached_classifier import CachedClassifier
from hmm_imitation.perception.verification.network import BALL
from hmm_imitation.perception.verification.patches import Projection, extract_ball_patches
from hmm_imitation.settings.perception import PerceptionSettings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.field import BALL_RADIUS_M

_ACCEPT_PROBABILITY = 0.9
"""A blob is accepted at this probability even if its size or surroundings do not fit."""
_ACCEPTED_CONFIDENCE = 0.55
_MIN_AREA_PX = 12.0
_MIN_VISIBLE_FRACTION = 0.12
"""Blobs below these limits show too little to be accepted by the classifier alone."""
_UNCONSTRAINED_PROBABILITY = 0.5
"""Required of every blob if neither the ball's colour nor its size is calibrated."""
_MIN_CARPET_IN_FRONT = 0.45
_CERTAIN_CONFIDENCE = 0.5
_MAX_GROUND_AREA_RATIO = 1.5
"""A blob that is this much larger than a ball on the ground may be one in the air."""


class BallVerifier:
    """Rejects shirts and shoes, accepts occluded balls, and locates balls in the air."""

    def __init__(
        self,
        settings: PerceptionSettings,
        camera: Camera,
        projection: Projection,
        parameters: Float32Array,
    ) -> None:
        self._settings, self._camera, self._projection = settings, camera, projection
        self._is_unconstrained = camera.colors.ball is None and not camera.distances_calibrated
        self._classifier = CachedClassifier(parameters)

    def reset(self) -> None:
        """Discard the cached results."""
        self._classifier.reset()

    def warm_up(self, image: UInt8Array, carpet_bgr: Floats) -> None:
        """Compile the kernels for the type of `image`."""
        records = np.empty((0, blobs.FIELD_COUNT))
        self._classifier.classify(
            *extract_ball_patches(image, self._projection, records, carpet_bgr)
        )

    def verify_balls(
        self, image: UInt8Array, candidates: list[tuple[Detection, list[float]]], carpet_bgr: Floats
    ) -> list[Detection]:
        """Return the detections of `candidates` (detection, blob record), with new confidences."""
        balls, doubtful = [], []
        is_contested = sum(ball.confidence >= _CERTAIN_CONFIDENCE for ball, _ in candidates) > 1
        for ball, blob in candidates:
            if self._needs_verification(ball, blob, is_contested):
                doubtful.append((ball, blob))
            else:
                balls.append(ball)
        if doubtful:
            records = np.array([blob for _, blob in doubtful])
            patches = extract_ball_patches(image, self._projection, records, carpet_bgr)
            balls += [
                self._apply_probability(*candidate, probabilities[BALL])
                for candidate, probabilities in zip(
                    doubtful, self._classifier.classify(*patches), strict=True
                )
            ]
        return [ball for ball in balls if not _is_duplicate(ball, balls)]

    def _needs_verification(self, ball: Detection, blob: list[float], is_contested: bool) -> bool:
        if ball.confidence < self._settings.ball_confidence:
            return self._can_be_accepted(blob)
        return (
            is_contested
            or self._is_unconstrained
            or not _is_certain(ball, blob)
            or blob[blobs.VISIBLE_FRACTION] > _MAX_GROUND_AREA_RATIO
        )

    def _can_be_accepted(self, blob: list[float]) -> bool:
        return (
            blob[blobs.AREA] >= _MIN_AREA_PX
            and compute_on_carpet_score(blob) == 1.0
            and blob[blobs.VISIBLE_FRACTION] >= _MIN_VISIBLE_FRACTION
        )

    def _apply_probability(
        self, ball: Detection, blob: list[float], probability: float
    ) -> Detection:
        if probability >= _ACCEPT_PROBABILITY and self._can_be_accepted(blob):
            return locate_airborne_ball(ball, blob, self._camera)._replace(
                confidence=max(ball.confidence, _ACCEPTED_CONFIDENCE * probability),
                is_verified=True,
            )
        if self._is_unconstrained and probability < _UNCONSTRAINED_PROBABILITY:
            return ball._replace(confidence=0.0)
        if _is_certain(ball, blob):
            confidence = ball.confidence * min(0.7 + probability, 1.0)
            return locate_airborne_ball(ball, blob, self._camera)._replace(confidence=confidence)
        if probability < self._settings.min_ball_probability:
            return ball._replace(confidence=0.0)
        return ball._replace(confidence=ball.confidence * min(0.4 + probability, 1.0))


def _is_certain(ball: Detection, blob: list[float]) -> bool:
    """Return whether `ball` fits well and has carpet in front, where a shirt has its wearer."""
    return (
        ball.confidence >= _CERTAIN_CONFIDENCE
        and blob[blobs.CARPET_IN_FRONT] >= _MIN_CARPET_IN_FRONT
    )


def _is_duplicate(ball: Detection, balls: list[Detection]) -> bool:
    """Return whether a verified `ball` is a fragment or the core of a better one of `balls`."""
    return ball.is_verified and any(
        (other.confidence, other.column) > (ball.confidence, ball.column)
        and math.dist(other.position, ball.position) < BALL_RADIUS_M + ball.distance_sigma
        for other in balls
    )

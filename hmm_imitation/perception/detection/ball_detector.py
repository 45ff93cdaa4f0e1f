"""Ball detection from colour blobs, merging fragments that a strut or a printed pattern
separates.
"""

import math

import numpy as np

from hmm_imitation.perception.arrays import LabelArray, UInt8Array
from hmm_imitation.perception.detection import blobs
from hmm_imitation.perception.detection.ball_scoring import (
    compute_ball_color_axis,
    create_ball_detection,
    create_scoring_parameters,
    find_fragments,
    score_blobs,
)
from hmm_imitation.perception.detection.color_lookup import build_strict_color_table
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.perception.detection.illumination import IlluminationEstimator
from hmm_imitation.perception.detection.scan_pattern import build_scan_pattern
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.colors import ColorRange

_MAX_MERGE_CANDIDATES = 4
"""Merging with fragments is tried for this many of the best-ranked blobs."""
_HIGH_CONFIDENCE_THRESHOLD = 0.9
"""The second pass with the strict colour table runs only if no candidate has this confidence."""


class BallDetector:
    """Detects ball candidates. `blobs` holds the last image's records, for calibration."""

    def __init__(self, camera: Camera, color_range: ColorRange, color_table: UInt8Array) -> None:
        self._rays = build_scan_pattern(camera)
        self._scoring_parameters = create_scoring_parameters(camera, color_range)
        self._color_table, self._strict_color_table = (
            color_table,
            build_strict_color_table(color_table, color_range),
        )
        self._color_axis = compute_ball_color_axis(camera.colors, color_range)
        self._visited = np.zeros_like(self._rays.visible)
        self._queue = np.zeros((50_000, 5), np.int32)
        self.blobs: list[list[float]] = []

    def warm_up(
        self, image: UInt8Array, outline: Floats, illumination: IlluminationEstimator
    ) -> None:
        """Load the kernel that merges a ball's fragments, for the type of `image`."""
        color_arguments = illumination.index_tables, self._color_table, self._color_axis
        pixels, record = np.zeros_like(self._queue[:1]), np.zeros(blobs.FIELD_COUNT)
        blobs.compute_blob_record(image, self._rays, outline, *color_arguments, pixels, record)

    def detect_balls(
        self,
        image: UInt8Array,
        labels: LabelArray,
        outline: Floats,
        illumination: IlluminationEstimator,
    ) -> list[tuple[Detection, list[float]]]:
        """Detect all ball candidates in one image.

        Args:
            image: BGR image, [rows, columns, 3].
            labels: Colour flags from `label_rays`, [rays, steps].
            outline: Carpet boundary from `compute_carpet_outline`, in steps, [rays].
            illumination: Illumination estimate for this image.

        Returns:
            Each candidate with its blob record.
        """
        candidates = self._find_candidates(image, labels, outline, illumination, self._color_table)
        if all(ball.confidence < _HIGH_CONFIDENCE_THRESHOLD for ball, _ in candidates):
            # A second pass with saturated colours only separates a ball from a hand or foot that
            # touches it.
            oversized_blobs = [blob for _, blob in candidates if blob[blobs.IS_OVERSIZED]]
            strict_candidates = (
                self._find_candidates(
                    image, labels, outline, illumination, self._strict_color_table
                )
                if oversized_blobs
                else []
            )
            candidates += [
                (ball, blob)
                for ball, blob in strict_candidates
                if _is_inside_any_blob(blob, oversized_blobs)
            ]
        self.blobs = [blob for _, blob in candidates]
        return candidates

    def _find_candidates(
        self,
        image: UInt8Array,
        labels: LabelArray,
        outline: Floats,
        illumination: IlluminationEstimator,
        color_table: UInt8Array,
    ) -> list[tuple[Detection, list[float]]]:
        """Return a detection and record per blob, merging fragments of one ball."""
        color_arguments, scratch = (
            (illumination.index_tables, color_table, self._color_axis),
            (self._visited, self._queue),
        )
        records = blobs.find_blobs(image, self._rays, labels, outline, *color_arguments, *scratch)
        score_blobs(records, self._scoring_parameters, illumination.gains)
        remaining_blobs = records.tolist()
        candidates: list[tuple[Detection, list[float]]] = []
        while remaining_blobs:
            blob, *remaining_blobs = remaining_blobs
            fragments = (
                find_fragments(blob, remaining_blobs)
                if remaining_blobs and len(candidates) < _MAX_MERGE_CANDIDATES
                else []
            )
            if fragments:
                spans = (
                    slice(int(member_blob[blobs.QUEUE_START]), int(member_blob[blobs.QUEUE_END]))
                    for member_blob in [blob, *fragments]
                )
                pixels = np.concatenate([self._queue[span] for span in spans])
                merged = np.zeros((1, blobs.FIELD_COUNT))
                blobs.compute_blob_record(
                    image, self._rays, outline, *color_arguments, pixels, merged[0]
                )
                score_blobs(merged, self._scoring_parameters, illumination.gains)
                if merged[0, blobs.CONFIDENCE] > 0.8 * blob[blobs.CONFIDENCE]:
                    blob = merged[0].tolist()
                    remaining_blobs = [other for other in remaining_blobs if other not in fragments]
            candidates.append((create_ball_detection(blob), blob))
        return candidates


def _is_inside_any_blob(blob: list[float], outer_blobs: list[list[float]]) -> bool:
    """Return whether `blob` lies within one of `outer_blobs` and has over a tenth of its area."""
    return any(
        math.hypot(
            blob[blobs.COLUMN] - member_blob[blobs.COLUMN], blob[blobs.ROW] - member_blob[blobs.ROW]
        )
        ** 2
        < 2 * member_blob[blobs.AREA]
        < 20 * blob[blobs.AREA]
        for member_blob in outer_blobs
    )

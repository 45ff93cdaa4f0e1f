"""Preview image of a calibration result."""

import math

import cv2
import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.detection import color_lookup
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.detection.image_correction import correct_image
from hmm_imitation.perception.overlay import draw_text, draw_tracks
from hmm_imitation.perception.stage import Perception
from hmm_imitation.settings import Settings
from hmm_imitation.settings.venue import apply_venue
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.records import Frame

_CLASS_COLORS = (
    ("other", 0, (110, 110, 110)),
    ("black", color_lookup.BLACK, (0, 0, 0)),
    ("carpet", color_lookup.CARPET, (60, 140, 40)),
    ("line", color_lookup.WHITE, (255, 255, 255)),
    ("goal", color_lookup.GOAL, (255, 110, 40)),
    ("own goal", color_lookup.OWN_GOAL, (60, 230, 230)),
    ("teammate", color_lookup.TEAMMATE, (255, 255, 0)),
    ("opponent", color_lookup.OPPONENT, (255, 0, 255)),
    ("ball", color_lookup.BALL, (0, 120, 255)),
)
_MASK_BGR, _ANNOTATION_BGR, _HIGHLIGHT_BGR = (90, 30, 120), (255, 255, 255), (80, 200, 255)
_RING_DISTANCES_M = (1, 2, 4, 8)


def render_preview(images: list[UInt8Array], camera: Camera, settings: Settings) -> UInt8Array:
    """Render the image with the best ball: geometry and detections, beside colour classes."""
    detector = Detector(apply_venue(settings, camera), camera)
    image = max(
        images,
        key=lambda candidate_image: sum(
            ball.confidence for ball in detector.detect_objects(candidate_image).balls[:1]
        ),
    )
    detector.detect_objects(image)
    is_masked = detector.rays.visible == 0
    annotated, segmented = correct_image(image, camera.correction).copy(), np.empty_like(image)
    annotated[is_masked] = annotated[is_masked] // 2 + np.array(_MASK_BGR, np.uint8) // 2
    _draw_geometry(annotated, camera)
    annotated = draw_tracks(annotated, Perception(settings, camera).step(Frame(0, image)))
    flags = detector.label_pixels(image)
    for _, flag, color in _CLASS_COLORS:
        segmented[flags & flag == flag] = color
    segmented[is_masked] = _MASK_BGR
    line_height = 15 * max(1.0, min(image.shape[:2]) / 480)
    for row, (name, _, color) in enumerate(
        [*_CLASS_COLORS[2:], ("ignored", 0, (200, 120, 255))], 1
    ):
        draw_text(segmented, name, 0, row * line_height, color)
    if not camera.distances_calibrated:
        draw_text(annotated, "distances uncalibrated", 0, line_height, _HIGHLIGHT_BGR)
    if not camera.oriented:
        draw_text(annotated, "orientation unknown", 0, 2 * line_height, _HIGHLIGHT_BGR)
    return np.hstack([annotated, segmented])


def _draw_geometry(image: UInt8Array, camera: Camera) -> None:
    center = round(camera.center[0]), round(camera.center[1])
    cv2.drawMarker(image, center, _ANNOTATION_BGR, cv2.MARKER_CROSS, 14)
    cv2.circle(image, center, round(camera.rim), _ANNOTATION_BGR, 1, cv2.LINE_AA)
    bearings = np.linspace(-math.pi, math.pi, 121)
    for distance in _RING_DISTANCES_M if camera.distances_calibrated else ():
        ring = np.transpose(camera.to_pixels(bearings, math.atan2(distance, camera.mount_height)))
        cv2.polylines(image, [ring.round().astype(np.int32)], True, _HIGHLIGHT_BGR, 1, cv2.LINE_AA)
        draw_text(
            image, f"{distance} m", ring[5 + distance, 0], ring[5 + distance, 1], _HIGHLIGHT_BGR
        )
    for name, bearing in (("ahead", 0.0), ("left", math.pi / 2)) if camera.oriented else ():
        column, row = (round(float(value)) for value in camera.to_pixels(bearing, 0.8))
        cv2.arrowedLine(image, center, (column, row), _ANNOTATION_BGR, 1, cv2.LINE_AA)
        draw_text(image, name, column + 4, row - 4, _ANNOTATION_BGR)

"""Debug overlay: draws tracks on the frame in which they were detected."""

import math

import cv2

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.world.records import Percepts

_BGR_BY_KIND = {
    "ball": (255, 255, 255),
    "goal": (255, 200, 120),
    "own_goal": (120, 255, 255),
    "teammate": (255, 255, 0),
    "opponent": (255, 120, 255),
    "obstacle": (190, 190, 190),
}


def draw_tracks(image: UInt8Array, percepts: Percepts) -> UInt8Array:
    """Return a copy of the BGR `image` with a circle and a caption on each track detected in it."""
    annotated = image.copy()
    scale = max(1.0, min(image.shape[:2]) / 480)
    approximation_prefix = "" if percepts.status.calibrated else "~"
    for track in percepts.tracks:
        if math.isfinite(track.column + track.row):
            column, row, color = round(track.column), round(track.row), _BGR_BY_KIND[track.kind]
            cv2.circle(
                annotated, (column, row), round(13 * scale), color, round(scale), cv2.LINE_AA
            )
            caption = f"{track.kind} {approximation_prefix}{track.distance:.1f} m"
            draw_text(annotated, caption, column + 15 * scale, row + 4 * scale, color)
    return annotated


def draw_text(
    image: UInt8Array, text: str, column: float, row: float, color: tuple[int, int, int]
) -> None:
    """Draw `text` on a darkened background, shifted as needed to stay within `image`."""
    font, font_scale = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * max(1.0, min(image.shape[:2]) / 480)
    (width, height), baseline_offset = cv2.getTextSize(text, font, font_scale, 1)
    left = max(0, min(round(column), image.shape[1] - width))
    baseline_row = max(height, min(round(row), image.shape[0] - baseline_offset))
    image[baseline_row - height : baseline_row + baseline_offset, left : left + width] //= 3
    cv2.putText(image, text, (left, baseline_row), font, font_scale, color, 1, cv2.LINE_AA)

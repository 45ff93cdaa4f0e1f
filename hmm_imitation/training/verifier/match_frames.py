"""Team Falcons' annotated fisheye frames, reprojected to mirror images.

A directory holds the `.jpg` frames of one robot on one date, each with a `.txt` file of YOLO boxes.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.detection.color_lookup import to_hsv
from hmm_imitation.training.verifier.annotations import AnnotatedFrame, Annotation
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.colors import ColorRange, Palette
from hmm_imitation.world.errors import InputError

_FISHEYE_SIZE_PX = np.array([608, 800])
_FOCAL_LENGTH_PX = 350.0
"""The lens is approximated as equidistant."""
_MOUNT_HEIGHT_M = 0.75
_ROBOT_CLASS = 1
_KIND_BY_CLASS: dict[int, Literal["ball", "robot", "person"]] = {
    0: "ball",
    _ROBOT_CLASS: "robot",
    2: "person",
}
_SECTOR_HALF_ANGLE_RAD = math.pi / 4
_MIRRORS = ((720, 0.9, 99.0), (480, 0.6, 94.0))
"""Image size (pixels), the unified model's xi and the maximum tilt (degrees) of each mirror."""
_SEARCHED_COLORS = ("yellow", "orange", "blue")
"""The balls are yellow; blobs of the other colours are shirts, skin and advertising."""


def iter_match_frames(directory: Path) -> Iterator[AnnotatedFrame]:
    """Yield each annotated frame in `directory` once per mirror.

    Raises:
        InputError: A frame or its annotations are unreadable, or no robot is annotated.
    """
    boxes = {path: _read_boxes(path) for path in sorted(directory.glob("*.txt"))}
    # The top of a robot is level with the camera, so it marks the horizon.
    horizon_rows = [
        row - height / 2
        for frame_boxes in boxes.values()
        for label, column, row, _, height in frame_boxes
        if label == _ROBOT_CLASS and abs(column) < _FISHEYE_SIZE_PX[0] / 3
    ]
    if not horizon_rows:
        raise InputError(f"{directory}: no robot is annotated, so the camera's pitch is unknown")
    pitch = float(np.median(horizon_rows)) / _FOCAL_LENGTH_PX
    images = {path: _read_image(path.with_suffix(".jpg")) for path in boxes if len(boxes[path])}
    palette = _estimate_palette(list(images.values()))
    for mirror in _MIRRORS:
        camera = _create_camera(*mirror, palette)
        pixel_maps = _compute_pixel_maps(camera, pitch)
        for path, image in images.items():
            annotations = [
                _convert_box(box, pitch) for box in boxes[path] if box[0] in _KIND_BY_CLASS
            ]
            blurred = cv2.GaussianBlur(image, (3, 3), 0)
            mirror_image = np.asarray(cv2.remap(blurred, *pixel_maps, cv2.INTER_LINEAR), np.uint8)
            yield AnnotatedFrame(
                mirror_image, camera, annotations, _SEARCHED_COLORS, _SECTOR_HALF_ANGLE_RAD - 0.04
            )


def _read_boxes(path: Path) -> Floats:
    """Return rows of class, centre (pixels from the image centre), width and height."""
    try:
        boxes = np.array(path.read_text().split(), float).reshape(-1, 5)
    except ValueError:
        raise InputError(f"{path}: each line needs a class and four numbers") from None
    return np.asarray((boxes - (0, 0.5, 0.5, 0, 0)) * (1, *_FISHEYE_SIZE_PX, *_FISHEYE_SIZE_PX))


def _read_image(path: Path) -> UInt8Array:
    image = cv2.imread(str(path))
    if image is None or image.shape[1::-1] != tuple(_FISHEYE_SIZE_PX):
        raise InputError(f"{path}: is missing, or is not an image of 608x800 pixels")
    return np.asarray(image, np.uint8)


def _estimate_palette(images: list[UInt8Array]) -> Palette:
    """Return a palette around the median colour of the ground in front of the camera."""
    carpet = np.median([image[440:600:8, 100:500:8] for image in images], axis=(0, 1, 2))
    hue, saturation, value = to_hsv(carpet).tolist()
    return Palette(
        carpet=ColorRange(hue=hue, spread=22, saturation=0.42 * saturation, value=0.37 * value),
        carpet_rgb=tuple(carpet[::-1]),
        black=0.5 * value,
        line_rgb=(min(1.7 * value, 250.0),) * 3,
    )


def _create_camera(size: int, xi: float, max_tilt_deg: float, palette: Palette) -> Camera:
    tilts = np.radians(np.linspace(0.0, max_tilt_deg, 100))
    radii = np.sin(tilts) / (np.cos(tilts) + xi)
    radii *= 0.49 * size / radii[-1]
    return Camera(
        width=size,
        height=size,
        center=(size / 2, size / 2),
        rim=radii[-1],
        mount_height=_MOUNT_HEIGHT_M,
        colors=palette,
        body=(float(np.interp(0.5, tilts, radii)),),
        radii=tuple(radii),
        tilts=tuple(tilts),
    )


def _compute_pixel_maps(camera: Camera, pitch: float) -> tuple[Float32Array, Float32Array]:
    """Return the fisheye column and row of each pixel; reflections of one sector fill the image."""
    bearing, tilt = camera.to_directions(*np.meshgrid(range(camera.width), range(camera.height)))
    bearing = np.arcsin(np.sin(2 * bearing)) / 2
    right, ahead = -np.sin(tilt) * np.sin(bearing), np.sin(tilt) * np.cos(bearing)
    pitched = (ahead + 1j * np.cos(tilt)) * np.exp(1j * pitch)
    offset = right + 1j * pitched.imag
    offset *= _FOCAL_LENGTH_PX * np.arctan2(abs(offset), pitched.real) / (abs(offset) + 1e-9)
    column, row = _FISHEYE_SIZE_PX / 2
    return np.asarray(column + offset.real, np.float32), np.asarray(row + offset.imag, np.float32)


def _unproject_pixel(right: float, down: float, pitch: float) -> tuple[float, float]:
    """Return the bearing and tilt of a pixel, given as its offset from the image centre."""
    radius = max(math.hypot(right, down), 1e-9)
    angle = radius / _FOCAL_LENGTH_PX
    scale = math.sin(angle) / radius
    level = complex(math.cos(angle), scale * down) * complex(math.cos(pitch), -math.sin(pitch))
    return math.atan2(-scale * right, level.real), math.acos(level.imag)


def _convert_box(box: Floats, pitch: float) -> Annotation:
    label, column, row, width, height = box.tolist()
    _, foot_tilt = _unproject_pixel(column, row + height / 2, pitch)
    _, tilt = _unproject_pixel(column, row, pitch)
    left, _ = _unproject_pixel(column - width / 2, row, pitch)
    right, _ = _unproject_pixel(column + width / 2, row, pitch)
    distance = _MOUNT_HEIGHT_M * math.tan(min(foot_tilt, 1.55))
    kind = _KIND_BY_CLASS[int(label)]
    return Annotation(kind, distance, (left + right) / 2, (left - right) / 2, tilt)

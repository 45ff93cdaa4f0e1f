"""Ball detection in the optional front camera, which resolves a far ball better than the mirror."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from hmm_imitation.perception.arrays import UInt8Array
from hmm_imitation.perception.detection.detections import Detection
from hmm_imitation.settings import Settings
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.colors import ColorRange, Palette
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import rotate_vector
from hmm_imitation.world.intrinsics import CameraIntrinsics
from hmm_imitation.world.records import Frame, Pose, Velocity
from hmm_imitation.world.stamps import to_seconds

MAX_STAMP_OFFSET_S = 0.1
"""A front frame is discarded if its stamp differs from the mirror frame's by more than this."""
_MIN_BRIGHTNESS = 0.25
"""Lowest illumination that is compensated, relative to that of the calibration."""
_MIN_CARPET_FRACTION = 0.05
_PITCH_SIGMA_RAD = 0.004
_ASSUMED_BALL_SPEED_M_S = 3.0
"""Ball speed assumed for the uncertainty that the offset between the two stamps adds."""
_COEFFICIENT_COUNTS = {
    "plumb_bob": (0, 4, 5),
    "rational_polynomial": (8, 12, 14),
    "equidistant": (4,),
}


class FrontCamera:
    """Buffers the ball detections of the latest front frame until the next mirror frame."""

    def __init__(self) -> None:
        self._stamp = 0
        self._balls: list[Detection] = []

    def detect_balls(
        self, frame: Frame, intrinsics: CameraIntrinsics, settings: Settings, palette: Palette
    ) -> None:
        """Detect and buffer the balls in `frame`: round, plausibly sized blobs on carpet.

        Args:
            frame: Image of the front camera.
            intrinsics: Its intrinsics.
            settings: Ball colour, camera mount and minimum confidence.
            palette: Colours calibrated on the mirror camera. The front camera has another sensor,
                so a pixel may match either the calibrated or the nominal range.

        Raises:
            InputError: `intrinsics` is invalid or does not match the image size.
        """
        _validate_intrinsics(intrinsics, frame.image)
        hsv = np.asarray(cv2.cvtColor(frame.image, cv2.COLOR_BGR2HSV_FULL), np.uint8)
        ball_color, nominal_palette = settings.field.ball_color, Palette()
        carpet_ranges = {palette.carpet, nominal_palette.carpet}
        ball_ranges = {
            palette.ball or palette.get_color_range(ball_color),
            nominal_palette.get_color_range(ball_color),
        }
        brightness = _estimate_brightness(hsv, carpet_ranges, palette)
        mask = _compute_color_mask(hsv, ball_ranges, brightness)
        contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        self._stamp, self._balls = frame.stamp, []
        for contour in sorted(contours, key=len, reverse=True)[:8]:
            x, y, width, height = cv2.boundingRect(contour)
            lower_region = hsv[y + height // 2 : y + 3 * height // 2 + 2, x : x + width]
            if (
                min(width, height) >= 4
                and _compute_color_mask(lower_region, carpet_ranges, brightness).mean() > 0.15 * 255
            ):
                ball = _estimate_ball(
                    np.asarray(contour, float).reshape(-1, 2), intrinsics, settings
                )
                if ball is not None and ball.confidence >= settings.perception.ball_confidence:
                    self._balls.append(ball)

    def pop_detections(self, stamp: int, velocity: Velocity) -> list[Detection]:
        """Remove and return the detections, transformed into the robot frame at `stamp`."""
        balls, self._balls = self._balls, []
        lag_s = to_seconds(stamp - self._stamp)
        if abs(lag_s) > MAX_STAMP_OFFSET_S:
            return []
        displacement, motion_sigma = (
            Pose(*(rate * lag_s for rate in velocity)),
            _ASSUMED_BALL_SPEED_M_S * abs(lag_s) / 2,
        )
        return [
            ball._replace(
                distance=math.hypot(x, y),
                bearing=math.atan2(y, x),
                distance_sigma=math.hypot(ball.distance_sigma, motion_sigma),
                bearing_sigma=math.hypot(ball.bearing_sigma, motion_sigma / ball.distance),
            )
            for ball in balls
            for x, y in [displacement.to_local(*ball.position)]
        ]


def _validate_intrinsics(intrinsics: CameraIntrinsics, image: UInt8Array) -> None:
    if image.shape != (intrinsics.height, intrinsics.width, 3):
        raise InputError(
            f"the front image is {image.shape[1]}x{image.shape[0]}, but its camera_info is for"
            f" {intrinsics.width}x{intrinsics.height} in colour; calibrate it at this size"
        )
    coefficients = (*intrinsics.matrix, *intrinsics.distortion)
    if (
        len(intrinsics.matrix) != 9
        or not np.isfinite(coefficients).all()
        or min(coefficients[0], coefficients[4]) <= 0
    ):
        raise InputError("the front camera_info has no focal length; calibrate that camera")
    if any(intrinsics.distortion) and len(intrinsics.distortion) not in _COEFFICIENT_COUNTS.get(
        intrinsics.model, ()
    ):
        raise InputError(
            f"the front camera_info has {len(intrinsics.distortion)} coefficients of"
            f" {intrinsics.model!r:.40}; "
            f"use one of {', '.join(_COEFFICIENT_COUNTS)}"
        )


def _estimate_brightness(
    hsv: UInt8Array, carpet_ranges: Iterable[ColorRange], palette: Palette
) -> float:
    """Return the carpet's brightness in `hsv` relative to `palette`, limited to at most 1."""
    samples = np.ascontiguousarray(hsv[::8, ::8])
    is_carpet = _compute_color_mask(samples, carpet_ranges, _MIN_BRIGHTNESS) > 0
    if is_carpet.mean() < _MIN_CARPET_FRACTION:
        return 1.0
    brightness = float(np.median(samples[is_carpet, 2])) / max(*palette.carpet_rgb, 1.0)
    return min(max(brightness, _MIN_BRIGHTNESS), 1.0)


def _compute_color_mask(
    hsv: UInt8Array, color_ranges: Iterable[ColorRange], brightness: float
) -> UInt8Array:
    """Return 255 where `hsv` is in any of `color_ranges`, with `value` scaled by `brightness`.

    This is `is_in_color_range` for 8-bit images, which OpenCV thresholds fast enough per frame.
    """
    masks = []
    for color_range in color_ranges:
        low, high = (
            round((color_range.hue + side * color_range.spread) * 256 / 360) % 256
            for side in (-1, 1)
        )
        lower_bounds = (round(255 * color_range.saturation), round(brightness * color_range.value))
        hue_intervals = [(low, high)] if low <= high else [(0, high), (low, 255)]
        masks += [
            cv2.inRange(hsv, np.array([first, *lower_bounds]), np.array([last, 255, 255]))
            for first, last in hue_intervals
        ]
    return np.asarray(np.bitwise_or.reduce(masks), np.uint8)


def _unproject_pixels(pixels: Floats, intrinsics: CameraIntrinsics, pitch: float) -> Floats:
    """Return level unit vectors (forward, left, down) for `pixels`, as [points, 3]."""
    matrix, points = np.reshape(intrinsics.matrix, (3, 3)).astype(float), pixels.reshape(-1, 1, 2)
    if intrinsics.model == "equidistant" and len(intrinsics.distortion) == 4:
        undistorted = cv2.fisheye.undistortPoints(
            points, matrix, np.array(intrinsics.distortion, float)
        )
    else:
        distortion = np.array(
            intrinsics.distortion if any(intrinsics.distortion) else [0] * 4, float
        )
        undistorted = cv2.undistortPoints(points, matrix, distortion)
    right, down = np.asarray(undistorted).reshape(-1, 2).T
    cos, sin = math.cos(pitch), math.sin(pitch)
    vectors = np.stack([cos - sin * down, -right, sin + cos * down], axis=1)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _estimate_ball(
    contour_pixels: Floats, intrinsics: CameraIntrinsics, settings: Settings
) -> Detection | None:
    """Estimate the ball from its contour, or return None if it cannot lie on the ground.

    The rays through a sphere's contour form a cone. The cone's half angle gives one range estimate,
    and the height of its axis another; they are fused.
    """
    perception_settings = settings.perception
    rays = _unproject_pixels(contour_pixels, intrinsics, perception_settings.front_pitch)
    axis = np.linalg.lstsq(rays, np.ones(len(rays)), rcond=None)[0]
    axis /= np.linalg.norm(axis)
    angles = np.arccos(np.clip(rays @ axis, -1.0, 1.0))
    pixel_angle = 1 / intrinsics.matrix[0]
    # The contour runs through the centres of the outermost pixels, so add about half a pixel.
    half_angle = float(angles.mean()) + 0.45 * pixel_angle
    ahead, left, down = axis.tolist()
    height_above_ball = perception_settings.front_position[2] - BALL_RADIUS_M
    if down <= 1e-3 or height_above_ball <= 0:
        return None
    range_from_size, range_from_ground = (
        BALL_RADIUS_M / math.sin(half_angle),
        height_above_ball / down,
    )
    size_sigma = range_from_size * math.hypot(0.4 * pixel_angle / half_angle, 0.02)
    ground_sigma = range_from_ground * math.hypot(_PITCH_SIGMA_RAD, 0.5 * pixel_angle) / down
    sigma = math.hypot(size_sigma, ground_sigma)
    fused_range = (
        range_from_size + (range_from_ground - range_from_size) * (size_sigma / sigma) ** 2
    )
    squared_error = ((range_from_size - range_from_ground) / (3 * sigma + 0.15 * fused_range)) ** 2
    squared_error += (float(angles.std()) / (0.15 * half_angle + 0.5 * pixel_angle)) ** 2
    x, y = rotate_vector(fused_range * ahead, fused_range * left, perception_settings.front_yaw)
    x, y = x + perception_settings.front_position[0], y + perception_settings.front_position[1]
    fused_sigma = size_sigma * ground_sigma / sigma
    confidence = math.exp(-0.5 * squared_error)
    return Detection("ball", math.hypot(x, y), math.atan2(y, x), fused_sigma, 0.005, confidence)

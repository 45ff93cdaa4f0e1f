"""Position estimate and confidence of a ball candidate from its blob record."""

import math
from colorsys import hsv_to_rgb, rgb_to_hsv
from typing import NamedTuple

import numpy as np

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.detection import blobs
from hmm_imitation.perception.detection.detections import PIXEL_SIGMA_PX, Detection
from hmm_imitation.perception.detection.interpolation import MAX_DISTANCE_M
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Camera
from hmm_imitation.world.colors import ColorRange, Palette
from hmm_imitation.world.field import BALL_RADIUS_M
from hmm_imitation.world.geometry import wrap_angle

_BLUR_PX = 0.8
"""Widening of a blob on each side by optical blur and demosaicing."""
_MIN_CARPET_BEHIND = 0.2
_AIRBORNE_SIZE_RATIO = 1.15
"""A ball is in the air if it appears this much larger than it would on the ground."""


class ScoringParameters(NamedTuple):
    """The values of a `Camera` and of the ball's `ColorRange` that `score_blobs` needs."""

    mount_height: float
    distances_calibrated: bool
    center_column: float
    center_row: float
    hue: float
    spread: float
    saturation: float
    value: float


def create_scoring_parameters(camera: Camera, ball_range: ColorRange) -> ScoringParameters:
    """Return the parameters for blobs of `ball_range` in the images of `camera`."""
    color = ball_range.hue, ball_range.spread, ball_range.saturation, ball_range.value
    return ScoringParameters(
        float(camera.mount_height),
        camera.distances_calibrated,
        *map(float, (*camera.center, *color)),
    )


def compute_ball_color_axis(palette: Palette, ball_range: ColorRange) -> Floats:
    """Return the BGR axis on which the ball's hue is 1, and carpet and all greys are 0."""
    color = np.array(hsv_to_rgb(ball_range.hue / 360, 1.0, 1.0))[::-1]
    axis = np.cross(palette.carpet_rgb[::-1], np.ones(3))
    if abs(axis @ color) <= 0.2 * np.linalg.norm(axis):
        # No such vector exists if the ball's hue is complementary to the carpet's; the carpet then
        # projects to a negative value.
        axis = color - color.mean()
    return np.asarray(axis / (axis @ color))


def create_ball_detection(blob: list[float]) -> Detection:
    """Return the ball on the ground that the record `blob` describes after `score_blobs`."""
    return Detection(
        "ball",
        blob[blobs.BALL_DISTANCE],
        blob[blobs.BALL_BEARING],
        blob[blobs.DISTANCE_SIGMA],
        blob[blobs.BEARING_SIGMA],
        blob[blobs.CONFIDENCE],
        blob[blobs.COLUMN],
        blob[blobs.ROW],
        blob[blobs.BALL_RADIUS],
        has_carpet_behind=blob[blobs.CARPET_BEHIND] >= _MIN_CARPET_BEHIND,
    )


def _locate_ground_ball(blob: Floats, parameters: ScoringParameters) -> None:
    """Write the position of `blob` as a ball on the ground, correcting for partial occlusion."""
    height_above_ball = parameters.mount_height - BALL_RADIUS_M
    tilt, bearing, pixel_angle = blob[blobs.TILT], blob[blobs.BEARING], blob[blobs.PIXEL_ANGLE]
    radius = _compute_angular_radius(tilt, height_above_ball)
    visible_fraction = blob[blobs.SOLID_ANGLE] / (math.pi * radius**2)
    occlusion_sigma = 0.0
    if parameters.distances_calibrated and visible_fraction < 0.85:
        occlusion_sigma = 0.2 * (1 - visible_fraction) * radius
        left, right = blob[blobs.OCCLUDED_LEFT], blob[blobs.OCCLUDED_RIGHT]
        if (
            blob[blobs.MASKED_FRACTION] > 0.1
            and tilt < 0.8
            and blob[blobs.HALF_WIDTH_ALONG] < blob[blobs.HALF_WIDTH_ACROSS]
        ):
            # The robot's body occludes the near side of a ball in the dribbler, so use the far
            # edge.
            for _ in range(3):
                tilt = max(
                    blob[blobs.MAX_TILT]
                    + 0.5 * pixel_angle
                    - _compute_angular_radius(tilt, height_above_ball),
                    0.05,
                )
        elif abs(left - right) > 0.15:
            occluded_angle = max(radius - blob[blobs.HALF_WIDTH_ACROSS], 0.0) / math.sin(tilt)
            bearing = wrap_angle(bearing + math.copysign(occluded_angle, left - right))
    distance = min(height_above_ball * math.tan(min(tilt, 1.57)), MAX_DISTANCE_M)
    slope = (distance**2 + height_above_ball**2) / height_above_ball
    blob[blobs.VISIBLE_FRACTION], blob[blobs.BALL_RADIUS] = visible_fraction, radius
    blob[blobs.BALL_DISTANCE], blob[blobs.BALL_BEARING] = distance, bearing
    blob[blobs.DISTANCE_SIGMA] = math.sqrt(
        (slope * pixel_angle * PIXEL_SIGMA_PX) ** 2 + (distance * occlusion_sigma) ** 2 + 0.003**2
    )
    blob[blobs.BEARING_SIGMA] = math.hypot(
        PIXEL_SIGMA_PX / blob[blobs.IMAGE_RADIUS], 2 * occlusion_sigma
    )


def compute_on_carpet_score(blob: list[float] | Floats) -> float:
    """Return 1 if the centre of `blob` is inside the carpet outline, falling to 0 outside it.

    A spare ball just beyond the carpet touches the outline in the image, but its centre is outside.
    """
    inset = blob[blobs.INSET_STEPS] - blob[blobs.RADIUS_STEPS] - blobs.OFF_CARPET_INSET_STEPS
    return min(max(inset / 1.8, 0.0), 1.0)


def locate_airborne_ball(ball: Detection, blob: list[float], camera: Camera) -> Detection:
    """Return `ball`, located by its size if `blob` is too large for a ball on the ground."""
    tilt, half_widths = blob[blobs.TILT], blob[blobs.HALF_WIDTH_ACROSS : blobs.HALF_WIDTH_ALONG + 1]
    blur = _BLUR_PX * max(blob[blobs.PIXEL_ANGLE], math.sin(tilt) / blob[blobs.IMAGE_RADIUS])
    # Motion blur lengthens one axis only.
    radius = min(*half_widths, math.sqrt(blob[blobs.SOLID_ANGLE] / math.pi))
    max_ground_radius = blob[blobs.MAX_GROUND_RADIUS]
    if not camera.distances_calibrated or radius < _AIRBORNE_SIZE_RATIO * max_ground_radius + blur:
        return ball
    slant_range = BALL_RADIUS_M / math.sin(radius)
    distance = slant_range * math.sin(tilt)
    return ball._replace(
        distance=distance,
        distance_sigma=distance * math.hypot(0.05, 0.5 * blur / radius),
        half_angle=radius,
        height=camera.mount_height - slant_range * math.cos(tilt) - BALL_RADIUS_M,
    )


def find_fragments(blob: list[float], other_blobs: list[list[float]]) -> list[list[float]]:
    """Return the `other_blobs` that are near and large enough to be parts of `blob`'s ball."""
    tilt, bearing = blob[blobs.TILT], blob[blobs.BEARING]
    max_angle, sine = 1.7 * blob[blobs.MAX_GROUND_RADIUS], math.sin(tilt)
    return [
        other
        for other in other_blobs
        if 10 * other[blobs.AREA] > blob[blobs.AREA]
        and math.hypot(wrap_angle(other[blobs.BEARING] - bearing) * sine, other[blobs.TILT] - tilt)
        < max_angle
    ]


def _compute_radius_range(tilt: float, parameters: ScoringParameters) -> tuple[float, float]:
    """Return the minimum and maximum angular radius of a ball at `tilt`, in radians.

    Near the horizon, the robot's pitch or an uncalibrated profile changes the expected size
    greatly.
    """
    height_above_ball, tilt_tolerance = (
        parameters.mount_height - BALL_RADIUS_M,
        0.01 if parameters.distances_calibrated else 0.08,
    )
    return _compute_angular_radius(
        tilt + tilt_tolerance, height_above_ball
    ), _compute_angular_radius(tilt - tilt_tolerance, height_above_ball)


def _compute_angular_radius(tilt: float, height_above_ball: float) -> float:
    return math.asin(
        min(BALL_RADIUS_M * max(math.cos(tilt) / height_above_ball, 1 / MAX_DISTANCE_M), 0.99)
    )


def _score_shape(blob: Floats, min_radius: float, is_calibrated: bool) -> float:
    """Score the size of `blob` against its distance, tolerating occlusion and motion blur."""
    tilt, max_radius = blob[blobs.TILT], blob[blobs.MAX_GROUND_RADIUS]
    radius = min(max(blob[blobs.HALF_WIDTH_ACROSS], min_radius), max_radius)
    blur_across = _BLUR_PX * math.sin(tilt) / blob[blobs.IMAGE_RADIUS]
    blur_along = _BLUR_PX * blob[blobs.PIXEL_ANGLE]
    across = math.log(
        math.hypot(blob[blobs.HALF_WIDTH_ACROSS], blur_across) / math.hypot(radius, blur_across)
    )
    along = math.log(
        math.hypot(blob[blobs.HALF_WIDTH_ALONG], blur_along) / math.hypot(radius, blur_along)
    )
    log_tolerance = 0.25 if is_calibrated else 0.45
    occluded_fraction = (
        blob[blobs.MASKED_FRACTION] + blob[blobs.OCCLUDED_LEFT] + blob[blobs.OCCLUDED_RIGHT]
    )
    undersize_sigma = min(0.45 + 3 * occluded_fraction, 0.9)
    min_log_ratio, max_log_ratio = min(across, along), max(across, along)
    squared_error = (max(min_log_ratio - log_tolerance, 0) / 0.3) ** 2 + (
        max(max_log_ratio - log_tolerance, 0) / 0.7
    ) ** 2
    squared_error += (min(max_log_ratio + log_tolerance, 0) / 0.35) ** 2 + (
        min(min_log_ratio + log_tolerance, 0) / undersize_sigma
    ) ** 2
    ellipse_area = math.pi * (blob[blobs.HALF_WIDTH_ACROSS] * blob[blobs.HALF_WIDTH_ALONG])
    squared_error += (max(0.8 - blob[blobs.SOLID_ANGLE] / max(ellipse_area, 1e-12), 0) / 0.25) ** 2
    return math.exp(-0.5 * squared_error) * (1 - math.exp(-blob[blobs.AREA] / 3))


def _score_color(blob: Floats, parameters: ScoringParameters, gains: tuple[float, ...]) -> float:
    """Score how far the mean colour is inside the ball's range; skin and wood are marginal."""
    red, green, blue = blob[blobs.RED], blob[blobs.GREEN], blob[blobs.BLUE]
    hue, saturation, value = rgb_to_hsv(red * gains[2], green * gains[1], blue * gains[0])
    hue_error = abs((360 * hue - parameters.hue + 180) % 360 - 180) / parameters.spread
    saturation_margin = (saturation - parameters.saturation) / max(1 - parameters.saturation, 0.05)
    brightness_score = min(max(0.9 * value / max(parameters.value, 1.0) - 0.4, 0.5), 1.0)
    return (
        (1 - 0.6 * min(hue_error, 1.0) ** 3)
        * min(max(0.5 + 1.5 * saturation_margin, 0.3), 1.0)
        * brightness_score
    )


def _score_surroundings(blob: Floats) -> float:
    """Score the evidence that `blob` lies on the carpet, allowing for a robot behind it."""
    carpet_in_front, carpet_beside, inset = (
        blob[blobs.CARPET_IN_FRONT],
        blob[blobs.CARPET_BESIDE],
        blob[blobs.INSET_STEPS],
    )
    interior_weight = min(max((inset - 2) / 4, 0.0), 1.0)
    # A marker or a shirt has its wearer in front of it instead of carpet.
    carpet_score = 0.55 * carpet_beside + 0.35 * carpet_in_front + 0.4 * blob[blobs.CARPET_BEHIND]
    carpet_score += (
        0.5 * interior_weight * max(carpet_in_front, carpet_beside, blob[blobs.MASKED_FRACTION])
    )
    return min(max(1.7 * carpet_score - 0.4, 0.05), 1.0) * compute_on_carpet_score(blob)


@compile_with_callees
def score_blobs(records: Floats, parameters: ScoringParameters, gains: tuple[float, ...]) -> None:
    """Write the fields from `VISIBLE_FRACTION` on to the blob `records`.

    Args:
        records: Measured blob records, [blobs, FIELD_COUNT].
        parameters: Result of `create_scoring_parameters`.
        gains: Illumination gains for blue, green and red.
    """
    for index in range(len(records)):
        blob = records[index]
        min_radius, max_radius = _compute_radius_range(blob[blobs.TILT], parameters)
        column_offset = blob[blobs.COLUMN] - parameters.center_column
        row_offset = blob[blobs.ROW] - parameters.center_row
        blob[blobs.IMAGE_RADIUS] = max(math.hypot(column_offset, row_offset), 1.0)
        blob[blobs.MAX_GROUND_RADIUS] = max_radius
        shape_score = _score_shape(blob, min_radius, parameters.distances_calibrated)
        surroundings_score = _score_surroundings(blob)
        blob[blobs.GEOMETRY_SCORE] = shape_score * surroundings_score
        blob[blobs.CONFIDENCE] = blob[blobs.GEOMETRY_SCORE] * _score_color(blob, parameters, gains)
        is_large = blob[blobs.AREA] > 40 and blob[blobs.SOLID_ANGLE] > 3 * min_radius**2
        blob[blobs.IS_OVERSIZED] = is_large and shape_score < 0.7 and surroundings_score > 0.4
        _locate_ground_ball(blob, parameters)

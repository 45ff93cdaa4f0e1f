"""Search for the ball in the calibration frames, before its colour range is known.

Shirts, skin and the fringes of lines can have the ball's colour. A blob therefore counts only if
the ball classifier accepts it, or if it is an ellipse that stands free on the field.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.calibration.color_calibration import (
    MAX_HUE_SHIFT_DEG,
    compute_color_cast,
    create_broad_range,
    replace_palette,
)
from hmm_imitation.perception.detection import blobs
from hmm_imitation.perception.detection.color_lookup import (
    compute_hue_offset,
    is_in_color_range,
    to_hsv,
)
from hmm_imitation.perception.detection.detector import Detector
from hmm_imitation.perception.verification import network
from hmm_imitation.perception.verification.patches import (
    Projection,
    create_projection,
    extract_ball_patches,
)
from hmm_imitation.settings import Settings
from hmm_imitation.settings.perception import PerceptionSettings
from hmm_imitation.world.camera import Camera, Point
from hmm_imitation.world.colors import NOMINAL_HUES_DEG, ColorRange, Palette
from hmm_imitation.world.field import BALL_RADIUS_M

_SATURATION_THRESHOLDS = (0.22, 0.36, 0.52, 0.68)
_MIN_SAMPLE_SCORE, _MIN_BEST_SCORE = 0.06, 0.14
"""Minimum score of any sample, and of the best one for a ball to count as seen."""
_MIN_PROBABILITY, _CERTAIN_PROBABILITY = 0.5, 0.9
"""Classifier outputs at which a blob counts, and at which it may be partly hidden."""
_MIN_AREA_RATIO = 0.1
"""A blob with less area, relative to a ball at its position, is a glint."""
_MAX_WIDTH_RATIO, _MAX_RELIABLE_TILT_RAD = 2.3, 1.3
"""Maximum width of a blob over that of a ball at its position. A rough profile underestimates the
ball nearer to the horizon than that tilt.
"""
_MIN_CLEAR_AREA_FRACTION = 2.5e-4
"""Blobs below this fraction of the squared shorter image side are too small to judge by outline."""
_CLIPPED_LEVEL = 250
_MIN_ELLIPSE_OVERLAP, _MIN_ELLIPSE_SCORE = 0.8, 0.5
_MAX_RING_FRACTIONS = (0.1, 0.3)
"""Maximum fractions of the ring around a free ball that have a similar hue, and that are dark."""


class BallSample(NamedTuple):
    """The best ball blob of a frame.

    Attributes:
        score: Evidence that it is the ball, 0 to 1.
        radius: Distance from the mirror's centre, pixels.
        half_angle: Half its extent in bearing, radians.
        half_length: Half its radial extent, pixels.
        hsv: Colour at its centre.
    """

    score: float
    radius: float
    half_angle: float
    half_length: float
    hsv: Float32Array


def find_ball_samples(
    images: list[UInt8Array], camera: Camera, settings: Settings
) -> list[BallSample]:
    """Return each image's best ball blob, if any; no sample at all if none is convincing."""
    best_by_image: dict[int, BallSample] = {}
    for image_index, ball in _iter_ball_samples(images, camera, settings):
        if ball.score >= best_by_image.setdefault(image_index, ball).score:
            best_by_image[image_index] = ball
    scores = [ball.score for ball in best_by_image.values()]
    if max(scores, default=0.0) < _MIN_BEST_SCORE:
        return []
    # Drop low scores: in a frame without the ball, the best blob is a foot or a shoe.
    reference_score = np.percentile(scores, 80)
    return [ball for ball in best_by_image.values() if ball.score > 0.35 * reference_score]


def _list_search_ranges(name: str, palette: Palette) -> list[ColorRange]:
    # A lime ball has the hue of a yellowish carpet, so also try a range that separates them by
    # brightness.
    bright_range = ColorRange(
        hue=NOMINAL_HUES_DEG[name],
        spread=MAX_HUE_SHIFT_DEG + 4,
        saturation=0.4,
        value=min(1.45 * max(palette.carpet_rgb), 240),
    )
    broad_ranges = (create_broad_range(name, palette, level) for level in _SATURATION_THRESHOLDS)
    return [*broad_ranges, bright_range]


def _iter_ball_samples(
    images: list[UInt8Array], camera: Camera, settings: Settings
) -> Iterator[tuple[int, BallSample]]:
    """Yield the image index and sample of every blob that is a ball, for each search range."""
    name, perception = settings.field.ball_color, settings.perception
    blob_settings = settings.model_copy(
        update={"perception": perception.model_copy(update={"verify": False})}
    )
    for search_range in _list_search_ranges(name, camera.colors):
        palette = camera.colors.model_copy(update={"ball": search_range})
        detector = Detector(blob_settings, replace_palette(camera, palette))
        projection = create_projection(camera, detector.rays.visible)
        for image_index, image in enumerate(images):
            detector.detect_objects(image)
            for blob in detector.ball_detector.blobs:
                ball = _create_ball_sample(blob, image, camera, name, search_range)
                if ball.score <= _MIN_SAMPLE_SCORE:
                    continue
                probability = _classify_blob(blob, image, projection, camera.colors, perception)
                score = ball.score * _score_appearance(blob, image, ball.hsv, probability, camera)
                if score > _MIN_SAMPLE_SCORE:
                    yield image_index, ball._replace(score=score)


def _classify_blob(
    blob: list[float],
    image: UInt8Array,
    projection: Projection,
    palette: Palette,
    settings: PerceptionSettings,
) -> float:
    """Return the probability that `blob` is a ball; `_MIN_PROBABILITY` without the classifier."""
    if not settings.verify:
        return _MIN_PROBABILITY
    networks = network.load_networks(
        Path(settings.verifier_weights or network.DEFAULT_WEIGHTS_PATH)
    )
    # The kernels are compiled for read-only images.
    image = image.view()
    image.flags.writeable = False
    carpet_bgr = np.array(palette.carpet_rgb[::-1])
    patches = extract_ball_patches(image, projection, np.array([blob]), carpet_bgr)
    return float(network.classify_patches(networks.ball, *patches)[0, network.BALL])


def _score_appearance(
    blob: list[float], image: UInt8Array, blob_hsv: Float32Array, probability: float, camera: Camera
) -> float:
    """Score the shape and surroundings of `blob`, 0 to 1, given the classifier's `probability`."""
    tilt = min(blob[blobs.TILT], _MAX_RELIABLE_TILT_RAD)
    expected_half_width = BALL_RADIUS_M * math.cos(tilt) / (camera.mount_height - BALL_RADIUS_M)
    is_too_wide = blob[blobs.HALF_WIDTH_ACROSS] > _MAX_WIDTH_RATIO * expected_half_width
    area_ratio = blob[blobs.VISIBLE_FRACTION]
    if is_too_wide or area_ratio < _MIN_AREA_RATIO:
        return 0.0
    is_clear = blob[blobs.AREA] >= _MIN_CLEAR_AREA_FRACTION * min(camera.width, camera.height) ** 2
    if is_clear and area_ratio < 1 and probability >= _CERTAIN_PROBABILITY:
        return 1.0
    # Penalize blobs at the carpet's edge, where barriers often have the ball's colour.
    interior_score = (
        blob[blobs.CARPET_BEHIND]
        + max(blob[blobs.INSET_STEPS] - blob[blobs.RADIUS_STEPS] - 3, 0) / 12
    )
    score = blob[blobs.GEOMETRY_SCORE] ** 2 * min(0.25 + interior_score, 1.0)
    if is_clear and area_ratio > 0.5 and _is_free_ellipse(blob, image, blob_hsv, camera.colors):
        return max(score, _MIN_ELLIPSE_SCORE)
    return score if probability >= _MIN_PROBABILITY else 0.0


def _create_ball_sample(
    blob: list[float], image: UInt8Array, camera: Camera, name: str, search_range: ColorRange
) -> BallSample:
    """Return the sample of `blob`, scored by its colour and area only."""
    column, row, tilt = blob[blobs.COLUMN], blob[blobs.ROW], blob[blobs.TILT]
    radius = math.dist((column, row), camera.center)
    half_angle = blob[blobs.HALF_WIDTH_ACROSS] / max(math.sin(tilt), 1e-3)
    edge_tilts = tilt + np.array([-1, 1]) * blob[blobs.HALF_WIDTH_ALONG]
    size = radius, half_angle, float(np.ptp(np.interp(edge_tilts, camera.tilts, camera.radii))) / 2
    # Measure the colour at the blob's centre, because the blob's mean depends on `search_range`.
    blob_radius = min(half_angle * radius, math.sqrt(blob[blobs.AREA] / math.pi))
    pale_range = search_range.model_copy(update={"saturation": 0.15})
    pixels = _sample_colors(image, (column, row), 1.2 * blob_radius, pale_range)
    if len(pixels) == 0:
        return BallSample(0.0, *size, np.zeros(3, np.float32))
    offset = float(np.median(compute_hue_offset(pixels[:, 0], NOMINAL_HUES_DEG[name])))
    saturation, value = np.median(pixels[:, 1:], axis=0).tolist()
    if value >= _CLIPPED_LEVEL:
        # Clipping shifts the hue and lowers the saturation, so average with the shaded side's hue
        # and the highlight's saturation.
        pixels = _sample_colors(image, (column, row), 3 * blob_radius, pale_range)
        highlight_saturation = np.percentile(pixels[pixels[:, 2] >= 0.9 * value, 1], 25)
        pixels = pixels[(pixels[:, 2] < _CLIPPED_LEVEL) & (pixels[:, 1] > 0.7 * saturation)]
        if len(pixels) > blob_radius:
            offset += float(np.median(compute_hue_offset(pixels[:, 0], NOMINAL_HUES_DEG[name])))
            offset /= 2
        saturation = (saturation + min(float(highlight_saturation), saturation)) / 2
    vividness = max(
        saturation - compute_color_cast(camera.colors, NOMINAL_HUES_DEG[name] + offset), 0.0
    )
    vividness *= min(value / (1.2 * max(camera.colors.carpet_rgb)), 1.0)
    score = vividness**1.5 * math.exp(-0.5 * (offset / 20) ** 2)
    hsv = np.array([(NOMINAL_HUES_DEG[name] + offset) % 360, saturation, value], np.float32)
    return BallSample(score * (1 - math.exp(-blob[blobs.AREA] / 12)), *size, hsv)


def _sample_colors(
    image: UInt8Array, center: Point, size: float, color_range: ColorRange
) -> Float32Array:
    """Return the HSV [pixels, 3] within `color_range` in a square of `size` pixels at `center`."""
    hsv = to_hsv(np.asarray(cv2.getRectSubPix(image, (max(round(size), 2),) * 2, center), np.uint8))
    return hsv[is_in_color_range(hsv, color_range)]


def _is_free_ellipse(
    blob: list[float], image: UInt8Array, blob_hsv: Float32Array, palette: Palette
) -> bool:
    """Return whether `blob` is an ellipse that adjoins no limb, garment or robot."""
    reach = round(4 * math.sqrt(blob[blobs.AREA] / math.pi))
    center = blob[blobs.COLUMN], blob[blobs.ROW]
    hsv = to_hsv(np.asarray(cv2.getRectSubPix(image, (2 * reach + 1,) * 2, center), np.uint8))
    similar_range = ColorRange(
        hue=float(blob_hsv[0]), spread=35, saturation=0.4 * float(blob_hsv[1]), value=palette.black
    )
    is_similar = is_in_color_range(hsv, similar_range) & ~is_in_color_range(hsv, palette.carpet)
    contours, _ = cv2.findContours(
        is_similar.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    contour = max(
        contours, key=lambda one: cv2.pointPolygonTest(one, (reach, reach), True), default=None
    )
    if contour is None or len(contour) < 5:
        return False
    region = cv2.fillPoly(np.zeros(is_similar.shape, np.uint8), [contour], (1,)) > 0
    points, grid = np.argwhere(region), np.moveaxis(np.indices(region.shape), 0, -1)
    offsets = grid - points.mean(axis=0)
    # Radius in units of the ellipse that has the region's second moments.
    radii = np.sqrt(np.sum(offsets @ np.linalg.pinv(4 * np.cov(points.T)) * offsets, axis=2))
    overlap = np.sum(region & (radii <= 1)) / np.sum(region | (radii <= 1))
    is_ring = (radii > 1.25) & (radii < 1.8)
    is_dark = hsv[..., 2] < 0.7 * max(palette.carpet_rgb)
    return bool(
        overlap >= _MIN_ELLIPSE_OVERLAP
        and len(points) < 4 * blob[blobs.AREA]
        and is_similar[is_ring].mean() <= _MAX_RING_FRACTIONS[0]
        and is_dark[is_ring].mean() <= _MAX_RING_FRACTIONS[1]
    )

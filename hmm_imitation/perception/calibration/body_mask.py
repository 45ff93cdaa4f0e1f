"""Estimation of the image regions that the robot's own body and the mirror struts occlude."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, signal, stats

from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.calibration.carpet import compute_color_mask
from hmm_imitation.perception.calibration.center import (
    ANGLE_COUNT,
    compute_corner_radius,
    to_polar_image,
)
from hmm_imitation.perception.calibration.color_calibration import create_broad_range
from hmm_imitation.world.arrays import Floats
from hmm_imitation.world.camera import Point
from hmm_imitation.world.colors import Palette

_BODY_SAMPLE_COUNT = 72
_MAX_STRUT_WIDTH = ANGLE_COUNT // 30
"""Maximum angular width of a strut, in rows of the polar image."""


def compute_ground_frequency(
    images: list[UInt8Array], carpet_frequency: Float32Array, palette: Palette, ball_color: str
) -> Float32Array:
    """Return the fraction of `images` in which each pixel is carpet, a line or the ball.

    This keeps the centre circle and a ball in the dribbler out of the body mask.
    """
    size = min(carpet_frequency.shape)
    ball_range = create_broad_range(ball_color, palette, 0.5)
    ball_kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (size // 60,) * 2)
    line_kernel = np.ones((size // 36 | 1,) * 2, np.uint8)
    balls = np.mean(
        [
            cv2.morphologyEx(compute_color_mask(image, ball_range), cv2.MORPH_OPEN, ball_kernel)
            for image in images
        ],
        axis=0,
    )
    # A line is a thin gap in the carpet that is brighter than the carpet.
    is_bright = np.mean([image[..., 1] for image in images], axis=0) > palette.carpet_rgb[1]
    lines = cv2.morphologyEx(carpet_frequency, cv2.MORPH_CLOSE, line_kernel) * is_bright
    return np.asarray(np.max([carpet_frequency, balls, lines], axis=0), np.float32)


def estimate_body_radii(
    ground_frequency: Float32Array, center: Point, diameter: float
) -> tuple[float, ...]:
    """Estimate the radius of the robot's body in equal angular steps, as for `Camera.body`.

    Static regions that continue outwards, such as a leg, a strut or a line, are excluded.

    Args:
        ground_frequency: Fraction of the frames in which each pixel shows ground, [rows, columns].
        center: Column and row of the nadir.
        diameter: Rough diameter of the mirror within the image, pixels.
    """
    polar = np.nan_to_num(to_polar_image(ground_frequency, center, 0.4 * diameter))
    is_ground = (
        ndimage.uniform_filter1d(polar, max(3, min(ground_frequency.shape) // 100), axis=1) > 0.2
    )
    scores = np.where(is_ground, -1.0, 1.0)
    # Walls beyond a narrow ring of carpet are not the body.
    scores[(np.cumsum(is_ground, axis=1) > 0.1 * diameter) & ~is_ground] = 0.0
    cumulative_score = np.cumsum(scores, axis=1)
    # Near the carpet's edge, some directions show no ground at all.
    boundary_radii = cumulative_score.argmax(axis=1)
    typical_radius = float(
        np.percentile(boundary_radii, 35 * max(np.mean(boundary_radii < polar.shape[1] - 3), 0.1))
    )
    max_radius = int(1.9 * typical_radius) + 4
    body_radii = np.cumsum(np.where(is_ground, -3.0, 1.0), axis=1)[:, :max_radius].argmax(axis=1)
    has_boundary = ndimage.minimum_filter1d(
        body_radii < min(max_radius, polar.shape[1]) - 3, 15, mode="wrap"
    )
    has_boundary &= ~_find_adjoining_objects(body_radii, has_boundary, typical_radius)
    if not has_boundary.any():
        return (typical_radius + 2.0,)
    angles = np.arange(ANGLE_COUNT)
    outline = np.interp(angles, angles[has_boundary], body_radii[has_boundary], period=ANGLE_COUNT)
    # Apply a lower bound, so that carpet reflected in the body leaves no gap in the outline.
    outline = np.maximum(ndimage.median_filter(outline, 11, mode="wrap"), 0.85 * typical_radius)
    outline = ndimage.maximum_filter1d(outline, 2 * ANGLE_COUNT // _BODY_SAMPLE_COUNT, mode="wrap")
    margin = 1.5 + min(ground_frequency.shape) / 320
    return tuple(np.round(outline[:: ANGLE_COUNT // _BODY_SAMPLE_COUNT] + margin, 1).tolist())


def _find_adjoining_objects(
    body_radii: NDArray[np.intp], has_boundary: NDArray[np.bool_], typical_radius: float
) -> NDArray[np.bool_]:
    """Return the polar angles [ANGLE_COUNT] at which the outline is that of a person or object.

    Such a bulge in `body_radii` is joined to a sector without a boundary that is wider than a
    strut or a line.
    """
    is_wide_sector = ndimage.minimum_filter1d(~has_boundary, ANGLE_COUNT // 18, mode="wrap")
    is_bulge = ~has_boundary | (body_radii > 1.2 * typical_radius)
    is_object = ndimage.binary_propagation(np.tile(is_wide_sector, 3), mask=np.tile(is_bulge, 3))
    return np.asarray(is_object[ANGLE_COUNT : 2 * ANGLE_COUNT])


def estimate_carpet_radii(carpet_frequency: Float32Array | UInt8Array, center: Point) -> Floats:
    """Return the pixel radius at which the carpet ends for each polar angle, [ANGLE_COUNT]."""
    polar = np.nan_to_num(
        to_polar_image(
            carpet_frequency, center, compute_corner_radius(center, carpet_frequency.shape)
        ),
        nan=0.0,
    )
    end_radii = np.cumsum(polar - 0.33, axis=1).argmax(axis=1)
    return np.asarray(ndimage.median_filter(end_radii, 15, mode="wrap"), float)


def find_strut_masks(
    images: list[UInt8Array],
    carpet_frequency: Float32Array,
    center: Point,
    body_radius: float,
    rim_radius: float,
) -> tuple[tuple[Point, ...], ...]:
    """Return mask polygons for thin, static dark bars from the body across the carpet.

    Args:
        images: BGR frames.
        carpet_frequency: Fraction of the frames in which each pixel is carpet, [rows, columns].
        center: Column and row of the nadir.
        body_radius: Minimum radius of the robot's body, pixels.
        rim_radius: Radius of the mirror's rim, pixels.
    """
    green = np.median([image[..., 1] for image in images[:: 1 + len(images) // 12]], axis=0)
    polar = np.nan_to_num(to_polar_image(green.astype(np.float32), center, rim_radius))
    background = ndimage.grey_closing(polar, (_MAX_STRUT_WIDTH, 1), mode="wrap")
    darkness = (background - polar) / (background + 10)
    on_carpet = np.nan_to_num(to_polar_image(carpet_frequency, center, rim_radius)) > 0.25
    on_carpet = ndimage.grey_closing(on_carpet, (_MAX_STRUT_WIDTH, 1), mode="wrap")
    on_carpet[:, : int(body_radius)] = False
    # Dilate over the angle, because a strut need not be exactly radial.
    dark = ndimage.maximum_filter1d(darkness > 0.2, 7, axis=0, mode="wrap") & on_carpet
    dark_fraction = dark.sum(axis=1) / np.maximum(on_carpet.sum(axis=1), 0.3 * body_radius + 20)
    dark_fraction = ndimage.uniform_filter1d(dark_fraction, 5, mode="wrap")
    peaks = (
        signal.find_peaks(np.tile(dark_fraction, 3), height=0.6, distance=_MAX_STRUT_WIDTH)[0]
        - ANGLE_COUNT
    )
    struts = (
        _fit_strut_polygon(darkness, on_carpet, int(peak), center, rim_radius)
        for peak in peaks
        if 0 <= peak < ANGLE_COUNT
    )
    return tuple(strut for strut in struts if strut)


def _fit_strut_polygon(
    darkness: Float32Array, on_carpet: UInt8Array, peak: int, center: Point, rim_radius: float
) -> tuple[Point, ...]:
    """Return the polygon of the strut at angle index `peak`, or () if it is no strut."""
    angle_offsets = np.arange(-_MAX_STRUT_WIDTH // 2, _MAX_STRUT_WIDTH // 2 + 1)
    window = darkness[(peak + angle_offsets) % ANGLE_COUNT]
    radii, edge_offsets = [], []
    for radius in np.flatnonzero(on_carpet[peak]):
        darkness_profile = window[:, radius]
        darkest = int(np.argmax(darkness_profile - 0.02 * np.abs(angle_offsets)))
        runs, _ = ndimage.label(darkness_profile > 0.4 * darkness_profile[darkest])
        if darkness_profile[darkest] > 0.2:
            strut_offsets = angle_offsets[runs == runs[darkest]]
            radii.append(radius)
            edge_offsets.append(
                radius
                * np.array([strut_offsets[0] - 0.5, strut_offsets[-1] + 0.5])
                * math.tau
                / ANGLE_COUNT
            )
    # Reject a leg, which is as thin and dark but starts farther from the robot.
    if len(radii) < 10 or radii[0] > 1.35 * on_carpet[peak].argmax() + 0.1 * radii[-1]:
        return ()
    sin, cos = math.sin(peak * math.tau / ANGLE_COUNT), math.cos(peak * math.tau / ANGLE_COUNT)
    corners = []
    for index, sign in enumerate((-1, 1)):
        slope, intercept = stats.siegelslopes(np.array(edge_offsets)[:, index], radii)
        for radial in (0.7 * radii[0], rim_radius)[::-sign]:
            lateral = intercept + slope * radial + 0.3 * sign
            column, row = (
                center[0] + radial * sin + lateral * cos,
                center[1] - radial * cos + lateral * sin,
            )
            corners.append((round(float(column), 1), round(float(row), 1)))
    return tuple(corners)

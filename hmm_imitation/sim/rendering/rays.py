"""The viewing ray of every pixel, precomputed and grouped into square tiles."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.camera import STRUT_BEARINGS_RAD, Camera

TILE_SIZE_PX = 8
PIXELS_PER_TILE = TILE_SIZE_PX * TILE_SIZE_PX
AHEAD, LEFT, RANGE, RANGE_STEP, SLOPE, SLOPE_STEP, BEARING_STEP, GAIN = range(8)
"""Indices of a ray's quantities: its unit bearing vector, ground range, drop per metre, their
change across the pixel, and the fraction of light transmitted.
"""

_STRUT_WIDTH_RAD = np.radians(0.6)
_MAX_RANGE_M = 100.0
_OCCLUDED_GAIN = 0.08
_VIGNETTE = 0.15


class Rays(NamedTuple):
    """Rays of the tiles inside the mirror's rim.

    Attributes:
        pixels: [tile, quantity, pixel].
        corners: First row and column, [tile, 2].
        bounds: [tile, 9]: unit mean direction (2), cosine and sine of the half angle, minimum and
            maximum slope, and the centre range, half length and half width of the tile's bounding
            box on the ground.
    """

    pixels: NDArray[np.float32]
    corners: NDArray[np.int64]
    bounds: NDArray[np.float32]


@lru_cache(maxsize=4)
def compute_rays(camera: Camera, body_radius: float) -> Rays:
    """Compute the rays of `camera` on a robot that occludes the ground within
    `body_radius` metres.
    """
    rows, columns = np.mgrid[0 : camera.height : TILE_SIZE_PX, 0 : camera.width : TILE_SIZE_PX]
    corners = np.stack([rows.ravel(), columns.ravel()], axis=1).astype(np.int64)
    row_offset, column_offset = np.divmod(np.arange(PIXELS_PER_TILE), TILE_SIZE_PX)
    row, column = corners[:, :1] + row_offset, corners[:, 1:] + column_offset
    radius = np.hypot(column - camera.center[0], row - camera.center[1])
    is_inside_rim = radius.min(axis=1) < camera.rim + 0.5
    corners, radius = corners[is_inside_rim], radius[is_inside_rim]
    bearing, tilt = camera.to_directions(column[is_inside_rim], row[is_inside_rim])

    inner, outer = (np.interp(radius + half, camera.radii, camera.tilts) for half in (-0.5, 0.5))
    slope, steepest, flattest = (1 / np.tan(np.maximum(t, 1e-3)) for t in (tilt, inner, outer))
    slope_step = np.maximum(steepest - flattest, 1e-5)
    ground_range = camera.mount_height / np.maximum(slope, camera.mount_height / _MAX_RANGE_M)
    range_step = np.clip(ground_range**2 / camera.mount_height * slope_step, 1e-4, ground_range)
    bearing_step = 1 / np.maximum(radius, 1.0)

    visibility = np.clip((ground_range - body_radius) / range_step + 0.5, 0, 1)
    for strut in STRUT_BEARINGS_RAD:
        bearing_offset = np.abs((bearing - strut + np.pi) % (2 * np.pi) - np.pi)
        occlusion = (_STRUT_WIDTH_RAD / 2 - bearing_offset) / bearing_step + 0.5
        visibility *= 1 - np.clip(occlusion, 0, np.minimum(1, _STRUT_WIDTH_RAD / bearing_step))
    gain = (_OCCLUDED_GAIN + (1 - _OCCLUDED_GAIN) * visibility) * (
        1 - _VIGNETTE * (radius / camera.rim) ** 2
    )
    gain *= np.clip(camera.rim - radius + 0.5, 0, 1)

    ahead, left = np.cos(bearing), np.sin(bearing)
    quantities = [ahead, left, ground_range, range_step, slope, slope_step, bearing_step, gain]
    pixels = np.stack(quantities, axis=1).astype(np.float32)
    return Rays(pixels, corners, _compute_tile_bounds(pixels))


def _compute_tile_bounds(pixels: NDArray[np.float32]) -> NDArray[np.float32]:
    ahead, left, ground_range, range_step, slope, slope_step, bearing_step, _ = pixels.transpose(
        1, 0, 2
    )
    center_bearing = np.arctan2(left.mean(axis=1), ahead.mean(axis=1))
    bearing_offset = (np.arctan2(left, ahead) - center_bearing[:, None] + np.pi) % (
        2 * np.pi
    ) - np.pi
    half_angle = np.minimum((np.abs(bearing_offset) + bearing_step).max(axis=1), np.pi)
    blur = ground_range * bearing_step
    near = (ground_range * np.cos(bearing_offset) - range_step - blur).min(axis=1)
    far = (ground_range * np.cos(bearing_offset) + range_step + blur).max(axis=1)
    half_width = ((ground_range + range_step) * np.abs(np.sin(bearing_offset)) + blur).max(axis=1)
    columns = [
        np.cos(center_bearing),
        np.sin(center_bearing),
        np.cos(half_angle),
        np.sin(half_angle),
    ]
    columns += [(slope - slope_step).min(axis=1), (slope + slope_step).max(axis=1)]
    columns += [(far + near) / 2, (far - near) / 2, half_width]
    return np.stack(columns, axis=1).astype(np.float32)

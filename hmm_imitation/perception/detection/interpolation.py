"""Subpixel access to the image and to the table of viewing directions."""

import math

import numpy as np

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.arrays import Float32Array, UInt8Array
from hmm_imitation.perception.intrinsics import interpolate_cells, prefetch_element

MAX_DISTANCE_M = 40.0
"""Cap on all reported distances; larger than the diagonal of any field."""


def _compute_bilinear_weights(x: float, y: float) -> tuple[float, float, float, float]:
    x, y = x - int(x), y - int(y)
    return (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y


@compile_with_callees
def interpolate_color(image: UInt8Array, column: float, row: float) -> tuple[float, float, float]:
    """Return the bilinearly interpolated BGR colour at (`column`, `row`), clamped to the image."""
    x = min(max(column, 0.0), image.shape[1] - 1.001)
    y = min(max(row, 0.0), image.shape[0] - 1.001)
    blue, green, red, _ = interpolate_cells(image, int(y), int(x), _compute_bilinear_weights(x, y))
    return blue, green, red


@compile_with_callees
def interpolate_direction(
    directions: Float32Array, spacing: int, column: float, row: float
) -> tuple[float, float, float, float]:
    """Return the unit vector (forward, left, down) and solid angle at (`column`, `row`).

    `directions` and `spacing` are those of `ScanPattern`.
    """
    x = min(max(column / spacing, 0.0), directions.shape[1] - 1.001)
    y = min(max(row / spacing, 0.0), directions.shape[0] - 1.001)
    weights = _compute_bilinear_weights(x, y)
    forward, left, down, _ = interpolate_cells(directions, int(y), int(x), weights)
    return forward, left, down, float(directions[np.uint32(int(y)), np.uint32(int(x)), 3])


@compile_with_callees
def prefetch_direction(directions: Float32Array, spacing: int, column: float, row: float) -> None:
    """Start loading the table entries that `interpolate_direction` reads for these arguments."""
    index = int(row / spacing) * directions.shape[1] + int(column / spacing)
    for offset in (0, 1, directions.shape[1], directions.shape[1] + 1):
        prefetch_element(directions, directions.shape[2] * (index + offset))


@compile_with_callees
def unproject_to_plane(
    directions: Float32Array, spacing: int, height_above_plane: float, column: float, row: float
) -> tuple[float, float]:
    """Return a pixel's distance and bearing on the plane `height_above_plane` metres below."""
    x, y, down, _ = interpolate_direction(directions, spacing, column, row)
    return min(
        height_above_plane * math.sqrt(x * x + y * y) / max(down, 1e-6), MAX_DISTANCE_M
    ), math.atan2(y, x)


@compile_with_callees
def locate_edge(
    image: UInt8Array, x0: float, y0: float, x1: float, y1: float
) -> tuple[float, float]:
    """Return the subpixel position of the colour edge between (`x0`, `y0`) and (`x1`, `y1`).

    Blur preserves the integral of the colour, so the edge's relative position equals the mean
    fraction of the first colour along the segment.
    """
    b0, g0, r0 = interpolate_color(image, x0, y0)
    b1, g1, r1 = interpolate_color(image, x1, y1)
    db, dg, dr = b0 - b1, g0 - g1, r0 - r1
    contrast = db * db + dg * dg + dr * dr + 1e-9
    edge_fraction = 0.0
    for index in range(8):
        fraction = (index + 0.5) / 8
        b, g, r = interpolate_color(image, x0 + fraction * (x1 - x0), y0 + fraction * (y1 - y0))
        first_color_fraction = ((b - b1) * db + (g - g1) * dg + (r - r1) * dr) / contrast
        edge_fraction += min(max(first_color_fraction, 0.0), 1.0) / 8
    return x0 + edge_fraction * (x1 - x0), y0 + edge_fraction * (y1 - y0)

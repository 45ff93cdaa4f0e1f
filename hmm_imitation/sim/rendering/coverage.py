"""Fraction of each pixel of a tile that one shape covers. Exact fractions keep small, distant
shapes accurate.

The loops are branch-free and in single precision, so that they vectorise eight pixels wide.
"""

import math

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_kernel
from hmm_imitation.sim.rendering.rays import (
    AHEAD,
    BEARING_STEP,
    LEFT,
    PIXELS_PER_TILE,
    RANGE,
    RANGE_STEP,
    SLOPE,
    SLOPE_STEP,
)

Float32Array = NDArray[np.float32]
Float = np.float32
ZERO, HALF, ONE, TINY = Float(0), Float(0.5), Float(1), Float(1e-6)
COVER, SHADE, X, Y, X_STEP, Y_STEP, BLUE, GREEN, RED = range(
    0, 9 * PIXELS_PER_TILE, PIXELS_PER_TILE
)
"""Offset of each per-pixel quantity in the flat `work` array."""
WORK_SIZE = 9 * PIXELS_PER_TILE
_AMBIENT_LIGHT, _OVERHEAD_LIGHT = Float(0.76), Float(0.24)


@compile_kernel
def _compute_overlap(center: Float, step: Float, low: Float, vertical_size: Float) -> Float:
    """Return the fraction of a pixel of width `step` at `center` that lies between `low` and
    `high`.
    """
    return (
        max(min(center + HALF * step, vertical_size) - max(center - HALF * step, low), ZERO) / step
    )


@compile_kernel
def project_to_ground(ray: Float32Array, pose: Float32Array, work: Float32Array) -> None:
    """Write each pixel's ground position and size to `work`, mirrored into the field's positive
    quadrant.
    """
    x, y, cos, sin = pose[0], pose[1], pose[2], pose[3]
    for i in range(PIXELS_PER_TILE):
        dx = cos * ray[AHEAD, i] - sin * ray[LEFT, i]
        dy = sin * ray[AHEAD, i] + cos * ray[LEFT, i]
        radial_size, tangential_size = ray[RANGE_STEP, i], ray[RANGE, i] * ray[BEARING_STEP, i]
        work[X + i], work[Y + i] = abs(x + ray[RANGE, i] * dx), abs(y + ray[RANGE, i] * dy)
        work[X_STEP + i] = math.sqrt(
            radial_size * radial_size * dx * dx + tangential_size * tangential_size * dy * dy
        )
        work[Y_STEP + i] = math.sqrt(
            radial_size * radial_size * dy * dy + tangential_size * tangential_size * dx * dx
        )
        work[SHADE + i] = ONE


@compile_kernel
def compute_box_coverage(box: Float32Array, work: Float32Array) -> None:
    """Write the coverage of the ground rectangle `box` (min x, max x, min y, max y) to `work`."""
    x0, x1, y0, y1 = box[0], box[1], box[2], box[3]
    for i in range(PIXELS_PER_TILE):
        along = _compute_overlap(work[X + i], work[X_STEP + i], x0, x1)
        work[COVER + i] = along * _compute_overlap(work[Y + i], work[Y_STEP + i], y0, y1)


@compile_kernel
def compute_ring_coverage(inner: Float, outer: Float, work: Float32Array) -> None:
    """Write the coverage of the centre circle, between the radii `inner` and `outer`, to `work`."""
    for i in range(PIXELS_PER_TILE):
        x, y = work[X + i], work[Y + i]
        radius = math.sqrt(x * x + y * y) + TINY
        x, y = x * work[X_STEP + i], y * work[Y_STEP + i]
        work[COVER + i] = _compute_overlap(
            radius, math.sqrt(x * x + y * y) / radius + TINY, inner, outer
        )


@compile_kernel
def compute_cylinder_coverage(ray: Float32Array, shape: Float32Array, work: Float32Array) -> None:
    """Write the coverage of a vertical cylinder to `work`. Heights of all shapes are measured down
    from the camera.
    """
    x, y, radius, bottom, top = shape[1], shape[2], shape[5], shape[6], shape[7]
    for i in range(PIXELS_PER_TILE):
        along = max(ray[AHEAD, i] * x + ray[LEFT, i] * y, TINY)
        lateral = ray[AHEAD, i] * y - ray[LEFT, i] * x
        near = max(along - math.sqrt(max(radius * radius - lateral * lateral, ZERO)), TINY)
        fraction = _compute_overlap(ray[SLOPE, i], ray[SLOPE_STEP, i], top / near, bottom / near)
        fraction *= _compute_overlap(lateral, along * ray[BEARING_STEP, i], -radius, radius)
        work[COVER + i], work[SHADE + i] = fraction if along > TINY else ZERO, ONE


@compile_kernel
def compute_wall_coverage(ray: Float32Array, shape: Float32Array, work: Float32Array) -> None:
    """Write the coverage of a vertical wall, whose second end is left of its first, to `work`."""
    x0, y0, x1, y1, bottom, top = shape[1], shape[2], shape[3], shape[4], shape[6], shape[7]
    inverse_start_distance, inverse_end_distance = (
        ONE / (math.hypot(x0, y0) + TINY),
        ONE / (math.hypot(x1, y1) + TINY),
    )
    inverse_area, opacity = ONE / (x0 * y1 - y0 * x1 + TINY), shape[11]
    for i in range(PIXELS_PER_TILE):
        ahead, left, per_step = ray[AHEAD, i], ray[LEFT, i], ONE / ray[BEARING_STEP, i]
        after_start = min(
            max((x0 * left - y0 * ahead) * inverse_start_distance * per_step + HALF, ZERO), ONE
        )
        before_end = min(
            max((y1 * ahead - x1 * left) * inverse_end_distance * per_step + HALF, ZERO), ONE
        )
        inverse_distance = max((ahead * (y1 - y0) - left * (x1 - x0)) * inverse_area, ZERO)
        fraction = _compute_overlap(
            ray[SLOPE, i], ray[SLOPE_STEP, i], top * inverse_distance, bottom * inverse_distance
        )
        work[COVER + i], work[SHADE + i] = (
            opacity * fraction * max(after_start + before_end - ONE, ZERO),
            ONE,
        )


@compile_kernel
def compute_sphere_coverage(ray: Float32Array, shape: Float32Array, work: Float32Array) -> None:
    """Write the coverage and the shading of a sphere, lit from above, to `work`."""
    x, y, radius, down = shape[1], shape[2], shape[5], HALF * (shape[6] + shape[7])
    for i in range(PIXELS_PER_TILE):
        sin = ONE / math.sqrt(ONE + ray[SLOPE, i] * ray[SLOPE, i])
        cos = sin * ray[SLOPE, i]
        along = ray[AHEAD, i] * x + ray[LEFT, i] * y
        lateral, above = ray[AHEAD, i] * y - ray[LEFT, i] * x, along * cos - down * sin
        depth = along * sin + down * cos
        ray_distance = math.sqrt(lateral * lateral + above * above) + TINY
        tangential_size = lateral * along * ray[BEARING_STEP, i]
        vertical_size = above * depth * ray[SLOPE_STEP, i] * sin * sin
        step = (
            math.sqrt(tangential_size * tangential_size + vertical_size * vertical_size)
            / ray_distance
            + TINY
        )
        fraction = _compute_overlap(ray_distance, step, -radius, radius)
        normal_depth = math.sqrt(max(radius * radius - ray_distance * ray_distance, ZERO))
        upward = min(max((normal_depth * cos - above * sin) / radius, -ONE), ONE)
        work[COVER + i] = fraction if depth > ZERO else ZERO
        work[SHADE + i] = _AMBIENT_LIGHT + _OVERHEAD_LIGHT * upward

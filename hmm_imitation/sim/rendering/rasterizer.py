"""Tile-based rasterisation, far shapes first. Tiles that equal the background are skipped."""

import math

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_kernel
from hmm_imitation.sim.rendering.coverage import (
    BLUE,
    COVER,
    GREEN,
    RED,
    SHADE,
    WORK_SIZE,
    Float,
    Float32Array,
    compute_box_coverage,
    compute_cylinder_coverage,
    compute_ring_coverage,
    compute_sphere_coverage,
    compute_wall_coverage,
    project_to_ground,
)
from hmm_imitation.sim.rendering.rays import GAIN, PIXELS_PER_TILE, TILE_SIZE_PX
from hmm_imitation.sim.rendering.shapes import CARPET, CYLINDER, HALL, WALL, WHITE

_CARPET, _HALL, _WHITE = (tuple(map(Float, color)) for color in (CARPET, HALL, WHITE))
_BACKGROUND_CARPET_RANGE_M = 8.0
"""The background has carpet in the tiles that start within this range, and the hall in the others.
"""


@compile_kernel
def _fill_tile(color: tuple[Float, ...], work: Float32Array) -> None:
    for i in range(PIXELS_PER_TILE):
        work[BLUE + i], work[GREEN + i], work[RED + i] = color[0], color[1], color[2]


@compile_kernel
def _blend_color(color: tuple[Float, ...], work: Float32Array) -> None:
    for i in range(PIXELS_PER_TILE):
        cover, shade = work[COVER + i], work[SHADE + i]
        work[BLUE + i] += cover * (shade * color[0] - work[BLUE + i])
        work[GREEN + i] += cover * (shade * color[1] - work[GREEN + i])
        work[RED + i] += cover * (shade * color[2] - work[RED + i])


@compile_kernel
def render_tiles(
    image: NDArray[np.uint8],
    pixels: Float32Array,
    corners: NDArray[np.int64],
    bounds: Float32Array,
    pose: Float32Array,
    boxes: Float32Array,
    ring: Float32Array,
    shapes: Float32Array,
    extents: Float32Array,
    brightness: Float,
    is_background: bool,
) -> None:
    """Render the field and `shapes` over the background in `image`, in place.

    Args:
        image: [rows, 3 * columns] BGR bytes, padded to whole tiles.
        pixels: See `Rays`.
        corners: See `Rays`.
        bounds: See `Rays`.
        pose: The camera's x, y and the cosine and sine of its heading, in the field frame.
        boxes: The carpet, then the lines of the field's positive quadrant, [boxes, 4].
        ring: Inner and outer radius of the centre circle.
        shapes: Shapes in the robot frame, farthest first, from `transform_to_camera`.
        extents: Angular bounds of `shapes`, in the form that `bounds` has for tiles.
        brightness: Factor on all colours.
        is_background: Whether to render the background itself instead.
    """
    work = np.empty(WORK_SIZE, np.float32)
    lines, visible_shapes = np.empty(len(boxes), np.int64), np.empty(len(shapes), np.int64)
    for tile in range(len(corners)):
        ahead, left, cos, sin = bounds[tile, 0], bounds[tile, 1], bounds[tile, 2], bounds[tile, 3]
        center_range, half_length, half_width = bounds[tile, 6], bounds[tile, 7], bounds[tile, 8]
        dx, dy = pose[2] * ahead - pose[3] * left, pose[3] * ahead + pose[2] * left
        x, y = abs(pose[0] + center_range * dx), abs(pose[1] + center_range * dy)
        half_x, half_y = (
            half_length * abs(dx) + half_width * abs(dy),
            half_length * abs(dy) + half_width * abs(dx),
        )
        x0, x1, y0, y1 = max(x - half_x, 0), x + half_x, max(y - half_y, 0), y + half_y
        background_has_carpet = center_range - half_length < _BACKGROUND_CARPET_RANGE_M
        has_carpet = (
            background_has_carpet if is_background else x1 < boxes[0, 1] and y1 < boxes[0, 3]
        )
        line_count = shape_count = 0
        has_circle = False
        if not is_background:
            for k in range(1 if has_carpet else 0, len(boxes)):
                if x0 < boxes[k, 1] and x1 > boxes[k, 0] and y0 < boxes[k, 3] and y1 > boxes[k, 2]:
                    lines[line_count] = k
                    line_count += 1
            has_circle = x0 * x0 + y0 * y0 < ring[1] ** 2 and x1 * x1 + y1 * y1 > ring[0] ** 2
            for k in range(len(shapes)):
                if bounds[tile, 4] < extents[k, 5] and bounds[tile, 5] > extents[k, 4]:
                    # Cosine of the sum of the two half angles.
                    min_cosine = cos * extents[k, 2] - sin * extents[k, 3]
                    if cos <= 0 or ahead * extents[k, 0] + left * extents[k, 1] >= min_cosine:
                        visible_shapes[shape_count] = k
                        shape_count += 1
            if has_carpet == background_has_carpet and not (
                line_count or shape_count or has_circle
            ):
                continue

        ray = pixels[tile]
        _fill_tile(_CARPET if has_carpet else _HALL, work)
        if line_count or has_circle:
            project_to_ground(ray, pose, work)
        for j in range(line_count):
            compute_box_coverage(boxes[lines[j]], work)
            _blend_color(_WHITE if lines[j] else _CARPET, work)
        if has_circle:
            compute_ring_coverage(ring[0], ring[1], work)
            _blend_color(_WHITE, work)
        for j in range(shape_count):
            shape = shapes[visible_shapes[j]]
            if shape[0] == CYLINDER:
                compute_cylinder_coverage(ray, shape, work)
            elif shape[0] == WALL:
                compute_wall_coverage(ray, shape, work)
            else:
                compute_sphere_coverage(ray, shape, work)
            _blend_color((shape[8], shape[9], shape[10]), work)
        _write_tile(image, corners[tile, 0], corners[tile, 1], ray, brightness, work)


@compile_kernel
def _write_tile(
    image: NDArray[np.uint8],
    row: int,
    column: int,
    ray: Float32Array,
    brightness: Float,
    work: Float32Array,
) -> None:
    for channel in (BLUE, GREEN, RED):
        for i in range(PIXELS_PER_TILE):
            level = work[np.uint64(channel + i)] * ray[GAIN, i] * brightness
            work[np.uint64(channel + i)] = min(level + Float(0.5), Float(255))
    for row_offset in range(TILE_SIZE_PX):
        for column_offset in range(TILE_SIZE_PX):
            i, line = row_offset * TILE_SIZE_PX + column_offset, np.uint64(row + row_offset)
            for k in range(3):
                level = work[np.uint64(BLUE + k * PIXELS_PER_TILE + i)]
                image[line, np.uint64(3 * (column + column_offset) + k)] = np.int32(level)


@compile_kernel
def transform_to_camera(
    shapes: Float32Array, pose: Float32Array, height: float
) -> tuple[Float32Array, Float32Array]:
    """Return `shapes` in the robot frame, with heights measured down from the camera, and their
    angular extents.
    """
    local, extents = shapes.copy(), np.empty((len(shapes), 7), np.float32)
    for k in range(len(shapes)):
        for end in (1, 3):
            dx, dy = shapes[k, end] - pose[0], shapes[k, end + 1] - pose[1]
            local[k, end] = pose[2] * dx + pose[3] * dy
            local[k, end + 1] = pose[2] * dy - pose[3] * dx
        x0, y0, x1, y1, radius = local[k, 1], local[k, 2], local[k, 3], local[k, 4], local[k, 5]
        if x0 * y1 < y0 * x1:
            x0, y0, x1, y1 = x1, y1, x0, y0
        local[k, 1], local[k, 2], local[k, 3], local[k, 4] = x0, y0, x1, y1
        bottom, top = height - shapes[k, 6], height - shapes[k, 7]
        local[k, 6], local[k, 7] = bottom, top

        farthest = max(math.hypot(x0, y0), math.hypot(x1, y1), 1e-3)
        length = (x1 - x0) ** 2 + (y1 - y0) ** 2 + 1e-9
        foot = min(max((x0 * (x0 - x1) + y0 * (y0 - y1)) / length, 0.0), 1.0)
        near = max(math.hypot(x0 + foot * (x1 - x0), y0 + foot * (y1 - y0)) - radius, 1e-3)
        half_angle = math.atan2(abs(x0 * y1 - y0 * x1), x0 * x1 + y0 * y1) / 2
        center_bearing = math.atan2(y0, x0) + half_angle
        half_angle += math.asin(min(radius / farthest, 1.0))
        extents[k, 0], extents[k, 1] = math.cos(center_bearing), math.sin(center_bearing)
        extents[k, 2], extents[k, 3] = math.cos(half_angle), math.sin(half_angle)
        extents[k, 4] = min(top / near, top / (farthest + radius))
        extents[k, 5] = max(bottom / near, bottom / (farthest + radius))
        extents[k, 6] = farthest
    return local, extents

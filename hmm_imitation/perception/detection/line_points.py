"""Detection of points on the field lines: bright ridges along a ray, with carpet on both sides."""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel
from hmm_imitation.perception.arrays import Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.color_lookup import BALL, CARPET, MASKED
from hmm_imitation.perception.detection.interpolation import (
    MAX_DISTANCE_M,
    interpolate_color,
    interpolate_direction,
    prefetch_direction,
)
from hmm_imitation.perception.detection.scan_pattern import RAY_COUNT, ScanPattern
from hmm_imitation.perception.intrinsics import prefetch_element
from hmm_imitation.world.arrays import Floats

X, Y, METERS_PER_PIXEL, COLUMN, ROW, WIDTH = range(6)
"""Fields of a line point: position in the robot frame (m), ground distance spanned by one radial
pixel (m), position in the image, and ridge width (pixels).
"""
LINE_FIELD_COUNT = 6
_PREFETCH_RIDGE_COUNT = 4


@compile_kernel
def _find_ridges(
    flat_image: UInt8Array,
    rays: ScanPattern,
    labels: LabelArray,
    outline: Floats,
    min_contrast: float,
    ray_stride: int,
) -> tuple[Int32Array, Floats]:
    """Return the ridges with carpet on both sides, for the arguments of `find_line_points`.

    Returns:
        The ray and the carpet steps before and after each ridge, [ridges, 3], and the whiteness of
        its peak and baseline, [ridges, 2].
    """
    offsets, points = rays.offsets, rays.points
    capacity = (RAY_COUNT // ray_stride + 1) * offsets.shape[1]
    spans, levels = np.empty((capacity, 3), np.int32), np.empty((capacity, 2))
    whiteness, rising_steps = np.zeros((2, offsets.shape[1]), np.int64)
    min_rise, count = math.ceil(min_contrast), 0
    for ray in range(0, RAY_COUNT, ray_stride):
        end_step = min(int(outline[ray]) + 2, offsets.shape[1])
        next_ray = np.uint64((ray + ray_stride) % RAY_COUNT)
        # The initial levels prevent a rise in the first two steps.
        ridge_end, rise_count, previous_level, earlier_level = 0, 0, 255, 255
        for step in range(end_step):
            offset = max(offsets[np.uint64(ray), step], 0)
            level = np.int64(
                min(
                    flat_image[np.uint64(offset)],
                    flat_image[np.uint64(offset + 1)],
                    flat_image[np.uint64(offset + 2)],
                )
            )
            whiteness[step] = level
            prefetch_element(flat_image, offsets[next_ray, step])
            if level - earlier_level >= min_rise and step < end_step - 1:
                rising_steps[rise_count] = step
                rise_count += 1
                prefetch_element(points, 2 * (ray * offsets.shape[1] + step))
            previous_level, earlier_level = int(level), previous_level
        for rise_index in range(rise_count):
            step = rising_steps[rise_index]
            ridge_start = step - 2
            if step <= ridge_end:
                continue
            peak, ridge_end, ridge_flags = whiteness[step], step, labels[ray, step - 1]
            while (
                ridge_end < end_step - 1
                and 3 * (whiteness[ridge_end] - whiteness[ridge_start])
                > peak - whiteness[ridge_start]
            ):
                peak = max(peak, whiteness[ridge_end])
                ridge_flags |= labels[ray, ridge_end]
                ridge_end += 1
            after_ridge = min(ridge_end + 1, end_step - 1)
            if (
                ridge_flags & (MASKED | BALL)
                or not labels[ray, ridge_start] & labels[ray, after_ridge] & CARPET
            ):
                continue
            if (
                3 * (whiteness[after_ridge] - whiteness[ridge_start])
                > peak - whiteness[ridge_start]
            ):
                continue
            baseline = max(whiteness[ridge_start], whiteness[after_ridge]) + 0.1 * (
                peak - whiteness[ridge_start]
            )
            spans[count, 0], spans[count, 1], spans[count, 2] = ray, ridge_start, after_ridge
            levels[count, 0], levels[count, 1] = peak, baseline
            count += 1
            prefetch_element(points, 2 * (ray * offsets.shape[1] + after_ridge))
    return spans[:count], levels[:count]


@compile_kernel
def find_line_points(
    image: UInt8Array,
    rays: ScanPattern,
    labels: LabelArray,
    outline: Floats,
    min_contrast: float,
    ray_stride: int,
) -> Floats:
    """Find the line points on every `ray_stride`-th ray.

    Whiteness is the minimum of blue, green and red. The test is on local contrast, so it tolerates
    uneven illumination and lines thinner than a pixel.

    Args:
        image: BGR image, [rows, columns, 3].
        rays: Scan pattern of the camera.
        labels: Colour flags, [rays, steps].
        outline: Carpet boundary in steps, [rays].
        min_contrast: Minimum whiteness of a ridge above the adjacent carpet.
        ray_stride: Interval between the scanned rays.

    Returns:
        Line points, [points, LINE_FIELD_COUNT].
    """
    spans, levels = _find_ridges(image.reshape(-1), rays, labels, outline, min_contrast, ray_stride)
    records, point_count = np.empty((8 * RAY_COUNT // ray_stride, LINE_FIELD_COUNT)), 0
    points, directions, spacing, height = (
        rays.points,
        rays.directions,
        rays.spacing,
        rays.mount_height,
    )
    for index in range(len(spans)):
        if point_count == len(records):
            break
        # Loading a later ridge's data now hides its cache misses.
        later = min(index + _PREFETCH_RIDGE_COUNT, len(spans) - 1)
        ray, step = spans[later, 0], (spans[later, 1] + spans[later, 2]) // 2
        prefetch_direction(
            directions, spacing, np.float64(points[ray, step, 0]), np.float64(points[ray, step, 1])
        )
        prefetch_element(image, rays.offsets[ray, step])
        ray, ridge_start, after_ridge = spans[index, 0], spans[index, 1], spans[index, 2]
        peak, baseline = levels[index, 0], levels[index, 1]
        x0, y0 = (
            np.float64(points[ray, ridge_start, 0]),
            np.float64(points[ray, ridge_start, 1]),
        )
        dx, dy = points[ray, after_ridge, 0] - x0, points[ray, after_ridge, 1] - y0
        prefetch_direction(directions, spacing, x0 + dx / 2, y0 + dy / 2)
        length = math.sqrt(dx * dx + dy * dy)
        sample_count, mass, moment = 2 * (after_ridge - ridge_start), 1e-9, 0.0
        for sample in range(1, sample_count):
            fraction = sample / sample_count
            b, g, r = interpolate_color(image, x0 + fraction * dx, y0 + fraction * dy)
            weight = max(min(b, g, r) - baseline, 0.0)
            mass += weight
            moment += weight * fraction
        column, row = x0 + dx * moment / mass, y0 + dy * moment / mass
        width = mass * length / sample_count / max(peak - baseline, 1.0)
        half_width = 0.5 * max(width, 1.0) / length
        x, y, down, _ = interpolate_direction(
            directions, spacing, column - half_width * dx, row - half_width * dy
        )
        sine = math.sqrt(x * x + y * y)
        near_distance = height * sine / max(down, 1e-6)
        x1, y1, down, _ = interpolate_direction(
            directions, spacing, column + half_width * dx, row + half_width * dy
        )
        far_distance = min(height * math.sqrt(x1 * x1 + y1 * y1) / max(down, 1e-6), MAX_DISTANCE_M)
        if mass > 1 and far_distance > near_distance:
            records[point_count, X] = 0.5 * (near_distance + far_distance) * x / sine
            records[point_count, Y] = 0.5 * (near_distance + far_distance) * y / sine
            records[point_count, METERS_PER_PIXEL] = (far_distance - near_distance) / max(
                width, 1.0
            )
            (
                records[point_count, COLUMN],
                records[point_count, ROW],
                records[point_count, WIDTH],
            ) = column, row, width
            point_count += 1
    return records[:point_count]

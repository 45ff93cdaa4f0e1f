"""Ball-coloured blobs: seeded by the ray scan, then grown and measured at pixel level.

A blob record is an array of `FIELD_COUNT` floats, indexed by the constants of this module.
"""

import math

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.color_lookup import (
    BALL,
    BLACK,
    CARPET,
    GOAL,
    OPPONENT,
    OWN_GOAL,
    TEAMMATE,
    WHITE,
)
from hmm_imitation.perception.detection.interpolation import (
    interpolate_direction,
    prefetch_direction,
)
from hmm_imitation.perception.detection.label_search import find_step_with
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT, ScanPattern
from hmm_imitation.perception.intrinsics import count_trailing_zeros, prefetch_element
from hmm_imitation.world.arrays import Floats

COLUMN, ROW, AREA, BEARING, TILT, SOLID_ANGLE, PIXEL_ANGLE = range(7)
"""Centroid and area in the image (pixels); bearing, tilt and solid angle from the viewpoint; and
the tilt that one pixel spans there.
"""
HALF_WIDTH_ACROSS, HALF_WIDTH_ALONG, MAX_TILT = 7, 8, 9
"""Semi-axes of the equivalent ellipse across and along the ray, and the maximum tilt; radians."""
MASKED_FRACTION, OCCLUDED_RIGHT, OCCLUDED_LEFT, INSET_STEPS = range(10, 14)
"""Fractions of the surrounding ring that are masked, or show a robot on the right or the left; and
the steps by which the blob's nearest point lies inside the carpet outline.
"""
CARPET_IN_FRONT, CARPET_BESIDE, CARPET_BEHIND = range(14, 17)
"""Fraction of carpet in front of the blob, on the side that has more, and behind it."""
BLUE, GREEN, RED = range(17, 20)
"""Mean colour of the member pixels."""
RADIUS_STEPS = 20
"""Steps from the blob's nearest point to its centre; 0 if the carpet reaches the image border
there.
"""
QUEUE_START, QUEUE_END = 21, 22
"""Range of the queue rows that hold the blob's pixels; the end is exclusive."""
VISIBLE_FRACTION, MAX_GROUND_RADIUS, IMAGE_RADIUS, GEOMETRY_SCORE, IS_OVERSIZED = range(23, 28)
"""Written by `score_blobs`, like the next fields: the solid angle over that of a ball on the ground
in this direction; such a ball's maximum angular radius; the pixels from the mirror centre; the
score of shape and surroundings, 0 to 1; and whether the blob is large but not round, like a ball
merged with a hand or foot.
"""
BALL_DISTANCE, BALL_BEARING, DISTANCE_SIGMA, BEARING_SIGMA, CONFIDENCE, BALL_RADIUS = range(28, 34)
"""The blob as a ball on the ground, in the units of `Detection`; the radius is angular."""
FIELD_COUNT = 34
MAX_BLOB_COUNT = 16
OFF_CARPET_INSET_STEPS = -2.3
"""A blob is off the carpet if its centre is at most this many steps inside the carpet outline."""
_MEMBER, _FRINGE, _SURROUND = 1, 2, 3
_MIN_MEMBER_COUNT = 3
"""Smaller blobs are sensor noise."""
_MAX_MEMBER_COUNT = 600
"""The stride at which a blob is sampled doubles until it has fewer members."""
_PREFETCH_ROW_COUNT = 5
_DIRECTION_COSINES = np.cos(np.arange(16) * math.pi / 8)
_DIRECTION_SINES = np.sin(np.arange(16) * math.pi / 8)
_SIDE_BY_DIRECTION = np.array([0, 0, 0, 1, 1, 2, 2, 2, 2, 2, 2, 2, 3, 3, 0, 0])


@compile_with_callees
def _append_neighbors(
    image: UInt8Array,
    visible: UInt8Array,
    index_tables: Int32Array,
    color_table: UInt8Array,
    visited: UInt8Array,
    queue: Int32Array,
    span: tuple[int, int],
    depth: int,
) -> int:
    """Append the unvisited neighbours of the queue rows `span`, and return the queue's new length.

    Each queue row is (row, column, depth, label, stride). At the `depth` `_MEMBER`, this is a flood
    fill of the ball's colour that ends after `_MAX_MEMBER_COUNT` pixels; otherwise it adds a ring.
    """
    (head, end), stride = span, queue[span[0], 4]
    capacity = min(len(queue), head + _MAX_MEMBER_COUNT) if depth == _MEMBER else len(queue)
    while head < (end if depth == _MEMBER else span[1]) and end + 8 <= capacity:
        row, column = queue[head, 0], queue[head, 1]
        head += 1
        if not (
            stride <= row < len(visited) - stride and stride <= column < visited.shape[1] - stride
        ):
            continue
        # A bitmask of the unvisited neighbours avoids nine unpredictable branches.
        unvisited = 0
        for bit in range(9):
            i = np.uint32(row + (bit // 3 - 1) * stride)
            j = np.uint32(column + (bit % 3 - 1) * stride)
            unvisited |= int(visited[i, j] == 0) << bit
        while unvisited:
            row_index, column_index = divmod(
                np.uint32(count_trailing_zeros(unvisited)), np.uint32(3)
            )
            unvisited &= unvisited - 1
            i = np.uint32(row + (int(row_index) - 1) * stride)
            j = np.uint32(column + (int(column_index) - 1) * stride)
            index = index_tables[0, image[i, j, 0]] + index_tables[1, image[i, j, 1]]
            index += index_tables[2, image[i, j, 2]]
            # The row is always written and then kept or not, to avoid an unpredictable branch.
            label = np.int32(color_table[np.uint32(index)]) | (np.int32(visible[i, j]) - 1)
            is_kept = (depth > _MEMBER) | ((label > 0) & (label & BALL != 0))
            visited[i, j], entry = is_kept, queue[np.uint64(end)]
            entry[0], entry[1], entry[2], entry[3], entry[4] = i, j, depth, label, stride
            end += is_kept
    return end


@compile_with_callees
def _mark_pixels(visited: UInt8Array, pixels: Int32Array, margin: int, value: int) -> None:
    """Set `visited` to `value` within `margin` pixels of the queue rows `pixels`."""
    for entry in range(len(pixels)):
        row, column = pixels[entry, 0], pixels[entry, 1]
        if margin == 0:
            visited[np.uint32(row), np.uint32(column)] = value
            continue
        for i in range(max(row - margin, 0), min(row + margin + 1, visited.shape[0])):
            for j in range(max(column - margin, 0), min(column + margin + 1, visited.shape[1])):
                visited[np.uint32(i), np.uint32(j)] = value


@compile_with_callees
def _grow_region(
    image: UInt8Array,
    visible: UInt8Array,
    index_tables: Int32Array,
    color_table: UInt8Array,
    visited: UInt8Array,
    queue: Int32Array,
    start: int,
) -> int:
    """Flood-fill from the seed at `queue[start]`, then append two rings of surrounding pixels.

    A large region is sampled at a coarser stride, and one of one or two pixels gets no rings. Only
    members stay marked in `visited`, so that the rings of adjacent blobs can overlap.

    Returns:
        The new length of the queue.
    """
    arguments = image, visible, index_tables, color_table, visited, queue
    initial_stride = queue[start, 4]
    for offset in range(-_PREFETCH_ROW_COUNT, _PREFETCH_ROW_COUNT + 1):
        pixel = (queue[start, 0] + offset * initial_stride) * visited.shape[1] + queue[start, 1]
        prefetch_element(image, 3 * pixel)
        prefetch_element(visible, pixel)
        prefetch_element(visited, pixel)
    while True:
        visited[queue[start, 0], queue[start, 1]] = 1
        member_end = _append_neighbors(*arguments, (start, start + 1), _MEMBER)
        if member_end + 8 <= start + _MAX_MEMBER_COUNT:
            break
        _mark_pixels(visited, queue[start:member_end], 0, 0)
        # Restart from the interior, which a coarser grid cannot disconnect from the rest.
        middle = (start + member_end) // 2
        queue[start, 0], queue[start, 1] = queue[middle, 0], queue[middle, 1]
        queue[start, 4] *= 2
    end = member_end
    if member_end - start >= _MIN_MEMBER_COUNT:
        fringe_end = _append_neighbors(*arguments, (start, member_end), _FRINGE)
        end = fringe_end
        if fringe_end > member_end:
            end = _append_neighbors(*arguments, (member_end, fringe_end), _SURROUND)
        _mark_pixels(visited, queue[member_end:end], 0, 0)
    if queue[start, 4] > initial_stride:
        _mark_pixels(visited, queue[start:member_end], queue[start, 4], 1)
    return end


@compile_with_callees
def _measure_blob(
    image: UInt8Array,
    rays: ScanPattern,
    color_axis: Floats,
    pixels: Int32Array,
    outline: Floats,
    out: Floats,
) -> None:
    """Write the geometry and colour fields of the blob with the queue rows `pixels` to `out`.

    Carpet, white and black all project to zero on `color_axis`, so a pixel's projection gives the
    fraction of it that the ball covers, whatever the background.
    """
    directions, spacing = rays.directions, rays.spacing
    blue = green = red = member_count = 0.0
    for entry in range(len(pixels)):
        if pixels[entry, 2] == _MEMBER:
            i, j = pixels[entry, 0], pixels[entry, 1]
            blue, green, red = blue + image[i, j, 0], green + image[i, j, 1], red + image[i, j, 2]
            member_count += 1
            prefetch_direction(directions, spacing, float(j), float(i))
    out[BLUE], out[GREEN], out[RED] = blue / member_count, green / member_count, red / member_count
    mean_projection = max(
        (blue * color_axis[0] + green * color_axis[1] + red * color_axis[2]) / member_count, 1.0
    )

    x, y, down, _ = interpolate_direction(
        directions, spacing, float(pixels[0, 1]), float(pixels[0, 0])
    )
    sine = max(math.hypot(x, y), 1e-6)
    cos, sin = x / sine, y / sine
    area = column = row = mass = ahead = left = below = lateral_moment = vertical_moment = 0.0
    max_z, min_z = -1.0, 1.0
    for entry in range(len(pixels)):
        i, j, depth, label = pixels[entry, 0], pixels[entry, 1], pixels[entry, 2], pixels[entry, 3]
        if depth == _SURROUND or label < 0 or (depth == _FRINGE and label & BLACK):
            continue
        coverage = (
            image[i, j, 0] * color_axis[0]
            + image[i, j, 1] * color_axis[1]
            + image[i, j, 2] * color_axis[2]
        )
        coverage = min(max(1.25 * coverage / mean_projection - 0.1, 0.0), 1.0)
        if coverage == 0.0:
            continue
        x, y, z, solid_angle = interpolate_direction(directions, spacing, float(j), float(i))
        if depth == _FRINGE and label & (GOAL | OWN_GOAL):
            # A goal's colour also projects onto `color_axis`, so count such a fringe pixel only
            # where the background must be carpet.
            coverage *= z > down + 0.01 or member_count > 200 or coverage < 0.7
        if coverage > 0.5:
            max_z, min_z = max(max_z, z), min(min_z, z)
        coverage *= pixels[entry, 4] ** 2
        area, column, row = area + coverage, column + coverage * j, row + coverage * i
        x, y, weight = cos * x + sin * y, cos * y - sin * x, coverage * solid_angle
        mass += weight
        ahead, left, below = ahead + weight * x, left + weight * y, below + weight * z
        lateral_moment += weight * y * y
        vertical_moment += weight * (x * down - z * sine) ** 2
    if mass <= 0.0:
        out[AREA] = 0.0
        return
    ahead, left, below = ahead / mass, left / mass, below / mass
    out[COLUMN], out[ROW], out[AREA], out[SOLID_ANGLE] = column / area, row / area, area, mass
    out[BEARING] = math.atan2(sin * ahead + cos * left, cos * ahead - sin * left)
    out[TILT] = math.atan2(math.hypot(ahead, left), below)
    out[HALF_WIDTH_ACROSS] = 2 * math.sqrt(max(lateral_moment / mass - left**2, 0.0))
    out[HALF_WIDTH_ALONG] = 2 * math.sqrt(
        max(vertical_moment / mass - (ahead * down - below * sine) ** 2, 0.0)
    )
    out[MAX_TILT] = math.acos(min_z)

    surround_count = masked_count = right_count = left_count = 0.0
    for entry in range(len(pixels)):
        if pixels[entry, 2] == _SURROUND:
            label = pixels[entry, 3]
            surround_count += 1
            if label < 0:
                masked_count += 1
            elif label & (BLACK | TEAMMATE | OPPONENT):
                i, j = pixels[entry, 0] // spacing, pixels[entry, 1] // spacing
                is_left = cos * directions[i, j, 1] - sin * directions[i, j, 0] > left
                left_count, right_count = left_count + is_left, right_count + (not is_left)
    surround_count = max(surround_count, 1.0)
    out[MASKED_FRACTION] = masked_count / surround_count
    out[OCCLUDED_RIGHT], out[OCCLUDED_LEFT] = (
        right_count / surround_count,
        left_count / surround_count,
    )

    tilts, step, min_tilt = rays.tilts, 1, math.acos(max_z)
    while step < len(tilts) - 1 and tilts[step] < min_tilt:
        step += 1
    out[PIXEL_ANGLE] = (tilts[step] - tilts[step - 1]) / (rays.radii[1] - rays.radii[0])
    out[INSET_STEPS] = outline[round((out[BEARING] + math.pi) / RAY_ANGLE_RAD) % RAY_COUNT] - step


@compile_kernel
def _measure_surrounding_carpet(
    image: UInt8Array,
    rays: ScanPattern,
    outline: Floats,
    index_tables: Int32Array,
    color_table: UInt8Array,
    out: Floats,
) -> None:
    """Write the carpet fields to `out`, from two ellipses outside the blob's edge and shadow."""
    ray = round((out[BEARING] + math.pi) / RAY_ANGLE_RAD) % RAY_COUNT
    dx = float(rays.points[ray, -1, 0] - rays.points[ray, 0, 0])
    dy = float(rays.points[ray, -1, 1] - rays.points[ray, 0, 1])
    length = math.hypot(dx, dy)
    dx, dy = dx / length, dy / length
    radial_offset = (out[COLUMN] - rays.points[ray, 0, 0]) * dx + (
        out[ROW] - rays.points[ray, 0, 1]
    ) * dy
    across = (
        out[HALF_WIDTH_ACROSS] * (radial_offset + rays.radii[0]) / max(math.sin(out[TILT]), 0.05)
    )
    along = min(
        out[HALF_WIDTH_ALONG] / out[PIXEL_ANGLE], 1.5 * out[AREA] / (math.pi * max(across, 0.5))
    )
    step, outside_step = rays.radii[1] - rays.radii[0], max(int(outline[ray]), 0) + 3
    is_carpet_clipped = outside_step >= len(rays.radii) or rays.offsets[ray, outside_step] < 0
    out[RADIUS_STEPS], blur = 0.0 if is_carpet_clipped else along / step, 1.0 + 0.5 * step
    # Rows: in front, first side, behind, second side. Columns: carpet weight, total weight.
    counts = np.zeros((4, 2))
    for sample in range(32):
        direction, ring = sample // 2, 1 + sample % 2
        inward_offset = (along * (1 + 0.25 * ring) + blur * ring) * _DIRECTION_COSINES[direction]
        lateral_offset = (across * (1 + 0.25 * ring) + blur * ring) * _DIRECTION_SINES[direction]
        j, i = (
            round(out[COLUMN] - inward_offset * dx + lateral_offset * dy),
            round(out[ROW] - inward_offset * dy - lateral_offset * dx),
        )
        if 0 <= i < image.shape[0] and 0 <= j < image.shape[1] and rays.visible[i, j]:
            label = color_table[
                index_tables[0, image[i, j, 0]]
                + index_tables[1, image[i, j, 1]]
                + index_tables[2, image[i, j, 2]]
            ]
            side = _SIDE_BY_DIRECTION[direction]
            # White counts partly, because it is as likely a wall as a line.
            counts[side, 0] += 1.0 if label & CARPET else 0.3 if label & WHITE else 0.0
            counts[side, 1] += 0.6 if label & WHITE and not label & CARPET else 1.0
    out[CARPET_IN_FRONT] = counts[0, 0] / counts[0, 1] if counts[0, 1] > 1 else 1.0
    out[CARPET_BESIDE] = max(
        counts[1, 0] / max(counts[1, 1], 2.0), counts[3, 0] / max(counts[3, 1], 2.0)
    )
    out[CARPET_BEHIND] = counts[2, 0] / max(counts[2, 1], 2.0)


@compile_kernel
def compute_blob_record(
    image: UInt8Array,
    rays: ScanPattern,
    outline: Floats,
    index_tables: Int32Array,
    color_table: UInt8Array,
    color_axis: Floats,
    pixels: Int32Array,
    out: Floats,
) -> None:
    """Write the record of the blob `pixels` (queue rows) to `out`, up to `RADIUS_STEPS`."""
    _measure_blob(image, rays, color_axis, pixels, outline, out)
    if out[AREA] > 0:
        _measure_surrounding_carpet(image, rays, outline, index_tables, color_table, out)


@compile_kernel
def find_blobs(
    image: UInt8Array,
    rays: ScanPattern,
    labels: LabelArray,
    outline: Floats,
    index_tables: Int32Array,
    color_table: UInt8Array,
    color_axis: Floats,
    visited: UInt8Array,
    queue: Int32Array,
) -> Floats:
    """Find the ball-coloured blobs that the rays intersect on the carpet.

    Args:
        image: BGR image, [rows, columns, 3].
        rays: Scan pattern of the camera.
        labels: Colour flags, [rays, steps].
        outline: Carpet boundary in steps, [rays].
        index_tables: Result of `compute_index_tables`, [3, 256].
        color_table: Colour flags by colour index.
        color_axis: Result of `compute_ball_color_axis`, [3].
        visited: Scratch mask [rows, columns]; must be zero, and is zero again on return.
        queue: Receives the pixels of all blobs, [capacity, 5].

    Returns:
        Up to `MAX_BLOB_COUNT` records [blobs, FIELD_COUNT], the largest and roundest first.
    """
    records, priorities = np.zeros((MAX_BLOB_COUNT + 1, FIELD_COUNT)), np.empty(MAX_BLOB_COUNT + 1)
    stride, offsets = max(1, rays.spacing // 2), rays.offsets
    blob_count, queue_length, has_coarse_blob = 0, 0, False
    for ray in range(RAY_COUNT):
        end_step = min(int(outline[ray]) + 4, labels.shape[1])
        step = -1
        while True:
            step = find_step_with(labels, ray, step + 1, end_step, BALL)
            if step == end_step or queue_length == len(queue):
                break
            row, column = divmod(np.uint32(offsets[ray, step] // 3), np.uint32(image.shape[1]))
            if stride > 1:
                row, column = np.uint32(row - row % stride), np.uint32(column - column % stride)
            index = index_tables[0, image[row, column, 0]] + index_tables[1, image[row, column, 1]]
            if (
                visited[row, column]
                or not color_table[index + index_tables[2, image[row, column, 2]]] & BALL
            ):
                continue
            blob, start = records[blob_count], queue_length
            queue[start, 0], queue[start, 1], queue[start, 2] = row, column, _MEMBER
            queue[start, 3], queue[start, 4] = BALL, stride
            end = queue_length = _grow_region(
                image, rays.visible, index_tables, color_table, visited, queue, int(start)
            )
            has_coarse_blob |= queue[start, 4] > stride
            if end - start < _MIN_MEMBER_COUNT:
                continue
            compute_blob_record(
                image, rays, outline, index_tables, color_table, color_axis, queue[start:end], blob
            )
            if blob[AREA] <= 0 or blob[INSET_STEPS] - blob[RADIUS_STEPS] <= OFF_CARPET_INSET_STEPS:
                continue
            blob[QUEUE_START], blob[QUEUE_END] = start, end
            max_half_width = max(blob[HALF_WIDTH_ACROSS], blob[HALF_WIDTH_ALONG])
            fill_ratio = min(
                blob[SOLID_ANGLE] / (math.pi * max_half_width * max_half_width + 1e-12), 1.0
            )
            priorities[blob_count] = (
                math.sqrt(blob[AREA]) * fill_ratio * (0.3 + blob[CARPET_BESIDE])
            )
            # Colour fringes of lines can produce hundreds of blobs, so insert in order of priority
            # and drop the lowest.
            rank = blob_count
            while rank and priorities[rank - 1] < priorities[rank]:
                priorities[rank - 1], priorities[rank] = priorities[rank], priorities[rank - 1]
                for field in range(QUEUE_END + 1):
                    records[rank - 1, field], records[rank, field] = (
                        records[rank, field],
                        records[rank - 1, field],
                    )
                rank -= 1
            blob_count = min(blob_count + 1, MAX_BLOB_COUNT)
    if has_coarse_blob:
        rows, margin = queue[:queue_length, 0], queue[:queue_length, 4].max()
        visited[max(rows.min() - margin, 0) : rows.max() + margin + 1].reshape(-1)[:] = 0
    else:
        _mark_pixels(visited, queue[:queue_length], 0, 0)
    return records[:blob_count]

"""Obstacles within the carpet's colour range, detected by contrast with the carpet beside them."""

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.color_lookup import CARPET
from hmm_imitation.perception.detection.scan_pattern import RAY_ANGLE_RAD, RAY_COUNT
from hmm_imitation.world.arrays import Floats

_MIN_CONTRAST = 16.0
"""Minimum sum of absolute BGR differences between an obstacle and the carpet."""
_NOISE_FACTOR = 3.0
"""Minimum ratio of that contrast to the median difference between neighbouring carpet samples."""
_DENSE_DISTANCE_M = 4.0
"""Every fourth ray is read on nearer rings, and every second ray on farther ones."""
_MAX_DISTANCE_M = 8.0
_HORIZON_DISTANCE_M = 30.0
_COLUMN_TOLERANCE = 30.0
"""Maximum sum of absolute BGR differences within one green column."""
_MAX_WIDTH_M = 1.0
_MAX_SPAN_RAY_COUNT = 140


@compile_with_callees
def compute_contrast(flat: UInt8Array, offset: int, other_offset: int) -> int:
    """Return the sum of absolute BGR differences between two pixels of the flat image."""
    total = 0
    for channel in range(3):
        level = np.int64(flat[np.uint64(offset + channel)])
        total += int(abs(level - np.int64(flat[np.uint64(other_offset + channel)])))
    return total


@compile_with_callees
def _compute_deviation(flat: UInt8Array, offset: int, color: Floats) -> float:
    """Return the sum of absolute differences between a pixel and a BGR `color`."""
    total = 0.0
    for channel in range(3):
        total += abs(flat[offset + channel] - color[channel])
    return total


@compile_with_callees
def _trace_run(
    flat: UInt8Array,
    offsets: Int32Array,
    labels: LabelArray,
    ray: int,
    step: int,
    color: tuple[int, float],
) -> tuple[int, int]:
    """Return the first and last step of the run of one colour through `step` on `ray`.

    `color` is the offset of a pixel of that colour and the maximum contrast with it. The run is
    empty (last < first) if `step` has another colour, and bridges single deviating samples.
    """
    pixel, tolerance = color
    first_step, last_step = step + 1, step - 1
    for direction in (-1, 1):
        index, mismatch_count = step, 0
        while 0 <= index < labels.shape[1] and mismatch_count < 2:
            offset = offsets[ray, index]
            if offset >= 0 and compute_contrast(flat, offset, pixel) < tolerance:
                first_step, last_step = min(first_step, index), max(last_step, index)
                mismatch_count = 0
            else:
                mismatch_count += 1
            index += direction
    return first_step, last_step


@compile_with_callees
def _has_sharp_sides(
    flat: UInt8Array, offsets: Int32Array, ray: int, step: int, color: tuple[int, float]
) -> bool:
    """Return whether `color` (see `_trace_run`) ends abruptly on both sides of `ray` at `step`."""
    pixel, tolerance = color
    for side in (-1, 1):
        blend_count = 0
        for turn in range(1, _MAX_SPAN_RAY_COUNT + 1):
            offset = offsets[(ray + side * turn) % RAY_COUNT, step]
            contrast = compute_contrast(flat, offset, pixel) if offset >= 0 else 0
            if contrast > 1.5 * tolerance:
                break
            blend_count += contrast > 0.75 * tolerance
            if blend_count > 2 + turn // 8 or turn == _MAX_SPAN_RAY_COUNT:
                return False
    return True


@compile_with_callees
def _unlabel_segment(
    flat: UInt8Array,
    offsets: Int32Array,
    rises: Int32Array,
    labels: LabelArray,
    rays: tuple[int, int, int],
    step: int,
) -> None:
    """Clear `CARPET` between two carpet rays if the contrast at `step` has an obstacle's shape.

    `rays` are the right bounding ray, a contrasting ray and the left bounding ray. An obstacle has
    one colour and sharp edges, and hides the carpet behind it; a shadow or a glare does not.
    """
    right, inner, left = rays[0], rays[1] % RAY_COUNT, rays[2]
    if min(offsets[inner - 1, step], offsets[(inner + 1) % RAY_COUNT, step]) < 0:
        # The blurred edge of a strut is a darker green.
        return
    pixel = int(offsets[inner, step])
    tolerance = 0.5 * compute_contrast(flat, pixel, offsets[right % RAY_COUNT, step])
    color = pixel, tolerance
    foot, top = _trace_run(flat, offsets, labels, inner, step, color)
    if top - foot <= rises[foot]:
        return
    for index in (foot + 1, (foot + top) // 2, top - 1):
        # Vignetting changes the colour along the run.
        local_color = int(offsets[inner, index]), tolerance
        if local_color[0] >= 0 and not _has_sharp_sides(flat, offsets, inner, index, local_color):
            return
    below = offsets[inner, max(foot - 3, 0)]
    if foot >= 3 and below >= 0 and compute_contrast(flat, below, pixel) < 1.5 * tolerance:
        return
    behind = min(top + 3, len(rises) - 1)
    if top - foot < 3 * rises[foot] and labels[inner, behind] & CARPET:
        # Another green, such as a shirt's, differs from the carpet beside it.
        beside = offsets[right % RAY_COUNT, behind]
        if beside >= 0 and compute_contrast(flat, offsets[inner, behind], beside) < tolerance:
            return
    for turn in range(right + 1, left):
        ray = turn % RAY_COUNT
        first_step, last_step = _trace_run(flat, offsets, labels, ray, step, color)
        if last_step - first_step >= rises[foot] - 1:
            for index in range(max(first_step, foot - rises[foot] // 2), last_step + 1):
                labels[ray, index] &= ~np.uint16(CARPET)


@compile_kernel
def unlabel_green_obstacles(
    flat: UInt8Array, offsets: Int32Array, distances: Floats, rises: Int32Array, labels: LabelArray
) -> None:
    """Clear the `CARPET` flag on obstacles such as olive trousers.

    Samples are compared with their neighbours on rings 1.5 obstacle heights apart. A segment
    of a ring that differs from equal carpet on both its sides is a candidate.

    Args:
        flat: The BGR image, flattened.
        offsets: Index into `flat` of each sample, [ray, step].
        distances: Ground distance in metres, [step].
        rises: Step count covered by the lowest obstacle, [step of its foot].
        labels: Colour flags, [ray, step]; updated in place.
    """
    rays, pixels = np.empty(RAY_COUNT, np.int64), np.empty(RAY_COUNT, np.int64)
    contrasts, histogram = np.empty(RAY_COUNT // 2, np.int64), np.empty(64, np.int64)
    mean_color = np.empty(3)
    step = int(2 * rises[0])
    while step < len(rises) - 2 and distances[step] < _MAX_DISTANCE_M:
        count = 0
        for ray in range(0, RAY_COUNT, 4 if distances[step] < _DENSE_DISTANCE_M else 2):
            rays[count], pixels[count] = ray, offsets[np.uint64(ray), step]
            count += labels[np.uint64(ray), step] & CARPET
        for index in range(min(count, _MAX_SPAN_RAY_COUNT // 2 + 2)):
            rays[count + index], pixels[count + index] = rays[index] + RAY_COUNT, pixels[index]
        histogram[:], mean_color[:] = 0, 0.0
        for index in range(0, count, 8):
            for channel in range(3):
                mean_color[channel] += flat[pixels[index] + channel] / ((count + 7) // 8)
        for index in range(np.uint64(count)):
            contrasts[index] = compute_contrast(flat, pixels[index], pixels[index + np.uint64(1)])
        for index in range(0, count, 2):
            histogram[min(contrasts[index], len(histogram) - 1)] += 1
        median, below_count = 0, histogram[0]
        while 4 * below_count < count:
            median += 1
            below_count += histogram[median]
        threshold = max(_MIN_CONTRAST, _NOISE_FACTOR * median)
        # The foot may be 1.5 times nearer than the ring.
        max_span = 1.5 * _MAX_WIDTH_M / (distances[step] * RAY_ANGLE_RAD)
        max_span = min(max_span + 8, _MAX_SPAN_RAY_COUNT)
        for index in range(count if count > 2 else 0):
            inner, max_contrast = index + 1, contrasts[index]
            if max_contrast + contrasts[inner if inner < count else 0] < threshold:
                continue
            # The first sample may blend the obstacle with the carpet.
            contrast = compute_contrast(flat, pixels[index], pixels[index + 2])
            if contrast > max_contrast:
                inner, max_contrast = index + 2, contrast
            if max_contrast < threshold:
                continue
            for end in range(inner + 1, index + count):
                if rays[end] - rays[index] > max_span:
                    break
                contrast = compute_contrast(flat, pixels[index], pixels[end])
                if 2.5 * contrast < max_contrast:
                    # Carpet between two blurred lines also differs from both its sides.
                    deviation = _compute_deviation(flat, pixels[inner], mean_color)
                    deviation -= _compute_deviation(flat, pixels[index], mean_color)
                    if deviation > 0.5 * threshold:
                        segment = rays[index], rays[inner], rays[end]
                        _unlabel_segment(flat, offsets, rises, labels, segment, step)
                    break
        step += 3 * rises[step] // 2


@compile_with_callees
def unlabel_green_columns(
    flat: UInt8Array, offsets: Int32Array, distances: Floats, labels: LabelArray
) -> None:
    """Clear the `CARPET` flag on narrow green columns that rise from the carpet to the horizon.

    Legs in a goal or at the carpet's edge have too little carpet beside them for
    `unlabel_green_obstacles`, whose arguments these are.
    """
    step = min(int(np.searchsorted(distances, _HORIZON_DISTANCE_M)), len(distances) - 1)
    if distances[step] < _HORIZON_DISTANCE_M:
        return
    for ray in range(RAY_COUNT):
        if not labels[ray, step] & CARPET:
            continue
        color = int(offsets[ray, step]), _COLUMN_TOLERANCE
        foot, top = _trace_run(flat, offsets, labels, ray, step, color)
        if foot < 3 or distances[foot] > _MAX_DISTANCE_M or offsets[ray, foot - 3] < 0:
            continue
        below, above = offsets[ray, foot - 3], offsets[ray, foot + 1]
        has_sharp_foot = above >= 0 and compute_contrast(flat, below, above) > _COLUMN_TOLERANCE
        if has_sharp_foot and _has_sharp_sides(flat, offsets, ray, step, color):
            for index in range(foot, top + 1):
                labels[ray, index] &= ~np.uint16(CARPET)

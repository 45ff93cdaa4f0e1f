"""Summaries of the ray scan: the carpet boundary on each ray, and image statistics."""

import numpy as np

from hmm_imitation.jit import compile_kernel, compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.color_lookup import (
    BALL,
    CARPET,
    MASKED,
    WHITE,
    lookup_flags,
)
from hmm_imitation.perception.detection.label_search import find_step_with, find_step_without
from hmm_imitation.perception.detection.scan_pattern import (
    KEY_RAY_COUNT,
    KEY_RAY_INTERVAL,
    RAY_ANGLE_RAD,
    RAY_COUNT,
)
from hmm_imitation.perception.intrinsics import prefetch_element
from hmm_imitation.world.arrays import Floats

_COS = np.cos(np.arange(RAY_COUNT) * RAY_ANGLE_RAD)
_SIN = np.sin(np.arange(RAY_COUNT) * RAY_ANGLE_RAD)
_PREFETCH_LINE_COUNT = 48
_LABELS = np.arange(MASKED + 1)
_CARPET_SCORES = np.select(
    [_LABELS & CARPET > 0, _LABELS == MASKED, _LABELS & (WHITE | BALL) > 0], [2, 0, -1], -2
)
"""Evidence that a sample lies on the carpet, indexed by its label."""


@compile_kernel
def compute_carpet_outline(labels: LabelArray, radii: Floats, outline: Floats) -> None:
    """Write the convex hull of the carpet in the image to `outline` [rays], in steps.

    On each key ray, the carpet ends at the maximum of a cumulative score of carpet against other
    labels, which ignores small green areas among the spectators. The hull passes behind objects on
    the carpet.
    """
    end_steps = np.zeros(KEY_RAY_COUNT, np.int64)
    for key in range(KEY_RAY_COUNT):
        score = best_score = end = 0
        ray, step, step_count = KEY_RAY_INTERVAL * key, 0, labels.shape[1]
        while True:
            run_start = find_step_with(labels, ray, step, step_count, CARPET)
            if run_start == step_count:
                break
            for index in range(np.uint64(step), np.uint64(run_start)):
                score += _CARPET_SCORES[labels[np.uint64(ray), index]]
            step = find_step_without(labels, ray, run_start, step_count, CARPET)
            score += (step - run_start) * _CARPET_SCORES[CARPET]
            if score > best_score:
                best_score, end = score, step - 1
        end_steps[key] = end
    carpet_radii = np.zeros(RAY_COUNT)
    start = 0
    for key in range(KEY_RAY_COUNT):
        # Limit each ray to the longer of its two neighbours, to suppress single-ray outliers.
        carpet_radii[KEY_RAY_INTERVAL * key] = radii[
            min(end_steps[key], max(end_steps[key - 1], end_steps[(key + 1) % KEY_RAY_COUNT]))
        ]
        if carpet_radii[KEY_RAY_INTERVAL * key] > carpet_radii[start]:
            start = KEY_RAY_INTERVAL * key
    hull_vertices = np.empty(KEY_RAY_COUNT + 1, np.int64)
    vertex_count = 0
    for unwrapped_ray in range(start, start + RAY_COUNT + 1, KEY_RAY_INTERVAL):
        c = unwrapped_ray % RAY_COUNT
        while vertex_count >= 2:
            a, b = (
                hull_vertices[vertex_count - 2] % RAY_COUNT,
                hull_vertices[vertex_count - 1] % RAY_COUNT,
            )
            ax, ay = carpet_radii[a] * _COS[a], carpet_radii[a] * _SIN[a]
            bx, by = carpet_radii[b] * _COS[b] - ax, carpet_radii[b] * _SIN[b] - ay
            if bx * (carpet_radii[c] * _SIN[c] - ay) > by * (carpet_radii[c] * _COS[c] - ax):
                break
            vertex_count -= 1
        hull_vertices[vertex_count] = unwrapped_ray
        vertex_count += 1
    for vertex in range(vertex_count - 1):
        first, last = hull_vertices[vertex], hull_vertices[vertex + 1]
        first_radius, last_radius = carpet_radii[first % RAY_COUNT], carpet_radii[last % RAY_COUNT]
        for unwrapped_ray in range(first, last):
            denominator = (
                first_radius * _SIN[unwrapped_ray - first]
                + last_radius * _SIN[last - unwrapped_ray]
            )
            radius = first_radius * last_radius * _SIN[last - first] / max(denominator, 1e-9)
            outline[unwrapped_ray % RAY_COUNT] = (radius - radii[0]) / (radii[1] - radii[0])


@compile_with_callees
def compute_checksum(flat_image: UInt8Array, cache_lines: Int32Array) -> int:
    """Return a checksum of the bytes at the ascending offsets `cache_lines`.

    Reading one byte per cache line in order also prefetches the image much faster than the rays
    would.
    """
    checksum = 0
    for index in range(len(cache_lines)):
        next_index = min(index + _PREFETCH_LINE_COUNT, len(cache_lines) - 1)
        prefetch_element(flat_image, cache_lines[np.uint64(next_index)])
        checksum += (index + 1) * int(flat_image[np.uint32(cache_lines[index])])
    return checksum


@compile_with_callees
def sample_image_statistics(
    flat_image: UInt8Array,
    offsets: Int32Array,
    index_tables: Int32Array,
    color_table: UInt8Array,
    means: Floats,
) -> tuple[float, bool]:
    """Return the carpet fraction and whether there is noise, from sparse samples.

    `means` [2, 3] is filled with the mean BGR of the carpet and of all samples.
    """
    carpet_blue = carpet_green = carpet_red = total_blue = total_green = total_red = np.int64(0)
    carpet_count = sample_count = repeat_count = previous_level = 0
    for ray in range(0, RAY_COUNT, 16):
        for step in range(ray // 16 % 3, offsets.shape[1], 3):
            offset = offsets[ray, step]
            if offset < 0:
                continue
            is_carpet = lookup_flags(flat_image, offset, index_tables, color_table) == CARPET
            blue = np.int64(flat_image[np.uint64(offset)])
            green = np.int64(flat_image[np.uint64(offset + 1)])
            red = np.int64(flat_image[np.uint64(offset + 2)])
            total_blue, carpet_blue = total_blue + blue, carpet_blue + is_carpet * blue
            total_green, carpet_green = total_green + green, carpet_green + is_carpet * green
            total_red, carpet_red = total_red + red, carpet_red + is_carpet * red
            carpet_count, sample_count = carpet_count + is_carpet, sample_count + 1
            repeat_count += blue + green + red == previous_level
            previous_level = int(blue + green + red)
    for channel in range(3):
        means[0, channel] = (carpet_blue, carpet_green, carpet_red)[channel] / max(carpet_count, 1)
        means[1, channel] = (total_blue, total_green, total_red)[channel] / max(sample_count, 1)
    return carpet_count / max(sample_count, 1), 3 * repeat_count < sample_count

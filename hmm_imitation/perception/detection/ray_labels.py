"""Colour classification of the ray samples, from coarse rays to fine.

Within `ScanPattern.sparse_step_counts` steps a ball is wider than the gap between two rays, so a
sample between two carpet samples is carpet. That saves over half of the table lookups. Sets of
steps are bitmasks in 64-bit words, so that no time is spent on the skipped samples.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.arrays import Int32Array, LabelArray, UInt8Array
from hmm_imitation.perception.detection.color_lookup import CARPET, MASKED, lookup_flags
from hmm_imitation.perception.detection.label_search import match_flags
from hmm_imitation.perception.detection.scan_pattern import KEY_RAY_INTERVAL, RAY_COUNT, ScanPattern
from hmm_imitation.perception.intrinsics import WORD_BITS, count_trailing_zeros, prefetch_element

Bitmasks = NDArray[np.uint64]
_OFFSETS_PER_CACHE_LINE = 16


class LookupPlan(NamedTuple):
    """Selects the samples that `label_rays` looks up. All bitmasks are [rays, words].

    Attributes:
        required: Steps that are always looked up.
        optional: Steps that are looked up unless both neighbours are carpet. The neighbours are the
            adjacent steps on a key ray, and otherwise the same step on the adjacent coarser rays.
        non_carpet: Scratch space for the steps whose label is not `CARPET`.
        far_step: Step from which the odd rays copy their neighbours, since no ball is resolved.
    """

    required: Bitmasks
    optional: Bitmasks
    non_carpet: Bitmasks
    far_step: int


def create_lookup_plan(rays: ScanPattern, far_step: int) -> LookupPlan:
    """Return the plan for `rays`; see `LookupPlan` for `far_step`."""
    is_masked, steps = rays.offsets < 0, np.arange(rays.offsets.shape[1])
    is_optional, is_copied = np.zeros((2, *is_masked.shape), bool)
    is_optional[::KEY_RAY_INTERVAL] = (steps % 2 == 1) & (steps + 1 < rays.sparse_step_counts[0])
    is_optional[2::KEY_RAY_INTERVAL] = steps < rays.sparse_step_counts[0]
    is_optional[1::2], is_copied[1::2] = steps < rays.sparse_step_counts[1], steps >= far_step
    required = _pack_steps(~(is_optional | is_copied | is_masked))
    return LookupPlan(
        required, _pack_steps(is_optional & ~is_masked), np.zeros_like(required), far_step
    )


def create_labels(rays: ScanPattern) -> LabelArray:
    """Return the output array [rays, steps] of `label_rays`, with its constant `MASKED` labels."""
    return np.where(rays.offsets < 0, MASKED, 0).astype(np.uint16)


def _pack_steps(is_selected: NDArray[np.bool_]) -> Bitmasks:
    padded = np.pad(is_selected, ((0, 0), (0, -is_selected.shape[1] % WORD_BITS)))
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


@compile_with_callees
def label_rays(
    flat_image: UInt8Array,
    offsets: Int32Array,
    plan: LookupPlan,
    index_tables: Int32Array,
    color_table: UInt8Array,
    labels: LabelArray,
) -> None:
    """Write the colour flags of all samples to `labels`, which is from `create_labels`."""
    required, optional, non_carpet, far_step = plan
    word_count, one = required.shape[1], np.uint64(1)

    def label_steps(ray: int, word: int, steps: np.uint64) -> None:
        row, first_step = np.uint64(ray), np.uint64(WORD_BITS * word)
        while steps:
            step = first_step + count_trailing_zeros(steps)
            offset = offsets[row, step]
            labels[row, step] = lookup_flags(flat_image, offset, index_tables, color_table)
            steps &= steps - one

    def match_non_carpet(ray: int, word: int) -> np.uint64:
        step = WORD_BITS * word
        return match_flags(labels, ray, step, ~CARPET) | ~match_flags(labels, ray, step, CARPET)

    flat_labels, step_count = labels.reshape(-1), labels.shape[1]
    # Completing one key ray interval at a time keeps its pixels in the L1 cache.
    for key_ray in range(0, RAY_COUNT + 1, KEY_RAY_INTERVAL):
        first_ray = max(key_ray - KEY_RAY_INTERVAL + 1, 0)
        interval_labels = flat_labels[first_ray * step_count : (key_ray + 1) * step_count]
        for index in range(len(interval_labels)):
            interval_labels[index] = MASKED if interval_labels[index] == MASKED else CARPET
        for index in range(0, KEY_RAY_INTERVAL * step_count, _OFFSETS_PER_CACHE_LINE):
            prefetch_element(offsets, (key_ray + KEY_RAY_INTERVAL + 1) * step_count + index)
            prefetch_element(labels, (key_ray + 1) * step_count + index)
        if key_ray < RAY_COUNT:
            carry = np.uint64(0)
            for word in range(word_count - 1, -1, -1):
                label_steps(key_ray, word, required[key_ray, word])
                steps = match_non_carpet(key_ray, word)
                neighbors = steps << one | steps >> one | carry
                carry = steps << np.uint64(WORD_BITS - 1)
                label_steps(key_ray, word, neighbors & optional[key_ray, word])
                non_carpet[key_ray, word] = match_non_carpet(key_ray, word)
        next_key_ray = np.uint64(min(key_ray + KEY_RAY_INTERVAL, RAY_COUNT - 1))
        for step in range(np.uint64(step_count)):
            prefetch_element(flat_image, offsets[next_key_ray, step])
        if key_ray == 0:
            continue
        for ray, gap in ((key_ray - 2, 2), (key_ray - 3, 1), (key_ray - 1, 1)):
            for word in range(word_count):
                neighbors = non_carpet[ray - gap, word] | non_carpet[(ray + gap) % RAY_COUNT, word]
                label_steps(ray, word, required[ray, word] | neighbors & optional[ray, word])
                if gap == 2:
                    non_carpet[ray, word] = match_non_carpet(ray, word)
            for step in range(np.uint64(far_step), np.uint64(step_count if gap == 1 else 0)):
                label, own_label = labels[np.uint64(ray - 1), step], labels[np.uint64(ray), step]
                labels[np.uint64(ray), step] = own_label if own_label == MASKED else label

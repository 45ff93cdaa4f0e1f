"""SIMD search along a ray of labels, 64 steps at a time."""

import numpy as np

from hmm_imitation.jit import compile_with_callees
from hmm_imitation.perception.arrays import LabelArray
from hmm_imitation.perception.intrinsics import WORD_BITS, compute_flag_mask, count_trailing_zeros


@compile_with_callees
def match_flags(labels: LabelArray, ray: int, first_step: int, flags: int) -> np.uint64:
    """Return a bitmask whose bit n is set if step `first_step` + n of `ray` has any of `flags`.

    `ray` and `first_step` must be non-negative indices into `labels` [rays, steps], which needs at
    least `WORD_BITS` elements. The bits beyond the ray's last step are unspecified.
    """
    index = ray * labels.shape[1] + first_step
    start = min(index, labels.size - WORD_BITS)
    return np.uint64(compute_flag_mask(labels, start, np.uint16(flags)) >> np.uint64(index - start))


@compile_with_callees
def find_step_with(labels: LabelArray, ray: int, start: int, end: int, flags: int) -> int:
    """Return the first step of `ray` in [`start`, `end`) that has any of `flags`, or `end`."""
    while start < end:
        steps = match_flags(labels, ray, start, flags)
        if steps:
            return min(start + int(np.int64(count_trailing_zeros(steps))), end)
        start += WORD_BITS
    return end


@compile_with_callees
def find_step_without(labels: LabelArray, ray: int, start: int, end: int, flags: int) -> int:
    """Return the first step of `ray` in [`start`, `end`) that has none of `flags`, or `end`."""
    while start < end:
        steps = ~match_flags(labels, ray, start, flags)
        if steps:
            return min(start + int(np.int64(count_trailing_zeros(steps))), end)
        start += WORD_BITS
    return end

"""Array type aliases, validation and small array utilities shared by the HMM modules."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.world.arrays import Floats as Floats
from hmm_imitation.world.errors import InputError

type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]


def check_finite_array(name: str, array: NDArray[Any], shape: tuple[int | None, ...]) -> None:
    """Raise `InputError` unless `array` is finite, numeric and of the given `shape`.

    None in `shape` matches any positive length. `name` identifies the array in the message.
    """
    shape_matches = array.ndim == len(shape) and all(
        length > 0 if expected_length is None else length == expected_length
        for length, expected_length in zip(array.shape, shape, strict=True)
    )
    if not shape_matches:
        expected_shape = " x ".join("any" if length is None else str(length) for length in shape)
        raise InputError(f"{name} have shape {array.shape}, but {expected_shape} is needed")
    if array.dtype.kind not in "fiu" or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite numbers")


def check_distributions(name: str, array: Floats, shape: tuple[int | None, ...]) -> None:
    """Raise `InputError` unless `array` has `shape` and is a distribution along its last axis."""
    check_finite_array(name, array, shape)
    if array.min() < 0 or np.abs(array.sum(axis=-1) - 1).max() > 1e-6:
        raise InputError(f"{name} must not be negative, and each row must sum to 1")


def normalize_rows(counts: Floats, fallback: Floats | None = None) -> Floats:
    """Normalize `counts` to sum to 1 along the last axis.

    A row whose sum is zero is replaced by the same row of `fallback`, or by the uniform
    distribution if `fallback` is None.
    """
    totals = counts.sum(axis=-1, keepdims=True)
    has_counts = totals > 1e-200
    default_row = 1 / counts.shape[-1] if fallback is None else fallback
    return np.where(has_counts, counts / np.where(has_counts, totals, 1.0), default_row)


def split_into_blocks(step_count: int, width: int, block_size: int = 2**16) -> list[slice]:
    """Split `step_count` time steps into consecutive slices that bound memory use.

    With `width` array elements per step, a slice covers about `block_size` elements, but at least
    64 steps.
    """
    length = max(64, block_size // width)
    return [slice(start, min(start + length, step_count)) for start in range(0, step_count, length)]


def concatenate_sequences(sequences: Sequence[Floats]) -> tuple[Floats, Flags]:
    """Concatenate [T_i, D] sequences along time.

    Returns:
        The observations [T, D], and a mask [T] that is True at the first step of each sequence.
    """
    start_mask = np.concatenate([np.arange(len(sequence)) == 0 for sequence in sequences])
    return np.concatenate(sequences), start_mask


def compute_moving_sums(values: Floats, rows_before: int, rows_after: int) -> Floats:
    """Sum `values` [T, W] over a window from `rows_before` before to `rows_after` after each row.

    The first and last rows are repeated as padding, so the result is [T, W].
    """
    cumulative: Floats = np.pad(
        values, ((rows_before + 1, rows_after), (0, 0)), mode="edge"
    ).cumsum(axis=0)
    return cumulative[rows_before + rows_after + 1 :] - cumulative[: len(values)]


def sample_index(weights: Floats, rng: np.random.Generator) -> int:
    """Sample a flat index into `weights`, with probability proportional to the weight."""
    cumulative = weights.cumsum()
    return int(cumulative.searchsorted(rng.random() * cumulative[-1], side="right"))

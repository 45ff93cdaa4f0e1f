"""Resampling of an observations table onto the uniform time grid that team models use."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmm_imitation.hmm.arrays import Floats, Integers
from hmm_imitation.recordings.table.observations import ObservationTable
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import NANOSECONDS_PER_SECOND

MAX_GAP_STEPS = 1000
"""An interval in which no agent has a row is shortened to this many steps."""

MAX_VALUE_COUNT = 100_000_000
_INTEGRAL_FLOAT_PATTERN = re.compile(r"(-?\d+)\.0+")


class ResampledSequence(NamedTuple):
    """One agent's `observations` [T, D], NaN at ticks without a row, and each row's tick index."""

    observations: Floats
    ticks: Integers


def normalize_symbol(cell: str) -> str:
    """Return `cell` as a symbol, or an empty string if it is missing.

    `7.0` becomes `7`, because pandas writes integers as floats in a column with missing values.
    """
    integer_match = _INTEGRAL_FLOAT_PATTERN.fullmatch(cell)
    return integer_match[1] if integer_match else "" if cell.lower() == "nan" else cell


def resample_to_ticks(
    path: Path,
    table: ObservationTable,
    agents: Sequence[str],
    columns: tuple[str, ...],
    symbols: tuple[str, ...],
    unknown_code: float = np.nan,
) -> dict[str, ResampledSequence]:
    """Put the rows of several agents on one grid with the period `table.step`.

    Args:
        path: File named in error messages.
        table: Parsed observations table.
        agents: Agents to include.
        columns: The model's D observation columns, in order.
        symbols: The model's alphabet; empty for numeric observations. A symbol is encoded as its
            index, and an empty cell as NaN.
        unknown_code: Code of a symbol that is not in `symbols`.

    Returns:
        The resampled sequence by agent name.
    """
    missing_columns = [name for name in columns if name not in table.columns]
    if missing_columns:
        raise InputError(
            f"{path}: has no {'' if symbols else 'numbers in a '}column {missing_columns[0]!r}; "
            f"the plays are described by {', '.join(columns)}"
        )
    sequences = [sequence for sequence in table.sequences if sequence.agent in agents]
    stamps = np.sort(np.concatenate([sequence.stamps for sequence in sequences]), kind="stable")
    ticks = _compute_tick_indices(stamps, table.step)
    if (ticks[-1] + 1) * len(sequences) * len(columns) > MAX_VALUE_COUNT:
        raise InputError(f"{path}: its agents span too many steps of {table.step:g} s; split it")
    codes = {symbol: float(code) for code, symbol in enumerate(symbols)} | {"": np.nan}
    resampled = {}
    for sequence in sequences:
        if symbols:
            code_by_cell = {
                cell: codes.get(normalize_symbol(cell), unknown_code)
                for cell in set(sequence.symbols)
            }
            values = np.fromiter(map(code_by_cell.get, sequence.symbols), float)[:, None]
        else:
            values = sequence.values[:, [table.columns.index(name) for name in columns]]
        row_ticks = ticks[stamps.searchsorted(sequence.stamps)]
        observations = np.full((ticks[-1] + 1, len(columns)), np.nan)
        observations[row_ticks] = values
        resampled[sequence.agent] = ResampledSequence(observations, row_ticks)
    return resampled


def _compute_tick_indices(stamps: Integers, step_s: float) -> Integers:
    # The offset is about a quarter step: with a half, alternately sampled agents would fall on the
    # rounding boundary.
    ticks = np.floor((stamps - stamps[0]) / (step_s * NANOSECONDS_PER_SECOND) + 0.26).astype(
        np.int64
    )
    return np.asarray(np.diff(ticks, prepend=0).clip(max=MAX_GAP_STEPS).cumsum())

"""Destinations of a workflow's table: a CSV file for a command, NumPy columns for `api`."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.table.csv_io import write_column_blocks, write_table

if TYPE_CHECKING:
    from hmm_imitation.training.attack import AttackResult

Table = dict[str, NDArray[Any]]
"""Columns [rows] by name."""

ColumnBlock = Sequence[NDArray[Any]]
"""Consecutive rows as columns of floats, or of text with the dtype object."""

_BLOCK_ROW_COUNT = 2**16


class AttackTable(Table):
    """The tracks table of a simulated attack, with its outcome in `result`."""

    result: "AttackResult"


class TableOutput(ABC):
    """Destination of one table.

    Attributes:
        path: File that will be written, if any. The workflow validates it before it starts.
    """

    path: Path | None = None

    @abstractmethod
    def write_rows(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Consume all `rows`, whose cells are in the order of `header`."""

    @abstractmethod
    def write_blocks(self, header: Sequence[str], blocks: Iterable[ColumnBlock]) -> None:
        """Consume all `blocks`, whose columns are in the order of `header`."""


class CsvOutput(TableOutput):
    """Streams the table to a CSV file, and counts its rows in `row_count`."""

    path: Path

    def __init__(self, path: Path) -> None:
        self.path, self.row_count = path, 0

    def write_rows(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Write the file atomically."""
        self.row_count = write_table(self.path, header, rows)

    def write_blocks(self, header: Sequence[str], blocks: Iterable[ColumnBlock]) -> None:
        """Write the file atomically."""
        self.row_count = write_column_blocks(self.path, header, blocks)


class MemoryOutput(TableOutput):
    """Collects the table in `table`."""

    def __init__(self) -> None:
        self.table: Table = {}

    def write_rows(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """Convert `rows` to columns."""
        self.table = build_table(header, rows)

    def write_blocks(self, header: Sequence[str], blocks: Iterable[ColumnBlock]) -> None:
        """Concatenate `blocks`."""
        self.table = _concatenate_blocks(header, list(blocks))


def build_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Convert `rows` to columns, in blocks to bound memory. Text columns have the dtype object."""
    row_iterator, blocks = iter(rows), []
    while block := list(islice(row_iterator, _BLOCK_ROW_COUNT)):
        blocks.append([_build_column(cells) for cells in zip(*block, strict=True)])
    return _concatenate_blocks(header, blocks)


def _concatenate_blocks(header: Sequence[str], blocks: Sequence[ColumnBlock]) -> Table:
    if not blocks:
        return {name: np.empty(0) for name in header}
    return dict(zip(header, map(np.concatenate, zip(*blocks, strict=True)), strict=True))


def _build_column(cells: Sequence[object]) -> NDArray[Any]:
    return np.array(cells, object if isinstance(cells[0], str) else None)

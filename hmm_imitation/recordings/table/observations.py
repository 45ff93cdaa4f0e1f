"""Observations tables: `t,agent`, then `symbol` or numeric columns, and optionally `play`."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.format_detection import OBSERVATION_COLUMNS
from hmm_imitation.recordings.limits import MAX_AGENT_COUNT
from hmm_imitation.recordings.table.csv_io import MISSING_VALUE_TOKENS, CsvTable, read_table
from hmm_imitation.recordings.table.timestamps import (
    convert_to_stamps,
    drop_duplicate_rows,
    group_rows_by_code,
    parse_times,
)
from hmm_imitation.world.errors import InputError
from hmm_imitation.world.stamps import to_seconds

_NUMBER_LIKE_PATTERN = re.compile(
    r"(?!\d+\.\d\d?\.\d)[-+\N{MINUS SIGN}(]?[\d.,][\d.,'\s]*([eE][-+]?\d+)?[-)%]?"
)
"""Matches numbers in any notation, including unsupported ones, but not dates."""


class AgentSequence(NamedTuple):
    """One agent's T rows in chronological order.

    Attributes:
        agent: Name of the agent.
        stamps: Times [T] in nanoseconds.
        values: Numbers [T, D], NaN for an empty cell. D is 0 in a table of symbols.
        symbols: Symbol of each row; an empty tuple in a numeric table.
        plays: Label of each row; an empty string if it is unlabelled.
    """

    agent: str
    stamps: NDArray[np.int64]
    values: NDArray[np.float64]
    symbols: tuple[str, ...]
    plays: tuple[str, ...]


class ObservationTable(NamedTuple):
    """A table's sequences, sorted by agent. `step` is the median row interval in seconds."""

    columns: tuple[str, ...]
    discrete: bool
    step: float
    sequences: tuple[AgentSequence, ...]


def read_observations(path: Path) -> ObservationTable:
    """Read and validate an observations table. Other text columns are ignored."""
    table = read_table(path, OBSERVATION_COLUMNS)
    stamps = convert_to_stamps(table, parse_times(table))
    agent_codes, agents = table.parse_categories("agent").merge_case_variants()
    if "" in agents:
        row = int(np.argmax(agent_codes == agents.index("")))
        raise table.make_row_error(row, "agent is empty; name it, or remove the row")
    discrete = "symbol" in table.columns
    columns = ("symbol",) if discrete else _find_numeric_columns(table)
    plays = table.parse_categories("play").merge_case_variants()
    symbols = table.parse_categories("symbol")
    if discrete:
        values, comparable_values = np.empty((len(table), 0)), symbols.codes[:, None].astype(float)
    else:
        comparable_values = values = np.column_stack(
            [table.parse_numbers(name, optional=True) for name in columns]
        )

    rows_by_agent = {
        agents[code]: rows for code, rows in group_rows_by_code(agent_codes, stamps).items()
    }
    if len(rows_by_agent) > MAX_AGENT_COUNT:
        raise InputError(
            f"{path}: has {len(rows_by_agent)} agents; at most {MAX_AGENT_COUNT} are read"
        )
    sequences = []
    for agent in sorted(rows_by_agent):
        rows = drop_duplicate_rows(
            table, rows_by_agent[agent], stamps, comparable_values, f"{agent} has two observations"
        )
        agent_symbols = tuple(symbols.decode_rows(rows).tolist()) if discrete else ()
        agent_plays = tuple(plays.decode_rows(rows).tolist())
        sequences.append(
            AgentSequence(agent, stamps[rows], values[rows], agent_symbols, agent_plays)
        )
    intervals_ns = np.concatenate([np.diff(sequence.stamps) for sequence in sequences])
    if not intervals_ns.size:
        raise InputError(f"{path}: no agent has more than one row; a sequence needs several")
    return ObservationTable(
        columns, discrete, to_seconds(int(np.median(intervals_ns))), tuple(sequences)
    )


def _find_numeric_columns(table: CsvTable) -> tuple[str, ...]:
    """Return the mostly numeric columns, so that a mistyped cell raises an error later.

    Requiring every cell to be numeric would silently drop a column with one typing error.
    """
    columns = []
    for name in table.columns:
        cells = (
            cell
            for cell in table.iter_cells(name)
            if cell.strip().lower() not in MISSING_VALUE_TOKENS
        )
        nonempty_cells = list(islice(cells, 1000))
        numeric_count = sum(
            bool(_NUMBER_LIKE_PATTERN.fullmatch(cell.strip())) for cell in nonempty_cells
        )
        if name not in (*OBSERVATION_COLUMNS, "play") and 2 * numeric_count > len(nonempty_cells):
            columns.append(name)
    if not columns:
        raise InputError(f"{table.path}: has neither a `symbol` column nor a column of numbers")
    return tuple(columns)

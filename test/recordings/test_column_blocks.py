"""Writing a table by columns gives the same file as writing it by rows, and reads back."""

import math

import numpy as np
import pytest

from hmm_imitation.recordings.table.csv_io import read_table, write_column_blocks, write_table


def test_column_blocks_equal_rows(tmp_path):
    header = ("t", "a,b")
    rows = [(0.1, ""), (math.nan, '=say "x", y'), (1e-6, "two\nlines"), (0.1, "-1"), (3.0, "é")]
    blocks = [
        (np.array(times), np.array(texts, object))
        for times, texts in (zip(*part, strict=True) for part in (rows[:4], rows[4:]))
    ]
    row_count = write_table(tmp_path / "rows.csv", header, rows)
    assert write_column_blocks(tmp_path / "blocks.csv", header, blocks) == row_count
    assert (tmp_path / "blocks.csv").read_bytes() == (tmp_path / "rows.csv").read_bytes()


def test_runs_of_empty_cells_read_back_as_nan(tmp_path):
    values = np.array([math.nan] * 3 + [1.0] + [math.nan] * 4 + [2.0, math.nan])
    write_column_blocks(tmp_path / "table.csv", ("t", "x"), [(np.arange(10.0), values)])
    numbers = read_table(tmp_path / "table.csv", ("t",)).parse_numbers("x", optional=True)
    np.testing.assert_array_equal(numbers, values)


@pytest.mark.parametrize("line_break", ["\n", "\r\n", "\r"])
def test_plain_and_quoted_blocks_keep_cells_and_line_numbers(tmp_path, line_break):
    lines = ["t,name", *(f"{index},a" for index in range(2000))]
    lines[512], lines[1200], lines[1700] = f'511,"b,{line_break}c"', "t,name", "1699, d"
    (tmp_path / "table.csv").write_text(line_break.join(lines), newline="")
    table = read_table(tmp_path / "table.csv", ("t", "name"))
    indices = [index for index in range(2000) if index != 1199]
    names = {511: f"b,{line_break}c", 1699: "d"}
    assert table.parse_numbers("t").tolist() == indices
    assert list(table.iter_cells("name")) == [names.get(index, "a") for index in indices]
    assert list(table.line_numbers) == [index + 2 + (index >= 511) for index in indices]

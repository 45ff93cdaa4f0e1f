"""Tolerant CSV reading (any common separator, decimal commas, title lines) and CSV writing."""

import csv
import io
import logging
import math
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from hmm_imitation.recordings.limits import (
    MAX_COLUMN_COUNT,
    MAX_HEADER_SEARCH_LINES,
    MAX_TABLE_BYTES,
)
from hmm_imitation.recordings.output import write_atomically
from hmm_imitation.recordings.table.column_names import Header, parse_unit_row, resolve_header
from hmm_imitation.world.errors import InputError

_SEPARATORS = ",;\t| "
_ENCODINGS = ["utf-8", "windows-1252"]
_FORMULA_PATTERN = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBER_PATTERN = re.compile(r"[+-]?\d+(\.\d+)?")
_CELL_DELIMITER = "\0"
_BLOCK_ROW_COUNT = 512
_MAX_MAGNITUDE = 1e100
"""Bound on cell values, which keeps their squares and sums finite."""
MISSING_VALUE_TOKENS = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "-"})

_ColumnBlock = tuple[Sequence[int], Sequence[Sequence[str]]]
"""The line numbers of consecutive rows, and their cells by column."""

# An undecodable file is reported by `InputError` alone.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


class Categories(NamedTuple):
    """A text column as distinct `labels` and each row's index into them."""

    codes: NDArray[np.int32]
    labels: list[str]

    def map_labels(self, convert: Callable[[str], str]) -> "Categories":
        """Return the column with each label converted, merging labels that become equal."""
        mapping = encode_categories(map(convert, self.labels))
        return Categories(mapping.codes[self.codes], mapping.labels)

    def decode_rows(self, rows: NDArray[np.intp] | slice = slice(None)) -> NDArray[np.object_]:
        """Return the label of each of `rows`."""
        return np.array(self.labels, object)[self.codes[rows]]

    def merge_case_variants(self) -> "Categories":
        """Return the column with labels that differ only in case as their most frequent form."""
        counts = np.bincount(self.codes, minlength=len(self.labels)).tolist()
        by_frequency = sorted(zip(counts, self.labels, strict=True))
        spellings = {label.casefold(): label for _, label in by_frequency}
        return self.map_labels(lambda label: spellings[label.casefold()])


def encode_categories(cells: Iterable[str]) -> Categories:
    """Encode `cells`, with the labels in order of first occurrence."""
    code_by_label: defaultdict[str, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(code_by_label.__getitem__, cells), np.int32)
    return Categories(codes, list(code_by_label))


@dataclass(frozen=True)
class CsvTable:
    """The cells of a table by column name, with each row's line number in the file.

    A column is stored as blocks of cells joined by `_CELL_DELIMITER`, so that the table takes no
    more memory than the file.
    """

    path: Path
    blocks: dict[str, list[str]]
    line_numbers: Sequence[int]
    unit_scales: dict[str, float]

    @property
    def columns(self) -> tuple[str, ...]:
        """Column names in lower case."""
        return tuple(self.blocks)

    def __len__(self) -> int:
        return len(self.line_numbers)

    def make_row_error(self, row: int, problem: str) -> InputError:
        """Return an `InputError` that names the file and the line of `row`."""
        return InputError(f"{self.path}: line {self.line_numbers[row]}: {problem}")

    def iter_cells(self, column: str) -> Iterator[str]:
        """Yield the raw cells of `column`; a missing column yields an empty string per row."""
        if column not in self.blocks:
            return repeat("", len(self))
        return chain.from_iterable(block.split(_CELL_DELIMITER) for block in self.blocks[column])

    def parse_categories(self, column: str) -> Categories:
        """Return a text column, with whitespace and Unicode normalized."""
        if column not in self.blocks:
            return Categories(np.zeros(len(self), np.int32), [""])
        return encode_categories(self.iter_cells(column)).map_labels(_normalize_text)

    def parse_numbers(self, column: str, optional: bool = False) -> NDArray[np.float64]:
        """Return `column` as finite floats [N].

        A missing value is NaN if `optional`; otherwise it raises `InputError`, as invalid text
        does.
        """
        if column not in self.blocks:
            numbers = np.full(len(self), np.nan)
        else:
            try:
                cells = chain.from_iterable(map(_split_numeric_block, self.blocks[column]))
                numbers = np.fromiter(map(float, cells), np.float64, len(self))
            except ValueError:
                numbers = np.fromiter(self._parse_localized_numbers(column), np.float64, len(self))
        is_invalid = (
            np.abs(numbers) > _MAX_MAGNITUDE if optional else ~(np.abs(numbers) <= _MAX_MAGNITUDE)
        )
        if is_invalid.any():
            raise self._make_number_error(column, int(is_invalid.argmax()))
        numbers *= self.unit_scales.get(column, 1.0)
        return numbers

    def _parse_localized_numbers(self, column: str) -> Iterator[float]:
        """Parse cells that may have decimal commas, Unicode minus signs or missing-value tokens."""
        has_decimal_points = any("." in block for block in self.blocks[column])
        for row, cell in enumerate(self.iter_cells(column)):
            if has_decimal_points and "," in cell:
                raise self.make_row_error(
                    row,
                    f"{column} is {cell!r:.40}, in a column with both points and commas; "
                    "use one decimal mark and no thousands separator",
                )
            cell = cell.strip().replace(",", ".").replace("\N{MINUS SIGN}", "-")
            try:
                yield math.nan if cell.lower() in MISSING_VALUE_TOKENS else float(cell)
            except ValueError:
                raise self._make_number_error(column, row) from None

    def _make_number_error(self, column: str, row: int) -> InputError:
        cell = next(islice(self.iter_cells(column), row, None)).strip()
        cell_description = f"{cell!r:.40}" if cell else "empty"
        return self.make_row_error(
            row, f"{column} is {cell_description}; write a plain number, or remove the row"
        )


def read_table(path: Path, required_columns: Sequence[str]) -> CsvTable:
    """Read the rows below the first line that contains all `required_columns`.

    Raises:
        InputError: If there is no such header or no row, or a row is malformed.
    """
    header_match = _find_header(path, required_columns)
    if header_match is None:
        raise InputError(
            f"{path}: no header with the columns {', '.join(required_columns)} "
            f"in its first {MAX_HEADER_SEARCH_LINES} lines; add or correct it"
        )
    separator, header_line, (names, header_scales) = header_match
    _validate_header(path, header_line, names)
    line_numbers = array("q")
    with _open_table(path) as file:
        blocks = _iter_blocks(path, file, separator, header_line)
        row_scales, data_blocks = _read_unit_rows(blocks, names)
        table = CsvTable(
            path, {name: [] for name in names if name}, line_numbers, header_scales | row_scales
        )
        for block_lines, columns in data_blocks:
            line_numbers.extend(block_lines)
            for name, cells in zip(names, columns, strict=False):
                if name:
                    table.blocks[name].append(joined := _CELL_DELIMITER.join(cells))
                    if joined.count(_CELL_DELIMITER) >= len(cells):
                        row = [_CELL_DELIMITER in cell for cell in cells].index(True) - len(cells)
                        raise table.make_row_error(
                            row, "contains NUL bytes, so it is damaged; remove it"
                        )
    if not line_numbers:
        raise InputError(f"{path}: has no rows under the header on line {header_line}")
    return table


def read_header(path: Path, required_columns: Sequence[str]) -> list[str]:
    """Return the column names of the header with all `required_columns`, or an empty list."""
    header_match = _find_header(path, required_columns)
    return [] if header_match is None else header_match[2].names


def iter_header_candidates(
    path: Path, required_columns: Sequence[str], min_cell_count: int = 0
) -> Iterator[tuple[str, int, Header]]:
    """Yield the separator, line number and header of each way to read a leading line.

    Those with fewer than `min_cell_count` cells are skipped.
    """
    with _open_table(path) as file:
        leading_lines = list(islice(_iter_bounded_lines(file), MAX_HEADER_SEARCH_LINES))
    for line_number, line in enumerate(leading_lines, 1):
        for separator in _SEPARATORS:
            if line.count(separator) + 1 < min_cell_count:
                continue
            row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            yield (
                separator,
                line_number,
                resolve_header(list(map(_normalize_column_name, row)), required_columns),
            )


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
    """Write a CSV file atomically and return its row count. None and NaN become empty cells."""
    row_count = 0
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_format_cell, header))
        for row in rows:
            writer.writerow(map(_format_cell, row))
            row_count += 1
    return row_count


def write_column_blocks(
    path: Path, header: Sequence[str], blocks: Iterable[Sequence[NDArray[Any]]]
) -> int:
    """Like `write_table`, but several times as fast for `blocks` of float or text columns."""
    row_count = 0
    with (
        write_atomically(path) as temporary_path,
        temporary_path.open("w", encoding="utf-8", newline="") as file,
    ):
        file.write(",".join(map(_format_text, header)) + "\n")
        for columns in blocks:
            lines = map(",".join, zip(*map(_format_column, columns), strict=True))
            file.write("\n".join([*lines, ""]))
            row_count += len(columns[0])
    return row_count


def _format_column(column: NDArray[Any]) -> Iterable[str]:
    """Return the cells of `column`, formatting each distinct value once."""
    if column.dtype == object:
        texts: list[str] = column.tolist()
        is_plain = all(_format_text(text) == text for text in set(texts))
        return texts if is_plain else map(_format_text, texts)
    values, indices = np.unique(column, return_inverse=True)
    cells = np.array(list(map(repr, values.tolist())), object)
    cells[np.isnan(values)] = ""
    return list(cells[indices].tolist())


@lru_cache(1024)
def _format_text(text: str) -> str:
    buffer = io.StringIO()
    # The writer quotes an empty cell if it is the only one.
    csv.writer(buffer, lineterminator="\n").writerow((_format_cell(text), None))
    return buffer.getvalue().removesuffix(",\n")


def _format_cell(value: object) -> object:
    if isinstance(value, str):
        # A leading apostrophe stops spreadsheets from evaluating the cell; `_unescape_formula`
        # removes it.
        is_formula = _FORMULA_PATTERN.match(value) and not _PLAIN_NUMBER_PATTERN.fullmatch(value)
        return f"'{value}" if is_formula else value
    if isinstance(value, float | np.floating):
        return None if math.isnan(value) else float(value)
    return value


def _split_numeric_block(block: str) -> list[str]:
    """Return the cells of `block`, with "nan" for the empty ones."""
    empty, filled = 2 * _CELL_DELIMITER, f"{_CELL_DELIMITER}nan{_CELL_DELIMITER}"
    # Adjacent empty cells share a delimiter, so one pass fills only every second.
    delimited = f"{_CELL_DELIMITER}{block}{_CELL_DELIMITER}"
    delimited = delimited.replace(empty, filled).replace(empty, filled)
    return delimited[1:-1].split(_CELL_DELIMITER)


def _normalize_text(cell: str) -> str:
    return _unescape_formula(" ".join(unicodedata.normalize("NFC", cell).split()))


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA_PATTERN.match(cell) else cell


@contextmanager
def _open_table(path: Path) -> Iterator[TextIO]:
    try:
        status = path.stat()
        if status.st_size > MAX_TABLE_BYTES:
            raise InputError(
                f"{path}: a table may have at most {MAX_TABLE_BYTES >> 20} MiB; split it"
            )
        encoding = _detect_encoding(path, (status.st_ino, status.st_size, status.st_mtime_ns))
        with path.open(encoding=encoding, newline="") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(
            f"{path}: is not text in UTF-8, UTF-16 or Windows-1252; save a table as CSV UTF-8"
        ) from None


@lru_cache(8)
def _detect_encoding(path: Path, _file_version: object) -> str:
    """Return the encoding of the byte order mark, or else the first that decodes the whole file."""
    content = path.read_bytes()
    if content.isascii():
        return "utf-8"
    # Imported lazily, because that takes as long as reading 20,000 rows.
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(content, user_encodings=_ENCODINGS).original_encoding or "utf-8"


@lru_cache(1024)
def _normalize_column_name(cell: str) -> str:
    return _unescape_formula(cell.strip().lstrip("\ufeff# ").lower())


def _iter_bounded_lines(file: TextIO) -> Iterator[str]:
    return iter(lambda: file.readline(csv.field_size_limit()).lstrip("\ufeff"), "")


def _find_header(path: Path, required_columns: Sequence[str]) -> tuple[str, int, Header] | None:
    """Return the separator, line number and header of the first line with all of `required`."""
    candidates = iter_header_candidates(path, required_columns, len(required_columns))
    return next((one for one in candidates if set(required_columns) <= set(one[2].names)), None)


def _validate_header(path: Path, line_number: int, names: list[str]) -> None:
    nonempty_names = [name for name in names if name]
    if len(nonempty_names) > MAX_COLUMN_COUNT:
        raise InputError(f"{path}: line {line_number}: has more than {MAX_COLUMN_COUNT} columns")
    for name in nonempty_names:
        if nonempty_names.count(name) > 1:
            raise InputError(
                f"{path}: line {line_number}: two columns are named {name!r}; rename one"
            )


def _read_unit_rows(
    blocks: Iterator[_ColumnBlock], names: Sequence[str]
) -> tuple[dict[str, float], Iterator[_ColumnBlock]]:
    """Return the scales that the leading rows of units state, and the `blocks` after those rows."""
    unit_scales: dict[str, float] = {}
    for line_numbers, columns in blocks:
        for index, row in enumerate(zip(*columns, strict=True)):
            if (scales := parse_unit_row(row, names)) is None:
                first_block = line_numbers[index:], [cells[index:] for cells in columns]
                return unit_scales, chain([first_block], blocks)
            unit_scales |= scales
    return unit_scales, blocks


def _iter_blocks(
    path: Path, file: TextIO, separator: str, header_line: int
) -> Iterator[_ColumnBlock]:
    """Yield the rows below the header, without blank lines, comments and repeated headers."""

    def parse_rows(lines: list[str], first_line: int) -> tuple[Sequence[int], list[list[str]]]:
        """Return as many rows as there are `lines`, and the number of each row's last line."""
        reader = csv.reader(chain(lines, file), delimiter=separator, skipinitialspace=True)
        line_numbers, rows = [], []
        try:
            for row in islice(reader, len(lines)):
                line_numbers.append(first_line - 1 + reader.line_num)
                rows.append(row)
        except csv.Error as error:
            line_number = first_line - 1 + reader.line_num
            raise _make_syntax_error(path, line_number, str(error), separator) from None
        return line_numbers, rows

    lines = list(islice(_iter_bounded_lines(file), header_line - 1, header_line))
    line_numbers, rows = parse_rows(lines, header_line)
    header = list(map(_normalize_column_name, rows[0]))
    while lines := list(islice(file, _BLOCK_ROW_COUNT)):
        first_line = line_numbers[-1] + 1
        line_numbers = range(first_line, first_line + len(lines))
        columns = _split_plain_lines(lines, separator, len(header))
        if columns and _are_data_cells(columns[0], header[0]):
            yield line_numbers, columns
            continue
        line_numbers, rows = parse_rows(lines, first_line)
        is_rectangular = set(map(len, rows)) == {len(header)}
        if is_rectangular and _are_data_cells([row[0] for row in rows], header[0]):
            yield line_numbers, list(zip(*rows, strict=True))
        elif kept := list(
            _filter_data_rows(path, zip(rows, line_numbers, strict=True), header, separator)
        ):
            kept_rows, kept_line_numbers = zip(*kept, strict=True)
            yield kept_line_numbers, list(zip(*kept_rows, strict=False))


def _split_plain_lines(lines: list[str], separator: str, column_count: int) -> list[list[str]]:
    """Return the cells of `lines` by column, or an empty list if that needs `csv.reader`.

    This takes half the time, for lines of `column_count` cells without quotes or leading spaces.
    """
    text = separator.join(map(str.rstrip, lines, repeat("\r\n")))
    is_plain = (
        '"' not in text
        and f"{separator} " not in separator + text
        and set(map(str.count, lines, repeat(separator))) == {column_count - 1}
        and max(map(len, lines)) <= csv.field_size_limit()
    )
    if not is_plain:
        return []
    cells = text.split(separator)
    return [cells[index::column_count] for index in range(column_count)]


def _are_data_cells(first_cells: Iterable[str], column_name: str) -> bool:
    """Return whether no row with one of `first_cells` can be blank or a repeated header."""
    cells = set(first_cells)
    if not column_name[:1].isdigit() and min(cells) >= "0" and max(cells)[0] <= "9":
        # Every cell starts with a digit, as times do.
        return True
    return {"", column_name}.isdisjoint(map(_normalize_column_name, cells))


def _filter_data_rows(
    path: Path, numbered_rows: Iterable[tuple[list[str], int]], header: list[str], separator: str
) -> Iterator[tuple[list[str], int]]:
    """Yield the numbered rows that hold data, padded to the length of `header`."""
    column_count = len(header)
    for row, line_number in numbered_rows:
        if not "".join(row).strip():
            continue
        if len(row) != column_count:
            if row[0].lstrip().startswith("#"):
                continue
            if "".join(row[column_count:]).strip():
                problem = f"has {len(row)} cells under a header of {column_count}"
                raise _make_syntax_error(path, line_number, problem, separator)
            row.extend([""] * (column_count - len(row)))
        # Concatenated files repeat their header.
        if all(
            _normalize_column_name(cell) == name for cell, name in zip(row, header, strict=False)
        ):
            continue
        yield row, line_number


def _make_syntax_error(path: Path, line_number: int, problem: str, separator: str) -> InputError:
    return InputError(
        f"{path}: line {line_number}: {problem}; "
        f"quote cells that hold {separator!r}, and close every quote"
    )

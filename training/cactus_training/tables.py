"""Text files of rows, as programs and spreadsheets save them, with errors that name the line."""

import csv
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError

DELIMITERS = "\t;, "
"""In the order tried: commas can be decimal marks beside the first two, and spaces pad all three."""
NUMBERS_IN_A_ROW = 4
"""Every row of data holds a box, which tells it from a title or a header."""

Columns = Mapping[str, Sequence[str]]
"""The names of a format's columns, in order, each with the other spellings that a header may use."""


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of text cells, one under each column name. Where two columns share a name, the first counts."""

    path: Path
    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    lines: Sequence[int]
    headed: bool = True
    """Whether the file names its columns, rather than relying on their order."""

    def fail(self, row: int, cause: str) -> NoReturn:
        raise _line_error(self.path, self.lines[row], cause)

    def has(self, name: str) -> bool:
        return name in self.names

    def texts(self, name: str) -> list[str]:
        if not self.rows:
            return []
        if not self.has(name):
            self.fail(0, f"there is no {name} column")
        column = self.names.index(name)
        return [row[column] for row in self.rows]

    def require(self, name: str, valid: NDArray[np.bool_], rule: str) -> None:
        """Stop at the first row that is not valid, quoting its cell in the named column."""
        if not valid.all():
            row = int(valid.argmin())
            self.fail(row, f"{name} is {self.texts(name)[row][:40]!r}, but must be {rule}")

    def numbers(self, name: str, low: int, high: int) -> NDArray[np.float64]:
        values = np.array([_number(text) for text in self.texts(name)], np.float64)
        self.require(name, np.isfinite(values), "a number")
        self.require(name, values >= low, f"{low} or more")
        self.require(name, values <= high, f"{high} or less")
        return values

    def integers(self, name: str, low: int, high: int) -> NDArray[np.int64]:
        values = self.numbers(name, low, high)
        self.require(name, values == values.round(), "a whole number")
        return values.astype(np.int64)


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that hold more than delimiters, with their numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise CactusError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CactusError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    lines = enumerate(text.split("\n"), 1)
    return [(number, line) for number, line in lines if line.strip(DELIMITERS + '"').strip()]


def read_delimited(path: Path, columns: Columns) -> Table:
    """Read a table whose header, if it has one, names its columns; otherwise they are in the order given."""
    lines = read_lines(path)
    try:
        return _tabulate(path, lines, columns)
    except csv.Error as error:
        raise CactusError(f"{path}: not a table of boxes ({error})") from error


def read_json_lines(path: Path, columns: Columns) -> Table:
    """Read one JSON object a line as a table."""
    lines = read_lines(path)
    records = []
    for number, line in lines:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise _line_error(path, number, "expected one whole JSON object on each line")
        records.append({_spelling(key): "" if value is None else str(value).strip() for key, value in record.items()})
    keys = [key for key in dict.fromkeys(key for record in records for key in record) if _column(key, columns)]
    rows = [[record.get(key, "") for key in keys] for record in records]
    return Table(path, [_column(key, columns) for key in keys], rows, [number for number, _ in lines])


def _tabulate(path: Path, lines: list[tuple[int, str]], columns: Columns) -> Table:
    start = next((index for index, (_, line) in enumerate(lines) if _data_delimiter(line)), len(lines))
    header = _header(path, lines[:start], columns)
    body = [(number, line) for number, line in lines[start:] if not line.lstrip().startswith("#")]
    if not body:
        if lines and not _header(path, lines[-1:], columns):
            raise _line_error(path, lines[-1][0], f"expected rows of {', '.join(columns)}")
        return Table(path, header, [], [])

    delimiter = _data_delimiter(body[0][1])
    rows = [_cells(line, delimiter) for _, line in body]
    width = len(rows[0])
    table = Table(path, (header or list(columns))[:width], rows, [number for number, _ in body])
    if header and any(rows[0][len(header) :]):
        table.fail(0, f"has {width} columns, but the header has {len(header)}")
    for index, row in enumerate(rows):
        if len(row) != width:
            table.fail(index, f"expected {width} columns as on line {table.lines[0]}, found {len(row)}")
    # A spreadsheet pads every row to the widest one it has ever held.
    while not any(row[width - 1] for row in rows):
        width -= 1
    return Table(path, table.names[:width], [row[:width] for row in rows], table.lines, bool(header))


def _header(path: Path, preamble: list[tuple[int, str]], columns: Columns) -> list[str]:
    """The column names given above the data, with "" for those not known. Titles are passed over, damaged rows not."""
    header: list[str] = []
    for number, line in preamble:
        if re.match(r"\s*\d+\s*[,;\t ][-+\d.,;\s]", line):
            raise _line_error(path, number, f"too few columns; expected {', '.join(columns)}")
        splits = ([_column(cell, columns) for cell in _cells(line, delimiter)] for delimiter in DELIMITERS)
        names = max(splits, key=lambda split: len(set(split)))
        if len(set(names) - {""}) >= 2 and len(names) >= NUMBERS_IN_A_ROW:
            header = names
    return header


def _data_delimiter(line: str) -> str:
    """The delimiter that makes this line a row of data, or "" if none does."""
    if line.lstrip().startswith("#"):
        return ""
    for delimiter in DELIMITERS:
        if sum(not math.isnan(_number(cell)) for cell in _cells(line, delimiter)) >= NUMBERS_IN_A_ROW:
            return delimiter
    return ""


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))]


def _column(heading: str, columns: Columns) -> str:
    spelling = _spelling(heading)
    return next((name for name, others in columns.items() if spelling == _spelling(name) or spelling in others), "")


def _spelling(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def _number(text: str) -> float:
    """The value of a cell, with a point or a comma as its decimal mark; NaN if it has none."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def _line_error(path: Path, line: int, cause: str) -> CactusError:
    return CactusError(f"{path}, line {line}: {cause}")

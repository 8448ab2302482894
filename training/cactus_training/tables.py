"""Text files of rows, as programs and spreadsheets save them, with errors that name the line."""

import csv
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np
from numpy.dtypes import StringDType
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.entries import MOST_BYTES, Entry

DELIMITERS = "\t;, "
"""In the order tried: commas can be decimal marks beside the first two, and spaces pad all three."""
NUMBERS_IN_A_ROW = 4
"""Every row of data holds a box, which tells it from a title or a header."""
MOST_ROWS = 3_000_000
LONGEST_LINE = 20_000
LONGEST_PREAMBLE = 100
"""Lines above the data."""

Columns = Mapping[str, Sequence[str]]
"""The names of a format's columns, in order, each with the other spellings that a header may use."""
Line = tuple[int, str]


@dataclass(frozen=True, slots=True)
class Table:
    """Columns of text cells, by name."""

    cells: Mapping[str, NDArray[Any]]
    length: int
    place: Callable[[int], str]
    """Where a row stands, for a message: its file and line."""
    header: Sequence[str] = ()
    """The columns as the file names them, with "" for those not known. Empty if it relies on their order."""

    def fail(self, row: int, cause: str) -> NoReturn:
        raise CactusError(f"{self.place(row)}: {cause}")

    def has(self, name: str) -> bool:
        return name in self.cells

    def column(self, name: str) -> NDArray[Any]:
        if self.length and not self.has(name):
            self.fail(0, f"there is no {name} column")
        return self.cells[name] if self.length else np.empty(0, StringDType())

    def kinds(self, name: str) -> tuple[list[str], NDArray[np.int64]]:
        """A column's distinct texts in order of appearance, and which of them each row has."""
        index: dict[str, int] = {}
        rows = np.fromiter((index.setdefault(text, len(index)) for text in self.column(name)), np.int64)
        return list(map(tidy, index)), rows

    def truths(self, name: str) -> NDArray[np.bool_]:
        """A column of true and false, in which blank is false."""
        meanings = dict.fromkeys(("true", "yes", "1", "1.0"), 1) | dict.fromkeys(("false", "no", "0", "0.0", ""), 0)
        texts, rows = self.kinds(name)
        values = np.array([meanings.get(text.casefold(), -1) for text in texts], np.int64)[rows]
        self.require(name, values >= 0, "true or false")
        return values > 0

    def require(self, name: str, valid: NDArray[np.bool_], rule: str) -> None:
        """Stop at the first row that is not valid, quoting its cell in the named column."""
        if not valid.all():
            row = int(valid.argmin())
            self.fail(row, f"{name} is {self.column(name)[row].strip()[:40]!r}, but must be {rule}")

    def numbers(self, name: str, low: int, high: int) -> NDArray[np.float64]:
        try:
            values = self.column(name).astype(np.float64)
        except ValueError:
            values = np.fromiter(map(as_number, self.column(name)), np.float64)
        self.require(name, np.isfinite(values), "a number")
        self.require(name, values >= low, f"{low} or more")
        self.require(name, values <= high, f"{high} or less")
        return values

    def integers(self, name: str, low: int, high: int) -> NDArray[np.int64]:
        values = self.numbers(name, low, high)
        self.require(name, values == values.round(), "a whole number")
        return values.astype(np.int64)


def tabulate(names: Sequence[str], rows: Iterable[Sequence[str]], place: Callable[[int], str]) -> Table:
    """Pack rows a batch at a time, since a Python string for every cell takes four times the memory."""
    rows, length = iter(rows), 0
    parts: list[list[NDArray[Any]]] = [[np.empty(0, StringDType())] for _ in names]
    while batch := list(islice(rows, 2000)):
        length += len(batch)
        if length > MOST_ROWS:
            raise CactusError(f"{place(MOST_ROWS)}: more than {MOST_ROWS} boxes, which is the limit")
        for part, cells in zip(parts, zip(*batch, strict=True), strict=True):
            part.append(np.array(cells, StringDType()))
    return Table({name: np.concatenate(parts.pop(0)) for name in names}, length, place)


def at_line(path: Path, line: int) -> str:
    return f"{path}, line {line}"


def read_lines(file: Entry, most: int = MOST_BYTES) -> list[Line]:
    """The lines that hold more than delimiters or a code fence, with their numbers."""
    text = file.text(most).replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > MOST_ROWS:
        raise CactusError(f"{file.path}: has more than {MOST_ROWS} lines, which is the limit")
    blank = DELIMITERS + '"\xa0\x1a'
    lines = [
        (number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip(blank) and line[:3] != "```"
    ]
    for number, line in lines:
        if len(line) > LONGEST_LINE:
            raise _line_error(file.path, number, f"longer than {LONGEST_LINE} characters, which is the limit")
    return lines


def read_delimited(file: Entry, columns: Columns) -> Table:
    """Read a table whose header, if it has one, names its columns; otherwise they are in the order given."""
    path, lines = file.path, read_lines(file)
    top = lines[:LONGEST_PREAMBLE]
    start = next((index for index, (_, line) in enumerate(top) if _data_delimiter(line)), len(top))
    header = _header(path, lines[:start], columns)
    body = [line for line in lines[start:] if not line[1].lstrip().startswith("#")]
    delimiter = _data_delimiter(body[0][1]) if body else ""
    if not delimiter:
        if body or (lines and not _header(path, lines[-1:], columns)):
            raise _line_error(path, top[-1][0], f"expected rows of {', '.join(list(columns)[:9])}")
        return tabulate([], [], str)

    first = _cells(body[0][1], delimiter)
    if header and any(cell.strip() for cell in first[len(header) :]):
        raise _line_error(path, body[0][0], f"has {len(first)} columns, but the header has {len(header)}")
    order = (header or list(columns))[: len(first)]
    names = [name for name in dict.fromkeys(order) if name]
    numbers = np.fromiter((number for number, _ in body), np.int64)
    rows = _rows(path, body, delimiter, [order.index(name) for name in names])
    table = tabulate(names, rows, lambda row: at_line(path, numbers[row]))
    # A spreadsheet pads every row to the widest one it has ever held.
    while names and not any(cell.strip() for cell in table.cells[names[-1]]):
        names.pop()
    return replace(table, cells={name: table.cells[name] for name in names}, header=header[: len(first)])


def read_json_lines(file: Entry, columns: Columns) -> Table:
    """Read one JSON object a line as a table."""
    lines, column_of = read_lines(file), _namer(columns)
    decode, used = msgspec.json.Decoder(dict).decode, set[str]()

    def cells(number: int, line: str) -> list[str]:
        try:
            record = {column_of(key): value for key, value in decode(line).items()}
            used.update(record)
            return ["" if (value := record.get(name)) is None else str(value) for name in columns]
        except (ValueError, RecursionError, msgspec.DecodeError) as error:
            raise _line_error(file.path, number, "expected one whole JSON object on each line") from error

    numbers = np.fromiter((number for number, _ in lines), np.int64)
    table = tabulate(list(columns), (cells(*line) for line in lines), lambda row: at_line(file.path, numbers[row]))
    return replace(table, cells={name: column for name, column in table.cells.items() if name in used})


def as_number(text: str) -> float:
    """The value of a cell, with a point or a comma as its decimal mark; NaN if it has none."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan


def tidy(name: str) -> str:
    """One form for names that look alike: macOS stores accents apart, and web pages have no-break spaces."""
    return unicodedata.normalize("NFC", name).replace("\xa0", " ").strip()


def spelling(heading: str) -> str:
    """What is left of a name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", heading.casefold())


def _rows(path: Path, body: list[Line], delimiter: str, wanted: list[int]) -> Iterator[list[str]]:
    width = len(_cells(body[0][1], delimiter))
    for number, line in body:
        cells = _cells(line, delimiter)
        if len(cells) != width:
            raise _line_error(path, number, f"expected {width} columns as on line {body[0][0]}, found {len(cells)}")
        yield [cells[index] for index in wanted]


def _header(path: Path, preamble: list[Line], columns: Columns) -> list[str]:
    """The column names given above the data, with "" for those not known. Titles are passed over, damaged rows not."""
    header: list[str] = []
    column_of = _namer(columns)
    for number, line in preamble:
        if re.match(r"\s*\d+(\s*[,;]|\s)[-+\d.,;\s]", line[:100]):
            raise _line_error(path, number, f"too few columns; expected {', '.join(list(columns)[:9])}")
        splits = ([column_of(cell) for cell in _cells(line, delimiter)] for delimiter in DELIMITERS)
        names = max(splits, key=lambda split: len(set(split)))
        if len(set(names) - {""}) >= 2 and len(names) >= NUMBERS_IN_A_ROW:
            header = names
    return header


def _data_delimiter(line: str) -> str:
    """The delimiter that makes this line a row of data, or "" if none does."""
    if line.lstrip().startswith("#"):
        return ""
    for delimiter in DELIMITERS:
        if sum(not math.isnan(as_number(cell)) for cell in _cells(line, delimiter)) >= NUMBERS_IN_A_ROW:
            return delimiter
    return ""


def _cells(line: str, delimiter: str) -> list[str]:
    if '"' in line:
        return next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
    return line.split() if delimiter == " " else line.split(delimiter)


def _namer(columns: Columns) -> Callable[[str], str]:
    """From a heading to its column's name, or to ""."""
    known = {spelling(each): name for name, others in columns.items() for each in (name, *others)}
    return lru_cache(lambda heading: known.get(spelling(heading), ""))


def _line_error(path: Path, line: int, cause: str) -> CactusError:
    return CactusError(f"{at_line(path, line)}: {cause}")

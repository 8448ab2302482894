"""Reads text files of rows as programs and spreadsheets save them, a batch at a time."""

import csv
import math
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import msgspec

from cactus_edge.errors import CactusError
from cactus_training.entries import MOST_BYTES, Entry
from cactus_training.tables import MOST_ROWS, Batch, Table, as_number, at_line, batches, pack, spelling

DELIMITERS = "\t;, "
"""In the order tried: commas can be decimal marks beside the first two, and spaces pad all three."""
NUMBERS_IN_A_ROW = 4
"""Every row of data holds a box, which tells it from a title or a header."""
LONGEST_LINE = 20_000
LONGEST_PREAMBLE = 100
"""Lines above the data."""

Columns = Mapping[str, Sequence[str]]
"""The names of a format's columns, in order, each with the other spellings that a header may use."""
Line = tuple[int, str]


def read_lines(file: Entry, most: int = MOST_BYTES) -> Iterator[Line]:
    """The lines that hold more than delimiters or a code fence, with their numbers."""
    if sum(max(block.count(b"\n"), block.count(b"\r")) for block in file.blocks(most)) > MOST_ROWS:
        raise CactusError(f"{file.path}: has more than {MOST_ROWS} lines, which is the limit")
    blank = DELIMITERS + '"\xa0\x1a'
    for number, line in enumerate(file.lines(LONGEST_LINE + 1), 1):
        if len(line) > LONGEST_LINE:
            raise _line_error(file.path, number, f"longer than {LONGEST_LINE} characters, which is the limit")
        if line.strip(blank) and line[:3] != "```":
            yield number, line


def read_delimited(file: Entry, columns: Columns) -> Table:
    """Read a table whose header, if it has one, names its columns; otherwise they are in the order given."""
    path, lines = file.path, read_lines(file)
    top = list(islice(lines, LONGEST_PREAMBLE))
    start = next((index for index, (_, line) in enumerate(top) if _data_delimiter(line)), len(top))
    header = _header(path, top[:start], columns)
    body = (line for line in chain(top[start:], lines) if not line[1].lstrip().startswith("#"))
    first = next(body, None)
    if not first or not (delimiter := _data_delimiter(first[1])):
        if first or (top and not _header(path, top[-1:], columns)):
            raise _line_error(path, top[-1][0], f"expected rows of {', '.join(list(columns)[:9])}")
        return pack([], str)

    cells = _cells(first[1], delimiter)
    if header and any(cell.strip() for cell in cells[len(header) :]):
        raise _line_error(path, first[0], f"has {len(cells)} columns, but the header has {len(header)}")
    order = (header or list(columns))[: len(cells)]

    def split(batch: list[Line]) -> Batch:
        found: list[str] = []
        for number, line in batch:
            if len(row := _cells(line, delimiter)) != len(cells):
                cause = f"expected {len(cells)} columns as on line {first[0]}, found {len(row)}"
                raise _line_error(path, number, cause)
            found += row
        return {name: found[order.index(name) :: len(cells)] for name in order if name}

    table = _pack_lines(path, chain([first], body), split)
    names = list(table.cells)
    # A spreadsheet pads every row to the widest one it has ever held.
    while names and not any(map(str.strip, table.column(names[-1]))):
        names.pop()
    return replace(table, cells={name: table.cells[name] for name in names}, header=header[: len(cells)])


def read_json_lines(file: Entry, columns: Columns) -> Table:
    """Read one JSON object a line as a table."""
    column_of, decoder, used = _namer(columns), msgspec.json.Decoder(dict), set[str]()

    def decode(number: int, line: str) -> dict[str, Any]:
        try:
            return decoder.decode(line)
        except (ValueError, RecursionError) as error:
            cause = f"expected one whole JSON object on each line: {error!s:.80}"
            raise _line_error(file.path, number, cause) from error

    def split(batch: list[Line]) -> Batch:
        records = [decode(*line) for line in batch]
        keys = set[str]().union(*records)
        used.update(map(column_of, keys))
        if any(column_of(key) not in (key, "") for key in keys):
            records = [{column_of(key): value for key, value in record.items()} for record in records]
        return {name: [record.get(name) for record in records] for name in columns}

    table = _pack_lines(file.path, read_lines(file), split)
    return replace(table, cells={name: column for name, column in table.cells.items() if name in used})


def _pack_lines(path: Path, lines: Iterable[Line], split: Callable[[list[Line]], Batch]) -> Table:
    numbers = array("q")

    def numbered(batch: list[Line]) -> Batch:
        numbers.extend([number for number, _ in batch])
        return split(batch)

    return pack(map(numbered, batches(lines)), lambda row: at_line(path, numbers[row]))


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

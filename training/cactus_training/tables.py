"""Columns of cells as a file has them, which become numbers or names with errors that name the line."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError

MOST_ROWS = 3_000_000
BATCH = 500
"""Rows that are Python objects at one time."""

Batch = Mapping[str, Sequence[Any]]
"""Some rows, by column. A cell is text, or a value from JSON."""
Row = TypeVar("Row")

_NUMBERS = msgspec.json.Decoder(list[float], strict=False)


@dataclass(frozen=True, slots=True)
class Table:
    cells: Mapping[str, list[bytes]]
    """Each batch of a column as a JSON array, which is far smaller than its strings and far quicker to parse."""
    length: int
    place: Callable[[int], str]
    """Where a row stands, for a message: its file and line."""
    header: Sequence[str] = ()
    """The columns as the file names them, with "" for those not known. Empty if it relies on their order."""

    def fail(self, row: int, cause: str) -> NoReturn:
        raise CactusError(f"{self.place(row)}: {cause}")

    def has(self, name: str) -> bool:
        return name in self.cells

    def column(self, name: str) -> Iterator[str]:
        return chain.from_iterable(map(_texts, self._batches(name)))

    def cell(self, name: str, row: int) -> str:
        return next(islice(self.column(name), row, None))

    def _batches(self, name: str) -> list[bytes]:
        if self.length and not self.has(name):
            self.fail(0, f"there is no {name} column")
        return self.cells.get(name, [])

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
            self.fail(row, f"{name} is {self.cell(name, row).strip()[:40]!r}, but must be {rule}")

    def numbers(self, name: str, low: int, high: int) -> NDArray[np.float64]:
        values = np.fromiter(chain.from_iterable(map(_numbers, self._batches(name))), np.float64, self.length)
        self.require(name, np.isfinite(values), "a number")
        self.require(name, values >= low, f"{low} or more")
        self.require(name, values <= high, f"{high} or less")
        return values

    def integers(self, name: str, low: int, high: int) -> NDArray[np.int64]:
        values = self.numbers(name, low, high)
        self.require(name, values == values.round(), "a whole number")
        return values.astype(np.int64)


def _texts(batch: bytes) -> list[str]:
    return ["" if cell is None else str(cell) for cell in msgspec.json.decode(batch)]


def _numbers(batch: bytes) -> Iterable[float]:
    try:
        return _NUMBERS.decode(batch)
    except msgspec.ValidationError:  # a cell is padded, has a decimal comma, or is no number
        return map(as_number, _texts(batch))


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    return iter(lambda: list(islice(rows, BATCH)), [])


def pack(parts: Iterable[Batch], place: Callable[[int], str]) -> Table:
    cells, length = defaultdict(list), 0
    for part in parts:
        if (length := length + max(map(len, part.values()))) > MOST_ROWS:
            raise CactusError(f"{place(MOST_ROWS)}: more than {MOST_ROWS} boxes, which is the limit")
        for name, column in part.items():
            cells[name].append(msgspec.json.encode(column))
    return Table(dict(cells), length, place)


def tabulate(names: Sequence[str], rows: Iterable[Sequence[str]], place: Callable[[int], str]) -> Table:
    return pack((dict(zip(names, zip(*batch, strict=True), strict=True)) for batch in batches(rows)), place)


def at_line(path: Path, line: int) -> str:
    return f"{path}, line {line}"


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

"""Progress on stderr: a bar on a terminal, and an occasional plain line in a log."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

LOG_INTERVAL = 30.0  # seconds between lines when stderr is not a terminal


class _Lines(tqdm):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        if msg is None and self.format_dict["elapsed"] >= LOG_INTERVAL:
            print(self, file=sys.stderr)

    def clear(self, nolock: bool = False) -> None:
        """A line in a log stays."""


def progress(items: Iterable[Any] | None, description: str, total: int | None = None, unit: str = "frame") -> tqdm:
    """Wrap `items`, or pass None and call `update()` on the result. The bar is erased when it is closed."""
    if sys.stderr.isatty():
        return tqdm(items, description, total, leave=False, unit=unit, dynamic_ncols=True)
    return _Lines(items, description, total, leave=False, unit=unit, ncols=0, mininterval=LOG_INTERVAL, miniters=1)


def say(line: str) -> None:
    """Print a line on stderr, above any bar."""
    if sys.stderr.isatty():
        tqdm.write(line, file=sys.stderr)
    else:  # tqdm would draw its line again
        sys.stderr.write(f"{line}\n")

"""The log's events, filtered, with their times put right."""

import json
import math
import re
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from functools import lru_cache
from typing import Any, BinaryIO

import msgspec

from cactus_edge.counting.events import encode
from cactus_edge.eventlog.intervals import local_text
from cactus_edge.media.track_files import CSV

COLUMNS = (
    *("time", "type", "camera", "track", "class", "line", "direction", "speed", "speed_unit"),
    *("zone", "dwell", "resumed", "duration", "reason", "snapshot", "id"),
)
_Cells = msgspec.defstruct("_Cells", [(f"cell_{name}", Any, msgspec.field(default="", name=name)) for name in COLUMNS])
_NEEDS_QUOTING = re.compile(r'["\r\n]|,[-=+@\t]')
Timed = tuple[str, str]
"""An event's corrected time, and its JSON."""


@dataclass(frozen=True)
class Selection:
    since: float = -math.inf
    until: float = math.inf
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a key of an event, such as "class", the values that pass."""


def select_events(database: sqlite3.Connection, selection: Selection, zone: tzinfo | None) -> Iterator[Timed]:
    """In the order in which they were logged."""
    query = (
        "SELECT uptime + offset AS time, body FROM events CROSS JOIN boots ON boot = id WHERE time >= ? AND time < ?"
    )
    values: list[Any] = [selection.since, selection.until]
    for key, wanted in selection.names.items():
        query += f" AND {'type' if key == 'type' else 'json_extract(body, ?)'} IN (SELECT value FROM json_each(?))"
        values += [*[f"$.{key}"] * (key != "type"), json.dumps(wanted)]

    @lru_cache(16)
    def clock(minute: int) -> tuple[str, str]:
        """The text before and after the seconds. To work it out for each event would double the time."""
        text = local_text(60 * minute, zone)
        return text[:17], text[19:]

    for time, body in database.execute(f"{query} ORDER BY serial", values):
        minute, milliseconds = divmod(round(time * 1e6) // 1000, 60_000)
        before, after = clock(minute)
        yield f"{before}{milliseconds / 1000:06.3f}{after}", body


def write_json_lines(events: Iterator[Timed], stream: BinaryIO) -> None:
    decode = msgspec.json.Decoder(dict).decode
    stream.writelines(encode(decode(body) | {"time": time}) + b"\n" for time, body in events)


def write_csv(events: Iterator[Timed], stream: BinaryIO) -> None:
    decode, template = msgspec.json.Decoder(_Cells).decode, ",".join(["%s"] * len(COLUMNS))
    stream.write(",".join(COLUMNS).encode() + b"\n")
    for time, body in events:
        cells = time, *msgspec.structs.astuple(decode(body))[1:]
        row = template % cells
        if row.count(",") >= len(COLUMNS) or _NEEDS_QUOTING.search(row):  # few do, and cell by cell is slow
            row = ",".join(CSV.quote(str(cell)) for cell in cells)
        stream.write(f"{row}\n".encode())

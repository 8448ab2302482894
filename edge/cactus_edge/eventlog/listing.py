"""The log's events, filtered, with their times put right."""

import json
import math
import sqlite3
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import Any, BinaryIO

import msgspec

from cactus_edge.counting.events import encode
from cactus_edge.eventlog.intervals import local_text
from cactus_edge.media.track_files import CSV

COLUMNS = (
    *("time", "type", "camera", "track", "class", "line", "direction", "speed", "speed_unit"),
    *("zone", "dwell", "resumed", "duration", "reason", "snapshot", "id"),
)


@dataclass(frozen=True)
class Selection:
    since: float = -math.inf
    until: float = math.inf
    names: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For a key of an event, such as "class", the values that pass."""


def select_events(database: sqlite3.Connection, selection: Selection, zone: tzinfo | None) -> Iterator[dict[str, Any]]:
    """In the order in which they were logged."""
    query = (
        "SELECT uptime + offset AS time, body FROM events CROSS JOIN boots ON boot = id WHERE time >= ? AND time < ?"
    )
    values: list[Any] = [selection.since, selection.until]
    for key, wanted in selection.names.items():
        query += f" AND {'type' if key == 'type' else 'json_extract(body, ?)'} IN (SELECT value FROM json_each(?))"
        values += [*[f"$.{key}"] * (key != "type"), json.dumps(wanted)]
    for time, body in database.execute(f"{query} ORDER BY serial", values):
        yield msgspec.json.decode(body) | {"time": local_text(time, zone, "milliseconds")}


def write_json_lines(events: Iterator[dict[str, Any]], stream: BinaryIO) -> None:
    stream.writelines(encode(event) + b"\n" for event in events)


def write_csv(events: Iterator[dict[str, Any]], stream: BinaryIO) -> None:
    stream.write(",".join(COLUMNS).encode() + b"\n")
    for event in events:
        cells = (CSV.quote(str(event[key])) if key in event else "" for key in COLUMNS)
        stream.write(",".join(cells).encode() + b"\n")

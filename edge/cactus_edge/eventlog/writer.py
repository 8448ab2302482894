"""Writes the log in batches, and keeps it within its quota and age."""

import collections
import itertools
import json
import logging
import sqlite3
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from cactus_edge.counting.events import Event, encode
from cactus_edge.eventlog.schema import SPEED_TYPE, NotALog, migrate, version_of

PAGE = 2048
"""Bytes. A write touches about five pages however few its events, so they are small."""
WAL_BYTES = 1_000_000
CLOCK_STEP = 1.0
"""Seconds by which the clock must have moved against the uptime to have been set."""
PRUNED_AT_ONCE = 500


class Watch(NamedTuple):
    """What one camera counts."""

    camera: str
    lines: tuple[tuple[str, tuple[str, ...]], ...]
    """Each line's name and directions."""
    labels: tuple[str, ...]
    speed_unit: str


Spans = Mapping[tuple[Watch, float], float]
"""For a watch and the uptime at which it began, the uptime to which all its crossings have been handed in."""


class LogWriter:
    """Raises `sqlite3.Error`, after which it must be closed and another opened."""

    def __init__(self, path: Path, boot: str, check: bool = True) -> None:
        self._database = database = sqlite3.connect(path, check_same_thread=False)
        self._boot_name = boot
        self._ids: dict[tuple[Any, ...], int] = {}
        try:
            if not version_of(database, path):
                database.executescript(f"PRAGMA page_size = {PAGE}; PRAGMA auto_vacuum = INCREMENTAL")
            elif check and (verdict := self._value("PRAGMA quick_check(1)")) != "ok":
                raise NotALog(" ".join(verdict.split()))
            database.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = FAST;"
                f"PRAGMA wal_autocheckpoint = {WAL_BYTES // PAGE // 2}; PRAGMA journal_size_limit = {WAL_BYTES}"
            )
            migrate(database, path)
            progress = _read_progress(database)
        except BaseException:
            database.close()
            raise
        self.last_serial: int = progress[0]
        self.delivered: int | None = progress[1]
        """The last serial that the broker has confirmed, or None while there is no broker to tell."""
        self._left_open = progress[2]

    def close(self) -> None:
        self._database.close()

    def append(self, events: Sequence[Event], spans: Spans, offset: float, run: str) -> None:
        """Write in one durable transaction. `offset` is the Unix time less the uptime."""
        with self._database as database:
            boot, offset, sums_from = self._boot(offset)
            open_tracks = self._end_abandoned(run)
            rows = []
            for serial, event in enumerate(events, start=self.last_serial + 1):
                rows.append((serial, boot, event.uptime, event.type, encode(event).decode()))
                if event.type in ("new", "update"):
                    open_tracks[f"{event.run}/{event.track}"] = serial
                elif event.type == "end":
                    open_tracks.pop(f"{event.run}/{event.track}", None)
            database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?)", rows)
            for (watch, start), end in spans.items():
                row = boot, max(start, sums_from), self._watch(watch), end
                database.execute("INSERT OR REPLACE INTO spans VALUES (?, ?, ?, ?)", row)
            self._add_up(events, {watch.camera: watch.speed_unit for watch, _ in spans}, boot, offset)
            progress = self.last_serial + len(rows), self.delivered, json.dumps(open_tracks)
            database.execute("UPDATE progress SET last_serial = ?, delivered = ?, open_tracks = ?", progress)
        self.last_serial, self._left_open = progress[0], open_tracks

    def after(self, serial: int, most: int) -> list[tuple[int, bytes]]:
        query = "SELECT serial, CAST(body AS BLOB) FROM events WHERE serial > ? ORDER BY serial LIMIT ?"
        return self._database.execute(query, (serial, most)).fetchall()

    def prune_older(self, cutoff: float) -> None:
        """Delete the events from before a Unix time. The sums stay."""
        query = (
            "DELETE FROM events WHERE boot = ? AND uptime < ? AND serial IN "
            f"(SELECT serial FROM events WHERE serial >= ? ORDER BY serial LIMIT {PRUNED_AT_ONCE})"
        )
        for boot, offset, first in self._database.execute("SELECT id, offset, first_serial FROM boots").fetchall():
            while self._change(query, boot, cutoff - offset, first):
                pass

    def prune_to(self, quota: float) -> None:
        """Delete the oldest events until the files fit `quota` bytes, and the oldest sums only if they alone do not."""
        room = (quota - 2 * WAL_BYTES) / PAGE
        if self._value("PRAGMA page_count") <= room:
            return
        oldest = (
            f"DELETE FROM events WHERE serial IN (SELECT serial FROM events ORDER BY serial LIMIT {PRUNED_AT_ONCE})"
        )
        while self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count") > room:
            if not (self._change(oldest) or self._forget_first_day()):
                break
        self._database.executescript("PRAGMA incremental_vacuum")

    def _forget_first_day(self) -> bool:
        """Its spans go with its sums, or it would read as a day with no traffic."""
        first = self._database.execute("SELECT boot, start + 86400 FROM minutes ORDER BY boot, start").fetchone()
        if first:
            logging.getLogger(__name__).warning("the sums alone fill log.quota_mb; deleting their oldest day")
            with self._database as database:
                database.execute("UPDATE boots SET sums_from = ?2 WHERE id = ?1", first)
                database.execute("DELETE FROM minutes WHERE boot = ? AND start < ?", first)
                database.execute("DELETE FROM spans WHERE boot = ? AND end <= ?", first)
                database.execute("UPDATE OR REPLACE spans SET start = ?2 WHERE boot = ?1 AND start < ?2", first)
        return bool(first)

    def _boot(self, offset: float) -> tuple[int, float, float]:
        self._database.execute(
            "INSERT INTO boots VALUES (NULL, ?1, ?2, ?3, 0) "
            "ON CONFLICT (name) DO UPDATE SET offset = ?2 WHERE abs(offset - ?2) > ?4",
            (self._boot_name, offset, self.last_serial + 1, CLOCK_STEP),
        )
        query = "SELECT id, offset, sums_from FROM boots WHERE name = ?"
        return self._database.execute(query, [self._boot_name]).fetchone()

    def _end_abandoned(self, run: str) -> dict[str, int]:
        """End the tracks that an earlier run left open when it was killed. Returns this run's."""
        open_tracks = self._left_open.copy()
        for key in [key for key in open_tracks if not key.startswith(f"{run}/")]:
            self.last_serial += self._database.execute(
                "INSERT INTO events SELECT ?, boot, uptime, 'end', json_set(body, '$.type', 'end', "
                "'$.reason', 'killed', '$.id', json_extract(body, '$.id') || '-end') FROM events WHERE serial = ?",
                (self.last_serial + 1, open_tracks.pop(key)),
            ).rowcount
        return open_tracks

    def _add_up(self, events: Sequence[Event], units: Mapping[str, str], boot: int, offset: float) -> None:
        groups = collections.defaultdict(list)
        for event in events:
            if event.type == "crossing" and event.uptime is not None:
                unit = event.speed_unit or units.get(event.camera, "")
                series = self._series(event.camera, event.line, event.direction, event.label, unit)
                groups[boot, round((event.uptime + offset) // 60 * 60 - offset), series].append(event.speed)
        for key, speeds in groups.items():
            query = "SELECT count, speeds FROM minutes WHERE boot = ? AND start = ? AND series = ?"
            count, packed = self._database.execute(query, key).fetchone() or (0, b"")
            packed += np.array([speed for speed in speeds if speed is not None], SPEED_TYPE).tobytes()
            row = *key, count + len(speeds), packed
            self._database.execute("INSERT OR REPLACE INTO minutes VALUES (?, ?, ?, ?, ?)", row)

    def _watch(self, watch: Watch) -> int:
        series = [
            self._series(watch.camera, line, direction, label, watch.speed_unit)
            for line, directions in watch.lines
            for direction, label in itertools.product(directions, watch.labels)
        ]
        return self._identify("watches", "series", json.dumps(series))

    def _series(self, *names: str | None) -> int:
        return self._identify("series", "camera, line, direction, class, speed_unit", *names)

    def _identify(self, table: str, columns: str, *values: Any) -> int:
        if (table, *values) not in self._ids:
            marks = ", ".join("?" * len(values))
            self._database.execute(f"INSERT OR IGNORE INTO {table} ({columns}) VALUES ({marks})", values)
            self._ids[table, *values] = self._value(f"SELECT id FROM {table} WHERE ({columns}) = ({marks})", *values)
        return self._ids[table, *values]

    def _value(self, query: str, *values: Any) -> Any:
        return self._database.execute(query, values).fetchone()[0]

    def _change(self, query: str, *values: Any) -> int:
        with self._database as database:
            return database.execute(query, values).rowcount


def _read_progress(database: sqlite3.Connection) -> tuple[int, int | None, dict[str, int]]:
    """SQLite's own check does not look into the values."""
    try:
        [(text,)] = database.execute("SELECT json_array(last_serial, delivered, json(open_tracks)) FROM progress")
        return msgspec.json.decode(text, type=tuple[int, int | None, dict[str, int]])
    except ValueError as error:
        raise NotALog("its record of progress is unsound") from error


def set_aside(path: Path) -> Path:
    """Rename a damaged log and its write-ahead file to the first name that is free."""
    names = (path.with_name(f"{path.stem}.damaged-{number}{path.suffix}") for number in itertools.count(1))
    target = next(name for name in names if not name.exists())
    for suffix in ("-wal", "-shm", ""):
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(target.with_name(target.name + suffix))
    return target

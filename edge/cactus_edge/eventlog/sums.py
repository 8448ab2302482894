"""Counts and speeds per interval, with the share of each interval that was really watched."""

import collections
import json
import math
import sqlite3
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_edge.eventlog.intervals import interval_edges, local_text
from cactus_edge.eventlog.listing import Selection
from cactus_edge.eventlog.schema import SPEED_TYPE
from cactus_edge.media.track_files import CSV

HEADER = "start,end,camera,line,direction,class,count,median_speed,p85_speed,speed_unit,observed\n"
MOST_ROWS = 5_000_000
Array = NDArray[Any]


def sum_rows(database: sqlite3.Connection, selection: Selection, every: int, zone: tzinfo | None) -> Iterator[str]:
    """The CSV, a header and then an interval at a time. Where nothing was watched the count is empty, never 0."""
    series = _chosen_series(database, selection)
    spans = _spans(database, series)
    extent = database.execute(
        "SELECT min(start + offset) + 30, max(start + offset) + 30 FROM minutes JOIN boots ON boot = id "
        "WHERE series IN (SELECT value FROM json_each(?))",
        [json.dumps(list(series))],
    ).fetchone()
    times = [time for time in extent if time is not None] + [time for each in spans.values() for time in each.flat]
    if not times:
        raise CactusError("no line that fits has been watched; [[lines]] in the config set them up")
    first = selection.since if math.isfinite(selection.since) else min(*times, selection.until - 1)
    last = selection.until - 1e-3 if math.isfinite(selection.until) else max(*times, first)
    if (last - first) / every * len(series) > MOST_ROWS:
        raise CactusError(
            f"from {local_text(first, zone)} to {local_text(last, zone)} makes over {MOST_ROWS:,} rows; "
            "narrow it with --since and --until"
        )
    edges = interval_edges(first, last, every, zone)
    counts, medians, highs = _add_up(database, list(series), edges)
    observed = np.column_stack([_share(spans.get(key), edges) for key in series])
    # A class or line that only another period had is left out, unless nothing at all was watched in this one.
    used = observed.any(0) | counts.any(0)
    shown = np.flatnonzero(used | ~used.any()).tolist()
    names = [(",".join(map(CSV.quote, row[:4])), CSV.quote(row[4])) for row in series.values()]
    stamps = [local_text(edge, zone) for edge in edges.tolist()]
    yield HEADER
    for index in range(len(edges) - 1):
        count, median, high, share = (table[index].tolist() for table in (counts, medians, highs, observed))
        yield "".join(
            f"{stamps[index]},{stamps[index + 1]},{names[at][0]},{count[at] if count[at] or share[at] else ''},"
            f"{_speed_text(median[at])},{_speed_text(high[at])},{names[at][1]},{share[at]:.3f}\n"
            for at in shown
        )


def _speed_text(speed: float) -> str:
    return "" if math.isnan(speed) else f"{speed:.1f}"


def _chosen_series(database: sqlite3.Connection, selection: Selection) -> dict[int, tuple[str, ...]]:
    rows = database.execute("SELECT id, camera, line, direction, class, speed_unit FROM series ORDER BY 2, 3, 4, 5, 6")
    series = {row[0]: row[1:] for row in rows}
    for place, key in enumerate(("camera", "line", "direction", "class")):
        known = sorted({row[place] for row in series.values()})
        wanted = selection.names.get(key, known)
        if known and (unknown := [name for name in wanted if name not in known]):
            raise CactusError(f"nothing was counted for the {key} {unknown[0]!r}, only {', '.join(map(repr, known))}")
        series = {number: row for number, row in series.items() if row[place] in wanted}
    return series


def _spans(database: sqlite3.Connection, series: dict[int, tuple[str, ...]]) -> dict[int, Array]:
    """For each series, rows of the Unix times at which watching it began and ended, in order of the first."""
    watched = collections.defaultdict(list)
    query = "SELECT watch, start + offset, end + offset FROM spans JOIN boots ON boot = id WHERE end > start"
    for watch, *span in database.execute(query):
        watched[watch].append(span)
    spans: dict[int, list[list[float]]] = collections.defaultdict(list)
    for watch, members in database.execute("SELECT id, series FROM watches"):
        for member in series.keys() & set(json.loads(members)):
            spans[member] += watched[watch]
    return {member: np.array(sorted(rows)) for member, rows in spans.items() if rows}


def _share(spans: Array | None, edges: Array) -> Array:
    if spans is None:
        return np.zeros(len(edges) - 1)
    ends = np.maximum.accumulate(spans[:, 1])
    starts = np.maximum(spans[:, 0], np.concatenate([[-np.inf], ends[:-1]]))  # no time counts twice
    totals = np.cumsum(ends - starts)
    before, after = np.column_stack([starts, ends]), np.column_stack([totals - (ends - starts), totals])
    return np.round(np.diff(np.interp(edges, before.ravel(), after.ravel())) / np.diff(edges), 3).clip(0, 1) + 0.0


def _add_up(database: sqlite3.Connection, series: list[int], edges: Array) -> tuple[Array, Array, Array]:
    """Counts, median speeds and 85th percentiles, by interval and series."""
    rows = database.execute(
        # The middle of a minute, since a clock that was put right leaves minutes that straddle an edge.
        "SELECT start + offset + 30 AS time, series, count, speeds FROM minutes JOIN boots ON boot = id "
        "WHERE time >= ? AND time < ? AND series IN (SELECT value FROM json_each(?))",
        (edges[0], edges[-1], json.dumps(series)),
    ).fetchall()
    shape = len(edges) - 1, len(series)
    places = {number: place for place, number in enumerate(series)}
    times, members, counts, packed = zip(*rows, strict=True) if rows else ((),) * 4
    cells = (np.searchsorted(edges, times, "right") - 1) * len(series) + np.array([places[n] for n in members], int)
    speeds = np.frombuffer(b"".join(packed), SPEED_TYPE)
    owners = np.repeat(cells, np.array([len(blob) // speeds.itemsize for blob in packed], int))
    ordered = speeds[np.lexsort((speeds, owners))]
    measured = np.bincount(owners, minlength=math.prod(shape))

    def percentile(share: float) -> Array:
        if not len(ordered):
            return np.full(shape, np.nan)
        ranks = np.cumsum(measured) - measured + share * (measured - 1)
        return np.where(measured, np.interp(ranks, np.arange(len(ordered)), ordered), np.nan).reshape(shape)

    return np.bincount(cells, counts, math.prod(shape)).astype(int).reshape(shape), percentile(0.5), percentile(0.85)

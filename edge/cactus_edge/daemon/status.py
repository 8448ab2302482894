"""The daemon's state at one moment. /healthz, /metrics, the page and MQTT are all made from it."""

import collections
import threading
from typing import Literal

from msgspec import Struct

from cactus_edge.counting.events import Event
from cactus_edge.counting.layout import Layout

State = Literal["starting", "tracking", "down", "ended", "failed"]


class Measure(Struct):
    """Of speeds or dwell times, since the daemon started."""

    count: int = 0
    sum: float = 0.0
    last: float | None = None


class LineStatus(Struct):
    crossings: dict[str, dict[str, int]]
    """By direction and class."""
    speeds: dict[str, Measure]
    """By direction."""


class ZoneStatus(Struct):
    occupancy: dict[str, int]
    visits: dict[str, int]
    dwell: Measure


class CameraStatus(Struct):
    name: str
    state: State
    view: str | None
    """"dark", "covered", "frozen" or "moving", if the frames are of no use."""
    problem: str | None
    size: tuple[int, int] | None
    fps: float
    delay: float
    """Mean seconds from a frame's arrival to the end of its tracking, lately."""
    longest_delay: float
    frames: int
    dropped: int
    outages: int
    relit: int
    bundle: str | None
    """SHA-256 of the file."""
    bundle_origin: str | None
    objects: dict[str, int]
    lines: dict[str, LineStatus]
    zones: dict[str, ZoneStatus]
    speed_unit: str | None


class Status(Struct):
    status: Literal["ok", "starting", "degraded"]
    problems: list[str]
    notes: list[str]
    """What the user should know, although the daemon has put it right."""
    device: str
    version: str
    privacy: bool
    uptime: float
    temperature: float | None
    free_bytes: int | None
    lost_events: int
    mqtt_connected: bool | None
    cameras: list[CameraStatus]


class Totals:
    """Running sums of the events. They outlast a camera's restart and a reload."""

    def __init__(self) -> None:
        self._counts: collections.Counter[tuple[str | None, ...]] = collections.Counter()
        self._measures: dict[tuple[str | None, ...], Measure] = {}
        self._lock = threading.Lock()

    def add(self, event: Event) -> None:
        with self._lock:
            if event.type == "crossing":
                self._counts[event.line, event.direction, event.label] += 1
                self._measure((event.line, event.direction), event.speed)
            elif event.type == "leave":
                self._counts[event.zone, event.label] += not event.resumed
                self._measure((event.zone,), event.dwell)
            elif event.type == "relit":
                self._counts[(event.camera,)] += 1

    def relit(self, camera: str) -> int:
        return self._counts[(camera,)]

    def of_lines(self, layout: Layout, labels: tuple[str, ...]) -> dict[str, LineStatus]:
        return {
            line.name: LineStatus(
                {way: {label: self._counts[line.name, way, label] for label in labels} for way in line.direction_names},
                {way: self._measures.get((line.name, way), Measure()) for way in line.direction_names},
            )
            for line in layout.lines
        }

    def of_zone(self, zone: str, occupancy: dict[str, int]) -> ZoneStatus:
        visits = {label: self._counts[zone, label] for label in occupancy}
        return ZoneStatus(occupancy, visits, self._measures.get((zone,), Measure()))

    def _measure(self, key: tuple[str | None, ...], value: float | None) -> None:
        if value is not None:
            old = self._measures.get(key, Measure())
            self._measures[key] = Measure(old.count + 1, old.sum + value, value)

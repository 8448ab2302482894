"""An event, as every output gives it."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

EventType = Literal["new", "update", "end", "crossing", "enter", "leave", "relit"]


class Event(msgspec.Struct, kw_only=True, omit_defaults=True, rename={"label": "class"}):
    """docs/events.md describes each field. One that does not apply is left out."""

    id: str | None = None
    type: EventType
    time: str | None = None
    camera: str
    frame: int
    seconds: float | None = None
    track: int | None = None
    label: str | None = None
    line: str | None = None
    direction: str | None = None
    zone: str | None = None
    dwell: float | None = None
    resumed: bool = False
    speed: float | None = None
    speed_unit: str | None = None
    position: tuple[float, float] | None = None
    confidence: float | None = None
    box: tuple[int, ...] | None = None
    duration: float | None = None
    reason: str | None = None
    snapshot: str | None = None
    device: str | None = None
    run: str | None = None
    boot: str | None = None
    uptime: float | None = None


encode = msgspec.json.Encoder().encode


def time_text(unix: float) -> str:
    return datetime.fromtimestamp(unix, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")

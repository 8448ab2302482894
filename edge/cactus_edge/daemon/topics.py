"""What is retained on the broker: the state topics, and Home Assistant's description of each."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec

from cactus_edge.daemon.status import CameraStatus, Status

ALL = "all"


class Entity(NamedTuple):
    levels: tuple[str, ...]
    """Of its topic, under the prefix."""
    name: str
    value: object
    details: dict[str, str]
    component: str = "sensor"


def level(name: str) -> str:
    """A name as one level of a topic, in which it can neither act as a wildcard nor add a level."""
    return "".join(quote(each, safe="") if each in "/+#%$" or not each.isprintable() else each for each in name)


def identifier(*names: str) -> str:
    """In the letters that Home Assistant allows. Names that differ only in other letters still differ."""
    words = re.sub(r"[^a-zA-Z0-9-]+", "_", "_".join(names))[:80]
    return f"{words}_{hashlib.sha256(msgspec.json.encode(names)).hexdigest()[:6]}"


def camera_topic(prefix: str, camera: str, leaf: str) -> str:
    """Two levels down, where no class's count can be."""
    return f"{prefix}/{level(camera)}/camera/{leaf}"


def states(status: Status, prefix: str) -> dict[str, bytes]:
    topics = {f"{prefix}/health": status.status.encode()}
    for camera in status.cameras:
        sound = camera.state == "tracking" and not camera.view
        topics[camera_topic(prefix, camera.name, "available")] = b"online" if sound else b"offline"
        for entity in _entities(camera):
            if entity.value is not None:
                topics["/".join([prefix, *entity.levels])] = str(entity.value).encode()
    return topics


def discovery(status: Status, prefix: str, discovery_prefix: str, snapshots: bool) -> dict[str, bytes]:
    node, topics = identifier(status.device), {}
    device = {"identifiers": [node], "name": status.device, "model": "cactus-edge", "sw_version": status.version}

    def describe(component: str, levels: tuple[str, ...], camera: str | None, **details: Any) -> None:
        online = [f"{prefix}/available", *([camera_topic(prefix, camera, "available")] if camera else [])]
        details |= {
            "unique_id": f"{node}_{identifier(*levels)}",
            "device": device,
            "origin": {"name": "cactus-edge", "sw_version": status.version},
            "availability": [{"topic": topic} for topic in online],
            "availability_mode": "all",
        }
        topics[f"{discovery_prefix}/{component}/{node}/{identifier(*levels)}/config"] = msgspec.json.encode(details)

    describe("sensor", ("health",), None, name="Health", state_topic=f"{prefix}/health", entity_category="diagnostic")
    for camera in status.cameras:
        for levels, name, _, details, component in _entities(camera):
            describe(component, levels, camera.name, name=name, state_topic="/".join([prefix, *levels]), **details)
        if snapshots:
            picture = {"name": f"{camera.name} snapshot", "image_topic": camera_topic(prefix, camera.name, "snapshot")}
            describe("image", (camera.name, "camera", "snapshot"), camera.name, **picture)
    return topics


def _entities(camera: CameraStatus) -> Iterator[Entity]:
    measured = {"state_class": "measurement"}
    yield from _by_class((camera.name,), camera.objects, measured)
    for name, zone in camera.zones.items():
        yield from _by_class((name,), zone.occupancy, measured)
        occupied = "ON" if any(zone.occupancy.values()) else "OFF"
        occupancy, duration = {"device_class": "occupancy"}, {"device_class": "duration", "unit_of_measurement": "s"}
        yield Entity((level(name), "zone", "occupied"), f"{name} occupied", occupied, occupancy, "binary_sensor")
        yield Entity((level(name), "zone", "dwell"), f"{name} dwell time", zone.dwell.last, measured | duration)
    for name, line in camera.lines.items():
        for way, counts in line.crossings.items():
            yield from _by_class((name, way), counts, {"state_class": "total_increasing"})
            if camera.speed_unit:
                levels, unit = (level(name), level(way), "speed", "last"), {"unit_of_measurement": camera.speed_unit}
                yield Entity(levels, f"{name} {way} speed", line.speeds[way].last, measured | unit)


def _by_class(names: tuple[str, ...], counts: dict[str, int], details: dict[str, str]) -> Iterator[Entity]:
    levels, title = tuple(map(level, names)), " ".join(names)
    yield Entity((*levels, ALL), f"{title} {ALL}", sum(counts.values()), details)
    for label, count in counts.items():
        yield Entity((*levels, "%61ll" if label == ALL else level(label)), f"{title} {label}", count, details)

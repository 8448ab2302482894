"""The status in Prometheus's text format."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, generate_latest

from cactus_edge.daemon.camera import VIEW_FAULTS
from cactus_edge.daemon.status import CameraStatus, Measure, Status

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
FAMILIES = {
    "build_info": ("gauge", "The version and the device's name."),
    "healthy": ("gauge", "1 if /healthz says ok."),
    "temperature_celsius": ("gauge", "Of the processor."),
    "disk_free_bytes": ("gauge", "On the disk of the state folder."),
    "events_lost": ("counter", "Events that a full disk or a stalled reader never got."),
    "mqtt_connected": ("gauge", "1 while the broker is connected."),
    "bundle_info": ("gauge", "The SHA-256 of the bundle that a camera runs."),
    "camera_up": ("gauge", "1 while frames are tracked."),
    "view_fault": ("gauge", "1 while the view is dark, covered, frozen or moving."),
    "frames_per_second": ("gauge", "Frames tracked, over the last 10 seconds."),
    "delay_seconds": ("gauge", "Mean time from a frame's arrival to its tracks, over the last 10 seconds."),
    "longest_delay_seconds": ("gauge", "The longest such time."),
    "frames": ("counter", "Frames tracked."),
    "dropped_frames": ("counter", "Frames dropped because tracking was busy."),
    "outages": ("counter", "Times that the source was lost."),
    "light_changes": ("counter", "Sudden changes of light, after which the background was learned again."),
    "objects": ("gauge", "Objects in view."),
    "crossings": ("counter", "Crossings of a line."),
    "crossing_speed": ("summary", "Speeds at a line."),
    "zone_objects": ("gauge", "Objects in a zone."),
    "zone_visits": ("counter", "Finished visits to a zone."),
    "zone_dwell_seconds": ("summary", "Lengths of the visits to a zone."),
}
Sample = tuple[str, dict[str, Any], float | Measure | None]


class _Collector:
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> list[Metric]:
        families = {name: Metric(f"cactus_{name}", text, kind) for name, (kind, text) in FAMILIES.items()}
        for name, labels, value in _samples(self._status):
            family = families[name]
            if isinstance(value, Measure):
                family.add_sample(f"{family.name}_count", labels, value.count)
                family.add_sample(f"{family.name}_sum", labels, value.sum)
            elif value is not None:
                family.add_sample(family.name + "_total" * (family.type == "counter"), labels, value)
        return list(families.values())


def render_metrics(status: Status) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


def _samples(status: Status) -> Iterator[Sample]:
    yield "build_info", {"version": status.version, "device": status.device}, 1
    yield "healthy", {}, status.status == "ok"
    yield "temperature_celsius", {}, status.temperature
    yield "disk_free_bytes", {}, status.free_bytes
    yield "events_lost", {}, status.lost_events
    yield "mqtt_connected", {}, status.mqtt_connected
    for camera in status.cameras:
        for name, labels, value in _camera_samples(camera):
            yield name, {"camera": camera.name, **labels}, value


def _camera_samples(camera: CameraStatus) -> Iterator[Sample]:
    if camera.bundle:
        yield "bundle_info", {"sha256": camera.bundle, "origin": camera.bundle_origin}, 1
    yield "camera_up", {}, camera.state == "tracking"
    yield from (("view_fault", {"fault": fault}, camera.view == fault) for fault in VIEW_FAULTS)
    yield "frames_per_second", {}, camera.fps
    yield "delay_seconds", {}, camera.delay
    yield "longest_delay_seconds", {}, camera.longest_delay
    yield "frames", {}, camera.frames
    yield "dropped_frames", {}, camera.dropped
    yield "outages", {}, camera.outages
    yield "light_changes", {}, camera.relit
    yield from _by_class("objects", {}, camera.objects)
    for name, line in camera.lines.items():
        for direction, counts in line.crossings.items():
            place = {"line": name, "direction": direction}
            yield from _by_class("crossings", place, counts)
            if camera.speed_unit:
                yield "crossing_speed", place | {"unit": camera.speed_unit}, line.speeds[direction]
    for name, zone in camera.zones.items():
        yield from _by_class("zone_objects", {"zone": name}, zone.occupancy)
        yield from _by_class("zone_visits", {"zone": name}, zone.visits)
        yield "zone_dwell_seconds", {"zone": name}, zone.dwell


def _by_class(name: str, labels: dict[str, str], counts: dict[str, int]) -> Iterator[Sample]:
    return ((name, labels | {"class": label}, count) for label, count in counts.items())

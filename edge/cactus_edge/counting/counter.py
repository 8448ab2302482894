"""Follows each track from its first frame to its last, and tells what it did."""

import collections
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol

from cactus_edge.counting.events import Event, EventType
from cactus_edge.counting.ground import Footprint, GroundPlane
from cactus_edge.counting.layout import Layout
from cactus_edge.counting.shapes import LEAST_MARGIN, MARGIN, Approach, Gate, Polygon, Sighting, Visit
from cactus_edge.counting.snapshots import BestView
from cactus_edge.media.frames import Frame, Image
from cactus_edge.tracks import Tracks

# All in seconds.
UPDATE_INTERVAL = 5.0
LONGEST_HOLD = 300.0
"""A crossing waits for its track's final class, but not for as long as a parked car stays."""
SHORTEST_VISIT = 0.3
SETTLING = 5.0
"""After a start, the tracker needs this long to find what is already in view."""
SPEED_REACH = 1.0
"""A crossing's speed is measured from this long before it to this long after."""
FOOTPRINT_INTERVAL = 0.03
FOOTPRINTS = 128


class Watched(Protocol):
    """What counting needs of a tracker."""

    @property
    def labels(self) -> Sequence[str]: ...

    @property
    def live_ids(self) -> Collection[int]: ...

    @property
    def relit(self) -> int: ...


@dataclass(slots=True)
class _Crossing:
    line: str
    direction: str
    place: Sighting
    measure_at: float
    """When the footprints after it are all in. Infinite once the speed is known."""
    speed: float | None = None
    retries: int = 2
    """If its object was hidden then, the speed is measured SPEED_REACH later."""


@dataclass(slots=True)
class _Object:
    number: int
    first: Sighting
    last: Sighting
    label: str
    confidence: float
    approaches: list[Approach]
    told: tuple[Sighting, str]
    """The place and class in the last event."""
    masked: bool = False
    visits: dict[str, Visit] = field(default_factory=dict)
    crossings: list[_Crossing] = field(default_factory=list)
    footprints: collections.deque[Footprint] = field(default_factory=lambda: collections.deque(maxlen=FOOTPRINTS))
    view: BestView = field(default_factory=BestView)


class Counter:
    """Turns one camera's tracks into events.

    Args:
        emit: Takes each event as it is known. A crossing is known when its track ends.
        numbers: Gives the tracks their numbers, in place of the tracker's ids.
        keep: Stores a track's best picture and returns its name. Without it no pixel is looked at.
    """

    def __init__(
        self,
        camera: str,
        layout: Layout,
        tracker: Watched,
        emit: Callable[[Event], None],
        numbers: Iterator[int] | None = None,
        keep: Callable[[str, int, Image], str | None] | None = None,
    ) -> None:
        self._camera, self._layout, self._tracker = camera, layout, tracker
        self._emit, self._numbers, self._keep = emit, numbers, keep
        self._objects: dict[int, _Object] = {}
        self._size = (0, 0)
        self._began: float | None = None
        self._relit = tracker.relit

    def observe(self, frame: Frame, tracks: Tracks) -> Tracks:
        """Take in one frame's tracks. Returns those outside the masks."""
        height, width = frame.image.shape[:2]
        if (width, height) != self._size:
            self._fit(width, height)
        if self._began is None:
            self._began = frame.seconds
        before, self._relit = self._relit, self._tracker.relit
        if self._relit > before:
            self._emit(Event(type="relit", camera=self._camera, frame=frame.number, seconds=round(frame.seconds, 3)))
        ids, kept = tracks.tracker_id.tolist(), []
        columns = (tracks.xyxy, tracks.class_id, tracks.confidence, tracks.seen)
        for row, (box, kind, confidence, seen) in enumerate(zip(*[each.tolist() for each in columns], strict=True)):
            left, top, right, bottom = box
            x, y = min(max((left + right) / 2, 0), width), min(max(bottom, 0), height)
            if self._masks and any(mask.depth(x, y) >= 0 for mask in self._masks):
                self._hide(self._objects.get(ids[row]))
                continue
            kept.append(row)
            if seen:  # a coasted box is a guess, which may run over a line that its object never reached
                now = Sighting(frame.number, frame.seconds, x, y, right - left, bottom - top)
                known = self._follow(ids[row], now, self._tracker.labels[kind], confidence)
                whole = min(left, top, width - right, height - bottom) > LEAST_MARGIN
                if whole and self._ground:  # a box cut by the picture's edge moves at half its object's speed
                    self._leave_footprint(known, now)
                if self._keep:
                    known.view.offer(frame.image, box, confidence, whole)
        if missing := self._objects.keys() - ids:
            for track_id in sorted(missing.difference(self._tracker.live_ids)):
                self._end(track_id, "gone")
        for known in self._objects.values():
            if known.crossings:
                self._settle(known, frame.seconds)
        if len(kept) == len(ids):
            return tracks
        return Tracks(*[getattr(tracks, column.name)[kept] for column in fields(tracks)])

    def finish(self, reason: str) -> None:
        """End every open track. Counting may go on afterwards, as after a restart."""
        for track_id in list(self._objects):
            self._end(track_id, reason)
        self._began = None

    def number_of(self, track_id: int) -> int:
        """The number that events give a tracker's id, or 0 before its first."""
        known = self._objects.get(track_id)
        return known.number if known else 0

    def occupancy(self) -> collections.Counter[tuple[str, str]]:
        """How many objects of each class the camera and each zone hold. Any thread may ask."""
        return collections.Counter(
            (place, known.label)
            for known in list(self._objects.values())
            if not known.masked
            for place in (self._camera, *[zone for zone, visit in known.visits.copy().items() if visit.announced])
        )

    def unsettled(self) -> float:
        """The time of the earliest crossing that is still held back."""
        waiting = (known.crossings[0].place.seconds for known in self._objects.values() if known.crossings)
        return min(waiting, default=math.inf)

    def _fit(self, width: int, height: int) -> None:
        self.finish("resized")
        layout, size = self._layout, (width, height)
        self._size = size
        self._gates = [Gate(line, size) for line in layout.lines]
        self._zones = {zone.name: Polygon(zone.points, size) for zone in layout.zones}
        self._masks = [Polygon(mask.points, size) for mask in layout.masks]
        self._ground = GroundPlane(layout.ground, size) if layout.ground else None

    def _follow(self, track_id: int, now: Sighting, label: str, confidence: float) -> _Object:
        known = self._objects.get(track_id)
        before = known.last if known and not known.masked else None
        if known is None:
            number, approaches = next(self._numbers) if self._numbers else track_id, [Approach() for _ in self._gates]
            known = self._objects[track_id] = _Object(number, now, now, label, confidence, approaches, (now, label))
            self._tell_of_track("new", known)
        known.last, known.label, known.confidence, known.masked = now, label, confidence, False
        told, told_label = known.told
        if now.seconds - told.seconds >= UPDATE_INTERVAL and (
            label != told_label or abs(now.x - told.x) > now.width / 2 or abs(now.y - told.y) > now.height / 2
        ):
            known.told = now, label
            self._tell_of_track("update", known)
        for gate, approach in zip(self._gates, known.approaches, strict=True):
            if passage := gate.step(approach, before, now):
                # After a long wait on the line, the speed is the one at which it drove off.
                measure_at = max(passage[1].seconds + SPEED_REACH, now.seconds)
                known.crossings.append(_Crossing(gate.name, *passage, measure_at))
        for name, polygon in self._zones.items():
            self._visit(known, name, polygon.depth(now.x, now.y))
        return known

    def _visit(self, known: _Object, zone: str, depth: float) -> None:
        now, visit = known.last, known.visits.get(zone)
        if depth >= 0:
            if visit is None:
                resumed = now is known.first and self._began is not None and now.seconds - self._began < SETTLING
                visit = known.visits[zone] = Visit(now, now, resumed)
            visit.last = now
            if not visit.announced and now.seconds - visit.first.seconds >= SHORTEST_VISIT:
                visit.announced = True
                self._tell("enter", known, visit.first, zone=zone, resumed=visit.resumed)
        elif visit and (not visit.announced or -depth > max(MARGIN * math.sqrt(now.width * now.height), LEAST_MARGIN)):
            self._leave(known, zone, None)

    def _leave(self, known: _Object, zone: str, reason: str | None) -> None:
        visit = known.visits.pop(zone)
        if visit.announced:
            dwell = round(visit.last.seconds - visit.first.seconds, 3)
            self._tell("leave", known, visit.last, zone=zone, dwell=dwell, resumed=visit.resumed, reason=reason)

    def _hide(self, known: _Object | None) -> None:
        """Nothing that an object does under a mask is counted."""
        if known and not known.masked:
            known.masked, known.approaches = True, [Approach() for _ in self._gates]
            for zone in list(known.visits):
                self._leave(known, zone, "masked")

    def _leave_footprint(self, known: _Object, now: Sighting) -> None:
        if not known.footprints or now.seconds - known.footprints[-1][0] >= FOOTPRINT_INTERVAL:
            known.footprints.append((now.seconds, now.x, now.y))

    def _settle(self, known: _Object, seconds: float) -> None:
        """Measure, and then tell of, the crossings whose time has come."""
        for crossing in known.crossings:
            if self._ground and seconds >= crossing.measure_at < math.inf:
                start, end = crossing.measure_at - 2 * SPEED_REACH, crossing.measure_at
                speed = self._ground.speed([each for each in known.footprints if start <= each[0] <= end])
                again, crossing.retries = speed is None and crossing.retries, crossing.retries - 1
                crossing.speed, crossing.measure_at = speed, crossing.measure_at + SPEED_REACH if again else math.inf
        while known.crossings and seconds - known.crossings[0].place.seconds >= LONGEST_HOLD:
            crossing = known.crossings.pop(0)
            unit = None if crossing.speed is None else self._layout.speed_unit
            details = {"line": crossing.line, "direction": crossing.direction, "speed": crossing.speed}
            self._tell("crossing", known, crossing.place, speed_unit=unit, **details)

    def _end(self, track_id: int, reason: str) -> None:
        known = self._objects.pop(track_id)
        self._settle(known, math.inf)
        for zone in list(known.visits):
            self._leave(known, zone, reason)
        picture = known.view.picture
        snapshot = self._keep(self._camera, known.number, picture) if self._keep and picture is not None else None
        duration = round(known.last.seconds - known.first.seconds, 3)
        self._tell_of_track("end", known, duration=duration, reason=reason, snapshot=snapshot)

    def _tell_of_track(self, kind: EventType, known: _Object, **details: Any) -> None:
        _, _, x, y, width, height = known.last
        box = tuple(round(value) for value in (x - width / 2, y - height, width, height))
        self._tell(kind, known, known.last, box=box, confidence=round(known.confidence, 2), **details)

    def _tell(self, kind: EventType, known: _Object, at: Sighting, **details: Any) -> None:
        position = self._ground.position((at.x, at.y)) if self._ground else None
        details |= {"track": known.number, "label": known.label, "position": position}
        self._emit(Event(type=kind, camera=self._camera, frame=at.frame, seconds=round(at.seconds, 3), **details))

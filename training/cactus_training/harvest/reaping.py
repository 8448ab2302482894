"""Tracks one video, and gives each track's boxes and picture as soon as it ends."""

import logging
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cactus_edge.media.background import read_ahead
from cactus_edge.media.frames import EndedEarly, Frame, Source
from cactus_edge.progress import progress
from cactus_edge.state import Array
from cactus_edge.tracker import Tracker
from cactus_training.harvest.likeness import describe
from cactus_training.harvest.strips import Crops, draw_strip
from cactus_training.trails import complete

FEWEST_SIGHTINGS, SHORTEST = 3, 0.3
"""A track with fewer, or of fewer seconds, is not worth the user's look and gets no picture."""
SWEEP = 32
"""Frames between looks for tracks that have ended."""


class Sheaf(NamedTuple):
    rows: Array
    """Of `trails.ROW`."""
    picture: bytes | None
    looks: tuple[float, ...]


@dataclass
class _Growing:
    frames: array = field(default_factory=lambda: array("i"))
    corners: bytearray = field(default_factory=bytearray)
    crops: Crops = field(default_factory=Crops)


class Reaper:
    """Iterate it once. `span` then holds the frames that were tracked."""

    def __init__(self, source: Source, tracker: Tracker, name: str) -> None:
        self._source, self._tracker, self._name = source, tracker, name
        self.span = range(0)

    def __iter__(self) -> Iterator[Sheaf]:
        growing: dict[int, _Growing] = {}
        for frame in self._frames():
            self.span = range(self.span.start or frame.number, frame.number + 1)
            tracks = self._tracker.update(frame.image, frame.seconds)
            for identity, box, seen in zip(tracks.tracker_id.tolist(), tracks.xyxy, tracks.seen.tolist(), strict=True):
                if seen:
                    track = growing.get(identity) or growing.setdefault(identity, _Growing())
                    track.frames.append(frame.number)
                    track.corners += box.tobytes()
                    track.crops.offer(frame.image, box)
            if frame.number % SWEEP == 0:
                for identity in sorted(growing.keys() - self._tracker.live_ids):
                    yield self._bind(identity, growing.pop(identity))
        for identity, track in growing.items():
            yield self._bind(identity, track)

    def _frames(self) -> Iterator[Frame]:
        try:
            with (
                read_ahead(self._source, self._tracker.resize_ahead) as frames,
                progress(frames, self._name, self._source.count) as shown,
            ):
                yield from shown
        except EndedEarly as error:
            if not self.span:
                raise
            logging.getLogger("cactus_edge").warning("%s; harvesting up to frame %d", error, self.span[-1])

    def _bind(self, identity: int, track: _Growing) -> Sheaf:
        frames, xyxy, fps = np.array(track.frames), np.frombuffer(track.corners).reshape(-1, 4), self._source.fps
        rows = complete(identity, frames, xyxy, fps, self.span)
        if len(frames) < max(FEWEST_SIGHTINGS, SHORTEST * fps):
            return Sheaf(rows, None, ())
        crops = track.crops.chosen()
        return Sheaf(rows, draw_strip(crops), describe(frames, xyxy, fps, crops))

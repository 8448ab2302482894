"""One source through the tracker to its outputs, as `cactus track` does for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2

from cactus_edge.config import Config
from cactus_edge.counting.footage import count_footage
from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs
from cactus_edge.media.frames import Frame, Source
from cactus_edge.media.pipeline import Summary, check_formats, track_source
from cactus_edge.media.recording import SUFFIX, Recording
from cactus_edge.media.sources import open_source, source_files
from cactus_edge.tracks import Tracks

if TYPE_CHECKING:
    from cactus_edge.tracker import Tracker

Watch = Callable[[Frame, Tracks], None]


@dataclass(frozen=True)
class Settings:
    """The options of `cactus track` that are the same for every source."""

    bundle: Path | None = None
    config_path: Path | None = None
    config: Config = field(default_factory=Config)
    camera: str = "camera"
    frames: range | None = None
    fps: float | None = None
    threads: int = 1
    object_size: float | None = None
    everything: bool = False
    max_objects: int | None = None

    def tracker(self, fps: float | None) -> "Tracker":
        from cactus_edge.tracker import Tracker

        return Tracker(
            self.bundle,
            fps=fps,
            threads=self.threads,
            object_size=self.object_size,
            everything=self.everything,
            max_objects=self.max_objects,
        )

    def as_recorded(self, recording: Recording) -> "Settings":
        """A recording is tracked as it was, unless the options say otherwise."""
        was = recording.header.options
        return replace(
            self,
            object_size=self.object_size or was.object_size,
            everything=self.everything or was.everything,
            max_objects=self.max_objects or was.max_objects,
        )


@dataclass(frozen=True)
class Outputs:
    tracks: Sequence[Path] = ()
    video: Path | None = None
    events: Path | None = None
    record: Path | None = None
    csv_stream: BinaryIO | None = None

    def check(self, inputs: Sequence[Path | None]) -> None:
        check_outputs([*self.tracks, self.video, self.events, self.record], inputs)
        if self.record and self.record.suffix.lower() != SUFFIX:
            raise CactusError(f"cannot write {self.record}: a recording's name must end in {SUFFIX}")
        if self.events and self.events.suffix.lower() != ".jsonl":
            raise CactusError(f"cannot write {self.events}: the events' name must end in .jsonl")
        check_formats(self.tracks, self.video)


def track_file(
    source: Path, settings: Settings, outputs: Outputs, watcher: Callable[[Source, "Tracker"], Watch] | None = None
) -> Summary:
    """Every mistake in the arguments is refused before the tracker loads, which is the slow part of a start.

    `watcher` makes the `watch` of `track_source`.
    """
    outputs.check([*source_files(source), settings.bundle, settings.config_path, *settings.config.inputs])
    cv2.setNumThreads(1)
    with open_source(source, settings.frames, settings.fps) as opened:
        from cactus_edge.replay import record_to_file

        tracker = (settings.as_recorded(opened) if isinstance(opened, Recording) else settings).tracker(opened.fps)
        counts = settings.config_path or outputs.events
        return track_source(
            opened,
            tracker,
            outputs.tracks,
            outputs.video,
            outputs.csv_stream,
            count_footage(settings.config, settings.camera, tracker, outputs.events) if counts else None,
            record_to_file(tracker, outputs.record) if outputs.record else None,
            watcher(opened, tracker) if watcher else None,
            tracker.resize_ahead,
        )

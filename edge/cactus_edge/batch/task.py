"""One video of many, in a worker: track it, and tally what was seen."""

import io
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from cactus_edge.batch.ledger import Result
from cactus_edge.counting.events import Event
from cactus_edge.counting.layout import Layout
from cactus_edge.errors import CactusError
from cactus_edge.job import Outputs, Settings, Watch, track_file
from cactus_edge.media.frames import EndedEarly, Frame, Source
from cactus_edge.tracks import Tracks

if TYPE_CHECKING:
    from cactus_edge.tracker import Tracker

REPORT_INTERVAL = 0.1
"""Seconds between two reports of progress, which are also when a worker learns of Ctrl-C."""


class _Tally(logging.Handler):
    """Fills in a result from the frames and the warnings."""

    def __init__(self, report: Callable[[float], None]) -> None:
        super().__init__(logging.WARNING)
        self.result, self._report, self._reported = Result(), report, time.monotonic()
        self._classes: dict[int, int] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() not in self.result.warnings:
            self.result.warnings.append(record.getMessage())

    def watcher(self, source: Source, tracker: "Tracker") -> Watch:
        self._source, self._labels = source, tracker.labels
        return self._watch

    def _watch(self, frame: Frame, tracks: Tracks) -> None:
        result = self.result
        if not result.frames:
            self._start = frame.seconds - 1 / self._source.fps
        result.frames, result.seconds = result.frames + 1, frame.seconds - self._start
        if len(tracks):
            self._classes.update(zip(tracks.tracker_id.tolist(), tracks.class_id.tolist(), strict=True))
            result.objects, result.most_at_once = len(self._classes), max(result.most_at_once, len(tracks))
            result.first_seen = frame.seconds if result.first_seen is None else result.first_seen
            result.last_seen = frame.seconds
        if (now := time.monotonic()) >= self._reported + REPORT_INTERVAL:
            self._reported = now
            self._report(min(result.frames / self._source.count, 1.0) if self._source.count else 0.0)

    def classes(self) -> dict[str, int]:
        """An object counts under the class that it ended with."""
        counts = Counter(self._classes.values())
        return {f"class:{label}": counts[index] for index, label in enumerate(self._labels)}


def track_one(task: tuple[Path, Settings, Outputs], report: Callable[[float], None]) -> Result:
    video, settings, outputs = task
    tally, logger = _Tally(report), logging.getLogger("cactus_edge")
    result = tally.result
    logger.addHandler(tally)
    try:
        with redirect_stderr(io.StringIO()):  # the totals go to the summary instead
            track_file(video, settings, outputs, tally.watcher)
        result.status = "done"
    except EndedEarly as error:
        result.status, result.error = "ended early" if result.frames else "failed", str(error)
    except (CactusError, OSError) as error:
        result.status, result.error = "failed", " ".join(str(error).splitlines())
    finally:
        logger.removeHandler(tally)
    if result.has_files:
        result.counts = tally.classes()
        if outputs.events:
            result.counts |= _totals(outputs.events, settings.config.layout(settings.camera))
    return result


def _totals(events: Path, layout: Layout) -> dict[str, int]:
    totals = {f"line:{line.name}:{direction}": 0 for line in layout.lines for direction in line.direction_names}
    totals |= {f"zone:{zone.name}": 0 for zone in layout.zones}
    with events.open("rb") as lines:
        for event in map(msgspec.json.Decoder(Event).decode, lines):
            if event.type in ("crossing", "enter"):
                totals[f"line:{event.line}:{event.direction}" if event.line else f"zone:{event.zone}"] += 1
    return totals

"""One camera's thread: frames in, events out. Whatever goes wrong in it stays in it."""

import collections
import dataclasses
import hashlib
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cactus_edge.bundle import BUILT_IN, read_bundle
from cactus_edge.capture.feed import Feed
from cactus_edge.capture.view import ViewCheck
from cactus_edge.config import Camera
from cactus_edge.counting.counter import Counter
from cactus_edge.counting.events import Event
from cactus_edge.counting.layout import Layout
from cactus_edge.daemon.status import CameraStatus, State, Totals
from cactus_edge.errors import CactusError
from cactus_edge.eventlog.writer import Watch
from cactus_edge.install.trial import TRIAL_FRAMES, Choice, Trials
from cactus_edge.media.frames import Frame, Image
from cactus_edge.tracker import Tracker
from cactus_edge.tracks import Tracks
from cactus_edge.uptime import uptime

# In seconds.
POLL = 0.2
CHORE_INTERVAL = 0.5
RETRY_PAUSE = 5.0
RECENT = 10.0
VIEW_FAULTS = {
    "dark": "the view is dark",
    "covered": "the view is covered, or shows nothing",
    "frozen": "the camera repeats one picture",
    "moving": "the camera is moving",
}


class Setup(NamedTuple):
    """All that a camera takes from the config. It is restarted on a reload only if this has changed."""

    camera: Camera
    layout: Layout
    provider: str
    privacy: bool
    snapshots: bool


class Outlets(NamedTuple):
    emit: Callable[[Event], None]
    watched: Callable[[Watch, float, float], None]
    keep: Callable[[str, int, Image], str | None]
    numbers: Iterator[int]
    trials: Trials
    totals: Totals


class Sight(NamedTuple):
    """The latest frame, for the page."""

    image: Image | None
    """None under privacy."""
    size: tuple[int, int]
    tracks: Tracks
    labels: tuple[str, ...]


class CameraThread(threading.Thread):
    def __init__(self, setup: Setup, outlets: Outlets) -> None:
        super().__init__(name=setup.camera.name, daemon=True)
        self.setup, self.feed = setup, Feed(setup.camera)
        self.heartbeat: float | None = None
        """When the loop last went round; None until the tracker has loaded or failed to."""
        self.labels: tuple[str, ...] = ()
        self._outlets, self._stopping, self._stop_reason = outlets, threading.Event(), "stopped"
        self._choice = Choice(None)
        self._counter: Counter | None = None
        self._sight: Sight | None = None
        self._view = ViewCheck()
        self._timings: collections.deque[tuple[float, float]] = collections.deque(maxlen=512)
        self._sha256: str | None = None
        self._fault: str | None = None
        self._view_fault: str | None = None
        self._span: float | None = None
        """The start of the unbroken time that is being observed."""
        self._frames, self._last = 0, 0.0
        self._longest_gap = setup.camera.timeout + (1 / setup.camera.max_fps if setup.camera.max_fps else 0)
        """Seconds between two frames, in a time that still counts as observed."""

    def is_as(self, setup: Setup | None) -> bool:
        """Whether a reload can leave it running. A bundle that was written over counts as a change."""
        path = self._choice.path
        return setup == self.setup and (path is None or (path.is_file() and _hash_of(path) == self._sha256))

    def finish(self, reason: str) -> None:
        self._stop_reason = reason
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.is_set() and not self.feed.ended:
            self._choice = choice = self._outlets.trials.choose(self.setup.camera)
            try:
                self._track_with(self._load(choice))
            except Exception as error:
                self._interrupt("failed")
                self._counter, self.heartbeat = None, uptime()
                reason = str(error) if isinstance(error, CactusError | OSError) else repr(error)
                if choice.installed and not isinstance(error, _SourceTrouble):
                    self._outlets.trials.failed(self.name, choice.installed, reason)
                else:
                    self._fault = f"tracking failed, and will start again: {reason}"
                    self._stopping.wait(RETRY_PAUSE)
        self.feed.close()

    def sight(self) -> Sight | None:
        """With the tracks under the numbers that their events have."""
        sight, counter = self._sight, self._counter
        if sight is None or counter is None:
            return None
        numbers = np.array([counter.number_of(each) for each in sight.tracks.tracker_id.tolist()], np.int64)
        return sight._replace(tracks=dataclasses.replace(sight.tracks, tracker_id=numbers))

    def trouble(self) -> str | None:
        view = VIEW_FAULTS.get(self._view_fault or "") if self._sight else None
        return self._fault or self.feed.fault or view

    def status(self) -> CameraStatus:
        feed, totals, layout, labels = self.feed, self._outlets.totals, self.setup.layout, self.labels
        now, counter, sight = uptime(), self._counter, self._sight
        timings = [timing for timing in list(self._timings) if timing[0] > now - RECENT]
        delays = [delay for _, delay in timings]
        occupancy = counter.occupancy() if counter else collections.Counter()
        state: State = "tracking" if feed.flowing and sight else "down" if feed.fault else "starting"
        state = "failed" if self._fault else "ended" if feed.ended else state
        view = self._view_fault if state == "tracking" else None

        def within(place: str) -> dict[str, int]:
            return {label: occupancy[place, label] for label in labels}

        return CameraStatus(
            name=self.name,
            state=state,
            view=view,
            problem=self.trouble(),
            size=sight.size if sight else None,
            fps=round((len(timings) - 1) / (timings[-1][0] - timings[0][0]), 2) if sight and len(timings) > 1 else 0,
            delay=round(sum(delays) / max(len(delays), 1), 4),
            longest_delay=round(max(delays, default=0), 4),
            frames=self._frames,
            dropped=feed.dropped,
            outages=feed.outages,
            relit=totals.relit(self.name),
            bundle=self._sha256,
            bundle_origin="installed" if self._choice.installed else "config" if self._choice.path else "built-in",
            objects=within(self.name),
            lines=totals.of_lines(layout, labels),
            zones={zone.name: totals.of_zone(zone.name, within(zone.name)) for zone in layout.zones},
            speed_unit=layout.speed_unit,
        )

    def _load(self, choice: Choice) -> Tracker:
        camera, layout, outlets = self.setup.camera, self.setup.layout, self._outlets
        if choice.installed:
            outlets.trials.begin(self.name, choice.installed)
        path = choice.path or BUILT_IN
        sha256 = _hash_of(path)
        if choice.installed not in (None, sha256):
            raise CactusError("its file has changed since it was installed")
        tracker = Tracker(read_bundle(path, provider=self.setup.provider), object_size=camera.object_size)
        tracker.warm_up()
        keep = outlets.keep if self.setup.snapshots else None
        self._counter = Counter(self.name, layout, tracker, outlets.emit, outlets.numbers, keep)
        lines = tuple((line.name, line.direction_names) for line in layout.lines)
        self._watch = Watch(self.name, lines, tracker.labels, layout.speed_unit or "")
        self.labels, self._sha256 = tracker.labels, sha256
        return tracker

    def _track_with(self, tracker: Tracker) -> None:
        """Until the daemon stops, a file ends, or another bundle is to run."""
        trial_ends, chores_due = self._frames + TRIAL_FRAMES, 0.0
        while not self._stopping.is_set() and not self.feed.ended:
            self.heartbeat = now = uptime()
            if now >= chores_due:
                chores_due = now + CHORE_INTERVAL
                self._report_span()
                if self._outlets.trials.choose(self.setup.camera) != self._choice:
                    return self._interrupt("bundle changed")
            if frame := self._take():
                self._track(tracker, frame)
                if self._frames == trial_ends and self._choice.installed:
                    self._outlets.trials.passed(self.name, self._choice.installed)
            elif self.feed.fault:
                self._interrupt("source lost")
        self._interrupt(self._stop_reason)

    def _take(self) -> Frame | None:
        try:
            return self.feed.take(POLL)
        except OSError as error:
            raise _SourceTrouble(f"cannot start the source's reader: {error.strerror}") from error

    def _track(self, tracker: Tracker, frame: Frame) -> None:
        assert self._counter
        tracks = self._counter.observe(frame, tracker.update(frame.image, timestamp=frame.seconds))
        self._view.look(frame.image, frame.seconds, busy=len(tracks) > 0)
        self._view_fault = self._view.fault or ("moving" if tracker.camera_moving else None)
        if self._view_fault or frame.seconds - self._last > self._longest_gap:
            self._report_span(closing=True)
        if self._span is None and not self._view_fault:
            self._span = frame.seconds
        size = frame.image.shape[1], frame.image.shape[0]
        self._sight = Sight(None if self.setup.privacy else frame.image, size, tracks, tracker.labels)
        self._frames, self._last, self._fault = self._frames + 1, frame.seconds, None
        now = uptime()
        self._timings.append((now, now - self.feed.arrived))

    def _report_span(self, closing: bool = False) -> None:
        """An open span stops short of any crossing that is held back, which a power cut would lose."""
        if self._span is not None and self._counter and self.setup.layout.lines:
            end = min(self._last, self._view.good_until)
            self._outlets.watched(self._watch, self._span, end if closing else min(end, self._counter.unsettled()))
        if closing:
            self._span = None

    def _interrupt(self, reason: str) -> None:
        if self._counter:
            self._counter.finish(reason)
        self._report_span(closing=True)
        self._sight, self._view = None, ViewCheck()


class _SourceTrouble(CactusError):
    """A failure that is no fault of the bundle's."""


def _hash_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()

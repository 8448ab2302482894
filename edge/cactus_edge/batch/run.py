"""Finds what is still to be tracked, and shares it among the workers."""

import hashlib
import os
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import cv2

from cactus_edge.batch.ledger import SUMMARY, Entry, Format, Ledger, Result
from cactus_edge.batch.summary import write_summary
from cactus_edge.batch.task import REPORT_INTERVAL, track_one
from cactus_edge.batch.videos import find_videos, stamp
from cactus_edge.batch.workers import Crash, Worker, end_all, with_news
from cactus_edge.config import Config
from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs
from cactus_edge.interrupts import deferred_interrupt
from cactus_edge.job import Outputs, Settings
from cactus_edge.media.pipeline import counted
from cactus_edge.media.sources import refuse_url
from cactus_edge.progress import progress, say


class Batch:
    def __init__(self, sources: Sequence[Path], folder: Path, formats: Collection[Format], settings: Settings) -> None:
        if folder.exists() and not folder.is_dir():
            raise CactusError(f"cannot write in {folder}: it is not a folder")
        for source in sources:
            refuse_url(source)
        self._ledger = ledger = Ledger(folder)
        self._summary, self._settings, self._digest = folder / SUMMARY, settings, _digest(settings)
        self._formats = sorted(set(formats))
        if self._summary.exists() and not ledger.path.exists():
            raise CactusError(f"{self._summary} is not from `cactus track`, and would be lost; choose another folder")
        videos = find_videos(sources)
        self._stamps = {str(video): stamp(video) for video in videos}
        if not any(self._stamps.values()):
            raise CactusError(f"{sources[0]}: no such video file or folder, or it cannot be read")
        names = _wanted_names(videos, [video for video in videos if self._stamps[str(video)]])
        self._entries = [ledger.entry(video, self._stamps[str(video)], names[video]) for video in videos]
        self._waiting = deque(entry for entry in self._entries if not self._is_current(entry))
        self._kept, self._fresh = len(videos) - len(self._waiting), dict[str, Result]()

    def run(self, jobs: int | None) -> None:
        """Raises at the end if any video could not be tracked whole."""
        if self._waiting:  # a bad bundle or option is refused once, and the kernels are compiled once
            self._settings.tracker(None).warm_up()
        self._ledger.folder.mkdir(parents=True, exist_ok=True)
        check_outputs([self._summary], [Path(entry.video) for entry in self._entries])
        with deferred_interrupt() as interrupted:
            self._ledger.rewrite()
            self._write_summary()
            try:
                self._share(jobs or max(cv2.getNumberOfCPUs() // self._settings.threads, 1), interrupted)
            finally:
                self._write_summary()
        rows = [self._row(entry).result for entry in self._entries]
        done = [result for result in rows if result.status == "done"]
        earlier = f" ({self._kept} in an earlier run)" if self._kept else ""
        say(
            f"Tracked {len(done)} of {counted(len(rows), 'video')}{earlier}: "
            f"{counted(sum(result.objects for result in done), 'object')}, "
            f"and {sum(not result.objects for result in done)} with none. See {self._summary}."
        )
        if interrupted():
            say("The same command goes on from here.")
            raise KeyboardInterrupt
        if len(done) < len(rows):
            raise CactusError(f"{counted(len(rows) - len(done), 'video')} failed or ended early")

    def _share(self, jobs: int, interrupted: Callable[[], bool]) -> None:
        busy: dict[Worker, Entry] = {}
        idle: list[Worker] = []
        shares: dict[Worker, float] = {}
        with progress(None, "Tracking", len(self._waiting), "video") as bar:
            bar.miniters = 0  # one long video shows its progress too
            try:
                while (self._waiting or busy) and not interrupted():
                    while self._waiting and len(busy) < jobs:
                        entry = self._waiting.popleft()
                        if task := self._begin(entry):
                            worker = idle.pop() if idle else Worker(track_one)
                            busy[worker] = entry
                            worker.give(task)
                    for worker in with_news(list(busy), REPORT_INTERVAL):
                        shares.pop(worker, None)
                        match worker.hear():
                            case float(share):
                                shares[worker] = share
                            case Crash(code) if not interrupted():
                                entry = busy.pop(worker)
                                error = f"{entry.video} ended its process, with status {code}; is memory short?"
                                self._finish(entry, Result("failed", error=error))
                            case Result() as result:
                                idle.append(worker)
                                self._finish(busy.pop(worker), result)
                    bar.n = round(len(self._fresh) + sum(shares.values()), 1)
                    bar.update(0)
            finally:
                end_all([*idle, *busy])

    def _is_current(self, entry: Entry) -> bool:
        return (
            (entry.stamp, entry.settings, entry.result.status) == (self._stamps[entry.video], self._digest, "done")
            and set(self._formats) <= set(entry.formats)
            and all(self._ledger.file(entry.name, form).exists() for form in self._formats)
        )

    def _begin(self, entry: Entry) -> tuple[Path, Settings, Outputs] | None:
        """Take away what the video had, and give its task. One that is out of reach, as on a loose disk, keeps it."""
        if not self._stamps[entry.video]:
            self._tell(entry, Result("failed", error=f"{entry.video}: no such file or folder, or it cannot be read"))
            return None
        if (entry.stamp, entry.settings) == (self._stamps[entry.video], self._digest):
            formats = sorted({*entry.formats, *self._formats})  # asking for one more loses no other
        else:
            formats = self._formats
        files = {form: self._ledger.file(entry.name, form) for form in formats}
        for form in entry.formats:
            self._ledger.file(entry.name, form).unlink(missing_ok=True)
        entry.stamp, entry.settings, entry.formats = self._stamps[entry.video], self._digest, formats
        entry.result = Result()
        self._ledger.add(entry)
        files[formats[0]].parent.mkdir(parents=True, exist_ok=True)
        video, events = files.pop("mp4", None), files.pop("events", None)
        return Path(entry.video), self._settings, Outputs(list(files.values()), video, events)

    def _finish(self, entry: Entry, result: Result) -> None:
        entry.result = result
        self._ledger.add(entry)
        self._tell(entry, result)

    def _tell(self, entry: Entry, result: Result) -> None:
        self._fresh[entry.video] = result
        for kind, line in [*(("Warning", line) for line in result.warnings), ("Error", result.error)]:
            if line:
                say(f"{kind}: {line}" if entry.video in line else f"{kind}: {entry.video}: {line}")

    def _row(self, entry: Entry) -> Entry:
        """As the summary shows it: with no figures from other settings, or from footage that has changed since."""
        result = entry.result
        if (entry.stamp, entry.settings) != (self._stamps.get(entry.video, entry.stamp), self._digest):
            result = Result(error="its files are from other options or older footage" if entry.formats else "")
        return Entry(entry.video, entry.name, result=self._fresh.get(entry.video, result))

    def _write_summary(self) -> None:
        write_summary(self._summary, [self._row(entry) for entry in self._ledger.entries.values()])


def _digest(settings: Settings) -> str:
    """Of all that a result depends on but its video. The built-in bundle goes with the release."""
    bundle = ""
    if settings.bundle:
        with settings.bundle.open("rb") as file:
            bundle = hashlib.file_digest(file, "sha256").hexdigest()
    options = replace(settings, bundle=None, config_path=None, config=Config(), threads=1)
    drawn = settings.config.layout(settings.camera), settings.config.keeps_snapshots
    return hashlib.sha256(ascii((version("cactus-edge"), bundle, options, drawn)).encode()).hexdigest()[:32]


def _wanted_names(videos: Sequence[Path], readable: Sequence[Path]) -> dict[Path, str]:
    """Each video's path from the folder that those on its drive share, so that equal names stay apart."""
    parents: dict[str, list[Path]] = {}
    for video in readable:
        parents.setdefault(video.anchor, []).append(video.parent)
    roots = {anchor: Path(os.path.commonpath(folders)) for anchor, folders in parents.items()}
    names = {video: video.name or "video" for video in videos}
    for video in readable:
        path = video.relative_to(roots[video.anchor])
        names[video] = (path if video.is_dir() else path.with_suffix("")).as_posix()
    return names

"""Starts the parts that a config asks for, looks after them, and stops them in order."""

import itertools
import logging
import os
import resource
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from cactus_edge.config import Config
from cactus_edge.counting.events import Event, time_text
from cactus_edge.counting.snapshots import SnapshotFolder, to_jpeg
from cactus_edge.daemon import machine
from cactus_edge.daemon.camera import CameraThread, Outlets, Setup
from cactus_edge.daemon.journal import Journal
from cactus_edge.daemon.json_lines import JsonLines
from cactus_edge.daemon.state_dir import StateLock
from cactus_edge.daemon.status import Status, Totals
from cactus_edge.daemon.systemd import notify
from cactus_edge.daemon.web import WebServer
from cactus_edge.errors import CactusError
from cactus_edge.eventlog.schema import FILE_NAME
from cactus_edge.install.store import BundleStore
from cactus_edge.install.trial import Trials
from cactus_edge.media.frames import Image
from cactus_edge.progress import say
from cactus_edge.uptime import uptime

if TYPE_CHECKING:
    from cactus_edge.daemon.mqtt import Publisher

log = logging.getLogger(__name__)

# In seconds.
TICK = 0.1
CHORE_INTERVAL = 0.5
STUCK = 30.0
"""A camera's loop that has not gone round for this long keeps the watchdog from being fed."""
LONGEST_START = 900.0
"""The first start on a slow board compiles the tracker."""
STOPPING_TIME = 1.7
LEAST_FREE_BYTES = 20_000_000
HOT = 80.0
"""Degrees Celsius, at which a Pi slows itself down."""


class Daemon:
    """`load` reads and checks the config, at the start and on SIGHUP. With no `state_dir`, nothing is stored."""

    def __init__(self, config: Config, load: Callable[[], Config], state_dir: Path | None) -> None:
        self._config, self._load, self._state_dir = config, load, state_dir
        self._began, self._version, self._boot = uptime(), version("cactus-edge"), machine.boot_id()
        self._run, self._serials, self._emitting = os.urandom(6).hex(), itertools.count(1), threading.Lock()
        self._lock = StateLock(state_dir) if state_dir else None
        self._journal = Journal(state_dir / FILE_NAME, config.log, self._run, self._print) if state_dir else None
        self._trials, self._totals = Trials(BundleStore(state_dir) if state_dir else None), Totals()
        watched = self._journal.watched if self._journal else lambda watch, start, end: None
        self._outlets = Outlets(self._emit, watched, self._keep, itertools.count(1), self._trials, self._totals)
        self._cameras: dict[str, CameraThread] = {}
        self._lines: JsonLines | None = None
        self._publisher: Publisher | None = None
        self._web: WebServer | None = None
        self._snapshots: SnapshotFolder | None = None
        self._device = config.device or machine.device_name()
        self._refusal: str | None = None
        self._signals: set[int] = set()

    def run(self) -> None:
        """Until SIGTERM or Ctrl-C, or until every source was a file and has ended. Call it from the main thread."""
        cv2.setNumThreads(1)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold pictures and passwords
        for number in (signal.SIGTERM, signal.SIGINT, *[signal.SIGHUP] * bool(self._state_dir)):
            signal.signal(number, lambda number, frame: self._signals.add(number))
        self._apply(self._config)
        if self._journal:
            self._journal.start()
        try:
            self._supervise()
        finally:
            self._stop()

    def status(self) -> Status:
        journal, lines, publisher = self._journal, self._lines, self._publisher
        cameras = [camera.status() for camera in self._cameras.values()]
        heat, free = machine.temperature(), self._free_bytes()
        problems = [f"{camera.name}: {camera.problem}" for camera in cameras if camera.problem]
        problems += [f"{camera.name}: tracking is stuck" for camera in self._stuck()]
        problems += [part.fault for part in (journal, lines, publisher, self._trials) if part and part.fault]
        if free is not None and free < LEAST_FREE_BYTES:
            problems.append(f"the disk is full, or nearly: {free / 1e6:.0f} MB are free")
        notes = [f"{name}: {failure}" for name in self._cameras if (failure := self._trials.failure(name))]
        notes += [f"the config was not reloaded: {self._refusal}"] * bool(self._refusal)
        notes += [f"the processor is at {heat} °C, and may slow down"] * (heat is not None and heat >= HOT)
        if journal and journal.set_aside:
            notes.append(f"a damaged event log was set aside as {journal.set_aside.name}")
        starting = not cameras or any(camera.state == "starting" for camera in cameras)
        return Status(
            status="degraded" if problems else "starting" if starting else "ok",
            problems=problems,
            notes=notes,
            device=self._device,
            version=self._version,
            privacy=self._config.privacy,
            uptime=round(uptime() - self._began, 1),
            temperature=heat,
            free_bytes=free,
            lost_events=sum(part.lost for part in (journal, lines) if part),
            mqtt_connected=publisher.connected if publisher else None,
            cameras=cameras,
        )

    def _supervise(self) -> None:
        ready, chores_due = False, 0.0
        while not self._signals & {signal.SIGTERM, signal.SIGINT}:
            time.sleep(TICK)
            if signal.SIGHUP in self._signals:
                self._signals.discard(signal.SIGHUP)
                self._reload()
            cameras = self._cameras.values()
            if not self._state_dir and self._lines and self._lines.hung_up:
                return
            if all(camera.feed.ended for camera in cameras):
                if faults := [camera.feed.fault for camera in cameras if camera.feed.fault]:
                    raise CactusError(faults[0])
                return
            if uptime() < chores_due:
                continue
            chores_due = uptime() + CHORE_INTERVAL
            self._trials.refresh()
            for camera in cameras:
                if trouble := camera.trouble():
                    log.warning("%s: %s", camera.name, trouble)
            for part in (self._journal, self._publisher, self._lines):
                if part and not part.is_alive():
                    raise CactusError(f"the {part.name} thread has died")
            if ready:
                if not self._stuck():
                    notify("WATCHDOG=1")
            elif ready := all(camera.heartbeat for camera in cameras):
                notify("READY=1")
            elif uptime() - self._began < LONGEST_START:
                notify("EXTEND_TIMEOUT_USEC=60000000")

    def _stuck(self) -> list[CameraThread]:
        since = uptime() - STUCK
        return [each for each in self._cameras.values() if each.is_alive() and (each.heartbeat or since) < since]

    def _reload(self) -> None:
        try:
            self._apply(self._load())
        except (CactusError, OSError) as error:
            self._refusal = str(error)
            log.warning("the old config stays: %s", error)
        else:
            self._refusal = None
            say("Reloaded the config.")

    def _apply(self, config: Config) -> None:
        """Parts whose settings are unchanged are not touched. Only the first step can fail."""
        self._serve(config)
        setups = {
            camera.name: Setup(
                camera, config.layout(camera.name), config.provider, config.privacy, config.keeps_snapshots
            )
            for camera in config.cameras
        }
        kept = {name: camera for name, camera in self._cameras.items() if camera.is_as(setups.get(name))}
        self._config = config  # first, so that the tracks that end now leave no snapshot under a new privacy
        self._stop_cameras([each for each in self._cameras.values() if each.name not in kept], "reloaded", uptime() + 5)
        self._device = config.device or machine.device_name()
        self._cameras = {name: kept.get(name) or CameraThread(setup, self._outlets) for name, setup in setups.items()}
        if self._lock and self._journal and self._state_dir:
            self._lock.name_cameras(list(setups))
            self._journal.settings, self._journal.delivering = config.log, config.mqtt is not None
            self._connect(config, self._journal)
            if config.keeps_snapshots:
                self._snapshots = self._snapshots or SnapshotFolder(self._state_dir / "snapshots", 0)
                self._snapshots.quota_mb = config.snapshots.quota_mb
        if config.events != (self._lines and self._lines.target):
            if self._lines:
                self._lines.finish()
            self._lines = JsonLines(config.events) if config.events else None
            if self._lines:
                self._lines.start()
        for name in setups.keys() - kept.keys():
            self._cameras[name].start()

    def _serve(self, config: Config) -> None:
        old, page = self._web, config.page
        if old and page.enabled and (old.settings.host, old.settings.port) == (page.host, page.port):
            old.settings = page
            return
        if old:
            old.close()  # first, since the new address may overlap it
        try:
            self._web = WebServer(page, self.status, lambda: self._cameras) if page.enabled else None
        except CactusError:
            self._web = old and WebServer(old.settings, self.status, lambda: self._cameras)
            raise
        if self._web:
            say(f"The page is at {self._web.url}")

    def _connect(self, config: Config, journal: Journal) -> None:
        if self._publisher and self._publisher.setup != (config.mqtt, self._device, config.keeps_snapshots):
            self._publisher.finish()
            self._publisher.join(STOPPING_TIME)
            self._publisher = None
        if config.mqtt and not self._publisher:
            from cactus_edge.daemon.mqtt import Publisher

            self._publisher = Publisher(config.mqtt, self._device, config.keeps_snapshots, journal, self.status)
            self._publisher.start()

    def _stop(self) -> None:
        """Each part empties into the next. One that is slow is left behind, so that the stop is never late."""
        notify("STOPPING=1")
        deadline = uptime() + STOPPING_TIME
        self._stop_cameras(self._cameras.values(), "stopped", deadline - STOPPING_TIME / 2)
        for part, spare in ((self._journal, 0.0), (self._lines, 0.6), (self._publisher, 0.2)):
            if part:
                part.finish()
                part.join(max(deadline - spare - uptime(), 0.05))
        if self._journal:
            self._journal.close()
        self._trials.close()

    def _stop_cameras(self, cameras: Iterable[CameraThread], reason: str, deadline: float) -> None:
        for camera in cameras:
            camera.finish(reason)
        for camera in cameras:
            camera.join(max(deadline - uptime(), 0))

    def _emit(self, event: Event) -> None:
        self._totals.add(event)
        event.uptime, event.seconds = event.seconds, None
        event.time = time_text((event.uptime or 0) + machine.clock_offset())
        event.device, event.run, event.boot = self._device, self._run, self._boot
        with self._emitting:
            event.id = f"{self._run}-{next(self._serials)}"
            if self._journal:
                self._journal.add(event)
            else:
                self._print([event])

    def _print(self, events: list[Event]) -> None:
        if lines := self._lines:
            lines.add(events)

    def _keep(self, camera: str, track: int, picture: Image) -> str | None:
        if not self._config.keeps_snapshots:
            return None
        jpeg = to_jpeg(picture)
        if publisher := self._publisher:
            publisher.show(camera, jpeg)
        return self._snapshots.save(track, jpeg) if self._snapshots else None

    def _free_bytes(self) -> int | None:
        try:
            return shutil.disk_usage(self._state_dir).free if self._state_dir else None
        except OSError:
            return None

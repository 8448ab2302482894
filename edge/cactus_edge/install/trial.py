"""The daemon's side of an install: which bundle each camera is to run, and how those on trial have done."""

import logging
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cactus_edge.config import Camera
from cactus_edge.errors import CactusError
from cactus_edge.install.store import MOST_TRIES, BundleStore, Entry, Index

log = logging.getLogger(__name__)

TRIAL_FRAMES = 100


class Choice(NamedTuple):
    path: Path | None
    """None for the built-in bundle."""
    installed: str | None = None
    """The hash, if it comes from the store."""


class Trials:
    """A disk that refuses to record a verdict never stops a camera: verdicts also hold in memory."""

    def __init__(self, store: BundleStore | None) -> None:
        self.fault: str | None = None
        self._store, self._index, self._stamp = store, Index(), (0, 0)
        self._tried: set[str] = set()
        self._failed: dict[str, str] = {}
        self._lock = threading.RLock()
        self.refresh()

    def refresh(self) -> None:
        """Notice an install or a rollback. It costs one `stat` if there was none."""
        with self._lock:
            if self._store is None:
                return
            try:
                status = self._store.index_path.stat() if self._store.index_path.exists() else None
                stamp = (status.st_ino, status.st_mtime_ns) if status else (0, 0)
                if stamp != self._stamp:
                    self._index, self._stamp, self.fault = self._store.read(), stamp, None
                    self._failed = {}
            except (OSError, CactusError) as error:
                self.fault = str(error)

    def choose(self, camera: Camera) -> Choice:
        for entry in reversed(self._index.slot(camera.name).history):
            if self._store and entry.sha256 not in self._failed:
                return Choice(self._store.path_of(entry.sha256), entry.sha256)
        return Choice(Path(camera.bundle) if camera.bundle else None)

    def failure(self, camera: str) -> str | None:
        slot = self._index.slot(camera)
        return next(filter(None, [self._failed.get(entry.sha256) for entry in slot.history]), slot.failure)

    def begin(self, camera: str, sha256: str) -> None:
        """Count a try on the disk before the bundle can crash this process."""
        with self._lock:
            if (entry := self._on_trial(camera, sha256)) and sha256 not in self._tried:
                if entry.tries >= MOST_TRIES:
                    raise CactusError(f"the daemon died {MOST_TRIES} times while it was on trial")
                self._tried.add(sha256)
                self._record(lambda store: store.count_try(sha256, 1))

    def passed(self, camera: str, sha256: str) -> None:
        if self._on_trial(camera, sha256):
            self._record(lambda store: store.approve(camera, sha256))

    def failed(self, camera: str, sha256: str, reason: str) -> None:
        """One that has worked before is only passed over until the next start, since the fault may not be its own."""
        failure = f"bundle {sha256[:12]} was rolled back: {reason}"
        log.warning("%s", failure)
        with self._lock:
            if not (
                self._on_trial(camera, sha256) and self._record(lambda store: store.reject(camera, sha256, failure))
            ):
                self._failed[sha256] = failure
            self._tried.discard(sha256)

    def close(self) -> None:
        """An orderly stop is not held against a bundle."""
        for sha256 in self._tried.copy():
            if any(entry.tries for entry in self._index.entries(sha256)):
                self._record(partial(BundleStore.count_try, sha256=sha256, change=-1))

    def _on_trial(self, camera: str, sha256: str) -> Entry | None:
        return next(
            (each for each in self._index.slot(camera).history if each.sha256 == sha256 and not each.proven), None
        )

    def _record(self, change: Callable[[BundleStore], None]) -> bool:
        assert self._store
        try:
            change(self._store)
        except (OSError, CactusError) as error:
            log.warning("cannot record a bundle's trial: %s", error)
            return False
        self.refresh()
        return True

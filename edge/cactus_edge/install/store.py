"""The folder of installed bundles. Files are named by their hashes, and one index, replaced whole, says which run."""

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import msgspec

from cactus_edge.errors import CactusError, check_format
from cactus_edge.files import atomic

FORMAT_VERSION = 1
EVERY_CAMERA = ""
KEPT = 5
"""Bundles for each camera, the current one included."""
MOST_TRIES = 3
"""Starts that may end in a crash or a power cut while a bundle is on trial."""


class Entry(msgspec.Struct):
    sha256: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    proven: bool = False
    tries: int = 0


class Slot(msgspec.Struct):
    history: list[Entry] = []
    """The last is the one to run. With none, the camera runs what its config names."""
    failure: str | None = None
    """Why the daemon went back by itself, until the next install or rollback."""


class Index(msgspec.Struct):
    format_version: int = FORMAT_VERSION
    slots: dict[str, Slot] = {}

    def slot(self, camera: str) -> Slot:
        return self.slots.get(camera) or self.slots.get(EVERY_CAMERA) or Slot()

    def slots_to_change(self, camera: str | None) -> list[Slot]:
        """A camera that gets a slot of its own takes the common history with it."""
        if camera is None:
            self.slots.setdefault(EVERY_CAMERA, Slot())
            return list(self.slots.values())
        inherited = [msgspec.structs.replace(entry) for entry in self.slot(camera).history]
        return [self.slots.setdefault(camera, Slot(inherited))]

    def entries(self, sha256: str) -> list[Entry]:
        return [entry for slot in self.slots.values() for entry in slot.history if entry.sha256 == sha256]


class BundleStore:
    def __init__(self, state_dir: Path) -> None:
        self.folder = state_dir / "bundles"
        self.index_path = self.folder / "installed.json"

    def path_of(self, sha256: str) -> Path:
        return self.folder / f"{sha256}.cactus"

    def read(self) -> Index:
        try:
            text = self.index_path.read_bytes()
            version = msgspec.json.decode(text, type=dict).get("format_version")
            check_format(self.index_path, version if isinstance(version, int) else 0, FORMAT_VERSION)
            return msgspec.json.decode(text, type=Index)
        except FileNotFoundError:
            return Index()
        except (ValueError, RecursionError) as error:
            raise CactusError(f"{self.index_path}: is damaged ({error}); delete it, and install again") from error

    def install(self, content: bytes, camera: str | None) -> str:
        """Put a checked bundle on trial, for one camera or for all. Returns its hash."""
        sha256 = hashlib.sha256(content).hexdigest()
        self.folder.mkdir(parents=True, exist_ok=True)
        _sync(self.folder.parent)
        with self._editing() as index:
            self._write(self.path_of(sha256), content)
            for slot in index.slots_to_change(camera):
                slot.failure = None
                if not slot.history or slot.history[-1].sha256 != sha256:
                    slot.history.append(Entry(sha256))
                if len(slot.history) > KEPT:  # the oldest goes, unless it alone is known to work
                    del slot.history[slot.history[0].proven and not any(each.proven for each in slot.history[1:])]
        return sha256

    def roll_back(self, camera: str | None) -> None:
        if not any(slot.history for slot in self.read().slots_to_change(camera)):
            raise CactusError(f"no bundle is installed in {self.folder}, so there is nothing to roll back")
        with self._editing() as index:
            for slot in index.slots_to_change(camera):
                slot.history, slot.failure = slot.history[:-1], None

    def reject(self, camera: str, sha256: str, failure: str) -> None:
        with self._editing() as index:
            slot = index.slot(camera)
            slot.history = [entry for entry in slot.history if entry.sha256 != sha256]
            slot.failure = failure

    def count_try(self, sha256: str, change: int) -> None:
        with self._editing() as index:
            for entry in index.entries(sha256):
                entry.tries = max(entry.tries + change, 0)

    def approve(self, camera: str, sha256: str) -> None:
        with self._editing() as index:
            for entry in index.slot(camera).history:
                if entry.sha256 == sha256:
                    entry.proven, entry.tries = True, 0

    @contextmanager
    def _editing(self) -> Iterator[Index]:
        """One editor at a time. What the new index does not name, an earlier crash's leavings included, is removed."""
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            index = self.read()
            yield index
            self._write(self.index_path, msgspec.json.format(msgspec.json.encode(index)))
            for path in [*self.folder.glob(f"{'?' * 64}.cactus"), *self.folder.glob(".partial-*")]:
                if not index.entries(path.stem):
                    with suppress(OSError):
                        path.unlink()
        finally:
            os.close(folder)

    def _write(self, path: Path, content: bytes) -> None:
        with atomic(path) as temporary:
            temporary.write_bytes(content)
        _sync(self.folder)


def _sync(folder: Path) -> None:
    """A rename survives a power cut only once its folder is on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)

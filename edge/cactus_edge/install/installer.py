"""`cactus bundle install` and `rollback`: check, switch, and wait for the daemon's verdict."""

import hashlib
import os
import tempfile
import time
from pathlib import Path
from typing import IO

from cactus_edge.daemon.state_dir import running_cameras
from cactus_edge.errors import CactusError
from cactus_edge.install.store import BundleStore
from cactus_edge.progress import say


def install_bundle(stream: IO[bytes], name: str, sha256: str | None, state_dir: Path, camera: str | None) -> str:
    """Nothing in `state_dir` changes unless the bundle is whole and passes its self-test here. Returns its hash."""
    _check_target(state_dir, camera)
    from cactus_edge.archive import LARGEST
    from cactus_edge.bundle import read_bundle
    from cactus_edge.self_test import run_self_test

    content = stream.read(LARGEST + 1)
    if len(content) > LARGEST:
        raise CactusError(f"{name}: is larger than {LARGEST >> 20} MB, the limit for a bundle")
    if sha256 and hashlib.sha256(content).hexdigest() != sha256.lower():
        raise CactusError(f"{name}: does not match the SHA-256 sum that was given; it was cut short or changed")
    with tempfile.NamedTemporaryFile(suffix=".cactus") as copy:  # what is tested is then what is installed
        copy.write(content)
        copy.flush()
        try:
            run_self_test(read_bundle(copy.name))
        except CactusError as error:
            raise CactusError(str(error).replace(copy.name, name)) from error
    state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    return BundleStore(state_dir).install(content, camera)


def await_verdict(state_dir: Path, camera: str | None, sha256: str, seconds: float) -> str:
    """A sentence on how the trial stands. Raises `CactusError` if the daemon went back to the last good bundle."""
    store, deadline = BundleStore(state_dir), time.monotonic() + seconds
    cameras = running_cameras(state_dir)
    if cameras is None:
        return f"No daemon is running on {state_dir}; the next one to start there will try it."
    say("The self-test passed. Waiting for the daemon to try the bundle.")
    while True:
        index = store.read()
        slots = [index.slot(name) for name in ([camera] if camera else cameras)]
        for slot in slots:
            if not slot.history or slot.history[-1].sha256 != sha256:
                raise CactusError(slot.failure or "another install or a rollback has replaced the bundle")
        if all(slot.history[-1].proven for slot in slots):
            return "The daemon is tracking with it."
        if time.monotonic() >= deadline:
            return "It is still on trial; the daemon will go back by itself if it fails."
        time.sleep(0.2)


def roll_back(state_dir: Path, camera: str | None) -> list[str]:
    """A sentence for each camera that changed."""
    _check_target(state_dir, camera)
    store = BundleStore(state_dir)
    store.roll_back(camera)
    slots = {name: slot for name, slot in store.read().slots.items() if camera in (None, name)}
    return [
        f"{name or ('Every other camera' if len(slots) > 1 else 'Every camera')} now has "
        + (f"bundle {slot.history[-1].sha256[:12]}." if slot.history else "the bundle of its config.")
        for name, slot in slots.items()
    ]


def _check_target(state_dir: Path, camera: str | None) -> None:
    if state_dir.exists() and state_dir.stat().st_uid != os.geteuid():
        raise CactusError(f"{state_dir} belongs to {state_dir.owner()}; run this as that user, as the daemon does")
    cameras = running_cameras(state_dir)
    if camera == "":
        raise CactusError("--camera needs a name")
    if camera and cameras is not None and camera not in cameras:
        raise CactusError(f"the daemon has no camera {camera!r}, only {', '.join(map(repr, cameras))}")

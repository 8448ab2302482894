"""The state folder, which has one daemon. Its lock file also tells other commands which cameras that has."""

import contextlib
import json
import os
from pathlib import Path

from cactus_edge.errors import CactusError

STATE_IN_HOME = ".local/state/cactus-edge"
LOCK_NAME = "daemon.lock"


def default_state_dir() -> Path:
    """XDG_STATE_HOME is not heeded: systemd, ssh and a desktop would each set it otherwise, and must agree."""
    return Path.home() / STATE_IN_HOME


class StateLock:
    def __init__(self, state_dir: Path) -> None:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._descriptor = os.open(state_dir / LOCK_NAME, os.O_RDWR | os.O_CREAT, 0o644)
        try:
            os.lockf(self._descriptor, os.F_TLOCK, 0)
        except OSError as error:
            self.close()
            raise CactusError(
                f"another daemon is using {state_dir}; stop it, or give this one a --state-dir"
            ) from error

    def name_cameras(self, names: list[str]) -> None:
        with contextlib.suppress(OSError):  # a full disk must not keep the daemon from starting
            os.ftruncate(self._descriptor, os.pwrite(self._descriptor, json.dumps(names).encode(), 0))

    def close(self) -> None:
        os.close(self._descriptor)


def running_cameras(state_dir: Path) -> list[str] | None:
    """None if no other process runs a daemon there."""
    with contextlib.suppress(FileNotFoundError, ValueError), (state_dir / LOCK_NAME).open("rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return json.load(file)
    return None

"""Events as JSON Lines, from a thread of their own, so that a reader who stops reading holds up nothing else."""

import errno
import os
import queue
import threading
from pathlib import Path

from cactus_edge.counting.events import Event, encode

STDOUT = "-"
MOST_WAITING = 10_000
LARGEST_FILE = 50_000_000
"""Bytes, at which the file becomes NAME.1 and a new one begins."""


class JsonLines(threading.Thread):
    def __init__(self, target: str) -> None:
        super().__init__(name="events", daemon=True)
        self.target, self.hung_up, self.lost = target, False, 0
        self._trouble: str | None = None
        self._waiting: queue.Queue[Event | None] = queue.Queue()

    @property
    def fault(self) -> str | None:
        return "nothing reads the JSON Lines" if self._waiting.qsize() >= MOST_WAITING else self._trouble

    def add(self, events: list[Event]) -> None:
        for event in events:
            if self._waiting.qsize() < MOST_WAITING:
                self._waiting.put(event)
            else:
                self.lost += 1

    def finish(self) -> None:
        self._waiting.put(None)

    def run(self) -> None:
        while event := self._waiting.get():
            try:
                self._write(encode(event) + b"\n")
                self._trouble = None
            except OSError as error:
                self.lost += 1
                self.hung_up = isinstance(error, BrokenPipeError)
                self._trouble = f"cannot write the JSON Lines to {self.target}: {error.strerror}"

    def _write(self, line: bytes) -> None:
        if self.target == STDOUT:
            while line:
                line = line[os.write(1, line) :]
            return
        path = Path(self.target)
        if path.is_file() and path.stat().st_size > LARGEST_FILE:
            path.replace(f"{path}.1")
        with path.open("ab", buffering=0) as file:
            if (written := file.write(line)) < len(line):  # half a line would spoil the next one too
                file.truncate(file.tell() - written)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

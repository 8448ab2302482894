"""One source's newest frames, from a reader that is replaced whenever it hangs or dies."""

import collections
import contextlib
import logging
import os
import select
import signal
import socket
import subprocess
import sys
import time
from typing import Any

from cactus_edge.capture.protocol import LONGEST_MESSAGE, SLOTS, Down, Notice, Ready, decode, encode, map_ring
from cactus_edge.config import Camera
from cactus_edge.errors import CactusError
from cactus_edge.media.buffers import BufferPool
from cactus_edge.media.frames import Frame
from cactus_edge.uptime import uptime

LONGEST_WAITING = 2
"""Frames that may wait their turn, since networks deliver in bursts. With more, all but the newest are dropped."""
# In seconds.
OPENING_DEADLINE = 45.0
"""For a reader to give a first frame or a reason: more than its longest pause and a slow key frame together."""
GRACE = 1.0
"""For a reader to notice a silent source by itself, which is quicker than starting another."""
RESPAWN_PAUSE = 1.0


class Feed:
    """Use it from one thread; others may read the public attributes."""

    def __init__(self, camera: Camera) -> None:
        self.fault: str | None = None
        """Why there are no frames."""
        self.flowing = self.ended = False
        self.dropped = self.outages = 0
        self.arrived = 0.0
        """The uptime at which the last frame that `take` gave reached this machine."""
        self._camera = camera
        self._patience = OPENING_DEADLINE if camera.kind == "file" else camera.timeout + GRACE
        self._patience += 1 / camera.max_fps if camera.max_fps else 0
        self._waiting: collections.deque[Ready] = collections.deque()
        self._reader: subprocess.Popen[bytes] | None = None
        self._ring: Any = None
        self._deadline = self._seconds = 0.0

    def take(self, timeout: float) -> Frame | None:
        """The next frame, which is the caller's to keep, or None if there is none yet."""
        if self._reader is None:
            if self.ended or uptime() < self._deadline:
                time.sleep(timeout)
                return None
            self._spawn()
        self._listen(0 if self._waiting else timeout)
        while self._waiting:
            if len(self._waiting) > LONGEST_WAITING:
                self._drop(len(self._waiting) - 1)
            ready = self._waiting.popleft()
            image = self._copy(ready)
            self._listen(0)
            if self._newest - ready.serial < SLOTS - 1:  # or else the reader may have been writing over it
                self.arrived, self._seconds = ready.arrived, max(ready.seconds, self._seconds + 1e-4)
                return Frame(ready.number, self._seconds, image)
            self.dropped += 1
        if self._last_word:
            self._went_down(self._last_word)
        elif uptime() > self._deadline:
            self._went_down(Down("no frame came in time"), stuck=True)
        return None

    def first(self) -> Frame:
        """The next frame, or a `CactusError` that says why the source gives none."""
        while (frame := self.take(0.2)) is None:
            if self.fault or self.ended:
                raise CactusError(self.fault or "the file has ended")
        return frame

    def close(self) -> None:
        if self._reader:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._reader.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):  # a driver can hold even a killed process
                self._reader.wait(0.5)
            self._link.close()
            os.close(self._memory)
            self._reader = self._ring = None
        self._waiting.clear()
        self.flowing = False

    def _spawn(self) -> None:
        self._deadline = uptime() + RESPAWN_PAUSE
        with contextlib.ExitStack() as on_failure:
            self._link, far_end = socket.socketpair(type=socket.SOCK_SEQPACKET)
            on_failure.enter_context(self._link)
            with far_end:
                self._memory = os.memfd_create("frames")
                on_failure.callback(os.close, self._memory)
                self._link.send(encode(self._camera))
                shared = far_end.fileno(), self._memory
                self._reader = subprocess.Popen(
                    [sys.executable, "-P", "-m", "cactus_edge.capture.reader", *map(str, shared)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=shared,
                    env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
                    process_group=0,  # so that Ctrl-C passes it by, and a camera program dies with it
                )
            on_failure.pop_all()
        self._poller = select.poll()
        self._poller.register(self._link, select.POLLIN)
        self._last_word: Down | None = None
        self._newest, self._died, self._deadline = 0, False, uptime() + OPENING_DEADLINE

    def _listen(self, timeout: float) -> None:
        """Take in the reader's messages, as far as one that says that the source is down."""
        while not self._last_word and self._poller.poll(1000 * timeout):
            timeout, packet = 0, b""
            with contextlib.suppress(ConnectionResetError):
                packet = self._link.recv(LONGEST_MESSAGE)
            self._died = not packet
            message = decode(packet) if packet else Down("the decoder crashed")
            if isinstance(message, Notice):
                logging.getLogger(__name__).warning("%s", message.text)
            elif isinstance(message, Down):
                self._last_word = message
                if not message.ended:  # the next opening may lay the ring out anew
                    self._drop(len(self._waiting))
                    self._newest += SLOTS
            else:
                self._waiting.append(message)
                self._newest, self._deadline = message.serial, uptime() + self._patience
                self.flowing, self.fault = True, None

    def _went_down(self, word: Down, stuck: bool = False) -> None:
        self.outages += self.flowing and not word.ended
        self.flowing, self.ended, self.fault, self._last_word = False, word.ended, word.reason or None, None
        self._deadline = uptime() + OPENING_DEADLINE
        if stuck or self._died or word.ended:
            self.close()
            self._deadline = uptime() + RESPAWN_PAUSE * (not stuck)

    def _drop(self, count: int) -> None:
        self.dropped += count
        for _ in range(count):
            self._waiting.popleft()

    def _copy(self, ready: Ready) -> Any:
        if self._ring is None or self._ring.shape[1:] != ready.shape:
            self._ring = map_ring(self._memory, ready.shape)
            self._pool = BufferPool(self._ring[0])
        image = self._pool.take()
        image[...] = self._ring[ready.serial % SLOTS]
        return image

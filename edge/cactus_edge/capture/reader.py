"""The process that reads one source, for ever. Its settings come down the socket, where `ps` cannot see a password."""

import collections
import logging
import os
import re
import resource
import signal
import socket
import sys
import threading
import time
from contextlib import closing

import cv2
import msgspec

from cactus_edge.capture.protocol import LONGEST_MESSAGE, SLOTS, Down, Notice, Ready, encode, map_ring
from cactus_edge.capture.sources import Frames, open_frames
from cactus_edge.config import Camera
from cactus_edge.errors import CactusError

FIRST_PAUSE, LONGEST_PAUSE = 0.2, 1.0
REFUSED_PAUSE = 30.0
"""Seconds after a wrong password, since cameras lock an account that keeps trying."""
WRONG_PASSWORD = "the user name or password was refused"
CAUSES = {
    r"401\W*Unauthorized": WRONG_PASSWORD,
    r"403\W*Forbidden": "access is forbidden",
    r"404\W*Not Found": "the server has no stream at that path",
    "Connection refused": "the connection was refused",
    "Failed to resolve": "the host name is unknown",
    "No route to host": "the host cannot be reached",
    "Network is unreachable": "the host cannot be reached",
    "timed out": "the server does not answer",
}
"""FFmpeg's words, which its releases punctuate differently, and ours. Its own lines may quote a URL's password."""


class NativeOutput:
    """The last that FFmpeg or a camera program printed."""

    def __init__(self) -> None:
        source, sink = os.pipe()
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        self._chunks: collections.deque[bytes] = collections.deque(maxlen=8)
        threading.Thread(target=self._collect, args=[source], daemon=True).start()

    def _collect(self, source: int) -> None:
        while chunk := os.read(source, 4096):
            self._chunks.append(chunk)

    def explain(self, camera: Camera) -> str:
        text = b"".join(self._chunks.popleft() for _ in range(len(self._chunks))).decode(errors="replace").strip()
        if camera.kind == "stream":
            return next((cause for words, cause in CAUSES.items() if re.search(words, text)), "")
        return text.rpartition("\n")[2][:200] if camera.kind in ("command", "csi") else ""


class WarningRelay(logging.Handler):
    def __init__(self, link: socket.socket) -> None:
        super().__init__(logging.WARNING)
        self._link = link

    def emit(self, record: logging.LogRecord) -> None:
        self._link.send(encode(Notice(record.getMessage())))


class Sender:
    def __init__(self, link: socket.socket, memory: int, max_fps: float | None) -> None:
        self._link, self._memory, self._period = link, memory, 1 / max_fps if max_fps else 0
        self._number = self.serial = 0

    def send(self, frames: Frames) -> None:
        ring, due = None, 0.0
        for seconds, arrived, retrieve in frames:
            self._number += 1
            if self._period and seconds < due - self._period / 4:
                continue
            due = max(due + self._period, seconds + self._period / 2)
            slot = None if ring is None else ring[self.serial % SLOTS]
            image = retrieve(slot)
            if image is None:
                raise CactusError("a frame cannot be decoded")
            if slot is None:
                ring = map_ring(self._memory, image.shape)
                slot = ring[self.serial % SLOTS]
            if image.shape != slot.shape:
                raise CactusError("the picture changed size")
            if image is not slot:
                slot[...] = image
            self._link.send(encode(Ready(self.serial, self._number, seconds, arrived, image.shape)))
            self.serial += 1


def _die_with_parent(link: socket.socket) -> None:
    """Even after `kill -9`, and even if the decoder hangs. The group includes a camera program."""
    try:
        link.recv(1)
    finally:
        os.killpg(0, signal.SIGKILL)


def main() -> None:
    link, memory = socket.socket(fileno=int(sys.argv[1])), int(sys.argv[2])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold pictures and the password
    camera = msgspec.msgpack.decode(link.recv(LONGEST_MESSAGE), type=Camera)
    threading.Thread(target=_die_with_parent, args=[link]).start()
    cv2.setNumThreads(1)
    logging.getLogger("cactus_edge").addHandler(WarningRelay(link))
    os.environ.pop("OPENCV_FFMPEG_LOGLEVEL")  # FFmpeg's errors are the only word on why a stream failed
    output, sender, pause = NativeOutput(), Sender(link, memory, camera.max_fps), FIRST_PAUSE
    while True:
        sent, failure = sender.serial, ""
        try:
            with closing(open_frames(camera)) as frames:
                sender.send(frames)
        except CactusError as error:
            failure = str(error)
        except OSError as error:
            failure = f"{error.filename}: {error.strerror}"
        except Exception as error:
            failure = f"the decoder failed ({type(error).__name__})"
        time.sleep(0.05)  # for the last of the output to be collected
        cause = output.explain(camera)
        ended = camera.kind == "file" or not failure
        link.send(encode(Down(f"{failure}: {cause}" if failure and cause else failure, ended)))
        if ended:
            return
        pause = FIRST_PAUSE if sender.serial > sent else min(2 * pause, LONGEST_PAUSE)
        time.sleep(REFUSED_PAUSE if cause == WRONG_PASSWORD else pause)


if __name__ == "__main__":
    main()

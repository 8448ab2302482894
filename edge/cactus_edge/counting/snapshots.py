"""Each track's best picture, and a folder that keeps the newest of them within a quota."""

import collections
import logging
import re
import threading
from collections.abc import Sequence
from pathlib import Path

import cv2

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.media.frames import Image

CONTEXT = 0.25
"""Of the box, added on each side."""
LONGEST_SIDE = 640
IMPROVEMENT = 1.1
"""A view must be this much better to be worth a copy."""
BLOCK = 4096
"""Bytes. A file takes up whole blocks."""
_OWN_NAME = re.compile(r"\d{10}-track\d+\.jpg")


class BestView:
    """The crop in which an object was largest and surest, and whole if it ever was."""

    def __init__(self) -> None:
        self.picture: Image | None = None
        self._merit = (False, 0.0)

    def offer(self, image: Image, box: Sequence[float], confidence: float, whole: bool) -> None:
        left, top, right, bottom = box
        across, down = CONTEXT * (right - left), CONTEXT * (bottom - top)
        merit = confidence * across * down
        if (whole, merit / IMPROVEMENT) > self._merit:
            rows = slice(max(round(top - down), 0), max(round(bottom + down), 0))
            crop = image[rows, max(round(left - across), 0) : max(round(right + across), 0)]
            if crop.size:
                step = -(-max(crop.shape) // LONGEST_SIDE)
                self.picture, self._merit = crop[::step, ::step].copy(), (whole, merit)


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()


class SnapshotFolder:
    """Files are numbered, so that the oldest goes first whatever the clock said. Others' files are left alone."""

    def __init__(self, folder: Path, quota_mb: float) -> None:
        self.folder, self.quota_mb = folder, quota_mb
        own = sorted(path for path in folder.glob("*.jpg") if _OWN_NAME.fullmatch(path.name))
        self._files = collections.deque((path.name, _on_disk(path.stat().st_size)) for path in own)
        self._bytes = sum(size for _, size in self._files)
        self._serial = int(own[-1].name[:10]) if own else 0
        self._lock = threading.Lock()

    def save(self, track: int, jpeg: bytes) -> str | None:
        """The file's name, or None if there is no room for it."""
        size = _on_disk(len(jpeg))
        if size > self.quota_mb * 1e6:
            return None
        with self._lock:
            self._serial += 1
            name = f"{self._serial:010d}-track{track}.jpg"
            try:
                self.folder.mkdir(mode=0o700, exist_ok=True)
                while self._bytes + size > self.quota_mb * 1e6:
                    (self.folder / self._files[0][0]).unlink(missing_ok=True)
                    self._bytes -= self._files.popleft()[1]
                with atomic(self.folder / name) as temporary:
                    temporary.write_bytes(jpeg)
            except (OSError, CactusError):
                logging.getLogger(__name__).warning("cannot save snapshots in %s; is the disk full?", self.folder)
                return None
            self._files.append((name, size))
            self._bytes += size
        return name


def _on_disk(size: int) -> int:
    return -(-size // BLOCK) * BLOCK

"""A video file, decoded by OpenCV's FFmpeg."""

import logging
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_edge.frame_limit import LARGEST_SIDE
from cactus_edge.media.buffers import BufferPool
from cactus_edge.media.containers import Ending, ending_of
from cactus_edge.media.depth import EightBits
from cactus_edge.media.frames import ASSUMED_FPS, EndedEarly, Frame, assume_fps, count_within, starts_too_late

log = logging.getLogger(__name__)

SUFFIXES = set(".3gp .asf .avi .flv .h264 .h265 .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .ogv .ts .webm .wmv".split())
"""By which videos are found in a folder. A file that is named is tried whatever its suffix."""
LONGEST_DAMAGE = 1000  # undecodable frames in a row that are taken for the end of the file
LENGTH_TOLERANCE = 0.5  # seconds by which the last frame may fall short of the stated length
HIGHEST_FPS = 10_000  # above this, a stated rate is the container's clock
_GREY_16 = int.from_bytes(b"Y1\x00\x10", "little")
_OTHER_DEEP_GREYS = {
    int.from_bytes(b"Y1\x00%c" % bits, order) for bits in range(9, 17) for order in ("little", "big")
} - {_GREY_16}
"""OpenCV gives these only as 8 bits."""
_BARE_STREAMS = b"\0\0\0\1", b"\xff\xd8"
"""How H.264, H.265 and MJPEG begin outside a container, as `rpicam-vid` writes them. FFmpeg makes up their rate."""
_TEXT = int.from_bytes(b"ansi", "little")  # FFmpeg plays a .txt file as a film of a terminal


def is_video(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.startswith(".")


def _open_capture(path: Path, *settings: int) -> cv2.VideoCapture:
    """One decoder thread, since more cost CPU and a frame's memory each. An absolute path is never taken for a URL."""
    return cv2.VideoCapture(ffmpeg_name(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1, *settings])


def _packet_times(path: Path) -> Iterator[float]:
    """Seconds, for each frame that the file holds, without decoding any."""
    packets = _open_capture(path, cv2.CAP_PROP_FORMAT, -1)
    try:
        while packets.grab():
            yield packets.get(cv2.CAP_PROP_POS_MSEC) / 1000
    finally:
        packets.release()


def holds_frames(path: Path, count: int) -> bool:
    return sum(1 for _ in islice(_packet_times(path), count)) == count


def ffmpeg_name(path: Path) -> str:
    name = str(path.absolute())
    try:
        name.encode()
    except UnicodeEncodeError as error:  # OpenCV would crash
        raise CactusError(f"{name!a} is not a UTF-8 name; rename it") from error
    return name


class VideoFile:
    """Upright frames with the file's own timestamps, or with those of `fps` if it is given."""

    def __init__(self, path: Path, frames: range, fps: float | None) -> None:
        with path.open("rb") as file:
            if not (head := file.read(4)):
                raise CactusError(f"{path} is empty")
        self._path, self._frames, self._fixed_rate = path, frames, fps is not None
        self._capture = capture = _open_capture(path)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        width, height = capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        if max(width, height) > LARGEST_SIDE:
            self.close()
            raise CactusError(f"{path} is {width:.0f}x{height:.0f}, and the limit is {LARGEST_SIDE} pixels a side")
        if (pixels := capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT)) in _OTHER_DEEP_GREYS:
            log.warning("only the top 8 bits of %s are read; save faint thermal video as gray16le", path)
        elif pixels == _GREY_16:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # FFmpeg would keep the high byte, where thermal video is flat
        stated_fps = capture.get(cv2.CAP_PROP_FPS)
        self._stated_length = max(0, int(capture.get(cv2.CAP_PROP_FRAME_COUNT)))
        if head.startswith(_BARE_STREAMS) and (stated_fps, self._stated_length) == (ASSUMED_FPS, 0):
            stated_fps = 0
        self._number, self._seconds = 0, -1.0  # of the frame last grabbed
        self._decoded = 0
        self._period = 1 / stated_fps if 0 < stated_fps <= HIGHEST_FPS else 0.0
        if capture.get(cv2.CAP_PROP_FOURCC) == _TEXT or not self._grab():
            self.close()
            cut = ending_of(path) in (Ending.CUT, Ending.SUSPECT)
            raise CactusError(f"{path} cannot be decoded: it is {'cut short' if cut else 'damaged, or not a video'}")
        self.fps = fps or (stated_fps if self._period else assume_fps(path))
        self._period = self._period or 1 / self.fps
        first = self._retrieve()
        self._eight_bits = EightBits(first)
        self._buffers = BufferPool(first)
        self.size: tuple[int, int] = first.shape[1], first.shape[0]
        self.count = count_within(frames, self._stated_length) or None

    def __iter__(self) -> Iterator[Frame]:
        while self._number < self._frames.stop:
            if self._number >= self._frames.start:  # earlier frames are decoded too, as seeking is not exact
                seconds = (self._number - 1) / self.fps if self._fixed_rate else self._seconds
                yield Frame(self._number, seconds, self._eight_bits(self._retrieve(self._buffers.take())))
            if self._number == self._frames[-1]:
                return
            if not self._grab():
                self._check_complete()
                return

    def close(self) -> None:
        self._capture.release()

    def _grab(self) -> bool:
        """Decode the next frame. A damaged one fails just as the end of the file does, so look beyond it."""
        lost = next((lost for lost in range(LONGEST_DAMAGE) if self._capture.grab()), None)
        if lost is None:
            return False
        if lost and self._number == self._decoded:  # say so once
            log.warning("%s is damaged near frame %d; skipping what cannot be decoded", self._path, self._number + 1)
        self._number += lost + 1
        self._decoded += 1
        stamp = max(0.0, self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
        self._seconds = stamp if stamp > self._seconds else self._seconds + self._period
        return True

    def _retrieve(self, into: NDArray[Any] | None = None) -> NDArray[Any]:
        converted, image = self._capture.retrieve(into)
        if not converted:
            raise EndedEarly(f"{self._path} cannot be decoded at frame {self._number}")
        return image

    def _check_complete(self) -> None:
        """Compare with the header by time as well as by count, which is only a guess when the rate varies."""
        path, stated, ending = self._path, self._stated_length, ending_of(self._path)
        if ending == Ending.CUT or (ending == Ending.SUSPECT and self._decoded < stated):
            raise EndedEarly(f"{path} ends early: the file is cut short")
        if ending == Ending.INTACT and self._decoded < stated:  # the picture may end before the sound
            stated = min(stated, round(max(_packet_times(path), default=0) / self._period) + 1)
        if self._decoded < stated:
            missing_seconds = (stated - 1) * self._period - self._seconds
            # A video trimmed without re-encoding holds all the frames that it counts, and hides some.
            if missing_seconds > LENGTH_TOLERANCE and (ending == Ending.INTACT or not holds_frames(path, stated)):
                raise EndedEarly(f"{path} ends early, after {self._decoded} of its {stated} frames")
            causes = "it is damaged" if self._number > self._decoded else "it is trimmed, of variable rate or damaged"
            log.warning("%s gave %d of the %d frames that its length implies: %s", path, self._decoded, stated, causes)
        if self._number < self._frames.start:
            raise starts_too_late(path, self._frames, self._number)

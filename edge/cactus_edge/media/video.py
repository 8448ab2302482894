"""Write a video file."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import cv2

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.media.frames import Image
from cactus_edge.media.video_file import ffmpeg_name, holds_frames

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".avi": "mp4v", ".mkv": "mp4v", ".webm": "VP80"}
FASTEST_FPS = 600  # MPEG-4's clock has 16 bits, and rates are kept to a hundredth


def video_codec(path: Path) -> str:
    if path.suffix.lower() not in CODECS:
        raise CactusError(f"cannot write {path}: a video's name must end in one of {', '.join(CODECS)}")
    return CODECS[path.suffix.lower()]


@contextmanager
def _stderr_discarded() -> Iterator[None]:
    usual = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(usual, 2)
        os.close(usual)


class VideoWriter:
    """`with VideoWriter(path, fps, (width, height)) as video: video.write(image)`. The file appears at the end."""

    def __init__(self, path: str | Path, fps: float, size: tuple[int, int]) -> None:
        self._path, self._size = Path(path), size
        self._fps = min(max(round(fps, 2), 0.01), FASTEST_FPS)
        self._written = 0

    def __enter__(self) -> Self:
        self._exit = ExitStack()
        self._encoder = self._exit.enter_context(self._encoding())
        return self

    def __exit__(self, *failure: Any) -> None:
        self._exit.__exit__(*failure)

    def write(self, image: Image) -> None:
        width, height = self._size
        if image.shape[:2] != (height, width):
            raise ValueError(f"an image of shape {image.shape} does not fit a {width}x{height} video")
        colour = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        if width % 2 or height % 2:  # the codecs need even sizes, and OpenCV would crop
            colour = cv2.copyMakeBorder(colour, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        self._encoder.write(colour)
        self._written += 1

    @contextmanager
    def _encoding(self) -> Iterator[cv2.VideoWriter]:
        codec = cv2.VideoWriter.fourcc(*video_codec(self._path))
        width, height = self._size
        with atomic(self._path) as temporary:
            even_size = width + width % 2, height + height % 2
            with _stderr_discarded():  # for every WebM file, OpenCV prints that its codec is "not supported"
                encoder = cv2.VideoWriter(ffmpeg_name(temporary), cv2.CAP_FFMPEG, codec, self._fps, even_size)
            try:
                if not encoder.isOpened():
                    raise CactusError(f"cannot write {self._path}: no encoder for {width}x{height} video")
                yield encoder
            finally:
                encoder.release()
            if not holds_frames(temporary, self._written):  # OpenCV does not report failed writes
                raise CactusError(f"cannot write {self._path}: frames were lost; is the disk full?")

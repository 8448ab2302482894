"""A folder of images, read as a video."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_edge.frame_limit import LARGEST_SIDE
from cactus_edge.media.depth import EightBits
from cactus_edge.media.frames import EndedEarly, Frame, assume_fps, count_within, starts_too_late
from cactus_edge.media.seqinfo import LONGEST_INFO, SequenceInfo
from cactus_edge.media.video_file import is_video

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


class ImageFolder:
    """The images in natural order (2 before 10). The first is frame 1, whatever its name."""

    def __init__(self, path: Path, frames: range, fps: float | None) -> None:
        folder, stated_fps = _read_seqinfo(path)
        self.files = sorted(filter(_is_image, folder.iterdir()), key=_natural_order)
        if not self.files and any(map(is_video, folder.iterdir())):
            raise CactusError(f"{folder} holds videos, not images; name one, or track all with `cactus track -o DIR`")
        if not self.files:
            raise CactusError(f"{folder} holds no images; name a video file or a folder of images")
        if frames.start > len(self.files):
            raise starts_too_late(path, frames, len(self.files))
        first = _decode(self.files[0])
        self._frames = frames
        self._depth, self._eight_bits = first.dtype, EightBits(first)
        self.fps = fps or stated_fps or assume_fps(path)
        self.size: tuple[int, int] = first.shape[1], first.shape[0]
        self.count: int | None = count_within(frames, len(self.files))

    def __iter__(self) -> Iterator[Frame]:
        for number, file in zip(self._frames, self.files[self._frames.start - 1 :], strict=False):
            image = _decode(file)
            height, width = image.shape[:2]
            if (width, height) != self.size:
                raise EndedEarly(f"{file} is {width}x{height}, but the first image is {self.size[0]}x{self.size[1]}")
            if image.dtype != self._depth:  # no one stretch suits both
                raise EndedEarly(f"{file} holds {image.dtype} values, but the first image holds {self._depth}")
            yield Frame(number, (number - 1) / self.fps, self._eight_bits(image))


def folder_files(path: Path) -> list[Path]:
    """All that `ImageFolder` may read."""
    folder = path
    with suppress(CactusError):  # opening it will say what is wrong
        folder = _read_seqinfo(path)[0]
    return [*_seqinfo_files(path), *sorted(filter(_is_image, folder.iterdir()))]


def _seqinfo_files(path: Path) -> list[Path]:
    return [file for folder in (path, path.resolve().parent) if (file := folder / "seqinfo.ini").is_file()]


def _is_image(file: Path) -> bool:
    return file.suffix.lower() in SUFFIXES and not file.name.startswith(".")  # macOS leaves ._name.jpg on shared disks


def _natural_order(file: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", file.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], file.name


def _decode(file: Path) -> NDArray[Any]:
    data = np.fromfile(file, np.uint8)  # cv2.imread cannot open every name on Windows
    try:
        image = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) if len(data) else None
    except cv2.error as error:
        raise EndedEarly(f"{file} cannot be decoded as an image of up to {LARGEST_SIDE} pixels a side") from error
    if image is None:
        raise EndedEarly(f"{file} cannot be decoded as an image")
    return image


def _read_seqinfo(path: Path) -> tuple[Path, float | None]:
    """The images' folder and their rate, where `path` is a MOTChallenge sequence or its folder of images."""
    for file in _seqinfo_files(path):
        with file.open("rb") as stream:
            info = SequenceInfo(file, stream.read(LONGEST_INFO + 1))
        images = path / (info.text("imDir") or "img1")
        return (images if images.is_dir() else path), info.number("frameRate")
    return path, None

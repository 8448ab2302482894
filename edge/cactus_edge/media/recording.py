"""A recording: lossless frames, their times, and fingerprints of what a tracker made of them.

Video decoders differ between processors, so a run is repeated elsewhere from one of these, and not from the video.
"""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, BinaryIO

import cv2
import msgspec
import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.manifest import check_version
from cactus_edge.media.frames import ASSUMED_FPS, Frame, starts_too_late

FORMAT_VERSION = 1
SUFFIX, HEADER = ".rec", "recording.json"
LARGEST_MEMBER = 256 << 20
MOST_PIXELS = 1 << 26


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The arguments of `Tracker` that its tracks depend on."""

    fps: float | None = None
    object_size: float | None = None
    everything: bool = False
    max_objects: int | None = None


class Entry(msgspec.Struct, frozen=True, array_like=True):
    number: int
    seconds: float
    state: int
    """The tracker's fingerprint after this frame."""


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format_version: int
    arithmetic: int
    """The revision of the tracker's arithmetic that the fingerprints are of."""
    networks: int
    """The fingerprint of the bundle's graphs."""
    options: Options
    frames: Annotated[list[Entry], msgspec.Meta(min_length=1)]


class RecordingWriter:
    def __init__(self, file: Path | BinaryIO) -> None:
        self._archive = zipfile.ZipFile(file, "w")
        self._entries: list[Entry] = []

    def write(self, frame: Frame, state: int) -> None:
        self._archive.writestr(zipfile.ZipInfo(f"{frame.number}.png"), cv2.imencode(".png", frame.image)[1].tobytes())
        self._entries.append(Entry(frame.number, frame.seconds, state))

    def close(self, arithmetic: int, networks: int, options: Options) -> None:
        header = Header(FORMAT_VERSION, arithmetic, networks, options, self._entries)
        self._archive.writestr(zipfile.ZipInfo(HEADER), msgspec.json.encode(header), zipfile.ZIP_DEFLATED)
        self._archive.close()


class Recording:
    """A source of frames, like a video."""

    def __init__(self, file: Path | BinaryIO, name: Path, frames: range = range(1, 1 << 62)) -> None:
        self._name = name
        with self._reading():
            self._archive = zipfile.ZipFile(file)
            document = self._member(HEADER)
            check_version(document, FORMAT_VERSION, name)
            self.header = msgspec.json.decode(document, type=Header)
        self.entries = [entry for entry in self.header.frames if entry.number in frames]
        if not self.entries:
            raise starts_too_late(name, frames, self.header.frames[-1].number)
        height, width = self._image(self.entries[0]).shape[:2]
        self.size, self.fps = (width, height), self.header.options.fps or ASSUMED_FPS
        self.count: int | None = len(self.entries)

    def __iter__(self) -> Iterator[Frame]:
        return (Frame(entry.number, entry.seconds, self._image(entry)) for entry in self.entries)

    def close(self) -> None:
        self._archive.close()

    def _member(self, name: str) -> bytes:
        if self._archive.getinfo(name).file_size > LARGEST_MEMBER:
            raise ValueError(f"{name} is larger than {LARGEST_MEMBER >> 20} MB")
        return self._archive.read(name)

    def _image(self, entry: Entry) -> np.ndarray:
        with self._reading():
            png = self._member(f"{entry.number}.png")
            sound = png[12:16] == b"IHDR" and int.from_bytes(png[16:20]) * int.from_bytes(png[20:24]) <= MOST_PIXELS
            image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYCOLOR) if sound else None
            if image is None:
                raise ValueError(f"frame {entry.number} is not a PNG picture of at most {MOST_PIXELS:,} pixels")
            return image

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
            raise CactusError(f"{self._name}: is damaged, or is not a recording: {error}") from error

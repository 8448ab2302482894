"""A recording: lossless frames, their times, and fingerprints of what a tracker made of them.

Video decoders differ between processors, so a run is repeated elsewhere from one of these, and not from the video.
"""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Annotated, BinaryIO

import cv2
import msgspec
import numpy as np
from msgspec import Meta

from cactus_edge.errors import CactusError
from cactus_edge.manifest import check_version
from cactus_edge.media.frames import ASSUMED_FPS, Frame, Image, starts_too_late
from cactus_edge.zips import Unsound, Zip, reading

FORMAT_VERSION = 2
SUFFIX, HEADER = ".rec", "recording.json"
LARGEST_MEMBER = 256 << 20
MOST_PIXELS = 1 << 26
MOST_FRAMES = 1_000_000
KEY_INTERVAL = 100
"""Frames from one PNG to the next. Those between are differences, which cost a fifth as much to write."""
ENTRY_BYTES = 80
"""The most that a frame adds to the header."""
RAW_DEFLATE = -15
PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


class Options(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The arguments of `Tracker` that its tracks depend on."""

    fps: Annotated[float, Meta(ge=0.001, le=100_000)] | None = None
    object_size: float | None = None
    everything: bool = False
    max_objects: int | None = None


class Entry(msgspec.Struct, frozen=True, array_like=True):
    number: Annotated[int, Meta(ge=1, le=1 << 53)]
    seconds: Annotated[float, Meta(ge=-1e12, le=1e12)]
    state: int
    """The tracker's fingerprint after this frame."""


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format_version: int
    arithmetic: int
    """The revision of the tracker's arithmetic that the fingerprints are of."""
    networks: int
    """The fingerprint of the bundle's graphs."""
    options: Options
    frames: Annotated[list[Entry], Meta(min_length=1)]


class RecordingWriter:
    def __init__(self, file: Path | BinaryIO, key_interval: int) -> None:
        self._archive, self._key_interval = zipfile.ZipFile(file, "w"), key_interval
        self._entries: list[Entry] = []
        self._before: Image = np.zeros(0, np.uint8)

    def write(self, frame: Frame, state: int) -> None:
        image = frame.image
        if len(self._entries) == MOST_FRAMES:
            raise CactusError(f"a recording holds at most {MOST_FRAMES:,} frames; choose fewer with --frames")
        if image.shape[0] * image.shape[1] > MOST_PIXELS:
            raise CactusError(f"a recording's frames have at most {MOST_PIXELS:,} pixels")
        if len(self._entries) % self._key_interval and image.shape == self._before.shape:
            from isal import isal_zlib  # deflates three times as fast as zlib, and zlib reads it

            name, content = f"{frame.number}.delta", isal_zlib.compress((image - self._before).data, 1, RAW_DEFLATE)
        else:
            name, content = f"{frame.number}.png", cv2.imencode(".png", image)[1].tobytes()
        self._archive.writestr(zipfile.ZipInfo(name), content)
        self._entries.append(Entry(frame.number, frame.seconds, state))
        self._before = image

    def close(self, arithmetic: int, networks: int, options: Options) -> None:
        header = Header(FORMAT_VERSION, arithmetic, networks, options, self._entries)
        self._archive.writestr(zipfile.ZipInfo(HEADER), msgspec.json.encode(header), zipfile.ZIP_DEFLATED)
        self._archive.close()


class Recording:
    """A source of frames, like a video."""

    def __init__(
        self, file: Path | BinaryIO, name: Path, frames: range = range(1, 1 << 62), most_pixels: int = MOST_PIXELS
    ) -> None:
        self._name = name
        with reading(name, "recording"):
            self._archive = Zip(file, MOST_FRAMES)
            document = self._archive.read(HEADER, 4096 + ENTRY_BYTES * len(self._archive.sizes))
            check_version(document, FORMAT_VERSION, name)
            self.header = msgspec.json.decode(document, type=Header)
            if any(a.number >= b.number or a.seconds > b.seconds for a, b in pairwise(self.header.frames)):
                raise Unsound("its frames are not in order")
            self.entries = [entry for entry in self.header.frames if entry.number in frames]
            if not self.entries:
                raise starts_too_late(name, frames, self.header.frames[-1].number)
            self._lead_in: list[Entry] = []
            """The frames from the last PNG to the first that is wanted."""
            for entry in self.header.frames[: self.header.frames.index(self.entries[0]) + 1]:
                if not self._is_difference(entry):
                    self._lead_in.clear()
                self._lead_in.append(entry)
            self.size = width, height = self._png(self._lead_in[0])[1]
            if not 0 < width * height <= most_pixels:
                raise Unsound(f"its frames are {width}x{height}, and the limit is {most_pixels:,} pixels")
        self.fps = self.header.options.fps or ASSUMED_FPS
        self.count: int | None = len(self.entries)

    def __iter__(self) -> Iterator[Frame]:
        image: Image = np.zeros(0, np.uint8)
        for entry in self._lead_in[:-1] + self.entries:
            with reading(self._name, "recording"):
                if self._is_difference(entry):
                    image += self._difference(entry, image)
                else:
                    image = self._picture(entry)
            if entry.number >= self.entries[0].number:
                yield Frame(entry.number, entry.seconds, image.copy())

    def close(self) -> None:
        self._archive.close()

    def _png(self, entry: Entry) -> tuple[bytes, tuple[int, int]]:
        """With its size. OpenCV would decode any format, and any chunk: compressed text, or an animation."""
        png = self._archive.read(f"{entry.number}.png", LARGEST_MEMBER)
        at = len(PNG_START) + 17
        for _ in range(1 + len(png) // 1024):  # libpng fills 8 kB chunks
            if png[at + 4 : at + 8] != b"IDAT":
                break
            at += 12 + int.from_bytes(png[at : at + 4])
        if not png.startswith(PNG_START) or png[at : at + 8] != b"\0\0\0\0IEND":
            raise Unsound(f"frame {entry.number} is not a plain PNG picture")
        return png, struct.unpack_from(">II", png, len(PNG_START))

    def _picture(self, entry: Entry) -> np.ndarray:
        png, size = self._png(entry)
        image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_ANYCOLOR) if size == self.size else None
        if image is None:
            raise Unsound(f"frame {entry.number} is not a picture of {self.size[0]}x{self.size[1]}")
        return image

    def _is_difference(self, entry: Entry) -> bool:
        return f"{entry.number}.png" not in self._archive.sizes

    def _difference(self, entry: Entry, before: Image) -> Image:
        packed = self._archive.read(f"{entry.number}.delta", LARGEST_MEMBER)
        levels = zlib.decompressobj(RAW_DEFLATE).decompress(packed, before.size + 1)
        if len(levels) != before.size:
            raise Unsound(f"frame {entry.number} is not of the size of the one before")
        return np.frombuffer(levels, np.uint8).reshape(before.shape)

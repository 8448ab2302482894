"""Whether a video file has all its bytes. OpenCV takes the end of a cut file for the end of the video."""

import os
from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide")
_MATROSKA, _SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
_TS_SYNC = b"\x47"
_TS_PACKETS = (188, 0), (192, 4)
"""Length, and place of the sync byte: plain, and as camcorders write them."""


def is_cut(path: Path, frames_missing: bool) -> bool:
    """Whether the container runs past the end of the file. False where it does not say."""
    with path.open("rb") as file:
        head, size = file.read(1024), file.seek(0, os.SEEK_END)
        if head[4:8] in _MP4_BOXES:
            return _mp4_is_cut(file, size)
        if head.startswith(b"RIFF"):  # cheap cameras get this length wrong, so it only confirms a loss
            return frames_missing and _avi_is_cut(file, size)
        if head.startswith(_MATROSKA) and _SEGMENT in head[:-12]:
            return _segment_end(head) > size
        for length, sync in _TS_PACKETS:
            if head[sync::length][:5] == _TS_SYNC * 5:
                return _read(file, size - size % length + sync, 1) == _TS_SYNC
    return False


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(place)
    return file.read(count)


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    place = 0
    while len(box := _read(file, place, 16)) >= 8:
        length = int.from_bytes(box[8:] if int.from_bytes(box[:4]) == 1 else box[:4])
        if length < 8 or place + length > size:
            return length >= 8 and box[4:8] in _MP4_BOXES  # makers append data of their own
        place += length
    return False


def _avi_is_cut(file: BinaryIO, size: int) -> bool:
    place = 0
    while (chunk := _read(file, place, 8)).startswith(b"RIFF") and chunk[4:] != b"\xff" * 4:
        place += 8 + int.from_bytes(chunk[4:], "little")
    return place > size + 8


def _segment_end(head: bytes) -> int:
    """0 for a live recording, whose length is all ones."""
    start = head.index(_SEGMENT) + len(_SEGMENT)
    width = 9 - head[start].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[start : start + width]) & unknown
    return 0 if length == unknown else start + width + length

"""Whether a video file has all its bytes. OpenCV takes the end of a cut file for the end of the video."""

import os
from enum import Enum, auto
from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"moof", b"free", b"wide")
_EBML, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_ASF_HEADER, _ASF_DATA = b"\x30\x26\xb2\x75", b"\x36\x26\xb2\x75"
_MPEG_PACK = b"\0\0\1\xba"
_LONGEST_OGG_PAGE = 65_307
_TS_SYNC = b"\x47"
_TS_PACKETS = (188, 0), (192, 4)
"""Length, and place of the sync byte: plain, and as camcorders write them."""


class Ending(Enum):
    CUT = auto()
    """The container runs past the end of the file."""
    SUSPECT = auto()
    """So it seems, but cheap cameras get this container's length wrong. It only confirms a loss of frames."""
    INTACT = auto()
    """It ends as it should, and the duration that it states may be that of its sound."""
    UNKNOWN = auto()
    """Only the count of frames can tell."""


def ending_of(path: Path) -> Ending:
    with path.open("rb") as file:
        head, size = file.read(1024), file.seek(0, os.SEEK_END)
        if head[4:8] in _MP4_BOXES:
            return _mp4(file, size)
        for mark, check in (b"RIFF", _avi), (_EBML, _matroska), (_ASF_HEADER, _asf), (b"FLV", _flv), (b"OggS", _ogg):
            if head.startswith(mark):
                return check(file, size)
        if head.startswith(b"GIF8") and _read(file, size - 1, 1) != b";":
            return Ending.CUT
        for length, sync in _TS_PACKETS:
            if head[sync::length][:5] == _TS_SYNC * 5:
                return Ending.CUT if _read(file, size - size % length + sync, 1) == _TS_SYNC else Ending.INTACT
    return Ending.INTACT if head.startswith(_MPEG_PACK) else Ending.UNKNOWN


def _read(file: BinaryIO, place: int, count: int) -> bytes:
    file.seek(max(place, 0))
    return file.read(count)


def _mp4(file: BinaryIO, size: int) -> Ending:
    """Only one in fragments has no count of its frames."""
    place, fragments = 0, False
    while len(box := _read(file, place, 16)) >= 8:
        length = int.from_bytes(box[8:] if int.from_bytes(box[:4]) == 1 else box[:4])
        if length < 8 or place + length > size:  # makers append data of their own
            return Ending.CUT if length >= 8 and box[4:8] in _MP4_BOXES else Ending.UNKNOWN
        place, fragments = place + length, fragments or box[4:8] == b"moof"
    return Ending.INTACT if fragments else Ending.UNKNOWN


def _avi(file: BinaryIO, size: int) -> Ending:
    place = 0
    while (chunk := _read(file, place, 8)).startswith(b"RIFF") and chunk[4:] != b"\xff" * 4:
        place += 8 + int.from_bytes(chunk[4:], "little")
    return Ending.SUSPECT if place > size + 8 else Ending.UNKNOWN


def _matroska(file: BinaryIO, size: int) -> Ending:
    """Steps into the segment, and into a live recording's clusters, whose length is all ones."""
    place, end = 0, size
    while place < end:
        head = _read(file, place, 12).ljust(12, b"\0")
        name = head[: 9 - head[0].bit_length()]
        if len(name) > 4 or not head[len(name)]:
            return Ending.UNKNOWN
        width = 9 - head[len(name)].bit_length()
        unknown = (1 << 7 * width) - 1
        length = int.from_bytes(head[len(name) :][:width]) & unknown
        place += len(name) + width
        if length == unknown:
            continue
        if place + length > size:
            return Ending.CUT if name in (_SEGMENT, _CLUSTER) else Ending.UNKNOWN
        place, end = (place, place + length) if name == _SEGMENT else (place + length, end)
    return Ending.INTACT


def _asf(file: BinaryIO, size: int) -> Ending:
    place = 0
    while head := _read(file, place, 24):
        length = int.from_bytes(head[16:], "little")
        if length < 24 or place + length > size:
            return Ending.CUT if length >= 24 and head.startswith(_ASF_DATA) else Ending.UNKNOWN
        place += length
    return Ending.INTACT


def _flv(file: BinaryIO, size: int) -> Ending:
    """Each tag has its content's length in its 11-byte head, and its whole length after it."""
    length = int.from_bytes(_read(file, size - 4, 4))
    return Ending.INTACT if int.from_bytes(_read(file, size - 3 - length, 3)) + 11 == length else Ending.SUSPECT


def _ogg(file: BinaryIO, size: int) -> Ending:
    """The last page has a flag that says so, and a table of the lengths of its parts."""
    _, found, page = _read(file, size - _LONGEST_OGG_PAGE, _LONGEST_OGG_PAGE).rpartition(b"OggS\0")
    parts = int.from_bytes(page[21:22])
    whole = found and len(page) >= 22 + parts + sum(page[22 : 22 + parts])
    return Ending.INTACT if whole and page[0] & 4 else Ending.CUT

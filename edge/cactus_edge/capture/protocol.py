"""What a reader tells the process that started it. Pixels go round a ring in shared memory; the rest is messages."""

import math
import mmap
import os

import msgspec
import numpy as np

from cactus_edge.media.frames import Image

SLOTS = 4
LONGEST_MESSAGE = 1 << 16


class Ready(msgspec.Struct, tag=True, array_like=True):
    """A frame is in slot `serial % SLOTS`."""

    serial: int
    number: int
    """Among all of the source's frames, those that `max_fps` skips included."""
    seconds: float
    """The uptime at which it was taken."""
    arrived: float
    shape: tuple[int, ...]


class Down(msgspec.Struct, tag=True, array_like=True):
    """The source is closed. The reader will try again, unless a file has `ended`."""

    reason: str
    ended: bool = False


class Notice(msgspec.Struct, tag=True, array_like=True):
    """A warning about a file, such as that it is damaged."""

    text: str


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Ready | Down | Notice).decode


def map_ring(memory: int, shape: tuple[int, ...]) -> Image:
    """The memory only ever grows, so an earlier mapping stays valid."""
    length = SLOTS * math.prod(shape)
    if os.fstat(memory).st_size < length:
        os.ftruncate(memory, length)
    return np.ndarray((SLOTS, *shape), np.uint8, mmap.mmap(memory, length))

"""What every source of frames gives."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError

Image = NDArray[np.uint8]
"""(height, width, 3) in BGR order, or (height, width) grey."""

ASSUMED_FPS = 25.0


class Frame(NamedTuple):
    number: int
    """Counts from 1 at the start of the file, whatever part of it is read."""
    seconds: float
    """Since the start of the file. Always increases."""
    image: Image
    """The receiver's to keep."""


class Source(Protocol):
    """Frames that can be read once, in order."""

    fps: float
    size: tuple[int, int]
    """Width and height of every frame, upright."""
    count: int | None
    """How many frames to expect, if the file says. It may be wrong."""

    def __iter__(self) -> Iterator[Frame]: ...


class EndedEarly(CactusError):
    """The source broke off. The frames that it gave before are good."""


def assume_fps(path: Path) -> float:
    logging.getLogger(__name__).warning("%s has no frame rate; assuming %g frames a second", path, ASSUMED_FPS)
    return ASSUMED_FPS


def count_within(frames: range, length: int) -> int:
    """How many of `frames` a source of `length` frames holds."""
    return len(range(frames.start, min(frames.stop, length + 1)))


def starts_too_late(path: Path, frames: range, length: int) -> CactusError:
    return CactusError(f"{path} ends at frame {length}, before frame {frames.start}")

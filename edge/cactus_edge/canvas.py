"""A frame at the working scale, made only by operations that give the same bytes on every processor."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.kernels import halving
from cactus_edge.kernels.compiler import bind
from cactus_edge.state import Array

SMALLEST_SIDE = 16
MOST_PIXELS = 960 * 540
"""The largest canvas that is chosen for a user."""


class Canvas(NamedTuple):
    luma: Array
    """uint8 (height, width)."""
    chroma: Array
    """uint8 (2, height / 2, width / 2)."""


def canvas_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """Even sides. A scale near a power of two becomes that power, which is several times quicker to reach."""
    halvings = round(math.log2(scale))
    scale = 2.0**halvings if halvings <= 0 and abs(math.log2(scale) - halvings) < 0.25 else scale
    return max(int(width * scale) // 2 * 2, SMALLEST_SIDE), max(int(height * scale) // 2 * 2, SMALLEST_SIDE)


def _halvings(frame: tuple[int, int], canvas: tuple[int, int]) -> tuple[int, bool]:
    """How often a frame can be halved, and whether that leaves the canvas, but for an odd row or column."""
    count = max(min(frame[0] // canvas[0], frame[1] // canvas[1]).bit_length() - 1, 0)
    return count, all(0 <= (side >> count) - wanted < 2 for side, wanted in zip(frame, canvas, strict=True))


def pixel_size(frame: tuple[int, int], canvas: tuple[int, int]) -> tuple[float, float]:
    """The frame's pixels across and down one of the canvas's."""
    count, exact = _halvings(frame, canvas)
    if exact:
        return 1 << count, 1 << count
    return (frame[0] >> count << count) / canvas[0], (frame[1] >> count << count) / canvas[1]


@functools.cache
def _colour_halver() -> Callable[[Array, Array], None]:
    return bind(halving.halve, pictures=(3, 3))


def _halved(frame: Array) -> Array:
    rows, columns = frame.shape[0] // 2, frame.shape[1] // 2
    if frame.shape[2:] != (3,) or columns < halving.RUN or not frame.flags.c_contiguous:
        return cv2.resize(frame[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    _colour_halver()(half := np.empty((rows, columns, 3), np.uint8), frame)
    return half


def to_canvas(frame: Array, width: int, height: int) -> Canvas:
    count, exact = _halvings((frame.shape[1], frame.shape[0]), (width, height))
    for _ in range(count):
        frame = _halved(frame)
    frame = (
        frame[:height, :width] if exact else cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    )
    planes = cv2.cvtColor(
        frame if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR), cv2.COLOR_BGR2YUV_I420
    )
    return Canvas(planes[:height], planes[height:].reshape(2, height // 2, width // 2))

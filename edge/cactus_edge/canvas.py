"""A frame at the working scale, made only by operations that give the same bytes on every processor."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.kernels import resizing
from cactus_edge.kernels.compiler import bind
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.kernels.lanes import LANES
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


def to_canvas(frame: Array, width: int, height: int) -> Canvas:
    assert width % 2 == height % 2 == 0
    count, exact = _halvings((frame.shape[1], frame.shape[0]), (width, height))
    for _ in range(count):
        frame = _halved(frame)
    if not exact:
        frame = _resampled(frame, (frame.shape[1], frame.shape[0]), (width, height))
    canvas = Canvas(np.empty((height, width), np.uint8), np.empty((2, height // 2, width // 2), np.uint8))
    _bound(resizing.split_colours, 2, 3, 2)(
        *canvas, _flat(frame if frame.shape[2:] == (3,) else cv2.merge(3 * [frame]))
    )
    return canvas


def load_kernels() -> None:
    """Those that frames of any size may need."""
    for colours in 1, 3:
        to_canvas(np.zeros((64, 64, colours), np.uint8), 20, 20)


def _flat(picture: Array) -> Array:
    return picture.reshape(len(picture), -1)


@functools.cache
def _bound(kernel: Callable[..., None], *pictures: int) -> Callable[..., None]:
    return bind(kernel, pictures=pictures)


def _halved(frame: Array) -> Array:
    rows, columns = frame.shape[0] // 2, frame.shape[1] // 2
    if columns < resizing.RUN:
        return _resampled(frame, (2 * columns, 2 * rows), (columns, rows))
    half = np.empty((rows, columns, *frame.shape[2:]), np.uint8)
    _bound(resizing.halve_colour if frame.shape[2:] == (3,) else resizing.halve_grey, 2, 2)(_flat(half), _flat(frame))
    return half


@functools.lru_cache(32)
def _places(source: int, target: int) -> Array:
    """int32 Q8: where the centres of a side's new pixels lie among its old."""
    centres = 1 / (target / source) * (np.arange(target) + 0.5) - 0.5
    return np.rint(centres.clip(0, source - 1) * PIXEL).astype(np.int32)


def _resampled(frame: Array, part: tuple[int, int], size: tuple[int, int]) -> Array:
    """The frame's top left part at a new size."""
    target = np.empty((size[1], size[0], *frame.shape[2:]), np.uint8)
    blend, line = np.zeros(frame[0].size + 2 * LANES, np.uint16), np.empty(target[0].size + LANES, np.uint8)
    resample = bind(resizing.resample, *map(_places, part, size), frame[0, 0].size, blend, line, pictures=(2, 2))
    resample(_flat(target), _flat(frame))
    return target

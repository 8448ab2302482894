"""A frame at the working scale, made only by operations that give the same bytes on every processor."""

from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.state import Array

SMALLEST_SIDE = 16


class Canvas(NamedTuple):
    luma: Array
    """uint8 (height, width)."""
    chroma: Array
    """uint8 (2, height / 2, width / 2)."""


def canvas_size(width: int, height: int, scale: float) -> tuple[int, int]:
    """Even sides. A scale near a power of two becomes that power, which is several times quicker to reach."""
    halvings = round(np.log2(scale))
    scale = 2.0**halvings if halvings <= 0 and abs(np.log2(scale) - halvings) < 0.25 else scale
    return max(int(width * scale) // 2 * 2, SMALLEST_SIDE), max(int(height * scale) // 2 * 2, SMALLEST_SIDE)


def shrink(frame: Array, width: int, height: int) -> Array:
    while frame.shape[1] >= 2 * width and frame.shape[0] >= 2 * height:
        rows, columns = frame.shape[0] // 2, frame.shape[1] // 2
        frame = cv2.resize(frame[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    if 0 <= frame.shape[1] - width < 2 and 0 <= frame.shape[0] - height < 2:
        return frame[:height, :width]
    return cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)


def to_canvas(frame: Array, width: int, height: int) -> Canvas:
    small = shrink(frame, width, height)
    planes = cv2.cvtColor(cv2.cvtColor(small, cv2.COLOR_GRAY2BGR) if small.ndim == 2 else small, cv2.COLOR_BGR2YUV_I420)
    return Canvas(planes[:height], planes[height:].reshape(2, height // 2, width // 2))

"""What a box to follow must be. Light to import, so that a command refuses a bad one at once."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from cactus_edge.errors import CactusError

MOST_TARGETS = 256
SMALLEST_FRAME = 4
"""Pixels along each side."""


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    def __str__(self) -> str:
        return ",".join(f"{value:g}" for value in self)


def as_box(values: Iterable[float | str]) -> Box:
    try:
        box = Box(*map(float, [] if isinstance(values, str) else values))
    except (TypeError, ValueError, OverflowError) as error:
        raise CactusError(f"a box is four numbers, X,Y,W,H, not {values!r:.60}") from error
    if not all(map(math.isfinite, box)):
        raise CactusError(f"the box {box} is not four finite numbers")
    if min(box.width, box.height) < 1:
        raise CactusError(f"the box {box} is empty: its width and height must be at least 1 pixel")
    return box


def check_size(width: int, height: int) -> None:
    if min(width, height) < SMALLEST_FRAME:
        raise CactusError(f"a {width}x{height} frame is too small: its sides must be at least {SMALLEST_FRAME} pixels")


def check_inside(box: Box, width: int, height: int) -> None:
    """A box may overhang the frame's edge, as long as its centre is inside."""
    check_size(width, height)
    if not (0 <= box.left + box.width / 2 <= width and 0 <= box.top + box.height / 2 <= height):
        raise CactusError(f"the box {box} has its centre outside the {width}x{height} frame; a box is X,Y,W,H")
    if box.width > 2 * width or box.height > 2 * height:
        raise CactusError(f"the box {box} is mostly outside the {width}x{height} frame")

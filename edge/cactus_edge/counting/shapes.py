"""Lines and polygons in a picture's pixels, and the state of one object towards each."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.counting.layout import Line, Point

MARGIN = 0.25
"""How far beyond a line or a zone's edge an object must be to have left it, as a share of its own extent."""
LEAST_MARGIN = 2.0
"""Pixels."""


class Sighting(NamedTuple):
    frame: int
    seconds: float
    x: float
    y: float
    """With x, the middle of the box's bottom edge: where the object stands."""
    width: float
    height: float


class Polygon:
    def __init__(self, points: tuple[Point, ...], size: tuple[int, int]) -> None:
        self._corners = (np.array(points) * size).astype(np.float32)

    def depth(self, x: float, y: float) -> float:
        """Pixels to the nearest side; negative outside."""
        return cv2.pointPolygonTest(self._corners, (x, y), True)


@dataclass(slots=True)
class Approach:
    """One object and one line."""

    side: int = 0
    """The side on which it last stood clear of the line: -1 or 1, and 0 before it has."""
    touch: Sighting | None = None
    """Where it last stepped over, or None if that was beyond the line's ends."""


class Gate:
    """A line with a margin on each side. A passage runs from clear of one margin to clear of the other."""

    def __init__(self, line: Line, size: tuple[int, int]) -> None:
        self.name, self._directions = line.name, line.direction_names
        (self._x, self._y), (x, y) = ((x * size[0], y * size[1]) for x, y in line.points)
        self._length = math.hypot(x - self._x, y - self._y)
        self._along = (x - self._x) / self._length, (y - self._y) / self._length
        normal = self._along[1], -self._along[0]
        forward = normal[line.headings != ("left", "right")] > 0
        self._normal = normal if forward else (-normal[0], -normal[1])

    def step(self, approach: Approach, before: Sighting | None, now: Sighting) -> tuple[str, Sighting] | None:
        """The direction and the place of a passage, in the frame that completes it."""
        offset = self._offset(now)
        if before and ((earlier := self._offset(before)) > 0) != (offset > 0):
            share = earlier / (earlier - offset)
            seconds, x, y = (old + share * (new - old) for old, new in zip(before[1:4], now[1:4], strict=True))
            along = (x - self._x) * self._along[0] + (y - self._y) * self._along[1]
            within = -LEAST_MARGIN <= along <= self._length + LEAST_MARGIN
            approach.touch = now._replace(seconds=seconds, x=x, y=y) if within else None
        extent = math.hypot(now.width * self._normal[0], now.height * self._normal[1])
        if abs(offset) < max(MARGIN * extent, LEAST_MARGIN):
            return None
        came_from, approach.side = approach.side, 1 if offset > 0 else -1
        if came_from == -approach.side and approach.touch:
            return self._directions[offset > 0], approach.touch
        return None

    def _offset(self, sighting: Sighting) -> float:
        return (sighting.x - self._x) * self._normal[0] + (sighting.y - self._y) * self._normal[1]


@dataclass(slots=True)
class Visit:
    """One object in one zone."""

    first: Sighting
    last: Sighting
    resumed: bool
    """It was already there when watching began, so an earlier run may have counted it."""
    announced: bool = False

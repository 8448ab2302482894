"""From pixels to positions on a flat ground, and from positions to speeds."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from cactus_edge.counting.layout import SPEED_UNITS, Ground, Point

Footprint = tuple[float, float, float]
"""Seconds, then x and y in pixels."""

LEAST_FOOTPRINTS = 3


class GroundPlane:
    def __init__(self, ground: Ground, size: tuple[int, int]) -> None:
        _, self._per_length = SPEED_UNITS[ground.unit]
        pixels = np.array(ground.points) * size
        if ground.length:
            self._origin = np.zeros(2)
            self._matrix = np.diag([*[ground.length / math.dist(*pixels)] * 2, 1])
        else:
            self._origin = np.array(ground.positions[0])  # map coordinates are too large for float32
            positions = ground.positions - self._origin
            matrix = cv2.getPerspectiveTransform(pixels.astype(np.float32), positions.astype(np.float32))
            self._matrix = matrix / (matrix[2] @ [*pixels[0], 1])

    def position(self, point: Point) -> Point | None:
        """None above the horizon."""
        x, y, depth = self._matrix @ [*point, 1]
        if depth <= 0:
            return None
        return round(float(x / depth + self._origin[0]), 3), round(float(y / depth + self._origin[1]), 3)

    def speed(self, footprints: Sequence[Footprint]) -> float | None:
        """The median velocity between pairs of footprints far apart in time, which a few bad boxes do not move."""
        if len(footprints) < LEAST_FOOTPRINTS:
            return None
        table = np.array(footprints)
        projected = table[:, 1:] @ self._matrix[:, :2].T + self._matrix[:, 2]
        if projected[:, 2].min() <= 0:
            return None
        places = projected[:, :2] / projected[:, 2:]
        earlier, later = np.triu_indices(len(table), len(table) // 2)
        velocities = (places[later] - places[earlier]) / (table[later, :1] - table[earlier, :1])
        return round(self._per_length * math.hypot(*np.median(velocities, axis=0)), 2)

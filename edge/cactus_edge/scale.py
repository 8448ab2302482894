"""The working scale: the bundle's own, the user's hint, or one found from the objects."""

import math

from cactus_edge.canvas import MOST_PIXELS, canvas_size
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.manifest import Sizing
from cactus_edge.state import Array

PATIENCE = 1_000_000
"""Microseconds for which all tracks must be too large or too small before the scale changes."""
TOO_LARGE, TOO_SMALL = 2.2, 0.4
"""As multiples of the bundle's object size. More than an octave apart, so that the scale does not hunt."""


class WorkingScale:
    def __init__(self, sizing: Sizing, object_size: float | None) -> None:
        self._sizing, self._hint = sizing, object_size
        self._automatic = sizing.automatic and object_size is None
        self._octaves = self._pressure = 0
        self._can_grow = self._can_shrink = False
        self.changed = False

    def canvas_size(self, width: int, height: int) -> tuple[int, int]:
        scale, ceiling = (
            math.sqrt(self._sizing.canvas_pixels / (width * height)),
            math.sqrt(MOST_PIXELS / (width * height)),
        )
        if self._hint:
            scale = min(self._sizing.object_size / self._hint, 2, ceiling)
        elif self._automatic:
            scale = 2.0 ** min(min(math.floor(math.log2(scale)), 0) + self._octaves, 0)
        size = canvas_size(width, height, scale)
        self._can_grow, self._can_shrink, self.changed = 2 * scale <= min(ceiling, 1), min(size) >= 128, False
        return size

    def watch(self, rows: Array, elapsed: int) -> None:
        """Take in a frame's reported rows."""
        if not self._automatic or not len(rows):
            return
        areas = sorted((right - left) * (bottom - top) for left, top, right, bottom in rows[:, 4:8].tolist())
        usual = self._sizing.object_size * PIXEL
        large = self._can_shrink and areas[len(areas) // 4] > (TOO_LARGE * usual) ** 2
        small = self._can_grow and areas[len(areas) // 2] < (TOO_SMALL * usual) ** 2
        self._pressure = (
            self._pressure + (small - large) * min(elapsed, PATIENCE // 4) if small or large else self._pressure // 2
        )
        if abs(self._pressure) >= PATIENCE:
            self._octaves, self._pressure, self.changed = self._octaves + small - large, 0, True

"""The working scale: the bundle's own, the user's hint, or one found from the objects."""

import math

from cactus_edge.canvas import MOST_PIXELS, canvas_size
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.manifest import Sizing
from cactus_edge.policy.report import EDGES
from cactus_edge.state import Array

PATIENCE, MEMORY = 800_000, 20_000_000
"""Microseconds of tracks: the least that the scale is changed on, and the most that the mean size remembers."""
TOO_LARGE, TOO_SMALL = 1.6, 0.4
"""As multiples of the bundle's object size. Two octaves apart, so that the scale does not hunt."""
PUZZLED, COARSE = 3_000_000, 0.3
"""After these microseconds of stirring, a canvas below this scale that has never had a track is made finer."""


class WorkingScale:
    def __init__(self, sizing: Sizing, object_size: float | None) -> None:
        self._sizing, self._hint = sizing, object_size
        self._automatic = sizing.automatic and object_size is None
        self._octaves = self._watched = self._mean = self._stirring = 0
        self._can_grow = self._can_shrink = self._coarse = False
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
        self._coarse = scale < COARSE
        return size

    def watch(self, rows: Array, elapsed: int, stirred: bool) -> None:
        """Take in a frame's reported rows, and whether anything changed in it."""
        if self._automatic and stirred and self._coarse and self._can_grow and not self._mean:
            self._stirring += min(elapsed, PATIENCE)
            if self._stirring >= PUZZLED:
                self._octaves, self._stirring, self.changed = self._octaves + 1, 0, True
        if not self._automatic or not len(rows):
            return
        sizes = sorted(
            math.isqrt((right - left) * (bottom - top)) for left, top, right, bottom in rows[:, EDGES].tolist()
        )
        elapsed = min(elapsed, PATIENCE // 4)
        self._watched = min(self._watched + elapsed, MEMORY)
        self._mean += ((sizes[len(sizes) // 2] << 16) - self._mean) * elapsed // self._watched
        ratio = (self._mean >> 16) / (self._sizing.object_size * PIXEL)
        step = (self._can_grow and ratio < TOO_SMALL) - (self._can_shrink and ratio > TOO_LARGE)
        if step and self._watched >= PATIENCE:
            self._octaves, self._watched, self.changed = self._octaves + step, 0, True

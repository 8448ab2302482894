"""A coarse picture of the scene without its targets, which moves with the camera."""

import math

import cv2
import numpy as np

from cactus_edge.gaze.kernels.differencing import GUESSED
from cactus_edge.gaze.kernels.layout import COASTING, SEEN, Array, Record
from cactus_edge.gaze.kernels.steps import blank_targets, compare_frame, watch_camera
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.kernels.lanes import LANES

AMPLE, SCANT = 8, 4
"""Grid cells along the smallest target's side: enough for an outline, and the fewest that still help."""
FEWEST_CELLS, USUAL_CELLS, MOST_CELLS = 96 * 54, 320 * 180, 960 * 540
"""In the grid, whose cost is in proportion. Only a target that would have a scant outline takes more than usual."""
SMALLEST_SIDE = 48
"""Of the grid. A shift's tiles, and the SIMD values that read them, then stay inside it."""
SETTLING = 2_000_000
"""Microseconds after its last shift for which the camera counts as moving."""


def grid_stride(width: int, height: int, target: Record) -> int:
    """Pixels to a grid cell."""
    side, pixels = math.isqrt(int(target["width"] * target["height"])) // PIXEL, width * height
    usual, finest = (math.isqrt((pixels - 1) // cells) + 1 for cells in (USUAL_CELLS, MOST_CELLS))
    return max(min(side // AMPLE, math.isqrt(pixels // FEWEST_CELLS)), min(side // SCANT, usual), finest)


class Background:
    def __init__(self, minds: Array, pixels: Array, stride: int) -> None:
        self.stride, self._minds = stride, minds
        scene = self._scene = minds[0]["scene"]
        self._shape = rows, columns = tuple(
            max(side // stride, SMALLEST_SIDE) for side in (scene["height"], scene["width"])
        )
        scene["rows"], scene["columns"], scene["shift_x"], scene["shift_y"], scene["changed"] = rows, columns, 0, 0, 0
        length = rows * columns + LANES
        self.now = np.zeros((3, length), np.uint8)
        """Blue, green and red levels of the frame."""
        self.age = np.zeros(length, np.int16)
        """Milliseconds for which each cell has differed."""
        self.free = np.ones(length, np.uint8)
        """1 outside the targets."""
        self.change = np.zeros(length, np.uint8)
        quarters = 4 * np.arange(columns) + [[1], [3]]
        self._offsets = (quarters * scene["width"] // (4 * columns) * scene["channels"]).astype(np.uint64)
        watch_camera(minds, pixels, self._offsets, self.now, self.now, self.free)
        self.picture = self.now.copy()

    def watch(self, pixels: Array) -> None:
        """Take in a frame, and move with the camera."""
        scene = self._scene
        watch_camera(self._minds, pixels, self._offsets, self.now, self.picture, self.free)
        x, y = int(scene["shift_x"]), int(scene["shift_y"])
        scene["unsteady"] = SETTLING if x or y else max(scene["unsteady"] - scene["elapsed"], 0)
        for name, cells, side, places in (("pan_x", x, "width", "columns"), ("pan_y", y, "height", "rows")):
            scene[name] = int((3 * scene[name] + cells * PIXEL * scene[side] // scene[places]) / 4)
        if x or y:
            self.picture = self._moved(self.picture, self.now.copy(), x, y)
            self.age = self._moved(self.age, np.zeros_like(self.age), x, y)

    def guess_behind(self, target: Array) -> None:
        """Take what a new target hides to be like its surroundings, unless it was seen before the target came."""
        free = np.ones_like(self.free)
        blank_targets(self._minds, target, COASTING, free)
        hidden = self.pictured(free) == 0
        rim = cv2.dilate(hidden.view(np.uint8), np.ones((5, 5), np.uint8)) > hidden
        picture = self.pictured(self.picture)
        gaps = np.abs(picture[:, hidden].astype(int) - self.pictured(self.now)[:, hidden]).max(0, initial=0)
        if rim.any() and 5 * np.count_nonzero(gaps > self._minds[0]["settings"]["threshold"]) < len(gaps):
            picture[:, hidden] = np.median(picture[:, rim], axis=1)[:, None]
            self.pictured(self.age)[hidden] = GUESSED

    def compare(self, targets: Array) -> None:
        """Measure change, and learn everywhere but under the targets."""
        self.free.fill(1)
        blank_targets(self._minds, targets, COASTING, self.free)
        compare_frame(self._minds, self.now, self.picture, self.age, self.free, self.change)

    def unexplained(self, targets: Array) -> Array:
        """The integral image of the change outside the targets that are seen."""
        change = self.change.copy()
        blank_targets(self._minds, targets, SEEN, change)
        return cv2.integral(self.pictured(change))

    def pictured(self, planes: Array) -> Array:
        return planes[..., :-LANES].reshape(*planes.shape[:-1], *self._shape)

    def _moved(self, planes: Array, into: Array, x: int, y: int) -> Array:
        (rows, columns), source = self._shape, self.pictured(planes)
        self.pictured(into)[..., max(y, 0) : rows + min(y, 0), max(x, 0) : columns + min(x, 0)] = source[
            ..., max(-y, 0) : rows - max(y, 0), max(-x, 0) : columns - max(x, 0)
        ]
        return into

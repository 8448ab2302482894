"""One frame of the gaze tracker: predict, gaze, judge, learn."""

from collections.abc import Callable, Sequence

import numpy as np

from cactus_edge.gaze.background import Background, grid_stride
from cactus_edge.gaze.boxes import check_size
from cactus_edge.gaze.kernels import steps
from cactus_edge.gaze.kernels.layout import CHANGE, COLOUR, GRID, TARGET, Array, new_mind
from cactus_edge.gaze.kernels.search import MODULUS
from cactus_edge.gaze.settings import Settings
from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.kernels.lanes import LANES

NO_OPINIONS = np.zeros(0, np.int64)
NO_CHANGE = np.zeros(1, np.uint8)


Judge = Callable[[Array, int], Array]
"""Gives Q12 opinions of the first so many gazes of a mind's eye."""


def ring_weights(fovea: int, inner: int, outer: int, surround: int) -> Array:
    """Each sample's weight. The middle of a coarser grid repeats the finer one, and so has none."""
    steps = np.abs(np.arange(GRID) - (GRID - 1) / 2).astype(int)
    ring = np.maximum.outer(steps, steps)
    return np.array([[fovea] * 4, [0, 0, inner, inner], [0, 0, outer, surround]])[:, ring].ravel()


class Attention:
    """Holds the state, all of it integers. Frames are C-contiguous, and boxes touch them."""

    def __init__(self, settings: Settings, judge: Judge | None = None, seed: int = 0) -> None:
        self.settings, self._judge, self._seed = settings, judge, seed
        self.minds = new_mind(settings.record())
        self.scene, self.eye = self.minds[0]["scene"], self.minds[0]["eye"]
        self.targets = np.zeros(0, TARGET)
        self.background: Background | None = None
        self._shape: tuple[int, ...] = ()
        rings = [settings.outline_rings if lane in (CHANGE, COLOUR) else settings.look_rings for lane in range(LANES)]
        weights = np.column_stack([ring_weights(*ring) for ring in rings])
        self.eye["weights"] = weights.ravel()
        self.eye["lane_weights"] = np.rint(np.array(settings.lanes) * ONE)

    def step(self, frame: Array, elapsed: int, step: int, boxes: Sequence[tuple[int, Sequence[float]]] = ()) -> None:
        """`elapsed` is in microseconds and `step` in Q8 frames. `boxes` are the new targets' ids and x, y, w, h."""
        self.scene["elapsed"], self.scene["step"] = elapsed, step
        if not len(self.targets):
            self._shape = ()
            if not boxes:
                return
        if frame.shape != self._shape:
            self._fit(frame)
        pixels, known = flat_pixels(frame), len(self.targets)
        if self.background:
            self.background.watch(pixels)
            if self.scene["gain"] != PIXEL:
                steps.relight_all(self.minds, self.targets)
        steps.predict_all(self.minds, self.targets)
        if boxes:
            self._admit(boxes)
        change = self._difference(pixels, known) if self.settings.differencing else NO_CHANGE
        minds, targets, doubtful = self.minds, self.targets, []
        for index, (x, y) in enumerate(zip(targets["x"].tolist(), targets["y"].tolist(), strict=True)):
            steps.aim(minds, targets, index, pixels, change, x, y)
            if index >= known:
                steps.meet(minds, targets, index)
                continue
            self._gaze(index, predicted=True)
            if not steps.settle_ahead(minds, targets, index):
                doubtful.append(index)
        if doubtful and self.background:
            unexplained = self.background.unexplained(targets)
            for index in doubtful:
                x, y = steps.changed_place(minds, targets, index, unexplained)
                if x >= 0:
                    steps.aim(minds, targets, index, pixels, change, x, y)
                    self._gaze(index, predicted=False)
                    steps.settle_around(minds, targets, index)
        if boxes:
            self.targets = targets[targets["id"].argsort()]

    def _gaze(self, index: int, predicted: bool) -> None:
        """Choose the best gaze in the window, by the template and the classifier together."""
        count = steps.scan(self.minds, self.targets, index, predicted)
        opinions = self._judge(self.minds, count) if self._judge and count > 1 else NO_OPINIONS
        steps.pick(self.minds, self.targets, index, opinions)

    def _fit(self, frame: Array) -> None:
        """Carry the targets over to frames of another size, and forget the background."""
        scene, targets, (height, width) = self.scene, self.targets, frame.shape[:2]
        check_size(width, height)
        for names, new, old in (("x width pace_x", width, "width"), ("y height pace_y", height, "height")):
            for name in names.split():
                targets[name] = -(-targets[name] * new // scene[old])
        scene["width"], scene["height"], scene["channels"] = width, height, frame.size // (width * height)
        scene["columns"], scene["rows"], scene["shift_x"], scene["shift_y"] = 1, 1, 0, 0
        self._shape, self.background = frame.shape, None

    def _admit(self, boxes: Sequence[tuple[int, Sequence[float]]]) -> None:
        targets = np.zeros(len(self.targets) + len(boxes), TARGET)
        targets[: len(self.targets)] = self.targets
        for target, (number, box) in zip(targets[len(self.targets) :], boxes, strict=True):
            left, top, width, height = np.rint(np.array(box) * PIXEL).astype(int)
            target["x"], target["y"] = left + width // 2, top + height // 2
            target["id"], target["width"], target["height"] = number, width, height
            target["score"], target["typical"] = ONE, round(self.settings.first_score * ONE)
            target["random"] = np.random.SeedSequence([self._seed, number]).generate_state(1)[0] % (MODULUS - 1) + 1
        self.targets = targets

    def _difference(self, pixels: Array, known: int) -> Array:
        """The background starts afresh if a newcomer is too small for its grid."""
        if known < len(self.targets) or not self.background:
            stride = min(grid_stride(self._shape[1], self._shape[0], target) for target in self.targets)
            if not self.background or 2 * stride <= self.background.stride:
                self.background, known = Background(self.minds, pixels, stride), 0
            for index in range(known, len(self.targets)):
                self.background.guess_behind(self.targets[index : index + 1])
        self.background.compare(self.targets)
        return self.background.change


def flat_pixels(frame: Array) -> Array:
    """Read-only, since numba would compile once for frames that are and once for those that are not."""
    pixels = frame.reshape(-1)
    pixels.flags.writeable = False
    return pixels

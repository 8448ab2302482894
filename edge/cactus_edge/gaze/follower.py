"""The gaze tracker as users call it: boxes and frames in, tracks out."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.gaze.attention import Attention
from cactus_edge.gaze.boxes import MOST_TARGETS, Box, as_box, check_inside
from cactus_edge.gaze.classifier import Classifier
from cactus_edge.gaze.kernels.layout import LOST, Array
from cactus_edge.gaze.kernels.steps import COLUMNS, report
from cactus_edge.gaze.settings import PRESETS
from cactus_edge.intake import FrameClock, check_frame, require
from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.tracks import Tracks

LONGEST_GAP = 16
"""Frames. Prediction goes no further across a gap in the timestamps."""


class Follower:
    """Follows the things that it is shown. The camera may move.

        follower = Follower(fps=25)
        follower.add((120, 80, 30, 75))  # left, top, width and height, in the next frame
        for frame in frames:
            tracks = follower.update(frame)

    Args:
        bundle: A gaze bundle from `cactus train-gaze`. Without one, the template works alone.
        fps: The usual frame rate. Without it, the rate is taken from the first timestamps, or else is 25.
        preset: "edge", or "paper" for the published tracker with nothing added.
        seed: Of the randomised search. The same seed, boxes and frames give the same tracks.
    """

    def __init__(
        self,
        bundle: str | Path | Classifier | None = None,
        fps: float | None = None,
        *,
        preset: str = "edge",
        seed: int = 0,
    ) -> None:
        self._clock = FrameClock(fps)
        require("seed", seed, 0, 2**32)
        if preset not in PRESETS:
            raise CactusError(f"preset must be {' or '.join(PRESETS)}, not {preset!r}")
        classifier = bundle if bundle is None or isinstance(bundle, Classifier) else Classifier(bundle)
        self.labels = classifier.manifest.labels if classifier else ("target",)
        """The one class's name."""
        self.attention = Attention(PRESETS[preset], classifier.opinions if classifier else None, int(seed))
        self._frames = self._ids = 0
        self._waiting: dict[int, tuple[int, Box]] = {}

    def add(self, box: Iterable[float], frame: int | None = None) -> int:
        """Follow a box of left, top, width and height, and return its id.

        The box is in the next frame that `update` gets, or in a later `frame`, counting the first one as 1.
        """
        checked, due = as_box(box), self._frames + 1 if frame is None else frame
        if not due > self._frames:
            raise CactusError(f"a box cannot be in frame {frame}: the next frame is {self._frames + 1}")
        if len(self._waiting) + len(self.attention.targets) >= MOST_TARGETS:
            raise CactusError(f"at most {MOST_TARGETS} targets can be followed at once")
        self._ids += 1
        self._waiting[self._ids] = due, checked
        return self._ids

    def remove(self, tracker_id: int) -> None:
        """Stop following a target, or looking for it."""
        others = self.attention.targets["id"] != tracker_id
        if self._waiting.pop(tracker_id, None) is None and others.all():
            raise CactusError(f"there is no target {tracker_id}")
        self.attention.targets = self.attention.targets[others]

    @property
    def lost(self) -> list[int]:
        """The ids that are left out of the tracks until their targets are found again."""
        targets = self.attention.targets
        return targets["id"][targets["status"] == LOST].tolist()

    def update(self, frame: Array, timestamp: float | None = None, *, number: int | None = None) -> Tracks:
        """Follow into one BGR or grey uint8 frame. `timestamp` is in seconds, on any clock.

        `number` is the frame's own, for a source that skips some. A box in a skipped frame is taken in the next.
        A box that proves to be outside its frame is dropped with a `CactusError`, and the frame may be given again.
        """
        check_frame(frame)
        if number is not None:
            self._frames = number - 1
        boxes = self._take_due(frame.shape[1], frame.shape[0]) if self._waiting else []
        elapsed = min(self._clock.elapsed(timestamp), LONGEST_GAP * self._clock.period, 3600 * 10**6)
        self.attention.step(np.ascontiguousarray(frame), elapsed, elapsed * PIXEL // self._clock.period, boxes)
        self._frames += 1
        rows = np.empty((len(self.attention.targets), COLUMNS), np.int64)
        rows = rows[: report(self.attention.minds, self.attention.targets, rows)]
        pixels = rows / PIXEL
        return Tracks(
            xyxy=pixels[:, 3:7],
            tracker_id=rows[:, 0].copy(),
            class_id=np.zeros(len(rows), np.int64),
            confidence=rows[:, 2] / ONE,
            oriented=pixels[:, 7:12],
            velocity=pixels[:, 12:14] * (1e6 / self._clock.period),
            seen=rows[:, 1] != 0,
        )

    def _take_due(self, width: int, height: int) -> list[tuple[int, Box]]:
        due = [(number, box) for number, (frame, box) in self._waiting.items() if frame <= self._frames + 1]
        for number, box in due:
            try:
                check_inside(box, width, height)
            except CactusError:
                del self._waiting[number]
                raise
        for number, _ in due:
            del self._waiting[number]
        return due

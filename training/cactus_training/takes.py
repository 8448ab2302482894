"""A take is a stretch of a reel as another day might have shown it. Training sees many takes of each reel."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.state import Array
from cactus_training.excerpts import SURROUNDINGS
from cactus_training.extras import Extras
from cactus_training.footage import IGNORED, Reel, Still

LONGEST_TAKE = 12e6
"""Microseconds: long enough for the background to settle."""
SHORTEST_TAKE = 6
"""Frames, for a time-lapse, whose seconds hold too few."""
AS_FRAMED = 0.25
"""The share of takes that keep the picture's edges, and so show how the labels treat what crosses them."""
_CROWN = (3 * np.outer(np.hanning(56), np.hanning(56))).clip(max=1).astype(np.float32)


@dataclass(frozen=True)
class Take:
    reel: Reel
    frames: range
    seed: int
    plain: bool = False
    """Whether it shows the frames as they were filmed."""

    @property
    def period(self) -> int:
        return self.reel.period * abs(self.frames.step)

    def __iter__(self) -> Iterator[Still]:
        rng = np.random.default_rng(self.seed)
        stills = [self.reel.stills[at] for at in self.frames]
        size = np.array(stills[0].canvas.luma.shape[::-1])
        scale = np.exp(rng.triangular(-0.4, 0, 0.7) + rng.uniform(-0.08, 0.08, 2)) * (rng.choice([-1, 1]), 1)
        shift = size * ((1 - scale) / 2 + rng.uniform(-1, 1, 2) * (0.04 + (abs(scale) - 1).clip(0) / 3))
        if rng.random() < AS_FRAMED:
            scale, shift = np.sign(scale), size * (scale < 0)
        tones = 255 * (np.arange(256) / 255) ** np.exp(rng.uniform(-0.3, 0.3))
        tones = (tones - 128) * np.exp(rng.uniform(-0.4, 0.2)) + 128 + rng.uniform(-15, 15)
        colours = (np.arange(256) - 128) * (0 if rng.random() < 0.12 else rng.uniform(0.6, 1.3)) + 128
        tones, colours = (np.rint(table).clip(0, 255).astype(np.uint8) for table in (tones, colours))
        grain = (
            rng.normal(0, rng.uniform(1, 5), (size[1] + 64, size[0] + 64)).astype(np.int16)
            if rng.random() < 0.25
            else None
        )
        extras = Extras(self.reel, rng) if rng.random() < 0.6 and self.reel.labelled else None
        gusts = rng.random((rng.choice([0, 0, 4]), 5))
        if self.plain:
            scale, shift, grain, extras, gusts = np.ones(2), np.zeros(2), None, None, gusts[:0]
            tones = colours = np.arange(256, dtype=np.uint8)
        # Beyond the old edges lies the empty scene. Each frame's own edge would smear into moving streaks.
        empty, shifts = self.reel.empty_scene[0], (shift, shift / 2, shift / 2)
        planes = empty[..., 0], empty[::2, ::2, 1], empty[::2, ::2, 2]
        warped = [_warp(plane, scale, offset) for plane, offset in zip(planes, shifts, strict=True)]
        journeys: dict[int, tuple[float, float, float]] = {}
        for count, still in enumerate(stills):
            still = extras.add_to(still, count * self.frames.step) if extras else still
            for plane, offset, over in zip((still.canvas.luma, *still.canvas.chroma), shifts, warped, strict=True):
                _warp(plane, scale, offset, over)
            luma, chroma = cv2.LUT(warped[0], tones), np.array([cv2.LUT(plane, colours) for plane in warped[1:]])
            _sway(luma, gusts, count * self.frames.step * self.reel.period / 1e6)
            if grain is not None:
                x, y = rng.integers(64, size=2)
                luma = cv2.add(luma, grain[y : y + size[1], x : x + size[0]], dtype=cv2.CV_8U)
            boxes, classes = _move_boxes(still, size, scale, shift)
            ids = still.ids.tolist()
            for identity, (x, y, width, height) in zip(ids, boxes.tolist(), strict=True):
                from_x, from_y, farthest = journeys.get(identity, (x, y, 0))
                journeys[identity] = from_x, from_y, max(farthest, abs(x - from_x) / width, abs(y - from_y) / height)
            yield still._replace(
                canvas=Canvas(luma, chroma),
                microseconds=abs(still.microseconds - stills[0].microseconds),
                boxes=boxes,
                classes=classes,
                travelled=np.array([journeys[identity][2] for identity in ids]),
                mirrored=bool(scale[0] < 0),
                backwards=self.frames.step < 0,
            )


def _warp(plane: Array, scale: Array, shift: Array, over: Array | None = None) -> Array:
    matrix = np.c_[np.diag(scale), shift + (scale - 1) / 2]
    border = cv2.BORDER_REPLICATE if over is None else cv2.BORDER_TRANSPARENT
    return cv2.warpAffine(plane, matrix, plane.shape[::-1], over, borderMode=border)


def _sway(luma: Array, gusts: Array, seconds: float) -> None:
    """Rock a few round parts of the picture, as wind does trees."""
    side = len(_CROWN)
    for across, down, reach, pace, phase in gusts if min(luma.shape) > side else ():
        top, left = int(down * (luma.shape[0] - side)), int(across * (luma.shape[1] - side))
        part = luma[top : top + side, left : left + side]
        shift = (0.5 + 1.5 * reach) * np.sin((2 + 5 * pace) * seconds * np.array([1, 1.4]) + 6 * phase) * (1, 0.5)
        part[...] = cv2.blendLinear(_warp(part, np.ones(2), shift), part, _CROWN, 1 - _CROWN)


def _move_boxes(still: Still, size: Array, scale: Array, shift: Array) -> tuple[Array, Array]:
    """A box that the new framing cuts is clipped, and ignored unless nearly all of it is left."""
    centres, sizes = still.boxes[:, :2] * scale + shift, still.boxes[:, 2:] * abs(scale)
    beyond = (abs(still.boxes[:, :2] - size / 2) + still.boxes[:, 2:] / 2 - size / 2).clip(0)
    low, high = (np.clip(centres + way * sizes / 2, -beyond, size + beyond) for way in (-1, 1))
    kept = (high - low).prod(1) > 0.8 * sizes.prod(1)
    boxes = np.where(kept[:, None], np.hstack([(low + high) / 2, high - low]), np.hstack([centres, sizes]))
    return boxes, np.where(kept, still.classes, IGNORED)


def _longest_step(reel: Reel) -> int:
    """Takes run at 10 frames a second or more."""
    return max(round(100_000 / reel.period), 1)


def plan_takes(reels: list[Reel], frames: int, rng: np.random.Generator) -> list[Take]:
    """Takes with about this many frames in all, from the reels in turn. Some run backwards, and some skip frames."""
    takes: list[Take] = []
    lengths = np.array([len(reel.stills) for reel in reels])
    order = rng.permutation(
        np.repeat(np.arange(len(reels)), np.ceil(lengths / np.median(lengths) - 0.4).clip(1).astype(int))
    )
    while frames > 0:
        reel = reels[order[len(takes) % len(order)]]
        step = int(rng.integers(1, _longest_step(reel) + 1))
        length = min(max(round(rng.uniform(0.5, 1) * LONGEST_TAKE / reel.period), SHORTEST_TAKE), len(reel.stills))
        first = int(rng.integers(-length // 4, len(reel.stills) - length + length // 4 + 1))
        span = range(max(first, 0), min(max(first + length, 1), len(reel.stills)), step)
        takes.append(Take(reel, span[::-1] if rng.random() < 0.4 else span, int(rng.integers(1 << 32))))
        frames -= len(span) + 1
    return takes


def plan_replays(reels: list[Reel], frames: int, rng: np.random.Generator) -> list[Take]:
    """Whole reels as they were filmed, which show what in this very scene the tracker would cling to."""
    takes = []
    for reel in (reels[at] for at in rng.permutation(len(reels))):
        if frames > 0:
            takes.append(Take(reel, range(len(reel.stills)), int(rng.integers(1 << 32)), plain=True))
        frames -= len(reel.stills)
    return takes


def plan_approaches(reels: list[Reel], frames: int, rng: np.random.Generator) -> list[Take]:
    """Short takes that each end on a labelled frame, for footage that has few."""
    ends = [(reel, at) for reel in reels for at, still in enumerate(reel.stills) if still.labelled and not still.held]
    takes: list[Take] = []
    order = rng.permutation(len(ends))
    while frames > 0:
        reel, end = ends[order[len(takes) % len(order)]]
        step, length = _longest_step(reel), max(round(rng.uniform(1, SURROUNDINGS) * 1e6 / reel.period), 2)
        before, after = range(end, max(end - length, -1), -step), range(end, min(end + length, len(reel.stills)), step)
        span = (before if rng.random() < len(before) / (len(before) + len(after)) else after)[::-1]
        takes.append(Take(reel, span, int(rng.integers(1 << 32))))
        frames -= len(span) + 4
    return takes

"""Labelled footage at the working scale, in memory."""

import math
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.canvas import Canvas, canvas_size, to_canvas
from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Frame
from cactus_edge.media.sources import open_source
from cactus_edge.state import Array
from cactus_training.clips import Clip
from cactus_training.labels import Boxes

IGNORED = -1
"""The class of a place that is neither object nor clutter."""
LONGEST_REEL = 600
"""Frames. Longer footage is cut into reels, of which some can be left out to bound memory."""
SURROUNDINGS = 3
"""Seconds of unlabelled footage that are kept on each side of a lone labelled frame, to show what moves in it."""


class Still(NamedTuple):
    canvas: Canvas
    microseconds: int
    boxes: Array
    """(n, 4): centre and size on the canvas."""
    classes: Array
    ids: Array
    travelled: Array = np.empty(0)
    """In boxes: the farthest that each object has been from where a take first showed it."""
    mirrored: bool = False
    backwards: bool = False
    number: int = 0
    """Of the frame, in its video."""
    labelled: bool = True
    """Whether every object has a box."""
    held: bool = False
    """Whether it is kept out of training until the report's scores have been taken."""


@dataclass(frozen=True)
class Reel:
    """Consecutive frames of one scene."""

    stills: list[Still]
    period: int
    """Microseconds."""
    clip: str = ""

    @cached_property
    def labelled(self) -> bool:
        return all(still.labelled for still in self.stills)

    @cached_property
    def empty_scene(self) -> tuple[Array, Array]:
        """Each pixel's median over the frames in which no box covers it, and where there are such frames."""
        stills = self.stills[:: len(self.stills) // 16 + 1]
        stack = np.array([pixels_of(still.canvas, np.s_[:, :]) for still in stills], np.uint16)
        for pixels, still in zip(stack, stills, strict=True):
            for left, top, right, bottom in np.rint(cornered(still.boxes)).astype(int).clip(0):
                pixels[top:bottom, left:right] = 256
        free = (stack < 256).sum(0, keepdims=True)
        return np.take_along_axis(np.sort(stack, 0), free // 2, 0)[0].astype(np.uint8), free[0, ..., 0] > 0


def pixels_of(canvas: Canvas, window: tuple[slice, slice]) -> Array:
    """(row, column, 3): luma and chroma in a window with even edges."""
    rows, columns = (
        slice(*(edge // 2 for edge in side.indices(size)[:2]))
        for side, size in zip(window, canvas.luma.shape, strict=True)
    )
    return cv2.merge([canvas.luma[window], *canvas.chroma[:, rows, columns].repeat(2, 1).repeat(2, 2)])


def centred(xyxy: Array) -> Array:
    return np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])


def cornered(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def make_still(frame: Frame, canvas_pixels: int, xyxy: Array, classes: Array, ids: Array) -> Still:
    height, width = frame.image.shape[:2]
    size = canvas_size(width, height, (canvas_pixels / (width * height)) ** 0.5)
    boxes = centred(xyxy) * np.tile(np.divide(size, (width, height)), 2)
    boxes[:, 2:] = boxes[:, 2:].clip(1)
    return Still(to_canvas(frame.image, *size), round(frame.seconds * 1e6), boxes, classes, ids, number=frame.number)


def _by_frame(truth: Boxes, ignored: Boxes, labels: tuple[str, ...]) -> dict[int, tuple[Array, Array, Array]]:
    folded = [label.casefold() for label in labels]
    names = [name.casefold() for name in truth.labels]
    index = np.array([folded.index(name) if name in folded else IGNORED for name in names], int)
    frames, xyxy = np.r_[truth.frame, ignored.frame], np.r_[truth.xyxy, ignored.xyxy]
    classes, ids = np.r_[index[truth.class_id], np.full(len(ignored), IGNORED)], np.r_[truth.id, ignored.id]
    order = np.argsort(frames, kind="stable")
    numbers, starts = np.unique(frames[order], return_index=True)
    rows = np.split(order, starts)[1:]
    return {int(number): (xyxy[at], classes[at], ids[at]) for number, at in zip(numbers, rows, strict=True)}


def labelled_runs(clip: Clip, frames: range | None, fps: float) -> list[range]:
    """The frames to learn from: the labelled ones, and the surroundings of those that stand alone."""
    frames = frames or range(1, sys.maxsize)
    if clip.labelled is None:
        return [frames]
    keys = clip.labelled[(clip.labelled >= frames.start) & (clip.labelled < frames.stop)]
    runs: list[range] = []
    for run in np.split(keys, np.flatnonzero(np.diff(keys) > 1) + 1) if len(keys) else ():
        margin = math.ceil(SURROUNDINGS * fps) * (len(run) < fps)
        first, stop = max(run[0] - margin, frames.start), min(run[-1] + 1 + margin, frames.stop)
        while runs and first <= runs[-1].stop:
            first, stop = min(first, runs[-1].start), max(stop, runs.pop().stop)
        runs.append(range(first, stop))
    return runs


def _pieces(runs: list[range], keys: set[int] | None, share: float, longest: int) -> Iterator[range]:
    """A `share` of the runs: the start of each LONGEST_REEL, or if labels are scattered, some of those whole."""
    owed = 0.0
    for piece in (run[at : at + LONGEST_REEL] for run in runs for at in range(0, len(run), LONGEST_REEL)):
        if keys is None or keys.issuperset(piece):
            yield piece if share == 1 else piece[: max(round(share * min(len(piece), longest)), 30)]
        elif (owed := owed + share) > 0:
            owed -= 1
            yield piece


def load_reels(
    clip: Clip, frames: range | None, labels: tuple[str, ...], canvas_pixels: int, share: float
) -> list[Reel]:
    labelled = _by_frame(clip.truth.within(frames), clip.ignored.within(frames), labels)
    keys = None if clip.labelled is None else set(clip.labelled.tolist())
    nothing = (np.empty((0, 4)), np.empty(0, int), np.empty(0, int))
    reels: list[Reel] = []
    with open_source(clip.video, frames, clip.fps) as source:
        pieces, piece = (
            _pieces(labelled_runs(clip, frames, source.fps), keys, share, source.count or LONGEST_REEL),
            range(0),
        )
        for frame in source:
            if frame.number >= piece.stop:
                if not (piece := next(pieces, range(0))):
                    break
                reels.append(Reel([], round(1e6 / source.fps), clip.name))
            if frame.number in piece:
                still = make_still(frame, canvas_pixels, *labelled.get(frame.number, nothing))
                reels[-1].stills.append(still._replace(labelled=keys is None or frame.number in keys))
        else:
            if max(labelled, default=0) > frame.number:
                raise CactusError(
                    f"{clip.name}: has labels for frame {max(labelled)}, but its video ends at frame {frame.number}"
                )
    return [reel for reel in reels if any(still.labelled for still in reel.stills)]


def classes_in(stills: Iterable[Still]) -> set[int]:
    return {class_id for still in stills if still.labelled for class_id in still.classes.tolist()} - {IGNORED}


def count_stills(reels: Iterable[Reel]) -> int:
    return sum(len(reel.stills) for reel in reels)

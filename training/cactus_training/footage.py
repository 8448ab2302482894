"""Labelled footage at the working scale, in memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.canvas import Canvas, canvas_size, to_canvas
from cactus_edge.media.background import read_ahead
from cactus_edge.media.frames import Frame
from cactus_edge.media.sources import open_source
from cactus_edge.state import Array
from cactus_training.clips import Clip
from cactus_training.geometry import centred, cornered
from cactus_training.labels import Boxes

IGNORED = -1
"""The class of a place that is neither object nor clutter."""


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


def make_still(frame: Frame, canvas_pixels: int, xyxy: Array, classes: Array, ids: Array) -> Still:
    height, width = frame.image.shape[:2]
    size = canvas_size(width, height, (canvas_pixels / (width * height)) ** 0.5)
    boxes = centred(xyxy) * np.tile(np.divide(size, (width, height)), 2)
    boxes[:, 2:] = boxes[:, 2:].clip(1)
    return Still(to_canvas(frame.image, *size), round(frame.seconds * 1e6), boxes, classes, ids, number=frame.number)


def _by_frame(truth: Boxes, ignored: Boxes, labels: tuple[str, ...]) -> Callable[[int], tuple[Array, Array, Array]]:
    """From a frame's number to its boxes' corners, classes and ids."""
    folded = [label.casefold() for label in labels]
    names = [name.casefold() for name in truth.labels]
    index = np.array([folded.index(name) if name in folded else IGNORED for name in names], int)
    frames, xyxy = np.r_[truth.frame, ignored.frame], np.r_[truth.xyxy, ignored.xyxy]
    classes, ids = np.r_[index[truth.class_id], np.full(len(ignored), IGNORED)], np.r_[truth.id, ignored.id]
    order = np.argsort(frames, kind="stable")
    frames = frames[order]

    def boxes_in(number: int) -> tuple[Array, Array, Array]:
        rows = order[slice(*np.searchsorted(frames, (number, number + 1)))]
        return xyxy[rows], classes[rows], ids[rows]

    return boxes_in


def load_reels(
    clip: Clip,
    frames: range | None,
    labels: tuple[str, ...],
    canvas_pixels: int,
    pieces: Iterator[range],
    tick: Callable[[], object] = lambda: None,
) -> list[Reel]:
    """A reel for each of the pieces, which are in order. `tick` is called for each frame that is decoded."""
    boxes_in = _by_frame(clip.truth.within(frames), clip.ignored.within(frames), labels)
    reels: list[Reel] = []
    with open_source(clip.video, frames, clip.fps) as source, read_ahead(source) as decoded:
        number = 0
        for piece in pieces:
            reels.append(Reel([], round(1e6 / source.fps), clip.name))
            for frame in decoded:
                tick()
                if (number := frame.number) in piece:
                    still = make_still(frame, canvas_pixels, *boxes_in(number))
                    reels[-1].stills.append(still._replace(labelled=clip.labels_all(range(number, number + 1))))
                if number >= piece[-1]:  # the video may break off just after it
                    break
            else:
                clip.check_end(number, frames)
                break
    return [reel for reel in reels if any(still.labelled for still in reel.stills)]


def classes_in(stills: Iterable[Still]) -> set[int]:
    return {class_id for still in stills if still.labelled for class_id in still.classes.tolist()} - {IGNORED}


def count_stills(reels: Iterable[Reel]) -> int:
    return sum(len(reel.stills) for reel in reels)

"""One object's boxes over time, as a model gave them, made into labels with the help of hindsight."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from cactus_edge.state import Array
from cactus_training.geometry import centred, cornered
from cactus_training.labels import Boxes

ROW = np.dtype([("frame", "<i4"), ("id", "<i4"), ("xyxy", "<f4", 4), ("sure", "?")])
"""A box that is not `sure` marks where the object may be, which is neither object nor clutter."""
BRIDGED = 1.0
"""Seconds. Across a longer gap, the straight line is only a guess."""
FRINGE = 1.0
"""Seconds before the first sighting and after the last in which the object may have been in view."""
SIZE_SECONDS, SMOOTHING_SECONDS = 3.0, 0.12
MISFIT = 1.5
"""A box this many times wider or taller than those about it, or as much less, holds a pair or a part."""


def complete(identity: int, frames: Array, xyxy: Array, fps: float, span: range, step: int = 1) -> Array:
    """A `ROW` for each frame of `span` from a little before the sightings to a little after.

    `step` is the number of frames from one look at the footage to the next.
    """
    boxes = centred(xyxy.astype(float))
    boxes[:, 2:] = boxes[:, 2:].clip(1)
    usual = median_filter(boxes[:, 2:], (int(SIZE_SECONDS * fps / step) | 1, 1), mode="nearest")
    fits = (abs(np.log(boxes[:, 2:] / usual)) < np.log(MISFIT)).all(1)
    frames, boxes = (frames[fits], boxes[fits]) if fits.any() else (frames, boxes)

    every = np.arange(frames[0], frames[-1] + 1)
    path = np.column_stack([np.interp(every, frames, column) for column in boxes.T])
    gaps = frames[np.searchsorted(frames, every)] - frames[np.searchsorted(frames, every, "right") - 1]

    # Turned about each end, the path goes on as it came, which also keeps the smoothing from dragging the ends in.
    fringe = max(round(FRINGE * fps), step)
    path = np.hstack(
        [
            np.pad(path[:, :2], ((fringe, fringe), (0, 0)), "reflect", reflect_type="odd"),
            np.pad(path[:, 2:], ((fringe, fringe), (0, 0)), "edge"),
        ]
    )
    rows = np.zeros(len(path), ROW)
    rows["frame"], rows["id"] = np.arange(len(path)) + frames[0] - fringe, identity
    rows["xyxy"] = cornered(gaussian_filter1d(path, SMOOTHING_SECONDS * fps, axis=0, mode="nearest"))
    rows["sure"] = np.pad(gaps <= max(BRIDGED * fps, step), fringe)
    return rows[(rows["frame"] >= span.start) & (rows["frame"] < span.stop)]


def gather(parts: Iterable[Array], size: tuple[int, int]) -> Array:
    """Rows as one table in order of frame, with each box cut to the picture."""
    rows = np.concatenate([np.empty(0, ROW), *parts])
    rows["xyxy"] = rows["xyxy"].clip(0, size * 2)
    rows = rows[(rows["xyxy"][:, 2:] - rows["xyxy"][:, :2] >= 1).all(1)]
    return rows[np.argsort(rows["frame"], kind="stable")]


def as_boxes(rows: Array, classes: Array, labels: tuple[str, ...]) -> tuple[Boxes, Boxes]:
    """The boxes that count, and the rest: those that are not sure, or whose class is negative."""
    boxes = Boxes(
        frame=rows["frame"].astype(np.int64),
        id=rows["id"].astype(np.int64),
        xyxy=rows["xyxy"].astype(float),
        class_id=classes.clip(0),
    )
    counts = rows["sure"] & (classes >= 0)
    return replace(boxes.select(counts), labels=labels), replace(boxes.select(~counts), labels=labels)

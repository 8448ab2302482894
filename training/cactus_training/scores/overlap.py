"""Intersection over union (Eqn. 27) of true and found boxes that share a frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.formats.turning import upright_bounds
from cactus_training.labels import Boxes

ROUNDING = 1e-9
"""An overlap that equals a threshold on paper must reach it in floating point."""
MOST_OVERLAPS = 20_000_000
"""In one clip. Each takes about 100 bytes while it is scored."""
BATCH = 20_000


@dataclass(frozen=True, slots=True)
class Overlaps:
    """One row for each pair of a true and a found box that touch, in order of frame."""

    step: NDArray[np.intp]
    """Counts the frames that hold both a true and a found box."""
    truth: NDArray[np.intp]
    """A row of the true boxes."""
    found: NDArray[np.intp]
    """A row of the found boxes."""
    iou: NDArray[np.float64]

    def select(self, keep: NDArray[np.bool_]) -> Self:
        return type(self)(self.step[keep], self.truth[keep], self.found[keep], self.iou[keep])

    def at_least(self, threshold: float) -> Self:
        return self.select(self.iou >= threshold - ROUNDING)


def find_overlaps(truth: Boxes, found: Boxes, *, oriented: bool = False) -> Overlaps:
    """Compare upright boxes or, with `oriented`, the oriented boxes of whichever side has them."""
    measure = oriented_iou if oriented else upright_iou
    true_shapes, found_shapes = (_rectangles(boxes) if oriented else boxes.xyxy for boxes in (truth, found))
    true_bounds, found_bounds = (_bounds(shapes) if oriented else shapes for shapes in (true_shapes, found_shapes))
    no_rows, total = np.empty(0, np.intp), 0
    parts = [(no_rows, no_rows, np.empty(0))]
    for rows, columns in _pairs(truth.frame, found.frame):
        for axis in 0, 1:
            near = true_bounds[rows, axis] < found_bounds[columns, axis + 2]
            near &= found_bounds[columns, axis] < true_bounds[rows, axis + 2]
            rows, columns = rows[near], columns[near]
        if (total := total + len(rows)) > MOST_OVERLAPS:
            raise CactusError(f"more than {MOST_OVERLAPS} pairs of boxes overlap, the limit; score fewer --frames")
        iou = measure(true_shapes[rows], found_shapes[columns])
        parts.append((rows[iou > ROUNDING], columns[iou > ROUNDING], iou[iou > ROUNDING]))
    rows, columns, iou = map(np.concatenate, zip(*parts, strict=True))
    return Overlaps(np.searchsorted(np.intersect1d(truth.frame, found.frame), truth.frame[rows]), rows, columns, iou)


def upright_iou(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of (..., 4) boxes as left, top, right, bottom. The leading axes broadcast."""
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    return _ratio(_area(sides), _area(a[..., 2:] - a[..., :2]), _area(b[..., 2:] - b[..., :2]))


def oriented_iou(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    """Of (..., 5) rectangles as in `Tracks.oriented`. The leading axes broadcast.

    Seen along a's axes, a is upright. Pressing b's outline onto it (clamping each point) leaves an outline that
    encloses just their intersection, and whose edges bend only where they cross the lines of a's sides.
    """
    a, b = a[..., None, :], b[..., None, :]
    corners = (b[..., 2] * [1, -1, -1, 1] + 1j * b[..., 3] * [1, 1, -1, -1]) / 2 * np.exp(1j * np.radians(b[..., 4]))
    corners = (corners + b[..., 0] - a[..., 0] + 1j * (b[..., 1] - a[..., 1])) * np.exp(-1j * np.radians(a[..., 4]))
    start = corners[..., None]
    edge = np.roll(start, -1, axis=-2) - start
    half_x, half_y = a[..., 2:3] / 2, a[..., 3:4] / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        across = (half_x * [-1, 1] - start.real) / edge.real
        down = (half_y * [-1, 1] - start.imag) / edge.imag
    bends = np.nan_to_num(np.concatenate([np.zeros(start.shape), across, down], axis=-1)).clip(0, 1)
    points = start + edge * np.sort(bends, axis=-1)
    outline = points.real.clip(-half_x, half_x) + 1j * points.imag.clip(-half_y, half_y)
    outline = outline.reshape(*outline.shape[:-2], 4 * bends.shape[-1])
    shared = np.abs((outline.conj() * np.roll(outline, -1, axis=-1)).imag.sum(axis=-1)) / 2
    return _ratio(shared, _area(a[..., 0, 2:4]), _area(b[..., 0, 2:4]))


def _rectangles(boxes: Boxes) -> NDArray[np.float64]:
    if boxes.oriented is not None:
        return boxes.oriented
    near, far = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    return np.column_stack([(near + far) / 2, far - near, np.zeros(len(boxes))])


def _bounds(rectangles: NDArray[np.float64]) -> NDArray[np.float64]:
    return upright_bounds(rectangles[:, :2], rectangles[:, 2:4], rectangles[:, 4])


def _pairs(first: NDArray[np.int64], second: NDArray[np.int64]) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    """The rows of every pair that shares a frame, in order of frame, about BATCH at a time."""
    rows, columns = np.argsort(first, kind="stable"), np.argsort(second, kind="stable")
    starts, stops = np.searchsorted(second[columns], [first[rows], first[rows] + 1])
    cuts = np.flatnonzero(np.diff((stops - starts).cumsum() // BATCH)) + 1
    for row, start, stop in zip(*(np.split(each, cuts) for each in (rows, starts, stops)), strict=True):
        counts = stop - start
        yield row.repeat(counts), columns[np.arange(counts.sum()) + (stop - counts.cumsum()).repeat(counts)]


def _area(sides: NDArray[np.float64]) -> NDArray[np.float64]:
    return sides[..., 0] * sides[..., 1]


def _ratio(shared: NDArray[np.float64], a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return shared / np.maximum(a + b - shared, ROUNDING)

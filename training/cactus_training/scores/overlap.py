"""Intersection over union (Eqn. 27) of true and found boxes that share a frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cactus_training.labels import Boxes

ROUNDING = 1e-9
"""An overlap that equals a threshold on paper must reach it in floating point."""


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

    def at_least(self, threshold: float) -> Self:
        keep = self.iou >= threshold - ROUNDING
        return type(self)(self.step[keep], self.truth[keep], self.found[keep], self.iou[keep])


def find_overlaps(truth: Boxes, found: Boxes, *, oriented: bool = False) -> Overlaps:
    """Compare upright boxes or, with `oriented`, the oriented boxes of whichever side has them."""
    measure = oriented_iou if oriented else upright_iou
    true_shapes, found_shapes = (_rectangles(boxes) if oriented else boxes.xyxy for boxes in (truth, found))
    frames = np.intersect1d(truth.frame, found.frame)
    no_rows = np.empty(0, np.intp)
    parts = [(no_rows, no_rows, no_rows, np.empty(0))]
    for step, (rows, columns) in enumerate(zip(_rows_in(truth, frames), _rows_in(found, frames), strict=True)):
        iou = measure(true_shapes[rows, None], found_shapes[None, columns])
        row, column = np.nonzero(iou > ROUNDING)
        parts.append((np.full(len(row), step), rows[row], columns[column], iou[row, column]))
    return Overlaps(*map(np.concatenate, zip(*parts, strict=True)))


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


def _rows_in(boxes: Boxes, frames: NDArray[np.int64]) -> list[NDArray[np.intp]]:
    order = np.argsort(boxes.frame, kind="stable")
    starts, stops = np.searchsorted(boxes.frame[order], [frames, frames + 1])
    return [order[start:stop] for start, stop in zip(starts, stops, strict=True)]


def _area(sides: NDArray[np.float64]) -> NDArray[np.float64]:
    return sides[..., 0] * sides[..., 1]


def _ratio(shared: NDArray[np.float64], a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    return shared / np.maximum(a + b - shared, ROUNDING)

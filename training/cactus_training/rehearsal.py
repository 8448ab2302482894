"""Runs the engine over stills, and sets what it holds beside their labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import linear_sum_assignment

from cactus_edge.engine import Engine
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.model import Model
from cactus_edge.policy.report import CLASS, EDGES, ID
from cactus_edge.stages import Stages
from cactus_edge.state import Array, State
from cactus_training.footage import IGNORED, Still
from cactus_training.geometry import centred, covers, overlaps
from cactus_training.scores.detection import MIN_IOU

UNMATCHED = -1
BOX = ("x", "y", "width", "height")
Columns = TypeVar("Columns", bound=tuple)


class Found(NamedTuple):
    """The tracks in one still."""

    boxes: Array
    classes: Array
    ids: Array


def new_engine(model: Model, stills: Sequence[Still], period: int, stages: type[Stages] = Stages) -> Engine:
    height, width = stills[0].canvas.luma.shape
    return Engine(model, width, height, period, stages=stages)


def timed(stills: Iterable[Still]) -> Iterator[tuple[Still, int]]:
    """Each still with the microseconds from the one before, whichever way they run."""
    last = None
    for still in stills:
        yield still, 0 if last is None else abs(still.microseconds - last)
        last = still.microseconds


def rehearse(model: Model, stills: Sequence[Still], period: int) -> Iterator[Found]:
    engine = new_engine(model, stills, period)
    for still, elapsed in timed(stills):
        engine.step(still.canvas, elapsed)
        rows = engine.reported().copy()
        yield Found(centred(rows[:, EDGES] / PIXEL), rows[:, CLASS], rows[:, ID])


def join(parts: Sequence[Columns]) -> Columns:
    """One named tuple of columns from several."""
    return type(parts[0])(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def boxes_of(rows: Array) -> Array:
    """Of SEFs or of questions, in pixels."""
    return np.stack([rows[name] for name in BOX], 1) / PIXEL


def set_boxes(rows: Array, boxes: Array) -> None:
    for name, column in zip(BOX, np.rint(boxes * PIXEL).T, strict=True):
        rows[name] = column


def steadied(state: State, still: Still) -> Array:
    """The labelled boxes where the tracker has put them by taking out shake."""
    return still.boxes - (state.scene.facts["shift_x"] / PIXEL, state.scene.facts["shift_y"] / PIXEL, 0, 0)


def partners(likeness: Array, least: float) -> Array:
    """For each row, the column that Munkres' algorithm gives it, or UNMATCHED."""
    rows, columns = linear_sum_assignment((likeness >= least) * (1 + likeness), maximize=True)
    close, result = likeness[rows, columns] >= least, np.full(len(likeness), UNMATCHED)
    result[rows[close]] = columns[close]
    return result


def judge(found: Found, still: Still) -> tuple[Array, Array]:
    """For each track, the labelled box that it matches; and whether it is excused by an ignored region instead."""
    counted = still.classes != IGNORED
    matches, near = partners(overlaps(found.boxes, still.boxes) * counted, MIN_IOU), still.boxes[~counted]
    excused = ((covers(found.boxes, near) > 0.5) | (overlaps(found.boxes, near) >= MIN_IOU)).any(1)
    return matches, excused & (matches == UNMATCHED)

"""Tracks a reel as it was filmed, and matches what is found with its labels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cactus_edge.engine import Engine
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.model import Model
from cactus_edge.state import Array
from cactus_training.examples import covers, overlaps
from cactus_training.footage import IGNORED, Still, centred
from cactus_training.scores.detection import MIN_IOU

UNMATCHED = -1


class Found(NamedTuple):
    """The tracks in one still."""

    boxes: Array
    classes: Array
    ids: Array


def rehearse(model: Model, stills: Sequence[Still], period: int) -> Iterator[Found]:
    height, width = stills[0].canvas.luma.shape
    engine, last = Engine(model, width, height, period), stills[0].microseconds
    for still in stills:
        engine.step(still.canvas, abs(still.microseconds - last))
        last, rows = still.microseconds, engine.reported().copy()
        yield Found(centred(rows[:, 4:8] / PIXEL), rows[:, 1], rows[:, 0])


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

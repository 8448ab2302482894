"""Which frames were labelled, for the formats that list boxes and say nothing of a frame without any."""

import re

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.entries import MOST_IN_A_LIST, Entry
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import at_line
from cactus_training.text_tables import read_lines

SHORTEST_BREAK = 10
"""Frames. Fewer without a box are taken as empty."""
CROWD = 3
"""This many objects do not all vanish, or all appear, in one frame without touching an edge."""
FEWEST_ARRIVALS, LONG_WAIT = 8, 5
"""After so many objects, a wait this many times the longest so far is no accident."""


def infer_labelled(boxes: Boxes, span: range, size: tuple[int, int] | None) -> NDArray[np.int64]:
    """The frames of `span` but for those that the labeller seems to have passed over. See docs/labels.md."""
    marked, which = np.unique(boxes.frame, return_inverse=True)
    if not len(marked):
        return np.arange(span.start, span.stop)
    apart = np.r_[True, np.diff(marked) > 1, True]
    if (apart[:-1] & apart[1:]).mean() > 0.5:
        return marked

    near, far = boxes.xyxy[:, :2], boxes.xyxy[:, 2:]
    margin = np.minimum(near, (far.max(0) if size is None else size) - far).min(1)
    abrupt = (np.bincount(which, margin > 1) >= CROWD) | (np.bincount(which, margin > (far - near).min(1)) > 0)
    # Stretch i runs from just after marked frame i - 1 up to marked frame i.
    starts, stops = np.r_[span.start, marked + 1], np.r_[marked, span.stop]
    passed_over = np.r_[True, abrupt] & np.r_[abrupt, True]
    passed_over[[0, -1]] |= (stops - starts)[[0, -1]] > LONG_WAIT * _longest_wait(boxes, marked)
    passed_over &= stops - starts >= SHORTEST_BREAK
    return np.setdiff1d(np.arange(span.start, span.stop), _frames_in(starts[passed_over], stops[passed_over]), True)


def read_labelled(file: Entry, last: int) -> NDArray[np.int64]:
    """A labelled.txt: frames and ranges of frames, such as 17, 1-400 or 401-."""
    runs = []
    for number, line in read_lines(file, MOST_IN_A_LIST):
        for text in re.findall(r"[^\s,;]+", line.partition("#")[0]):
            match = re.fullmatch(r"([0-9]{1,8})(?:-([0-9]{0,8}))?", text)
            first, stop = (
                (int(match[1]), int(match[1] if match[2] is None else match[2] or 10**8) + 1) if match else (0, 0)
            )
            if not 0 < first < stop:
                raise CactusError(f"{at_line(file.path, number)}: {text[:40]!r} is no frame or range, such as 1-400")
            runs.append((first, stop))
    return _frames_in(*np.array(runs, np.int64).reshape(-1, 2).clip(max=last + 1).T)


def _longest_wait(boxes: Boxes, marked: NDArray[np.int64]) -> float:
    """In frames, between one object's arrival and the next one's, or the end of the boxes."""
    known = boxes.select(np.flatnonzero(boxes.id != NO_ID))
    order = np.argsort(known.frame, kind="stable")
    arrivals = np.unique(known.frame[order][np.unique(known.id[order], return_index=True)[1]])
    return np.diff(arrivals, append=marked[-1]).max() if len(arrivals) >= FEWEST_ARRIVALS else np.inf


def _frames_in(starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray[np.int64]:
    """All the frames of some runs, which may overlap."""
    changes = np.zeros(stops.max(initial=0) + 1, np.int32)
    np.add.at(changes, starts, 1)
    np.add.at(changes, stops, -1)
    return np.flatnonzero(changes.cumsum(dtype=np.int32))

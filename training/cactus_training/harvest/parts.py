"""Finds the stretches in which a track held only a part of its object, such as the legs below a sign."""

import numpy as np

from cactus_edge.state import Array
from cactus_training.geometry import centred, cornered

SMALLER, SPREADS = 1.4, 3.0
"""A part is this many times smaller across than its class is at that height, and as many standard deviations."""
WHOLE_SHARE = 0.25
"""A track with fewer boxes of the usual size is on a small object, not on a part."""
FEWEST = 50
"""Boxes that it takes to know a class's size."""


def doubt_parts(rows: Array, size: tuple[int, int]) -> Array:
    """One class's rows, with each part no longer sure, and grown to take in the rest of its object."""
    clear = np.flatnonzero(rows["sure"] & ((rows["xyxy"][:, :2] > 1) & (rows["xyxy"][:, 2:] + 1 < size)).all(1))
    if len(clear) < FEWEST:
        return rows
    boxes = centred(rows["xyxy"][clear].astype(float))
    places, sizes = np.c_[np.ones(len(boxes)), boxes[:, 1] / size[1]], np.log(boxes[:, 2:])
    errors = sizes.mean(1) - np.median(sizes.mean(1))
    for _ in range(5):  # least trimmed squares, so that the parts do not pull the line
        typical = abs(errors) <= np.percentile(abs(errors), 70)
        usual = places @ np.linalg.lstsq(places[typical], sizes[typical])[0]
        errors = (sizes - usual).mean(1)
    limit = max(SPREADS * 1.48 * np.median(abs(errors)), np.log(SMALLER))
    small, track = errors < -limit, np.unique(rows["id"][clear], return_inverse=True)[1]
    parts = small & (np.bincount(track, ~small) >= WHOLE_SHARE * np.bincount(track))[track]
    boxes[:, 2:] = np.maximum(boxes[:, 2:], 2 * np.exp(usual) - boxes[:, 2:])
    rows = rows.copy()
    rows["sure"][clear[parts]], rows["xyxy"][clear[parts]] = False, cornered(boxes[parts])
    return rows

"""Fills in what labels may leave out: the objects' ids, and the frames between the labelled ones."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cactus_edge.model import Model
from cactus_edge.state import Array
from cactus_training.box_files import MOST_IN_A_FRAME
from cactus_training.footage import IGNORED, Reel, Still
from cactus_training.geometry import overlaps
from cactus_training.labels import NO_ID
from cactus_training.rehearsal import UNMATCHED, Found, judge, partners, rehearse

MEMORY = 500_000
"""Microseconds for which a box with no id waits for its successor."""
FARTHEST = 1.5
"""Boxes that an object can move meanwhile."""
AGREED = 0.4
"""The overlap from which the runs forwards and backwards have found one object."""
FALSE = -2
"""The class of a track that a labelled frame contradicts."""


def with_ids(reel: Reel) -> Reel:
    """A box with no id takes that of the nearest such box before it. Takes need to know how far each has come."""
    latest: dict[int, tuple[int, Array]] = {}
    stills, first = [], max(int(still.ids.max(initial=0)) for still in reel.stills) + 1
    first = max(first, reel.stills[0].number * MOST_IN_A_FRAME)  # so that a clip's reels share no new id
    for still in reel.stills:
        ids, wanting = still.ids.copy(), np.flatnonzero(still.ids == NO_ID)
        latest = {own: seen for own, seen in latest.items() if still.microseconds - seen[0] <= MEMORY}
        known, before = list(latest), np.reshape([box for _, box in latest.values()], (-1, 4))
        boxes = still.boxes[wanting, None]
        apart = (abs(boxes - before) / np.tile((boxes[..., 2:] + before[:, 2:]) / 2, 2)).max(-1)
        for at, partner in zip(wanting, partners(1 - apart / FARTHEST, 0), strict=True):
            ids[at], first = (first, first + 1) if partner == UNMATCHED else (known[partner], first)
            latest[int(ids[at])] = still.microseconds, still.boxes[at]
        stills.append(still._replace(ids=ids))
    return replace(reel, stills=stills)


def _vetted(model: Model, stills: list[Still], period: int) -> list[Found]:
    """A track has the class that the nearest labelled frame gives it. What it missed there is ignored nearby."""
    run, keys = list(rehearse(model, stills, period)), np.flatnonzero([still.labelled for still in stills])
    verdicts: dict[int, dict[int, int]] = defaultdict(dict)
    missed = {}
    for key in keys.tolist():
        matches, excused = judge(run[key], stills[key])
        named = np.where(excused, IGNORED, np.r_[stills[key].classes, FALSE][matches])
        for identity, name in zip(run[key].ids, named, strict=True):
            verdicts[identity][key] = name
        missed[key] = np.delete(stills[key].boxes, matches[matches != UNMATCHED], axis=0)
    for at, (boxes, classes, ids) in enumerate(run):
        for row, known in enumerate(verdicts[identity] for identity in ids):
            classes[row] = known[min(known, key=lambda key: abs(key - at))] if known else classes[row]
        unsure = missed[keys[abs(keys - at).argmin()]]
        classes = np.r_[classes[classes != FALSE], np.full(len(unsure), IGNORED)]
        run[at] = Found(np.r_[boxes[run[at].classes != FALSE], unsure], classes, np.full(len(classes), NO_ID))
    return run


def _guessed(still: Still, first: Found, second: Found) -> Still:
    """What both runs found is an object. What only one did is ignored."""
    alike = (first.classes[:, None] == second.classes) & (second.classes != IGNORED)
    partner = partners(overlaps(first.boxes, second.boxes) * alike, AGREED)
    both, boxes = partner != UNMATCHED, first.boxes.copy()
    boxes[both] = (boxes[both] + second.boxes[partner[both]]) / 2
    others = np.delete(second.boxes, partner[both], axis=0)
    classes = np.r_[np.where(both, first.classes, IGNORED), np.full(len(others), IGNORED)]
    return still._replace(boxes=np.r_[boxes, others], classes=classes, ids=np.full(len(classes), NO_ID), labelled=True)


def filled_in(model: Model, reel: Reel) -> Reel:
    """With the unlabelled frames labelled by tracking the reel both ways."""
    if reel.labelled:
        return reel
    runs = _vetted(model, reel.stills, reel.period), _vetted(model, reel.stills[::-1], reel.period)[::-1]
    stills = [
        still._replace(ids=np.full(len(still.ids), NO_ID)) if still.labelled else _guessed(still, *found)
        for still, *found in zip(reel.stills, *runs, strict=True)
    ]
    return with_ids(replace(reel, stills=stills))

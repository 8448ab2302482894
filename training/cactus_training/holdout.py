"""Holds out some footage, and finds how the model does on it before it has learned from it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cactus_edge.model import Model
from cactus_edge.state import Array
from cactus_training.footage import IGNORED, Reel, Still, classes_in
from cactus_training.geometry import cornered
from cactus_training.labels import NO_ID, Boxes
from cactus_training.rehearsal import UNMATCHED, Found, judge, rehearse
from cactus_training.scores import score_clips

ONE_IN = 5
MANY_CLIPS = 10
"""From here whole clips are held out, since the end of a short clip shows the same objects as its start."""
LEAD_IN = 20_000_000
"""Microseconds that are tracked before the held-out frames, so that the background has settled."""


class Mistake(NamedTuple):
    """An object that was missed, or a false track."""

    clip: str
    still: Still
    box: Array
    class_id: int
    frames: int


@dataclass
class Trial:
    frames: int
    scores: dict[str, Any]
    confusion: Array
    """Boxes by true class and by the class given. The last of each is none."""
    misses: list[Mistake]
    false_tracks: list[Mistake]
    """Both with the longest first."""


def hold_out(clips: list[list[Reel]]) -> list[Reel]:
    """Marks the frames with the last fifth of each clip's boxes; or of many clips, every fifth, if boxes are left."""
    fifths = [index % ONE_IN == ONE_IN - 1 for index in range(len(clips))]
    rest = (reel for reels, fifth in zip(clips, fifths, strict=True) if not fifth for reel in reels)
    whole = len(clips) >= MANY_CLIPS and any(classes_in(reel.stills) for reel in rest)
    marked = []
    for reels, fifth in zip(clips, fifths, strict=True):
        stills = (still for reel in reels for still in reel.stills)
        counts = np.array([still.labelled * (still.classes != IGNORED).sum() for still in stills], int)
        late = np.cumsum(counts) - counts > counts.sum() * (1 - 1 / ONE_IN)
        held = iter(np.full(len(counts), fifth) if whole else late)
        marked += [
            replace(reel, stills=[each._replace(held=bool(next(held))) for each in reel.stills]) for reel in reels
        ]
    return marked


def _as_boxes(frames: list[Found], labels: tuple[str, ...]) -> Boxes:
    boxes, classes, _ = map(np.concatenate, zip(*frames, strict=True))
    numbers = np.repeat(np.arange(len(frames)) + 1, [len(found.boxes) for found in frames])
    return Boxes(frame=numbers, id=np.full(len(boxes), NO_ID), xyxy=cornered(boxes), class_id=classes, labels=labels)


def _longest_first(sightings: dict[tuple[int, int], list[Mistake]]) -> list[Mistake]:
    middles = (each[len(each) // 2]._replace(frames=len(each)) for each in sightings.values())
    return sorted(middles, key=lambda mistake: -mistake.frames)


def try_out(model: Model, reels: list[Reel]) -> Trial | None:
    """None if no labelled box was held out."""
    truths, tracks, none = [], [], len(model.labels)
    confusion = np.zeros((none + 1, none + 1), int)
    misses, false_tracks = defaultdict(list), defaultdict(list)
    for index, reel in enumerate(reels):
        start = next((still.microseconds for still in reel.stills if still.held), np.inf) - LEAD_IN
        stills = [still for still in reel.stills if still.microseconds >= start]
        for still, found in zip(stills, rehearse(model, stills, reel.period) if stills else (), strict=True):
            if not (still.held and still.labelled):
                continue
            matches, excused = judge(found, still)
            counted = np.flatnonzero(still.classes != IGNORED)
            truths.append(Found(still.boxes[counted], still.classes[counted], still.ids[counted]))
            tracks.append(Found(*(column[~excused] for column in found)))
            for box, class_id, identity, match in zip(*tracks[-1], matches[~excused], strict=True):
                confusion[none if match == UNMATCHED else still.classes[match], class_id] += 1
                if match == UNMATCHED:
                    false_tracks[index, identity].append(Mistake(reel.clip, still, box, class_id, 1))
            for at in np.setdiff1d(counted, matches):
                confusion[still.classes[at], none] += 1
                misses[index, still.ids[at]].append(Mistake(reel.clip, still, still.boxes[at], still.classes[at], 1))
    if not confusion[:none].any():
        return None
    scores = score_clips([("", _as_boxes(truths, model.labels), _as_boxes(tracks, model.labels))])
    return Trial(len(truths), scores, confusion, _longest_first(misses), _longest_first(false_tracks))

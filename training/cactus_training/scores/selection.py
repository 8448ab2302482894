"""Which boxes are scored: those in labelled frames, and not those that the labels excuse."""

import sys
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cactus_training.labels import MOT_CLASSES, Boxes, Labels
from cactus_training.scores import detection, identity
from cactus_training.scores.matching import match
from cactus_training.scores.overlap import Overlaps, find_overlaps

LEAST_COVERED = 0.5
"""The share of a found box that an ignored one must hold to excuse it."""
DISTRACTORS = [MOT_CLASSES.index(name) for name in ("person on vehicle", "static person", "distractor", "reflection")]


def scorable(labels: Labels, found: Boxes, frames: range | None = None) -> tuple[Boxes, Boxes]:
    """The true and the found boxes to score."""
    truth, ignored, found = (boxes.within(frames) for boxes in (labels.truth, labels.ignored, found))
    truth, found = truth.among(labels.labelled), found.among(labels.labelled)
    if len(ignored):
        excused = (_on_distractors if ignored.labels == MOT_CLASSES else _in_ignored)(truth, ignored, found)
        found = found.select(~np.isin(np.arange(len(found)), excused))
    return truth, found


def count_labelled(labels: Labels, frames: range | None = None) -> int | None:
    """How many of the frames are scored. None if all are."""
    if labels.labelled is None:
        return None
    frames = frames or range(1, sys.maxsize)
    count = int(((labels.labelled >= frames.start) & (labels.labelled < frames.stop)).sum())
    return None if count == len(frames) else count


def _in_ignored(truth: Boxes, ignored: Boxes, found: Boxes) -> NDArray[np.intp]:
    """The found boxes that match nothing true, and lie mostly in an ignored box."""
    pairs = find_overlaps(ignored, found)
    region, box = (
        np.prod(xyxy[:, 2:] - xyxy[:, :2], 1) for xyxy in (ignored.xyxy[pairs.truth], found.xyxy[pairs.found])
    )
    shared = pairs.iou * (region + box) / (1 + pairs.iou)
    close = find_overlaps(truth, found).at_least(detection.MIN_IOU)
    # The most matches, as NMOTDA counts them, and of those the closest.
    return np.setdiff1d(pairs.found[shared >= LEAST_COVERED * box], close.found[_matched(close, identity.CONTINUITY)])


def _on_distractors(truth: Boxes, ignored: Boxes, found: Boxes) -> NDArray[np.intp]:
    """MOTChallenge's own rule: match to every labelled box, and excuse what falls to a distractor."""
    both = {name: np.r_[getattr(truth, name), getattr(ignored, name)] for name in ("frame", "id", "xyxy", "class_id")}
    everything = replace(truth, **both)
    close = find_overlaps(everything, found).at_least(identity.MIN_IOU)
    return close.found[_matched(close, 0) & np.isin(everything.class_id[close.truth], DISTRACTORS)]


def _matched(close: Overlaps, bonus: float) -> NDArray[np.bool_]:
    return match(close.truth, close.found, close.iou + bonus, close.step)

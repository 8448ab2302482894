"""The paper's detection score, which looks at one frame at a time and needs no ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cactus_training.scores.matching import match
from cactus_training.scores.overlap import Overlaps

MIN_IOU = 0.2
"""The paper's T_d."""


@dataclass(frozen=True, slots=True)
class DetectionCounts:
    truth: int
    found: int
    matches: int


def count_detections(truth: int, found: int, overlaps: Overlaps) -> DetectionCounts:
    """Of so many true and found boxes, match as many as possible in each frame."""
    close = overlaps.at_least(MIN_IOU)
    matches = match(close.truth, close.found, np.ones(len(close.iou)), close.step)
    return DetectionCounts(truth, found, int(matches.sum()))


def detection_scores(clips: Sequence[DetectionCounts]) -> dict[str, Any]:
    """NMOTDA (Eqn. 28). Weighting each clip by its true boxes (WNMOTDA, Eqn. 29) is the same as adding the counts."""
    truth = sum(clip.truth for clip in clips)
    found = sum(clip.found for clip in clips)
    matches = sum(clip.matches for clip in clips)
    misses, false_positives = truth - matches, found - matches
    return {
        "NMOTDA": 1 - (misses + false_positives) / truth if truth else None,
        "recall": matches / truth if truth else None,
        "precision": matches / found if found else 0.0,
        "true_boxes": truth,
        "false_positives": false_positives,
        "misses": misses,
    }

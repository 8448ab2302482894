"""All the scores of one clip or of several, as plain dictionaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cactus_training.labels import UNNAMED, Boxes, Labels
from cactus_training.scores.detection import DetectionCounts, count_detections, detection_scores
from cactus_training.scores.identity import IdentityCounts, count_identities, identity_scores
from cactus_training.scores.overlap import Overlaps, find_overlaps
from cactus_training.scores.selection import count_labelled, scorable

_Detections = tuple[DetectionCounts, DetectionCounts | None]
"""On upright boxes, and on oriented boxes where the tracks have them."""


@dataclass(frozen=True, slots=True)
class _Counts:
    detections: _Detections
    identities: IdentityCounts | None
    classes: dict[str, _Detections]


def score(truth: Boxes, found: Boxes) -> dict[str, Any]:
    """Score one clip's upright boxes, classes ignored.

    NMOTDA, recall, precision, true_boxes, false_positives and misses are at IoU 0.2; MOTA, IDF1 and id_switches are
    at IoU 0.5; HOTA is the mean over its thresholds. A score that lacks true boxes, or ids that it needs, is None.
    """
    overlaps = find_overlaps(truth, found)
    detections = count_detections(len(truth), len(found), overlaps)
    return detection_scores([detections]) | identity_scores([count_identities(truth, found, overlaps)])


def score_clips(clips: Sequence[tuple[str, Boxes, Boxes]]) -> dict[str, Any]:
    """Score clips given as (name, truth, found), together and under "clips" one by one.

    Adds WNMOTDA, oriented_NMOTDA and "classes" to what `score` gives. "classes" is empty unless all boxes are named.
    """
    sides = [truth for _, truth, _ in clips] + [found for _, _, found in clips]
    spellings: dict[str, str] = {}
    if all(boxes.labels != UNNAMED for boxes in sides):
        for name in (boxes.labels[index] for boxes in sides for index in np.unique(boxes.class_id)):
            spellings.setdefault(name.casefold(), name)
    counts = [_count(truth, found, list(spellings.values())) for _, truth, found in clips]
    together = _summarise(counts)
    apart = [{"name": name} | _summarise([count]) for (name, _, _), count in zip(clips, counts, strict=True)]
    return {"WNMOTDA": together["NMOTDA"]} | together | {"clips": apart}


def score_labelled(clips: Sequence[tuple[str, Labels, Boxes]], frames: range | None = None) -> dict[str, Any]:
    """`score_clips` in the labelled frames, without the found boxes that ignored ones excuse.

    Each clip also gives "labelled_frames": how many were scored, or None if all were.
    """
    scores = score_clips([(name, *scorable(labels, found, frames)) for name, labels, found in clips])
    for row, (_, labels, _) in zip(scores["clips"], clips, strict=True):
        row["labelled_frames"] = count_labelled(labels, frames)
    return scores


def _count(truth: Boxes, found: Boxes, names: Sequence[str]) -> _Counts:
    upright = find_overlaps(truth, found)
    oriented = None if found.oriented is None else find_overlaps(truth, found, oriented=True)

    def detections(true_rows: NDArray[np.bool_], found_rows: NDArray[np.bool_]) -> _Detections:
        def count(overlaps: Overlaps) -> DetectionCounts:
            among = overlaps.select(true_rows[overlaps.truth] & found_rows[overlaps.found])
            return count_detections(int(true_rows.sum()), int(found_rows.sum()), among)

        return count(upright), None if oriented is None else count(oriented)

    classes = {name: detections(truth.is_named(name), found.is_named(name)) for name in names}
    everything = detections(np.ones(len(truth), np.bool_), np.ones(len(found), np.bool_))
    return _Counts(everything, count_identities(truth, found, upright), classes)


def _summarise(clips: Sequence[_Counts]) -> dict[str, Any]:
    classes = {name: _detection_scores([clip.classes[name] for clip in clips]) for name in clips[0].classes}
    return (
        _detection_scores([clip.detections for clip in clips])
        | identity_scores([clip.identities for clip in clips])
        | {"classes": {name: row for name, row in classes.items() if row["true_boxes"] or row["false_positives"]}}
    )


def _detection_scores(clips: Sequence[_Detections]) -> dict[str, Any]:
    oriented = [counts for _, counts in clips if counts is not None]
    oriented_score = detection_scores(oriented)["NMOTDA"] if len(oriented) == len(clips) else None
    return detection_scores([upright for upright, _ in clips]) | {"oriented_NMOTDA": oriented_score}

"""All the scores of one clip or of several, as plain dictionaries."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cactus_training.labels import UNNAMED, Boxes
from cactus_training.scores.detection import DetectionCounts, count_detections, detection_scores
from cactus_training.scores.identity import IdentityCounts, count_identities, identity_scores
from cactus_training.scores.overlap import find_overlaps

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
    detections, identities = count_detections(truth, found, overlaps), count_identities(truth, found, overlaps)
    return detection_scores([detections]) | identity_scores([identities])


def score_clips(clips: Sequence[tuple[str, Boxes, Boxes]]) -> dict[str, Any]:
    """Score clips given as (name, truth, found), together and under "clips" one by one.

    Adds WNMOTDA, oriented_NMOTDA and "classes" to what `score` gives. "classes" is empty unless all boxes are named.
    """
    labels = [boxes.labels for _, truth, found in clips for boxes in (truth, found)]
    spellings: dict[str, str] = {}
    if UNNAMED not in labels:
        for name in (name for names in labels[::2] + labels[1::2] for name in names):
            spellings.setdefault(name.casefold(), name)
    counts = [_count(truth, found, list(spellings.values())) for _, truth, found in clips]
    together = _summarise(counts)
    apart = [{"name": name} | _summarise([count]) for (name, _, _), count in zip(clips, counts, strict=True)]
    return {"WNMOTDA": together["NMOTDA"]} | together | {"clips": apart}


def _count(truth: Boxes, found: Boxes, names: Sequence[str]) -> _Counts:
    identities = count_identities(truth, found, find_overlaps(truth, found))
    classes = {name: _count_detections(truth.named(name), found.named(name)) for name in names}
    return _Counts(_count_detections(truth, found), identities, classes)


def _count_detections(truth: Boxes, found: Boxes) -> _Detections:
    upright = count_detections(truth, found, find_overlaps(truth, found))
    if found.oriented is None:
        return upright, None
    return upright, count_detections(truth, found, find_overlaps(truth, found, oriented=True))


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

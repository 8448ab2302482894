"""The scores that follow ids from frame to frame: MOTA, IDF1 and HOTA."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cactus_training.labels import NO_ID, Boxes
from cactus_training.scores.matching import assign, grouped, match, uncontested
from cactus_training.scores.overlap import ROUNDING, Overlaps

MIN_IOU = 0.5
HOTA_THRESHOLDS = np.arange(1, 20) / 20
CONTINUITY = 1000.0
"""Outweighs any gain in overlap, so that a match lasts for as long as it is close enough."""


@dataclass(frozen=True, slots=True)
class IdentityCounts:
    """What one clip adds to the scores."""

    truth: int
    found: int
    clear_matches: int
    switches: int
    id_matches: int
    hota_matches: NDArray[np.int64]
    """At each of HOTA_THRESHOLDS."""
    hota_association: NDArray[np.float64]
    """At each threshold, the sum over matches of how well their two whole tracks agree."""


def count_identities(truth: Boxes, found: Boxes, overlaps: Overlaps) -> IdentityCounts | None:
    """None if any box has no id."""
    if NO_ID in truth.id or NO_ID in found.id:
        return None
    objects, tracks = (np.unique(boxes.id, return_inverse=True)[1] for boxes in (truth, found))
    close = overlaps.at_least(MIN_IOU)
    return IdentityCounts(
        len(truth),
        len(found),
        *_clear(close, objects, tracks),
        _id_matches(close, objects, tracks),
        *_hota(overlaps, objects, tracks),
    )


def identity_scores(clips: Sequence[IdentityCounts | None]) -> dict[str, Any]:
    """Scores over all the clips; None where ids or true boxes are lacking."""
    counted = [clip for clip in clips if clip is not None]
    truth = sum(clip.truth for clip in counted)
    if len(counted) < len(clips) or not truth:
        return dict.fromkeys(("MOTA", "IDF1", "HOTA", "id_switches"))
    boxes = truth + sum(clip.found for clip in counted)
    switches = sum(clip.switches for clip in counted)
    errors = boxes - 2 * sum(clip.clear_matches for clip in counted) + switches
    # HOTA squared is DetA x AssA = matches / (boxes - matches) x association / matches.
    squared = sum(clip.hota_association for clip in counted) / (boxes - sum(clip.hota_matches for clip in counted))
    return {
        "MOTA": 1 - errors / truth,
        "IDF1": 2 * sum(clip.id_matches for clip in counted) / boxes,
        "HOTA": float(np.sqrt(squared).mean()),
        "id_switches": switches,
    }


def _clear(close: Overlaps, objects: NDArray[np.intp], tracks: NDArray[np.intp]) -> tuple[int, int]:
    """CLEAR MOT's matches and id switches. `objects` and `tracks` number the id of each true and found box."""
    pair_object, pair_track = objects[close.truth], tracks[close.found]
    last_track, last_step = np.full(len(objects), -1), np.full(len(objects), -1)
    chosen = uncontested(close.truth, close.found)
    switches = 0
    for pairs in grouped(np.arange(len(chosen)), close.step):
        step, who = close.step[pairs[0]], pair_object[pairs]
        if not chosen[pairs].all():
            continues = (last_track[who] == pair_track[pairs]) & (last_step[who] == step - 1)
            chosen[pairs] = assign(close.truth[pairs], close.found[pairs], close.iou[pairs] + CONTINUITY * continues)
        who, track = who[chosen[pairs]], pair_track[pairs[chosen[pairs]]]
        switches += int(np.count_nonzero((last_track[who] >= 0) & (last_track[who] != track)))
        last_track[who], last_step[who] = track, step
    return int(chosen.sum()), switches


def _id_matches(close: Overlaps, objects: NDArray[np.intp], tracks: NDArray[np.intp]) -> int:
    """The most boxes that can match when each object keeps one track for the whole clip."""
    link, link_object, link_track = _links(close, objects, tracks)
    together = np.bincount(link).astype(np.float64)
    # Solving each connected set of ids apart keeps the tables small on long footage.
    nodes = len(objects) + len(tracks)
    graph = coo_array((together, (link_object, len(objects) + link_track)), shape=(nodes, nodes))
    component = connected_components(graph, directed=False)[1]
    return int(together[match(link_object, link_track, together, component[link_object])].sum())


def _hota(
    overlaps: Overlaps, objects: NDArray[np.intp], tracks: NDArray[np.intp]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Match once, favouring the links that hold over the whole clip, then count at every threshold."""
    link, link_object, link_track = _links(overlaps, objects, tracks)
    lengths = np.bincount(objects)[link_object] + np.bincount(tracks)[link_track]
    iou = overlaps.iou
    rivals = np.bincount(overlaps.truth, iou)[overlaps.truth] + np.bincount(overlaps.found, iou)[overlaps.found]
    support = np.bincount(link, iou / (rivals - iou))
    alignment = support / (lengths - support)
    chosen = match(overlaps.truth, overlaps.found, alignment[link] * iou, overlaps.step)
    matches = np.array(
        [np.bincount(link[chosen & (iou >= alpha - ROUNDING)], minlength=len(lengths)) for alpha in HOTA_THRESHOLDS]
    )
    return matches.sum(axis=1), (matches * matches / (lengths - matches)).sum(axis=1)


def _links(
    overlaps: Overlaps, objects: NDArray[np.intp], tracks: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """A link is an object and a track that ever touch. Gives each overlap's link, and each link's object and track."""
    pair_object, pair_track = objects[overlaps.truth], tracks[overlaps.found]
    _, first, link = np.unique(pair_object * len(tracks) + pair_track, return_index=True, return_inverse=True)
    return link, pair_object[first], pair_track[first]

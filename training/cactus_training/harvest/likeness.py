"""Groups of tracks that are alike in build, size, pace and outline. Colour is left out: it says little of class."""

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import vq

from cactus_edge.media.frames import Image
from cactus_edge.state import Array
from cactus_training.geometry import centred

MOST_GROUPS = 24
MOST_COMPARED = 2000
"""Tracks. Clustering takes the square of this in memory; any more join the nearest group."""
CELLS, CELL, DIRECTIONS = 3, 8, 4
LOOKS = 4 + CELLS * CELLS * DIRECTIONS
"""Numbers that describe a track."""


def describe(frames: Array, xyxy: Array, fps: float, crops: list[tuple[Image, Array]]) -> tuple[float, ...]:
    """Numbers in which a difference of 1 is about that between two kinds of thing."""
    boxes = centred(xyxy)
    width, height = np.median(boxes[:, 2:], 0).clip(1)
    size, lag = (width * height) ** 0.5, min(max(round(fps / 2), 1), len(frames) - 1)
    moves = np.hypot(*(boxes[lag:, :2] - boxes[:-lag, :2]).T) * fps / (frames[lag:] - frames[:-lag]) / size
    pace, reach = np.percentile(moves, 75), np.ptp(boxes[:, :2], axis=0).max() / size
    build = 2 * np.log(width / height), np.log(size), 0.8 * np.log(pace + 0.3), min(reach, 2) / 2
    return tuple(np.r_[build, 2 * np.mean([_outline(*crop) for crop in crops], 0)].round(3).tolist())


def _outline(crop: Image, box: Array) -> Array:
    """How much edge runs each way in each cell of the box, the same for a thing and its mirror image."""
    left, top = box[:2].clip(0, np.array(crop.shape[1::-1]) - 1)
    inside = crop[top : max(box[3], top + 1), left : max(box[2], left + 1)]
    grey = cv2.resize(inside, (CELLS * CELL,) * 2, interpolation=cv2.INTER_AREA).mean(2)
    edges = np.zeros((CELLS, CELLS, DIRECTIONS))
    for down, across in map(np.gradient, (grey, grey[:, ::-1])):
        direction = np.rint(np.arctan2(down, across) * DIRECTIONS / np.pi) % DIRECTIONS
        strengths = np.hypot(down, across)[..., None] * (direction[..., None] == np.arange(DIRECTIONS))
        edges += strengths.reshape(CELLS, CELL, CELLS, CELL, DIRECTIONS).sum((1, 3))
    return np.sqrt(edges.ravel() / max(edges.sum(), 1e-6))


def group(looks: Array) -> Array:
    """A number from 0 for each track, with the largest group first. Better too many groups than mixed ones."""
    if len(looks) < 2:
        return np.zeros(len(looks), int)
    sample = looks[:: len(looks) // MOST_COMPARED + 1]
    found = fcluster(linkage(sample, "ward"), min(round(len(looks) ** 0.5), MOST_GROUPS), "maxclust")
    nearest = vq(looks, np.array([sample[found == number].mean(0) for number in np.unique(found)]))[0]
    return np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))[nearest]

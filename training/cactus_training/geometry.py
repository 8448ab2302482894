"""Upright boxes in rows of four. They are a centre and a size, but where they are called `xyxy`."""

import numpy as np

from cactus_edge.state import Array
from cactus_training.scores.overlap import upright_iou


def centred(xyxy: Array) -> Array:
    return np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])


def cornered(boxes: Array) -> Array:
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def overlaps(first: Array, second: Array) -> Array:
    """The IoU of each first box with each second one."""
    return upright_iou(cornered(first)[:, None], cornered(second)[None])


def covers(first: Array, second: Array) -> Array:
    """The share of each first box that lies in each second one."""
    a, b = cornered(first)[:, None], cornered(second)[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    return shared / first[:, 2:].prod(1)[:, None]

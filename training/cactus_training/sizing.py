"""The working scale and the anchors, from the sizes of the labelled boxes."""

import numpy as np

from cactus_edge.canvas import MOST_PIXELS
from cactus_edge.manifest import Sizing
from cactus_edge.state import Array

TYPICAL, SMALL = 18, 9
"""Canvas pixels: the least size of the median object, and of the smallest tenth."""
MOST_ANCHORS = 6
FITS = 0.55
"""The overlap, when centred, from which the S-CNN can correct an anchor to a box."""


def choose_anchors(sizes: Array) -> tuple[tuple[float, float], ...]:
    """Greedily, the box that fits the most boxes not yet fitted, until nearly all are."""
    sizes = sizes[:: len(sizes) // 1000 + 1].clip(4, 2048)
    shared, area = np.minimum(sizes[:, None], sizes).prod(-1), sizes.prod(-1)
    overlap = shared / (area[:, None] + area - shared)
    anchors: list[tuple[float, float]] = []
    left = np.ones(len(sizes), bool)
    while left.mean() > 0.04 and len(anchors) < MOST_ANCHORS:
        best = np.where(overlap > FITS, 1 + overlap, 0)[:, left].sum(1).argmax()
        anchors.append((round(float(sizes[best, 0]), 1), round(float(sizes[best, 1]), 1)))
        left &= overlap[best] <= FITS
    return tuple(anchors)


def choose_sizing(sizes: Array, frame_pixels: Array, canvas_pixels: int | None = None) -> Sizing:
    """From each box's width and height, and the pixels of its frame.

    Halves the frame while objects stay large, unless `canvas_pixels` is given.
    """
    usual = float(np.percentile(frame_pixels, 50, method="lower"))
    sizes = sizes * np.sqrt(usual / frame_pixels)[:, None]
    small, typical = np.percentile(np.sqrt(sizes.prod(1)), [10, 50])
    scale = 1.0
    while usual * scale**2 > MOST_PIXELS or (
        typical * scale >= 2 * TYPICAL and small * scale >= 2 * SMALL and usual * scale**2 >= 4096
    ):
        scale /= 2
    scale = (canvas_pixels / usual) ** 0.5 if canvas_pixels else scale
    return Sizing(
        max(round(usual * scale**2), 256),
        round(float(np.clip(typical * scale, 3, 2048)), 1),
        choose_anchors(sizes * scale),
    )

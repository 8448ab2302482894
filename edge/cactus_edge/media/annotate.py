"""Draw tracks on a frame."""

import colorsys
from collections.abc import Sequence

import cv2
import numpy as np

from cactus_edge.media.frames import Image
from cactus_edge.tracks import Tracks

Colour = tuple[int, ...]
Box = tuple[int, int, int, int]

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618034  # as a step round the hue circle, it keeps neighbouring ids far apart


def annotate(image: Image, tracks: Tracks, labels: Sequence[str]) -> Image:
    """A BGR copy of `image` with a captioned box for each track. A coasted track has only its box's corners."""
    canvas: Image = image.copy() if image.ndim == 3 else np.dstack([image] * 3)
    scale = max(0.7, max(image.shape) / 960)
    thickness = round(2 * scale)
    boxes = np.rint(tracks.xyxy).astype(int).tolist()
    ids = tracks.tracker_id.tolist()
    colours = [colour_of(track_id) for track_id in ids]
    for box, colour, seen in zip(boxes, colours, tracks.seen, strict=True):
        if seen:
            cv2.rectangle(canvas, box[:2], box[2:], colour, thickness)
        else:
            _draw_corners(canvas, box, colour, thickness)
    for box, colour, track_id, class_id in zip(boxes, colours, ids, tracks.class_id, strict=True):
        _draw_caption(canvas, f"{labels[class_id]} {track_id}", box, colour, scale)
    return canvas


def colour_of(track_id: int) -> Colour:
    """Light enough for black text."""
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.65, 1))


def _draw_corners(canvas: Image, box: Box, colour: Colour, thickness: int) -> None:
    left, top, right, bottom = box
    arm = max(2, min(right - left, bottom - top) // 4)
    corners = [
        np.array([(x + across, y), (x, y), (x, y + down)], np.int32)
        for x, across in ((left, arm), (right, -arm))
        for y, down in ((top, arm), (bottom, -arm))
    ]
    cv2.polylines(canvas, corners, False, colour, thickness)


def _draw_caption(canvas: Image, text: str, box: Box, colour: Colour, scale: float) -> None:
    """Above the box, moved as far as it takes to stay in the picture."""
    font_scale, weight, margin = 0.45 * scale, max(1, round(scale)), round(2 * scale)
    (width, height), descent = cv2.getTextSize(text, _FONT, font_scale, weight)
    width, height = width + 2 * margin, height + descent + margin
    left = max(0, min(box[0], canvas.shape[1] - width))
    bottom = max(box[1], height)
    cv2.rectangle(canvas, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + margin, bottom - descent), _FONT, font_scale, (0, 0, 0), weight, cv2.LINE_AA)

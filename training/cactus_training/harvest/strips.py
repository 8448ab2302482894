"""A track's picture: crops from along its life, side by side."""

import cv2
import numpy as np

from cactus_edge.media.frames import Image
from cactus_edge.state import Array

CROPS, SIDE = 6, 112
"""In a strip, and the longer side of each in pixels."""
MARGIN = 0.15
"""Round the box, as a share of its longer side."""
OUTLINE, GAP = (0, 220, 255), 2


class Crops:
    """Keeps between CROPS and twice as many, evenly spread over however many sightings there are."""

    def __init__(self) -> None:
        self._kept: list[tuple[Image, Array]] = []
        self._count, self._step = 0, 1

    def offer(self, image: Image, xyxy: Array) -> None:
        if self._count % self._step == 0:
            self._kept.append(_cut(image, xyxy))
            if len(self._kept) == 2 * CROPS:
                self._kept, self._step = self._kept[::2], 2 * self._step
        self._count += 1

    def chosen(self) -> list[tuple[Image, Array]]:
        """Each with the object's box in it."""
        count = min(CROPS, len(self._kept))
        return [self._kept[int((at + 0.5) * len(self._kept) / count)] for at in range(count)]


def _cut(image: Image, xyxy: Array) -> tuple[Array, Array]:
    left, top, right, bottom = xyxy.tolist()
    margin = MARGIN * max(right - left, bottom - top) + 2
    x, y = (int(min(max(edge - margin, 0), side - 1)) for edge, side in ((left, image.shape[1]), (top, image.shape[0])))
    part = image[y : max(int(bottom + margin), y) + 1, x : max(int(right + margin), x) + 1]
    scale = SIDE / max(part.shape[:2])
    size = max(round(part.shape[1] * scale), 1), max(round(part.shape[0] * scale), 1)
    crop = cv2.resize(part, size, interpolation=cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR)
    return (crop if crop.ndim == 3 else np.dstack([crop] * 3)), np.rint((xyxy - (x, y, x, y)) * scale).astype(int)


def draw_strip(crops: list[tuple[Image, Array]]) -> bytes:
    """A JPEG. The outline shows which object is meant, and whether its box fits."""
    height, tiles = max(len(crop) for crop, _ in crops), []
    for crop, box in crops:
        outlined, spare = cv2.rectangle(crop.copy(), box[:2].tolist(), box[2:].tolist(), OUTLINE), height - len(crop)
        tiles.append(cv2.copyMakeBorder(outlined, spare // 2, spare - spare // 2, 0, GAP, cv2.BORDER_CONSTANT))
    return cv2.imencode(".jpg", np.hstack(tiles)[:, :-GAP], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()

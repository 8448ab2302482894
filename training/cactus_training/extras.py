"""More actors for a take: the reel's own objects from another time, cut out, recoloured and laid over it."""

import cv2
import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.state import Array
from cactus_training.footage import IGNORED, Reel, Still, pixels_of
from cactus_training.geometry import cornered

FAINT, PLAIN = 5, 18
"""Levels from the empty scene at which a pixel starts to belong to an object, and wholly does."""
EXTRA_IDS = 1 << 40


class Extras:
    def __init__(self, reel: Reel, rng: np.random.Generator) -> None:
        self.stills, self.rng = [still for still in reel.stills if not still.held] or reel.stills, rng
        self.empty, self.known = reel.empty_scene
        self.start = int(rng.integers(len(self.stills)))
        height, width = self.empty.shape[:2]
        self.shift = 2 * np.rint(rng.uniform(-1, 1, 2) * (width / 10, height / 50)).astype(int)
        self.costumes: dict[int, Array | None] = {}

    def _costume(self, identity: int) -> Array | None:
        """Gains and offsets for the top and bottom of an actor, or None for one who stays away."""
        if identity not in self.costumes:
            offsets = self.rng.normal(0, (25, 6, 6), (2, 3)) * (self.rng.random() < 0.6)
            self.costumes[identity] = offsets.astype(np.float32) if self.rng.random() < 0.6 else None
        return self.costumes[identity]

    def _matte(self, pixels: Array, window: tuple[slice, slice]) -> Array:
        distance = cv2.blur(cv2.absdiff(pixels, self.empty[window]).sum(2, np.float32), (2, 2))
        return ((distance - FAINT) / (PLAIN - FAINT)).clip(0, 1)

    def add_to(self, still: Still, count: int) -> Still:
        donor = self.stills[(self.start + count) % len(self.stills)]
        height, width = self.empty.shape[:2]
        luma, chroma = still.canvas.luma.copy(), still.canvas.chroma.copy()
        corners = (2 * np.rint(cornered(donor.boxes) / 2)).astype(int).clip(0, [width, height] * 2)
        theirs, added = cornered(still.boxes), []
        for at in np.argsort(corners[:, 3]):
            costume = self._costume(int(donor.ids[at]))
            left, top, right, bottom = (corners[at] + np.tile(self.shift, 2)).clip(0, [width, height] * 2)
            if costume is None or donor.classes[at] == IGNORED or min(right - left, bottom - top) < 4:
                continue
            target = np.s_[top:bottom, left:right]
            source = np.s_[top - self.shift[1] : bottom - self.shift[1], left - self.shift[0] : right - self.shift[0]]
            if self.known[source].mean() < 0.9:
                continue
            pixels, under = pixels_of(donor.canvas, source), pixels_of(Canvas(luma, chroma), target)
            matte = self._matte(pixels, source)
            for near in (
                np.rint(theirs[(theirs[:, 3] > bottom) & (theirs[:, 1] < bottom)] - [left, top] * 2).astype(int).clip(0)
            ):
                if near[0] < min(near[2], right - left):
                    part = np.s_[near[1] : near[3], near[0] : near[2]]
                    matte[part] *= 1 - self._matte(under, target)[part]
            dressed = pixels + np.repeat(costume, len(pixels) // 2, 0)[:, None] * (matte[..., None] > 0.9)
            blend = (under + (dressed - under) * matte[..., None] + 0.5).clip(0, 255).astype(np.uint8)
            luma[target] = blend[..., 0]
            chroma[:, top // 2 : bottom // 2, left // 2 : right // 2] = blend[::2, ::2, 1:].transpose(2, 0, 1)
            seen = np.abs(blend.astype(int) - under).sum(2).max() > PLAIN
            added.append((at, donor.classes[at] if seen else IGNORED))
        rows, classes = np.array(added, int).reshape(-1, 2).T
        return still._replace(
            canvas=Canvas(luma, chroma),
            boxes=np.r_[still.boxes, donor.boxes[rows] + (*self.shift, 0, 0)],
            classes=np.r_[still.classes, classes],
            ids=np.r_[still.ids, donor.ids[rows] + EXTRA_IDS],
        )

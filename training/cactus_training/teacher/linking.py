"""Joins a teacher's boxes into objects, so that its misses are filled in and its slips left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, logit

from cactus_edge.state import Array
from cactus_training.footage import IGNORED
from cactus_training.geometry import centred
from cactus_training.teacher.detector import FAINTEST, Detections

SURE, LIKELY = 0.5, 0.25
"""Scores. A box that is not likely can only continue an object."""
MOVING_SHARE, STILL_SHARE = 0.25, 0.6
"""Of an object's boxes must be sure, and at least two. Scenery is looked at so often that slips add up."""
USUAL, MOST_USUAL = 0.9, 0.999
"""The median score of a detector's sure boxes: as YOLO has it at best, and the most that is believed."""
PATIENCE = 1.0
"""Seconds unseen after which an object has gone."""
FARTHEST = 1.2
"""From where an object should be to a box that continues it: in its own sizes, plus the log of their sizes' ratio."""
FIRST_STEP = 2.0
"""Times as far, while its velocity is unknown."""


@dataclass
class Chain:
    frames: list[int] = field(default_factory=list)
    boxes: list[Array] = field(default_factory=list)
    """Centres and sizes."""
    scores: list[float] = field(default_factory=list)
    classes: list[int] = field(default_factory=list)

    def expected(self, frame: int) -> Array:
        since = max(len(self.frames) - 4, 0)
        velocity = (self.boxes[-1] - self.boxes[since]) / max(self.frames[-1] - self.frames[since], 1)
        return self.boxes[-1] + velocity * (frame - self.frames[-1]) * (1, 1, 0, 0)

    def verdict(self, favoured: Iterable[int]) -> int:
        """The class, or IGNORED. Votes for a favoured one count double, since a mount is often missed."""
        votes = np.bincount(np.array(self.classes) - IGNORED, self.scores)
        votes[np.isin(np.arange(len(votes)) + IGNORED, list(favoured))] *= 2
        sure = sum(score >= SURE for score in self.scores)
        moved = (np.ptp(self.boxes, axis=0)[:2] > np.median(self.boxes, 0)[2:]).any()
        needed = max(2, len(self.scores) * (MOVING_SHARE if moved else STILL_SHARE))
        return int(votes.argmax()) + IGNORED if sure >= needed else IGNORED


def tempered(looks: list[Detections]) -> list[Detections]:
    """With lower odds throughout, if the teacher is one that gives 0.99 to people and 0.8 to traffic cones."""
    scores = np.concatenate([found.scores for found in looks])
    usual = np.median(scores[scores >= SURE]) if (scores >= SURE).any() else USUAL
    excess = logit(np.clip(usual, USUAL, MOST_USUAL)) - logit(USUAL)
    looks = [found._replace(scores=expit(logit(found.scores.clip(max=1)) - excess)) for found in looks]
    return [found.select(found.scores >= FAINTEST) for found in looks]


def link(looks: Iterable[tuple[int, Detections]], fps: float, step: int) -> list[Chain]:
    """From each frame's number and boxes, `step` frames apart. The surer boxes choose first."""
    chains: list[Chain] = []
    live: list[Chain] = []
    for frame, found in looks:
        live = [chain for chain in live if frame - chain.frames[-1] <= max(PATIENCE * fps, 2 * step)]
        boxes, waiting = centred(found.xyxy), live.copy()
        for rows in map(np.flatnonzero, (found.scores >= SURE, found.scores < SURE)):
            distance = _distances(waiting, frame, boxes[rows], found.classes[rows])
            pairs = zip(*linear_sum_assignment(distance.clip(max=FARTHEST)), strict=True)
            owners = {rows[column]: waiting[row] for row, column in pairs if distance[row, column] < FARTHEST}
            for row in rows:
                if row not in owners and found.scores[row] < LIKELY:
                    continue
                if (chain := owners.get(row)) is None:
                    chains.append(chain := Chain())
                    live.append(chain)
                chain.frames.append(frame)
                chain.boxes.append(boxes[row])
                chain.scores.append(float(found.scores[row]))
                chain.classes.append(int(found.classes[row]))
            waiting = [chain for chain in waiting if chain.frames[-1] < frame]
    return chains


def _distances(chains: list[Chain], frame: int, boxes: Array, classes: Array) -> Array:
    expected = np.reshape([chain.expected(frame) for chain in chains], (-1, 1, 4))
    slack = np.array([FIRST_STEP if len(chain.frames) == 1 else 1 for chain in chains])[:, None]
    apart = np.linalg.norm(boxes[:, :2] - expected[..., :2], axis=-1) / np.sqrt(expected[..., 2:].prod(-1))
    resized = abs(np.log(boxes[:, 2:] / expected[..., 2:])).mean(-1)
    renamed = np.array([chain.classes[-1] for chain in chains])[:, None] != classes
    return apart / slack + resized + 0.2 * renamed + 0.1 * (slack - 1)

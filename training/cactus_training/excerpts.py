"""Which frames of the clips to learn from, so that they fit in memory."""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, takewhile
from typing import NamedTuple

import numpy as np

from cactus_edge.media.sources import open_source
from cactus_training.clips import Clip

MOST_BYTES = 1500 << 20
"""Of footage in memory. Beyond it, parts of every clip are left out."""
SPARE = 1.25
"""Times that, which the shortest reels may take before whole reels are left out."""
LONGEST_REEL, SHORTEST_REEL = 600, 30
"""Frames. Longer footage is cut into reels, and a reel that must be cut short keeps enough to learn a background."""
SURROUNDINGS = 3
"""Seconds of unlabelled footage that are kept on each side of a lone labelled frame, to show what moves in it."""


class Footage(NamedTuple):
    clip: Clip
    runs: list[range]
    """From `labelled_runs`. The last may reach beyond the video."""
    length: int | None
    """Of the frames asked for, if the video says."""
    last: int
    """The last of them that the video is known to have."""
    pixels: int
    """In a frame."""

    @classmethod
    def of(cls, clip: Clip, frames: range | None) -> "Footage":
        with open_source(clip.video, frames, clip.fps) as source:
            first, runs = frames.start if frames else 1, labelled_runs(clip, frames, source.fps)
            boxed = int(clip.truth.within(frames).among(clip.labelled).frame.max(initial=0))
            last = first + source.count - 1 if source.count else boxed
            return cls(clip, runs, source.count, last, source.size[0] * source.size[1])


def labelled_runs(clip: Clip, frames: range | None, fps: float) -> list[range]:
    """The frames to learn from: the labelled ones, and the surroundings of those that stand alone."""
    frames = frames or range(1, sys.maxsize)
    if clip.labelled is None:
        return [frames]
    keys = clip.labelled[(clip.labelled >= frames.start) & (clip.labelled < frames.stop)]
    runs: list[range] = []
    for run in np.split(keys, np.flatnonzero(np.diff(keys) > 1) + 1) if len(keys) else ():
        margin = math.ceil(SURROUNDINGS * fps) * (len(run) < fps)
        first, stop = max(run[0] - margin, frames.start), min(run[-1] + 1 + margin, frames.stop)
        while runs and first <= runs[-1].stop:
            first, stop = min(first, runs[-1].start), max(stop, runs.pop().stop)
        runs.append(range(first, stop))
    return runs


def plan_excerpts(footage: Sequence[Footage], frame_bytes: float) -> tuple[list[Iterator[range]], float]:
    """For each clip, the frames of each of its reels; and about what share of the footage that is."""
    length = sum(min(sum(map(len, each.runs)), each.length or each.last) for each in footage)
    share = min(MOST_BYTES / (frame_bytes * max(length, 1)), 1)
    planned = [_lengths(each, share) for each in footage]
    total = sum(map(sum, planned))
    stride = max(math.ceil(total * frame_bytes / (SPARE * MOST_BYTES)), 1)
    before = accumulate(map(len, planned), initial=0)
    excerpts: list[Iterator[range]] = [
        islice(pieces(each, share), -count % stride, None, stride) for each, count in zip(footage, before, strict=False)
    ]
    return excerpts, min(total / stride / max(length, 1), 1) if share < 1 else 1


def _lengths(footage: Footage, share: float) -> list[int]:
    within = takewhile(lambda piece: piece.start <= footage.last, pieces(footage, share))
    return [min(piece.stop, footage.last + 1) - piece.start for piece in within]


def pieces(footage: Footage, share: float) -> Iterator[range]:
    """A `share` of the runs: the start of each LONGEST_REEL, or if labels are scattered, some of those whole."""
    owed, longest = 0.0, footage.length or LONGEST_REEL
    for piece in (run[at : at + LONGEST_REEL] for run in footage.runs for at in range(0, len(run), LONGEST_REEL)):
        if footage.clip.labels_all(piece):
            yield piece if share == 1 else piece[: max(round(share * min(len(piece), longest)), SHORTEST_REEL)]
        elif (owed := owed + share) > 0:
            owed -= 1
            yield piece

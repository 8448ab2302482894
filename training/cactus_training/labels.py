"""Boxes over the frames of one clip: its labels, or what a tracker found in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cactus_edge.tracks import Tracks

NO_ID = -1
UNNAMED = ("object",)
"""The labels of boxes whose file names no classes."""
MOT_CLASSES = (
    *("pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non-motorised vehicle", "static person"),
    *("distractor", "occluder", "occluder on the ground", "occluder full", "reflection", "crowd"),
)
"""Of MOT16, MOT17 and MOT20, whose benchmarks score only the first."""


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Boxes:
    """One row per box, in any order, in the source's pixels."""

    frame: NDArray[np.int64]
    """(n,): counts from 1."""
    id: NDArray[np.int64]
    """(n,): the object's identity, or NO_ID."""
    xyxy: NDArray[np.float64]
    """(n, 4): left, top, right, bottom."""
    class_id: NDArray[np.int64]
    """(n,): an index into `labels`."""
    oriented: NDArray[np.float64] | None = None
    """(n, 5): as in `Tracks.oriented`."""
    labels: tuple[str, ...] = UNNAMED

    def __len__(self) -> int:
        return len(self.frame)

    @classmethod
    def from_tracks(cls, pairs: Iterable[tuple[int, Tracks]], labels: Sequence[str]) -> Self:
        """Gather a tracker's results, given as (frame number, tracks)."""
        run = list(pairs)
        no_rows = np.empty(0, np.int64)
        return cls(
            frame=np.concatenate([no_rows, *(np.full(len(tracks), number) for number, tracks in run)]),
            id=np.concatenate([no_rows, *(tracks.tracker_id for _, tracks in run)]),
            xyxy=np.concatenate([np.empty((0, 4)), *(tracks.xyxy for _, tracks in run)]),
            class_id=np.concatenate([no_rows, *(tracks.class_id for _, tracks in run)]),
            oriented=np.concatenate([np.empty((0, 5)), *(tracks.oriented for _, tracks in run)]),
            labels=tuple(labels),
        )

    def select(self, mask: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        """The rows that a mask, or an array of row numbers, picks."""
        return type(self)(
            frame=self.frame[mask],
            id=self.id[mask],
            xyxy=self.xyxy[mask],
            class_id=self.class_id[mask],
            oriented=None if self.oriented is None else self.oriented[mask],
            labels=self.labels,
        )

    def within(self, frames: range | None) -> Self:
        """The boxes in a run of consecutive frame numbers; all of them for None."""
        return self if frames is None else self.select((self.frame >= frames.start) & (self.frame < frames.stop))

    def among(self, labelled: NDArray[np.int64] | None) -> Self:
        """The boxes in any of these frames; all of them for None."""
        return self if labelled is None else self.select(np.isin(self.frame, labelled))

    def named(self, name: str) -> Self:
        """The boxes of one class, whatever its letter case."""
        return self.select(self.is_named(name))

    def is_named(self, name: str) -> NDArray[np.bool_]:
        return np.array([label.casefold() == name.casefold() for label in self.labels], np.bool_)[self.class_id]


class Labels(NamedTuple):
    """What is known of one clip's objects. The fields are as in `Clip`."""

    truth: Boxes
    ignored: Boxes
    labelled: NDArray[np.int64] | None

"""What a tracker reports for one frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Tracks:
    """One row per object, in order of id, in the source's pixels. The first four names are supervision's."""

    xyxy: NDArray[np.float64]
    """(n, 4): left, top, right, bottom."""
    tracker_id: NDArray[np.int64]
    """(n,): counts from 1 and is never reused."""
    class_id: NDArray[np.int64]
    """(n,): an index into the tracker's `labels`."""
    confidence: NDArray[np.float64]
    """(n,): 0 to 1."""
    oriented: NDArray[np.float64]
    """(n, 5): centre x, centre y, length, width, and the long axis in degrees from +x towards +y, -90 to 90."""
    velocity: NDArray[np.float64]
    """(n, 2): pixels per second."""
    seen: NDArray[np.bool_]
    """(n,): true if measured in this frame, false if coasted on its prediction."""

    def __len__(self) -> int:
        return len(self.tracker_id)

"""Whether a view can show anything: one that is dark, covered or repeats itself still gives frames."""

import collections
import zlib

import cv2
import numpy as np

from cactus_edge.media.frames import Image

CHECK_INTERVAL = 1.0
PATIENCE = {"dark": 5.0, "covered": 5.0, "frozen": 20.0}
"""Seconds that each must last. A codec repeats a quiet scene exactly from one key frame to the next."""
DARK_LEVEL = 20
"""Grey levels, that all but the brightest hundredth of a dark view stay under."""
LEAST_DETAIL = 1.5
"""Grey levels between neighbouring patches, that all but a hundredth of a covered view stay under."""
SAMPLES, PATCHES = 128, (32, 24)
REMEMBERED = 16


class ViewCheck:
    def __init__(self) -> None:
        self.fault: str | None = None
        self.good_until = 0.0
        """The last time at which the view was known to be sound."""
        self._due = 0.0
        self._pictures: collections.deque[int] = collections.deque(maxlen=REMEMBERED)

    def look(self, image: Image, seconds: float, busy: bool) -> None:
        """A view in which something is tracked is `busy`: neither a night sky nor a blank wall is a fault then."""
        if seconds >= self._due:
            if not self._due:
                self.good_until = seconds
            self._due, self._symptom = seconds + CHECK_INTERVAL, self._diagnose(image, busy)
        if self._symptom is None:
            self.fault, self.good_until = None, seconds
        elif seconds - self.good_until >= PATIENCE[self._symptom]:
            self.fault = self._symptom

    def _diagnose(self, image: Image, busy: bool) -> str | None:
        height, width = image.shape[:2]
        sample = cv2.resize(
            image, (min(width, SAMPLES), min(height, SAMPLES * 3 // 4)), interpolation=cv2.INTER_NEAREST
        )
        grey = sample if sample.ndim == 2 else cv2.cvtColor(sample, cv2.COLOR_BGR2GRAY)
        digest = zlib.crc32(grey.tobytes())
        repeated = digest in self._pictures
        self._pictures.append(digest)
        if not busy:
            if np.count_nonzero(grey >= DARK_LEVEL) < grey.size / 100:
                return "dark"
            patches = cv2.resize(grey.astype(np.float32), PATCHES, interpolation=cv2.INTER_AREA)
            # The second difference ignores the smooth shading that light through a cover leaves.
            if np.count_nonzero(np.abs(cv2.Laplacian(patches, -1)[1:-1, 1:-1]) > 4 * LEAST_DETAIL) < patches.size / 100:
                return "covered"
        return "frozen" if repeated else None

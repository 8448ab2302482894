"""Images of more than 8 bits, as thermal and scientific cameras give, brought down to 8."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cactus_edge.media.frames import Image

OUTLIERS = 0.1  # per cent at each end of the range: dead and hot pixels
HEADROOM = 32  # grey levels left at each end for what arrives later


class EightBits:
    """One linear map, fitted to a source's first image. A gain that followed the scene would look like motion."""

    def __init__(self, first: NDArray[Any]) -> None:
        self._gain, self._offset = 1.0, 0.0
        if first.dtype != np.uint8:
            low, high = np.percentile(np.nan_to_num(first), (OUTLIERS, 100 - OUTLIERS)).tolist()
            levels = 255 - 2 * HEADROOM
            # An empty scene holds only noise, so one count of the sensor is never more than one grey level.
            span = max(high - low, levels if first.dtype.kind in "iu" else 1e-6)
            self._gain = levels / span
            self._offset = 128 - self._gain * (low + high) / 2

    def __call__(self, image: NDArray[Any]) -> Image:
        if image.dtype == np.uint8:
            return image
        return np.asarray(cv2.addWeighted(image, self._gain, image, 0, self._offset, dtype=cv2.CV_8U))

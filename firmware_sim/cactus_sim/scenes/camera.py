"""What light, lens, sensor and codec do to a clean picture."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from cactus_sim.scenes.scenery import texture


class Noise:
    """Gaussian sensor noise. Each frame takes a random stretch of one pool, which is far cheaper than drawing anew."""

    def __init__(self, rng: Generator, shape: tuple[int, ...], sigma: float) -> None:
        self._rng, self._shape, self._length = rng, shape, int(np.prod(shape))
        levels = 128 + sigma * rng.standard_normal(2 * self._length, np.float32)
        self._pool = np.rint(levels).clip(0, 255).astype(np.uint8)

    def add(self, image: np.ndarray, gain: float = 1.0) -> np.ndarray:
        """A noisy copy of `gain` times the image."""
        start = self._rng.integers(self._length)
        return cv2.addWeighted(image, gain, self._pool[start : start + self._length].reshape(self._shape), 1, -128)


@dataclass(frozen=True)
class Camera:
    noise: float = 2.0  # standard deviation, in grey levels
    blur: float = 0.0  # standard deviation, in pixels
    quality: int = 0  # of JPEG compression; 0 for none
    grey: bool = False
    clouds: float = 0.0  # the share of light that drifting clouds take at most
    light: Callable[[float], float] = lambda seconds: 1.0

    def start(self, rng: Generator, size: tuple[int, int]) -> Callable[[np.ndarray, float], np.ndarray]:
        """Begin a recording: returns the function from a clean picture and its time to the frame."""
        width, height = size
        noise = Noise(rng, (height, width) if self.grey else (height, width, 3), self.noise)
        if self.clouds:
            cover = 0.5 + 0.5 * np.tanh(1.5 * texture(rng, (3 * width, height), slope=2, coarsest=height))
            daylight = cv2.cvtColor((255 * (1 - self.clouds * cover)).astype(np.uint8), cv2.COLOR_GRAY2BGR)
            wind = rng.uniform(0.02, 0.15) * width

        def record(image: np.ndarray, seconds: float) -> np.ndarray:
            if self.clouds:
                left = round(abs(wind * seconds % (4 * width) - 2 * width))
                image = cv2.multiply(image, daylight[:, left : left + width], scale=1 / 255)
            if self.grey:
                image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
            if self.blur:
                image = cv2.GaussianBlur(image, (5, 5), self.blur)
            image = noise.add(image, self.light(seconds))
            if self.quality:
                _, packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self.quality])
                image = np.asarray(cv2.imdecode(packed, cv2.IMREAD_UNCHANGED))
            return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if self.grey else image

        return record

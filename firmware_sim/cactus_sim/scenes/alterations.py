"""What real cameras do to a video, applied to any stream of (image, seconds). Alterations can be chained.

for frame in shake(drop_frames(scene.timed()), pixels=3):
    tracks = tracker.update(frame.image, timestamp=frame.seconds)
    found[frame.number] = frame.source_boxes(tracks.xyxy)
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from cactus_sim.scenes.camera import Noise


class Frame(NamedTuple):
    """An altered frame. The source's point p now lies at p * scale + shift."""

    image: np.ndarray
    seconds: float
    number: int  # in the source stream, from 1
    scale: tuple[float, float] = (1.0, 1.0)
    shift: tuple[float, float] = (0.0, 0.0)

    def boxes(self, xyxy: np.ndarray) -> np.ndarray:
        """Boxes of the source, in this frame's pixels. They are not clipped."""
        return xyxy * np.tile(self.scale, 2) + np.tile(self.shift, 2)

    def source_boxes(self, xyxy: np.ndarray) -> np.ndarray:
        """Boxes of this frame, in the source's pixels, to score against the source's labels."""
        return (xyxy - np.tile(self.shift, 2)) / np.tile(self.scale, 2)


Stream = Iterable[tuple[np.ndarray, float] | Frame]


def shake(stream: Stream, pixels: float = 3, seed: int = 0) -> Iterator[Frame]:
    """Move each frame by its own random amount, up to `pixels` along each axis."""
    rng = np.random.default_rng(seed)
    return (_moved(frame, rng.uniform(-pixels, pixels, 2)) for frame in _frames(stream))


def nudge(stream: Stream, share: float = 0.05, at: float = 0) -> Iterator[Frame]:
    """From `at` seconds on, move the picture right and down by a share of its width and height."""
    for frame in _frames(stream):
        yield _moved(frame, np.rint(share * _size(frame))) if frame.seconds >= at else frame


def pan(stream: Stream, speed: float = 0.05, zoom: float = 1.5) -> Iterator[Frame]:
    """Sweep to and fro at `speed` widths a second. The view is zoomed in so that every pixel is a real one."""
    spare = zoom - 1
    for frame in _frames(stream):
        left = spare - abs(speed * frame.seconds % (2 * spare) - spare)
        yield _moved(frame, -_size(frame) * (left, spare / 2), zoom)


def resize(stream: Stream, size: tuple[int, int]) -> Iterator[Frame]:
    """Change the resolution to (width, height)."""
    for frame in _frames(stream):
        ratio = size / _size(frame)
        method = cv2.INTER_AREA if ratio.max() < 1 else cv2.INTER_LINEAR
        yield _mapped(frame, cv2.resize(frame.image, size, interpolation=method), ratio, np.zeros(2))


def add_noise(stream: Stream, sigma: float = 8, seed: int = 0) -> Iterator[Frame]:
    """Add Gaussian noise of `sigma` grey levels."""
    noise = None
    for frame in _frames(stream):
        noise = noise or Noise(np.random.default_rng(seed), frame.image.shape, sigma)
        yield frame._replace(image=noise.add(frame.image))


def drop_frames(stream: Stream, share: float = 1 / 3, seed: int = 0) -> Iterator[Frame]:
    """Lose a share of the frames at random. The rest keep their times and numbers."""
    rng = np.random.default_rng(seed)
    return (frame for frame in _frames(stream) if rng.random() >= share)


def change_light(stream: Stream, at: float, gain: float = 0.6) -> Iterator[Frame]:
    """From `at` seconds on, multiply the brightness by `gain`."""
    for frame in _frames(stream):
        yield frame._replace(image=cv2.convertScaleAbs(frame.image, alpha=gain)) if frame.seconds >= at else frame


def switch_to_grey(stream: Stream, at: float) -> Iterator[Frame]:
    """From `at` seconds on, make the three channels equal, as a camera's night mode does."""
    for frame in _frames(stream):
        if frame.seconds >= at and frame.image.ndim == 3:
            frame = frame._replace(image=cv2.merge([cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)] * 3))
        yield frame


def _frames(stream: Stream) -> Iterator[Frame]:
    return (item if isinstance(item, Frame) else Frame(*item, number) for number, item in enumerate(stream, start=1))


def _size(frame: Frame) -> np.ndarray:
    return np.array(frame.image.shape[1::-1])


def _moved(frame: Frame, shift: np.ndarray, zoom: float = 1) -> Frame:
    warp = np.column_stack([zoom * np.eye(2), shift + (zoom - 1) / 2])
    image = cv2.warpAffine(frame.image, warp, frame.image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return _mapped(frame, image, np.full(2, zoom), shift)


def _mapped(frame: Frame, image: np.ndarray, scale: np.ndarray, shift: np.ndarray) -> Frame:
    return frame._replace(image=image, scale=tuple(scale * frame.scale), shift=tuple(scale * frame.shift + shift))

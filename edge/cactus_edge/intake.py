"""What a tracker is handed with each frame: checks on it, and the time that has passed."""

import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.frame_limit import LARGEST_SIDE
from cactus_edge.media.frames import ASSUMED_FPS
from cactus_edge.state import Array


def require(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise CactusError(f"{name} must be from {least:g} to {most:g}, not {value}")


def check_frame(frame: Array) -> None:
    if not isinstance(frame, np.ndarray):
        raise CactusError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise CactusError(f"a frame must be uint8, grey or BGR, not {frame.dtype} of shape {frame.shape}")
    if min(frame.shape[:2]) < 1 or max(frame.shape[:2]) > LARGEST_SIDE:
        raise CactusError(f"a frame's sides must be 1 to {LARGEST_SIDE} pixels, not {frame.shape[1]}x{frame.shape[0]}")


class FrameClock:
    """Timestamps to whole microseconds. Without a frame rate, `period` is the running mean of the gaps."""

    def __init__(self, fps: float | None) -> None:
        require("fps", fps, 0.001, 100_000)
        self.period = round(1e6 / (fps or ASSUMED_FPS))
        self._learning, self._gaps = fps is None, 0
        self._last: int | None = None

    def elapsed(self, timestamp: float | None) -> int:
        """Since the last frame. A clock that stands or steps back counts as one usual frame."""
        require("timestamp", timestamp, -1e12, 1e12)
        last, now = self._last, None if timestamp is None else round(timestamp * 1e6)
        self._last = now
        if last is None or now is None or now <= last:
            return self.period
        if self._learning:
            self._gaps += 1
            self.period += (min(now - last, 8 * self.period) - self.period) // min(self._gaps, 64)
            self.period = min(max(self.period, 10), 10**9)
        return now - last

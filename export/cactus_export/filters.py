"""The filter bank as the device runs it."""

import numpy as np
from scipy.signal import convolve2d


def fold_filters(whitening: np.ndarray, filters: np.ndarray, gain: float) -> np.ndarray:
    """Whitening then filtering as one int16 Q8 bank, whose filters still sum to exactly zero."""
    exact = np.array([convolve2d(each, whitening) for each in filters.astype(float)]) * gain * 256
    running = np.rint(exact.reshape(len(exact), -1).cumsum(1))
    return np.diff(running, prepend=0).reshape(exact.shape).astype(np.int16)

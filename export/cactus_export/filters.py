"""The filter bank as the device runs it."""

import numpy as np
from scipy.ndimage import convolve

from cactus_edge.paper.features import BRIGHTEST, FILTER_BITS


def fold_filters(whitening: np.ndarray, filters: np.ndarray, gain: float) -> np.ndarray:
    """Whitening then filtering as one int16 Q8 bank, whose filters still sum to exactly zero."""
    reach = len(whitening) // 2
    widened = np.pad(filters.astype(float), [(0, 0), (reach, reach), (reach, reach)])
    exact = convolve(widened, whitening[None].astype(float), mode="constant") * gain * 256
    running = np.rint(exact.reshape(len(exact), -1).cumsum(1))
    return np.diff(running, prepend=0).reshape(exact.shape).astype(np.int16)


def paper_filters(whitening: np.ndarray, filters: np.ndarray, gain: float) -> np.ndarray:
    """The filters and then the whitening, as int16 Q11. The whitening's centre is at (side / 2, side / 2)."""
    side, reach = filters.shape[1], len(whitening) // 2
    exact = np.concatenate([filters * gain, np.zeros((1, side, side))]) * (1 << FILTER_BITS)
    exact[-1, side // 2 - reach :, side // 2 - reach :][: len(whitening), : len(whitening)] = whitening * (
        1 << FILTER_BITS
    )
    whole = np.rint(exact)
    whole[-1, side // 2, side // 2] -= whole[-1].sum()
    if abs(whole).max() >= 1 << 15 or abs(whole[:-1]).sum((1, 2)).max() * BRIGHTEST >= 1 << 31:
        raise OverflowError("a filter's sums do not fit 32 bits")
    return whole.astype(np.int16)

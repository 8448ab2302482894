"""Section IV-B: Olshausen and Field's whitening, and the CRBM's filters for whitened frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from cactus_edge.state import Array
from cactus_training import crbm

CUTOFF = 200 / 540
"""f0 in cycles a pixel: 200 cycles in the height of the paper's frames."""
WHITENING_REACH = 4
CROPS = 2000
RATE = 2.5
SPARSITY = 0.001
"""Filters this large overlap so much that at the edge preset's sparsity they stay noise."""


def whitening_kernel() -> Array:
    """The middle of the impulse response of f exp(-(f / f0)**4), with a centre of 1 and no response to a constant."""
    radius = np.hypot(*np.meshgrid(*2 * [np.fft.fftfreq(256)]))
    response = np.fft.ifft2(radius * np.exp(-((radius / CUTOFF) ** 4))).real
    side = 2 * WHITENING_REACH + 1
    kernel = np.roll(response, WHITENING_REACH, (0, 1))[:side, :side]
    kernel = kernel - kernel.mean()
    return kernel / kernel.max()


def whitened(luma: Array) -> Array:
    image = cv2.filter2D(luma.astype(np.float32), -1, whitening_kernel(), borderType=cv2.BORDER_REPLICATE)
    return (image - image.mean()) / max(float(image.std()), 1e-3)


def learn_bank(lumas: Sequence[Array], count: int, side: int, steps: int, rng: np.random.Generator) -> Array:
    """Filters of (count, side, side) from grey frames. Crops are drawn in proportion to their rms."""
    span, crops = 3 * side - 1, []
    for luma in lumas:
        image = whitened(luma)
        image = np.pad(image, [(0, max(span - length, 0)) for length in image.shape], "reflect")
        corners = rng.integers(np.array(image.shape) - span + 1, size=(CROPS // len(lumas) + 1, 2))
        crops += [image[top : top + span, left : left + span] for top, left in corners]
    stack = np.array(crops)
    rms = stack.std((1, 2)).astype(float) + 1e-6
    drawn = rng.choice(len(stack), CROPS, p=rms / rms.sum())
    # One very bright crop would turn every hidden unit on.
    stack = stack[drawn] / rms[drawn, None, None].clip(1).astype(np.float32)
    return crbm.refine_filters(stack, rng.normal(0, 0.01, (count, side, side)), rng, steps, RATE, SPARSITY)

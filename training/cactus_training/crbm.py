"""Whitening, and a filter bank learned by a convolutional restricted Boltzmann machine (Lee et al., 2009).

Visible units are Gaussian, and hidden units binary with probabilistic max-pooling. Learning is one step of contrastive
divergence, and the hidden biases hold the units sparse.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cactus_edge.progress import progress
from cactus_edge.state import Array
from cactus_training.footage import Reel

CUTOFF = 200 / 512
"""f0 in cycles a pixel: Olshausen and Field's 200 cycles in a picture of 512."""
CROP = 25
CROPS, BATCH = 1500, 8
SPARSITY = 0.02
SIGMA = 0.5
"""Of the visible units, in units of the images' rms."""


def whitening_kernel() -> Array:
    """The symmetric 3x3 kernel with no response to a constant that is nearest to f exp(-(f / f0)**4)."""
    across, down = np.meshgrid(*2 * [np.linspace(0, 0.5, 32)])
    across, down = (axis[np.hypot(across, down) <= 0.5] for axis in (across, down))
    radius, x, y = np.hypot(across, down), np.cos(2 * np.pi * across), np.cos(2 * np.pi * down)
    basis = np.stack([2 * x + 2 * y - 4, 4 * x * y - 4], -1).reshape(-1, 2)
    side, corner = np.linalg.lstsq(basis, (radius * np.exp(-((radius / CUTOFF) ** 4))).ravel())[0]
    return np.array([[corner, side, corner], [side, -4 * (side + corner), side], [corner, side, corner]])


def whitened_crops(reels: list[Reel], rng: np.random.Generator) -> tuple[Array, Array]:
    """Crops of unit rms, half of them round objects, and the kernel that made them so."""
    kernel, crops = whitening_kernel(), []
    for _ in range(CROPS):
        stills = reels[rng.integers(len(reels))].stills
        still = stills[rng.integers(len(stills))]
        centre = rng.random(2) * still.canvas.luma.shape[::-1]
        if len(still.boxes) and rng.random() < 0.5:
            box = still.boxes[rng.integers(len(still.boxes))]
            centre = box[:2] + box[2:] * rng.uniform(-0.4, 0.4, 2)
        # Turned at random, so that one scene's few directions of edge do not take all the filters.
        turn = cv2.getRotationMatrix2D(centre.tolist(), rng.uniform(0, 360), 1)
        turn = turn + np.c_[np.zeros((2, 2)), CROP / 2 - centre]
        crop = cv2.warpAffine(still.canvas.luma, turn, (CROP + 2, CROP + 2), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        crops.append(cv2.filter2D(crop.astype(np.float32), -1, kernel)[1:-1, 1:-1])
    stack = np.array(crops)
    rms = np.sqrt((stack**2).mean((1, 2), keepdims=True))
    overall = max(float(np.sqrt((rms**2).mean())), 1e-3)
    return stack / (rms + overall / 4), kernel / overall


def _hidden(windows: Array, filters: Array, bias: Array) -> Array:
    """The chance that each unit is on, given that at most one is in each 2x2 pool. Axes 2 and 4 run over a pool."""
    count, side = windows.shape[:2]
    odds = np.exp(((windows @ filters + bias) / SIGMA**2).clip(max=40)).reshape(count, side // 2, 2, side // 2, 2, -1)
    return odds / (1 + odds.sum((2, 4), keepdims=True))


def learn_filters(crops: Array, count: int, side: int, rng: np.random.Generator, steps: int = 800) -> Array:
    """(count, side, side), each of unit norm."""
    return refine_filters(crops, rng.normal(0, 0.03, (side * side, count)).T.reshape(count, side, side), rng, steps)


def refine_filters(
    crops: Array, start: Array, rng: np.random.Generator, steps: int, rate: float = 0.3, sparsity: float = SPARSITY
) -> Array:
    """From filters of (count, side, side), better ones, each of unit norm."""
    count, side, _ = start.shape
    filters = start.reshape(count, -1).T.astype(np.float32)
    bias, momentum, units = np.full(count, -0.5, np.float32), np.zeros_like(filters), crops.shape[1] - side + 1

    def windows_of(images: Array) -> Array:
        return sliding_window_view(images, (side, side), (1, 2)).reshape(len(images), units, units, -1)

    for step in progress(range(steps), "Learning filters", steps, "step"):
        images = crops[rng.integers(len(crops), size=BATCH)]
        real = windows_of(images)
        chance = _hidden(real, filters, bias)
        draw = rng.random((BATCH, units // 2, 1, units // 2, 1, count), np.float32)
        in_rows = chance.sum(4, keepdims=True)
        upper = chance.cumsum(4) + in_rows.cumsum(2) - in_rows
        on = ((draw < upper) & (draw >= upper - chance)).reshape(BATCH, units, units, count)

        # Pixels near the edge have too few hidden units to be rebuilt, so they stay as they are.
        parts, rebuilt = (
            (on.astype(np.float32) @ filters.T).reshape(BATCH, units, units, side, side),
            np.zeros_like(images),
        )
        for y, x in np.ndindex(side, side):
            rebuilt[:, y : y + units, x : x + units] += parts[..., y, x]
        dreamed, inner = images.copy(), np.s_[:, side - 1 : units, side - 1 : units]
        dreamed[inner] = rebuilt[inner]
        fake = windows_of(dreamed)

        positive, negative = chance.reshape(-1, count), _hidden(fake, filters, bias).reshape(-1, count)
        gradient = (real.reshape(len(positive), -1).T @ positive - fake.reshape(len(positive), -1).T @ negative) / len(
            positive
        )
        momentum = 0.8 * momentum + gradient - 0.002 * filters
        filters += rate * (1 - step / steps) * momentum
        bias += 2 * SPARSITY / sparsity * (sparsity - positive.mean(0))
    return (filters / np.linalg.norm(filters, axis=0)).T.reshape(count, side, side)

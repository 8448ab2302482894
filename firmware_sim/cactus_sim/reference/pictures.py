"""From a frame to its features. Values are in levels, 0 to 255."""

import cv2
import numpy as np
from scipy import ndimage

from cactus_edge.state import Array


def compand(value: Array) -> Array:
    size = abs(value)
    return np.copysign(np.minimum(np.minimum(6 * size, 2 * size + 48), np.minimum(size / 2 + 128, 255)), value)


def shifted(picture: Array, shift: Array, border: int, shape: tuple[int, ...]) -> Array:
    return ndimage.affine_transform(picture.astype(float), [1, 1], shift[::-1] - border, shape, order=1, mode="nearest")


def halved(picture: Array) -> Array:
    return (picture[::2, ::2] + picture[::2, 1::2] + picture[1::2, ::2] + picture[1::2, 1::2]) / 4


def has_moved(grey: Array, moved_from: Array, noise: Array) -> Array:
    return abs(grey - moved_from) > 3 * noise + 4


def motion_history(history: Array, moved: Array, fade: float) -> Array:
    """The forward MHI."""
    return np.where(moved, 255, (history - fade).clip(0))


def excess(distance: Array, noise: Array) -> Array:
    """The change map, before it is companded."""
    return (distance - 2.5 * noise - 1).clip(0)


def gradient(picture: Array) -> Array:
    across, down = (abs(np.roll(picture, 1, axis) - np.roll(picture, -1, axis)) for axis in (1, 0))
    return across + down


def correlated(picture: Array, kernel: Array) -> Array:
    """With the kernel's top left corner on each pixel."""
    return cv2.filter2D(picture, -1, kernel.astype(float), anchor=(0, 0))


def filter_responses(luma: Array, whitening: Array, filters: Array) -> Array:
    """W_Filter of Eqn. 24, and the maps Z_n: (row, column, filter)."""
    whitened = correlated(luma, whitening)
    return np.moveaxis(np.array([correlated(whitened, each) for each in filters]), 0, -1)


def whitened(luma: Array, whitening: Array) -> Array:
    """Section IV-B, before the mean and the rms are taken out."""
    return cv2.filter2D(luma.astype(float), -1, whitening.astype(float), borderType=cv2.BORDER_REPLICATE)


def pixel_responses(image: Array, filters: Array) -> Array:
    """The maps Z_n as published: (row, column, filter), with a filter's tap (side / 2, side / 2) on the pixel."""
    return np.stack([cv2.filter2D(image, -1, each, borderType=cv2.BORDER_CONSTANT) for each in filters], -1)

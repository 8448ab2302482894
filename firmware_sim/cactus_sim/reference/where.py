"""CACTuS-FL: Eqns. 1-23. Grids are square with odd sides, and places on them count from the centre cell."""

import cv2
import numpy as np
from scipy.special import rel_entr

from cactus_edge.state import Array

BIN_FLOOR, SHAPE_FLOOR = 1 / 128, 1 / 32
SLIGHT = 16
"""Steps of a grid's number format that every SEF claims everywhere."""
STRAY = 2 / 32768


def normalised(values: Array, axis: int | None = None) -> Array:
    """Nothing at all becomes flat."""
    values = values + (values.sum(axis, keepdims=True) == 0)
    return values / values.sum(axis, keepdims=True)


def peaked(values: Array) -> Array:
    return values / max(values.max(), 1e-12)


def places(side: int) -> Array:
    return np.arange(side) - side // 2


def centroid(pmf: Array) -> Array:
    return np.array([pmf.sum(0), pmf.sum(1)]) @ places(len(pmf))


def around(grid: Array, side: int, centre: Array | tuple[int, int] = (0, 0)) -> Array:
    """The part of a grid round a cell, with zeros beyond its edge."""
    margin = side + len(grid)
    left, top = (int(place) + margin + (len(grid) - side) // 2 for place in centre)
    padded = np.zeros((len(grid) + 2 * margin,) * 2, grid.dtype)
    padded[margin:-margin, margin:-margin] = grid
    return padded[top : top + side, left : left + side]


def gaussian(side: int, sigma: float, centre: Array | tuple[int, int] = (0, 0)) -> Array:
    across, down = (np.exp(-(((places(side) - place) / sigma) ** 2) / 2) for place in centre)
    return np.outer(down, across)


def convolution(grid: Array, other: Array, side: int) -> Array:
    return correlation(grid, other[::-1, ::-1], side)


def correlation(grid: Array, other: Array, side: int) -> Array:
    whole = cv2.filter2D(around(grid, max(side, len(grid))), -1, other, borderType=cv2.BORDER_CONSTANT)
    return around(whole.clip(0), side)


def response_distributions(bins: Array, mask: Array, count: int) -> Array:
    """Eqn. 1: (feature, bin), F under the mask I_s or B under 1 - I_s."""
    features = np.moveaxis(bins, -1, 0)
    return normalised(np.array([np.bincount(feature.ravel(), mask.ravel(), count) for feature in features]), 1)


def mutual_information(fore: Array, back: Array, prior: float = 0.5) -> Array:
    """Eqn. 2, in bits. `prior` is p(c = 1)."""
    both = prior * fore + (1 - prior) * back
    return (prior * rel_entr(fore, both) + (1 - prior) * rel_entr(back, both)).sum(-1) / np.log(2)


def likelihood_ratio(fore: Array, back: Array, floor: float) -> Array:
    """L_n of Eqn. 3, as published."""
    return fore / np.maximum(back, floor)


def log_likelihood_ratio(fore: Array, back: Array) -> Array:
    """L_n of Eqn. 3, as max(0, log F/B)."""
    return np.log2(np.maximum(fore, BIN_FLOOR) / np.maximum(back, BIN_FLOOR)).clip(0)


def fused_detection_map(bins: Array, chosen: Array, weighted_ratios: Array) -> Array:
    """Eqn. 3: I_m."""
    return np.sum([table[bins[..., feature]] for feature, table in zip(chosen, weighted_ratios, strict=True)], axis=0)


def bhattacharyya(measured: Array, learned: Array) -> Array:
    """Eqn. 4: B."""
    return np.sqrt(measured * learned).sum(-1)


def multiplied_response(learned: Array, measured: Array, floor: float) -> Array:
    """Eqn. 5 as published, before it is normalised: F_s."""
    return np.maximum(learned, floor) * measured


def learned_response(learned: Array, measured: Array, rate: float) -> Array:
    """Eqn. 5 before it is normalised: F_s, with forgetting and a floor."""
    return np.maximum(learned, BIN_FLOOR) ** (1 - rate) * np.maximum(measured, BIN_FLOOR) ** rate


def predicted_velocity(velocity: Array, acceleration: Array) -> Array:
    """Eqn. 6: V_p."""
    return convolution(velocity, acceleration, len(velocity))


def travel(side: int, stretch: float) -> Array:
    """(position cell, velocity cell): how far each velocity leads in one gap, shared between two cells."""
    reached = (places(side) * stretch).clip(-(side // 2), side // 2)
    return (1 - abs(places(side)[:, None] - reached)).clip(0)


def predicted_position(position: Array, velocity: Array, stretch: float) -> Array:
    """Eqn. 7: X_p."""
    onward = travel(len(velocity), stretch)
    return convolution(position, normalised(onward @ velocity @ onward.T), len(position))


def predicted_shape(shape: Array, deformation: Array) -> Array:
    """Eqn. 8: S_p."""
    return convolution(shape, deformation, len(shape))


def predicted_image(shape: Array, position: Array) -> Array:
    """Eqn. 9: I_p."""
    return convolution(shape, position, len(shape) + len(position) - 1)


def measured_velocity(measured: Array, last_position: Array, stretch: float) -> Array:
    """Eqn. 11: V_m."""
    onward = travel(len(measured), stretch)
    return onward.T @ correlation(measured, last_position, len(measured)) @ onward


def posterior_velocity(measured: Array, predicted: Array) -> Array:
    """Eqn. 14 before it is normalised: V_s. The floor keeps it from being empty."""
    return (measured + 1 / 4096) * predicted


def attended_image(fused: Array, attention: Array) -> Array:
    """Eqn. 16: SEF k's I_m."""
    return attention * fused


def association(own: Array, rivals: Array, slight: float) -> Array:
    """Eqn. 17 on predicted images, beta; and Eqn. 19 on predicted positions, C."""
    return (own + slight) / (own + slight + rivals)


def measured_position(image: Array, shape: Array, prior: Array) -> Array:
    """Eqn. 18, which replaces Eqn. 10: X_m."""
    return correlation(image, normalised(shape * prior), len(image) - len(shape) + 1)


def sharpened(measured: Array, peak: float, floor: float, sharpness: int) -> Array:
    """X_m as a likelihood with a peak of 1."""
    return np.maximum(((measured + floor) / (peak + floor)).clip(0) ** 2**sharpness, 1 / 4096)


def posterior_position(measured: Array, predicted: Array, share: Array) -> Array:
    """Eqn. 20, which replaces Eqn. 13, before it is normalised: X_s."""
    return measured * (predicted + STRAY) * share


def measured_shape(image: Array, side: int, summit: Array) -> Array:
    """Eqn. 21, which replaces Eqn. 12: S_m."""
    return around(image, side, summit)


def degree_of_match(measured: Array, predicted: Array) -> float:
    """rho of Eqn. 22."""
    return float((measured * predicted).sum() / max(np.linalg.norm(measured) * np.linalg.norm(predicted), 1e-12))


def posterior_shape(measured: Array, predicted: Array, alpha: float) -> Array:
    """Eqn. 22, which replaces Eqn. 15, with a floor: S_s."""
    return np.maximum(measured, SHAPE_FLOOR) ** alpha * np.maximum(predicted, SHAPE_FLOOR) ** (1 - alpha)


def posterior_image(shape: Array, side: int, summit: Array) -> Array:
    """Eqn. 23: I_s."""
    return around(shape, side, -summit)


def second_moments(shape: Array, cell: Array) -> Array:
    """The covariance of a shape's ellipse, in square pixels. Each cell counts as filled evenly."""
    weights = (shape - 2 * SHAPE_FLOOR).clip(0).ravel()
    points = np.indices(shape.shape)[::-1].reshape(2, -1)
    return (np.cov(points, aweights=weights, bias=True) + np.eye(2) / 12) * np.outer(cell, cell)

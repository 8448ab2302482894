"""Stage 2 of the S-CNN: fixed, constrained hidden units that square, and output weights by least squares."""

import numpy as np

from cactus_edge.state import Array
from cactus_export.weights import Layer, Net
from cactus_training.slfn import fit_output, unlike_pairs

FAINTEST = 0.3
"""Added to the variance of each direction, where a feature's is about 1, so that whitening does not raise noise."""


def fit_squares(
    features: Array,
    classes: Array,
    outputs: int,
    units: int,
    ridge: float,
    rng: np.random.Generator,
    whitened: bool = False,
) -> Net:
    """Each unit's weights are the difference of two examples of unlike classes, and give its input an rms of 1.

    A unit is zero at the midpoint of its pair (Zhu et al., 2014). `ridge` is per example. The differences of
    like features all point along a few strong directions; `whitened` ones are spread over the weak ones too.
    """
    mean = features.mean(0, np.float32)
    values = features - mean
    spread = np.full(len(mean), values.std() + 1, np.float32)
    values /= spread
    first, second = (values[rows] for rows in unlike_pairs(classes, units, rng))
    weight = (first - second).T
    if whitened:
        variances, axes = np.linalg.eigh(values.T @ values / len(values))
        weight = (axes / np.sqrt(variances + FAINTEST)) @ axes.T @ weight
    bias = -((first + second).T / 2 * weight).sum(0)
    hidden = values @ weight
    hidden += bias
    hidden *= hidden
    power = hidden.mean(0) + 1e-6
    hidden /= power
    layer = Layer(weight / np.sqrt(power), bias / np.sqrt(power), "square", hidden.max(0))
    return Net(mean, spread, [layer, fit_output(hidden, classes, outputs, ridge)])

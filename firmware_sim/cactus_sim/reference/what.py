"""The S-CNN and the SLFN ensemble, Eqns. 24-26, on the weights as training left them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, softmax

from cactus_edge.state import Array
from cactus_export.weights import Layer, Net

MOST_IN_DOUBLE = 1 << 25
"""Weights of a layer. The paper's shape SLFN has more, and would take half a gigabyte for each call."""
ACTIVATIONS = {
    "relu": lambda value: value.clip(0),
    "logistic": expit,
    "square": np.square,
    "linear": lambda value: value,
}


def shares(starts: Array, length: float, edges: Array) -> Array:
    """(stretch, interval): the share of each stretch of one length that lies between neighbouring edges."""
    return np.diff(((edges - starts[:, None]) / length).clip(0, 1))


def pooled(features: Array, down: Array, across: Array) -> Array:
    """W_Pool of Eqn. 24: (row, column, channel), from the share that each pool takes of each cell."""
    return across @ np.tensordot(down, features, 1)


def attended_patch(image: Array, centre: Array, reach: int) -> Array:
    """x_test of Eqn. 24: zero outside a circle, and beyond the picture."""
    offsets = np.arange(-reach, reach + 1)
    rows, columns = centre[1] + offsets[:, None], centre[0] + offsets
    inside = (rows >= 0) & (rows < image.shape[0]) & (columns >= 0) & (columns < image.shape[1])
    inside &= np.hypot(offsets[:, None], offsets) <= reach
    return inside * image[rows.clip(0, image.shape[0] - 1), columns.clip(0, image.shape[1] - 1)]


def pooled_energy(patch: Array, filters: Array, stride: int, size: int) -> Array:
    """W_Pool g1(W_Filter x) of Eqn. 24. The pools are centred, and may overhang by less than a stride."""
    responses = np.tensordot(sliding_window_view(patch, filters.shape[1:]), filters.transpose(1, 2, 0), 2)
    overhang = -len(responses) % stride
    starts = np.arange(0, len(responses) + overhang - size + 1, stride) - overhang // 2
    weights = shares(starts, size, np.arange(len(responses) + 1))
    return pooled(responses**2, weights, weights)


def windows(values: Array, count: int, layer: Layer) -> Array:
    """A row for each place at which a layer's units look, in `count` examples."""
    if layer.taps:
        values = values.reshape(count, -1, len(layer.weight) // len(layer.taps[0]))[:, layer.taps]
    return values.reshape(-1, len(layer.weight))


def layer_sums(net: Net, index: int, rows: Array) -> Array:
    layer = net.layers[index]
    kind = np.float32 if layer.weight.size > MOST_IN_DOUBLE else np.float64
    values = rows if index else (rows - net.mean) / net.spread
    return (values.astype(kind) @ np.asarray(layer.weight, kind)).astype(float) + layer.bias


def network(net: Net, inputs: Array) -> Array:
    """The rest of Eqn. 24 for the S-CNN, and Eqn. 25 for an SLFN."""
    values = inputs.astype(float)
    for index, layer in enumerate(net.layers):
        values = ACTIVATIONS[layer.activation](layer_sums(net, index, windows(values, len(inputs), layer)))
    return values


def pairwise_features(values: Array) -> Array:
    first, second = np.triu_indices(len(values))
    return values[first] * values[second]


def ensemble(scores: Array) -> Array:
    """Eqn. 26 from (SLFN, class), divided by the number of SLFNs."""
    return softmax(scores, -1).mean(-2)

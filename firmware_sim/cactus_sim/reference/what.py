"""The S-CNN and the SLFN ensemble, Eqns. 24-26, on the weights as training left them."""

import numpy as np
from scipy.special import expit, softmax

from cactus_edge.state import Array
from cactus_export.weights import Layer, Net

ACTIVATIONS = {"relu": lambda value: value.clip(0), "logistic": expit, "linear": lambda value: value}


def shares(starts: Array, length: float, edges: Array) -> Array:
    """(stretch, interval): the share of each stretch of one length that lies between neighbouring edges."""
    return np.diff(((edges - starts[:, None]) / length).clip(0, 1))


def pooled(features: Array, down: Array, across: Array) -> Array:
    """W_Pool of Eqn. 24: (row, column, channel), from the share that each pool takes of each cell."""
    return across @ np.tensordot(down, features, 1)


def windows(values: Array, count: int, layer: Layer) -> Array:
    """A row for each place at which a layer's units look, in `count` examples."""
    if layer.taps:
        values = values.reshape(count, -1, len(layer.weight) // len(layer.taps[0]))[:, layer.taps]
    return values.reshape(-1, len(layer.weight))


def layer_sums(net: Net, index: int, rows: Array) -> Array:
    layer = net.layers[index]
    return (rows if index else (rows - net.mean) / net.spread) @ layer.weight.astype(float) + layer.bias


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

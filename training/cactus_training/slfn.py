"""Trains the SLFN ensemble (Eqn. 25): fixed logistic units, and output weights by least squares."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from cactus_edge.state import SLFNS, Array
from cactus_export.weights import Layer, Net

MEMBERS = SLFNS - 1
TRAIT_UNITS, SHAPE_UNITS = 40, 32
RIDGE = 1e-3
"""Per example."""
SHARPNESS = 6.0
"""Nats between the targets. With targets of 0 and 1, the softmax of Eqn. 26 could never be sure."""


class States(NamedTuple):
    """What the tracker told the ensemble, and the class that the labels gave each SEF; clutter is the last."""

    traits: Array
    shapes: Array
    classes: Array


def fit_slfn(inputs: Array, classes: Array, outputs: int, units: int, rng: np.random.Generator) -> Net:
    """Each unit's weights are the difference of two examples of unlike classes, and it turns on between them."""
    mean, spread = inputs.mean(0), inputs.std(0) + 8
    values = (inputs - mean) / spread
    shares = 1 / np.sqrt(np.bincount(classes)[classes])
    first = rng.choice(len(values), units, p=shares / shares.sum())
    second = np.array(
        [rng.choice(np.flatnonzero((classes != classes[at]) | (classes == classes[0]).all())) for at in first]
    )
    difference = values[first] - values[second]
    weight = (4 * difference / ((difference**2).sum(1, keepdims=True) + 1)).T
    bias = -((values[first] + values[second]).T / 2 * weight).sum(0)
    hidden = expit(values @ weight + bias)
    centred, targets = hidden - hidden.mean(0), SHARPNESS * np.eye(outputs)[classes]
    output = np.linalg.solve(centred.T @ centred + RIDGE * len(hidden) * np.eye(units), centred.T @ targets)
    layers = [
        Layer(weight, bias, "logistic", np.ones(units)),
        Layer(output, targets.mean(0) - hidden.mean(0) @ output, "linear", np.ones(outputs)),
    ]
    return Net(mean, spread, layers)


def fit_ensemble(states: States, classes: int, rng: np.random.Generator) -> tuple[list[Net], Net]:
    """Six SLFNs that share out the states at random, and the shape SLFN on all of them."""
    bags = np.array_split(
        rng.permutation(np.resize(np.arange(len(states.classes)), max(len(states.classes), 600))), MEMBERS
    )
    members = [fit_slfn(states.traits[bag], states.classes[bag], classes + 1, TRAIT_UNITS, rng) for bag in bags]
    return members, fit_slfn(states.shapes, states.classes, classes + 1, SHAPE_UNITS, rng)

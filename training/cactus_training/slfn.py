"""Trains the SLFN ensemble (Eqn. 25): fixed logistic units, and output weights by least squares."""

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.special import expit

from cactus_edge.errors import CactusError
from cactus_edge.state import SLFNS, Array
from cactus_export.weights import Layer, Net
from cactus_training.states import States

MEMBERS = SLFNS - 1
TRAIT_UNITS, SHAPE_UNITS = 40, 32
RIDGE = 1e-3
"""Per example."""
SHARPNESS = 6.0
"""Nats between the targets. With targets of 0 and 1, the softmax of Eqn. 26 could never be sure."""


def unlike_pairs(classes: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Pairs of examples of unlike classes, where there are such. Rare classes get more than their share."""
    shares = 1 / np.sqrt(np.bincount(classes)[classes])
    first = rng.choice(len(classes), count, p=shares / shares.sum())
    others = {own: np.flatnonzero((classes != own) | (classes == classes[0]).all()) for own in np.unique(classes)}
    return first, np.array([rng.choice(others[own]) for own in classes[first]])


def fit_output(hidden: Array, classes: Array, outputs: int, ridge: float) -> Layer:
    """Least squares, in the dual form when there are more units than examples. It centres `hidden` in place."""
    mean, targets = hidden.mean(0), SHARPNESS * np.eye(outputs, dtype=hidden.dtype)[classes]
    hidden -= mean
    dual = len(hidden) < hidden.shape[1]
    gram = hidden @ hidden.T if dual else hidden.T @ hidden
    gram[np.diag_indices(len(gram))] += ridge * len(hidden)
    factors = lu_factor(gram.T, overwrite_a=True)  # NumPy's solver would make it float64
    weight = hidden.T @ lu_solve(factors, targets - targets.mean(0)) if dual else lu_solve(factors, hidden.T @ targets)
    return Layer(weight, targets.mean(0) - mean @ weight, "linear", np.ones(outputs))


def fit_slfn(inputs: Array, classes: Array, outputs: int, units: int, rng: np.random.Generator) -> Net:
    """Each unit's weights are the difference of two examples of unlike classes, and it turns on between them."""
    mean, spread = inputs.mean(0), inputs.std(0) + 8
    values = (inputs - mean) / spread
    first, second = (values[rows] for rows in unlike_pairs(classes, units, rng))
    difference = first - second
    weight = (4 * difference / ((difference**2).sum(1, keepdims=True) + 1)).T
    bias = -((first + second).T / 2 * weight).sum(0)
    output = fit_output(expit(values @ weight + bias), classes, outputs, RIDGE)
    return Net(mean, spread, [Layer(weight, bias, "logistic", np.ones(units)), output])


def fit_ensemble(
    states: States,
    classes: int,
    rng: np.random.Generator,
    trait_units: int = TRAIT_UNITS,
    shape_units: int = SHAPE_UNITS,
) -> tuple[list[Net], Net]:
    """Six SLFNs that share out the states at random, and the shape SLFN on all of them."""
    if not len(states.classes):
        raise CactusError("the tracker learned to follow nothing; label more frames, with boxes that fit the footage")
    bags = np.array_split(
        rng.permutation(np.resize(np.arange(len(states.classes)), max(len(states.classes), 600))), MEMBERS
    )
    members = [fit_slfn(states.traits[bag], states.classes[bag], classes + 1, trait_units, rng) for bag in bags]
    return members, fit_slfn(states.shapes, states.classes, classes + 1, shape_units, rng)

"""How far an integer result may lie from the exact one. Nothing here was fitted to errors that were seen."""

from collections.abc import Callable

import numpy as np

from cactus_edge.state import Array

Q8, Q12, Q15 = 2.0**-8, 2.0**-12, 2.0**-15
"""One step of each format. Rounding costs half a step, and cutting a whole one."""
EXP2 = 2 ** (1 / 1024) - 1 + Q15
"""The relative error of the table of powers, which has 512 steps of Q15."""


def through(function: Callable[[Array], Array], value: Array, error: Array | float) -> Array:
    """After a function that only rises or only falls."""
    exact = function(value)
    return np.maximum(abs(function(value + error) - exact), abs(function(value - error) - exact))


def of_quotient(values: Array, error: Array | float, divisor: Array | float, its_error: Array | float) -> Array:
    return (error + values * its_error / np.maximum(divisor, 1e-30)) / np.maximum(divisor - its_error, 1e-30)


def of_normalised(values: Array, error: Array | float, step: float, axis: int | None = None) -> Array:
    """The factor that normalises has 32 bits after the point, and up to 27 before it."""
    spread = (error + 0 * values).sum(axis, keepdims=True)
    return np.minimum(of_quotient(values, error, values.sum(axis, keepdims=True), spread), 1) + 0.55 * step


def of_peaked(values: Array, error: Array | float) -> Array:
    rivals = (error + 0 * values)[values + error >= (values - error).max()]
    return np.minimum(of_quotient(values, error, values.max(), rivals.max()), 1) + 0.55 * Q12


def of_gaussian(bell: Array) -> Array:
    """Two powers, each of a squared Q12 ratio of up to 4 sigmas, and their rounded product."""
    return 2 * (EXP2 + 8 * Q12) * bell + 1.5 * Q12


def of_centroid(error: Array) -> float:
    """In cells, from the bound on each cell of a PMF."""
    distances = abs(np.arange(len(error)) - len(error) // 2)
    return float(max(error.sum(0) @ distances, error.sum(1) @ distances)) + Q12 / 2


def of_travel(reach: int) -> float:
    """In cells: the stretch is rounded to Q12, and the place that it gives is cut to Q8."""
    return Q8 + reach * Q12 / 2


def of_blend(blend: Array, weight: float, floor: float) -> Array:
    """Relative: a Q12 input at the floor, two logarithms, a Q12 weight on 12 bits of difference, and a power."""
    return blend * (weight * Q12 / 2 / floor + (2 - np.log2(floor)) * Q12 + EXP2) + Q12 / 2


def of_softmax(chances: Array) -> Array:
    return of_normalised(chances, EXP2 * chances + Q15 / 2, Q12, -1)

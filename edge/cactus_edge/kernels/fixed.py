"""Number formats, and the tables that stand in for log, exp and sqrt."""

from typing import Any

import numpy as np

from cactus_edge.kernels.compiler import inner

signed: Any = np.int64
"""Makes an element a plain integer, which numba would otherwise keep unsigned or narrow."""

PIXEL = 1 << 8
"""Q8: positions and sizes, in canvas pixels."""
ONE = 1 << 12
"""Q12: fractions, probabilities, shapes, histograms and logarithms."""
MASS = 1 << 15
"""Q15: what a position or velocity PMF sums to. The convolution of two fits an int32."""

_steps = np.arange(ONE + 1)
LOG2 = np.rint(np.log2(np.maximum(_steps, 1)) * ONE).astype(np.uint16)
"""Q12 log2 of 0..4096, with log2(0) taken as 0."""
SQRT = np.rint(np.sqrt(_steps * ONE)).astype(np.uint16)
"""Q12 square root of a Q12 fraction."""
EXP2 = np.rint(np.exp2(np.arange(512) / 512) * MASS).astype(np.uint16)
"""Q15 2**x for x in [0, 1), in 512 steps."""


@inner
def clamp(value: int, low: int, high: int) -> int:
    return min(max(value, low), high)


@inner
def rounded_product(value: int, fraction: int) -> int:
    """value times a Q12 fraction; halves round up."""
    return (value * fraction + ONE // 2) >> 12


@inner
def rounded_quotient(value: int, divisor: int) -> int:
    """value over a positive divisor; halves round up."""
    return (2 * value + divisor) // (2 * divisor)


@inner
def exp2(exponent: int) -> int:
    """2**x, Q12 in and out. Saturates at 2**16."""
    steps = (clamp(exponent, -24 * ONE, 16 * ONE) + 4) >> 3
    return (((signed(EXP2[steps & 511]) << 20) >> (22 - (steps >> 9))) + 1) >> 1


@inner
def log2(value: int) -> int:
    """Q12 log2 of a positive integer."""
    whole = 0
    while value > ONE:
        value >>= 1
        whole += ONE
    return whole + signed(LOG2[max(value, 0)])


@inner
def floor_sqrt(value: int) -> int:
    """The largest integer whose square is at most `value`, below 2**62."""
    root = 0
    for bit in range(30, -1, -1):
        trial = root | (1 << bit)
        root = trial if trial * trial <= value else root
    return root

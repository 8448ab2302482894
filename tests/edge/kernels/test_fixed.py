import math
from fractions import Fraction

import numba
import pytest

from cactus_edge.kernels import fixed
from cactus_edge.kernels.moments import arctangent

EDGES = sorted({(1 << bits) + step for bits in range(1, 41) for step in (-1, 0, 1)})


def callable_form(inner):
    return numba.njit(lambda *arguments: inner(*arguments))


def test_floor_sqrt_is_exact():
    root = callable_form(fixed.floor_sqrt)
    assert [root(value) for value in [0, *EDGES, 2**62 - 1]] == [math.isqrt(value) for value in [0, *EDGES, 2**62 - 1]]


def test_log2_is_within_four_steps():
    log2 = callable_form(fixed.log2)
    assert max(abs(log2(value) - 4096 * math.log2(value)) for value in EDGES) < 4


def test_exp2_is_within_its_table_and_saturates():
    exp2 = callable_form(fixed.exp2)
    for exponent in range(-14 * 4096, 16 * 4096, 997):
        assert exp2(exponent) == pytest.approx(4096 * 2 ** (exponent / 4096), rel=0.0008, abs=1)
    assert (exp2(1 << 30), exp2(-(1 << 30))) == (4096 << 16, 0)


def test_halves_round_up():
    product, quotient = callable_form(fixed.rounded_product), callable_form(fixed.rounded_quotient)
    for value in (*EDGES, *(-edge for edge in EDGES)):
        assert product(value, 2048) == quotient(value, 2) == math.floor(Fraction(value + 1, 2))


def test_arctangent_is_within_a_quarter_of_a_degree():
    angle = callable_form(arctangent)
    for degrees in range(-179, 180):
        y, x = (round(1e6 * part(math.radians(degrees))) for part in (math.sin, math.cos))
        assert abs(angle(y, x) / 256 - degrees) < 0.25

"""Eight int32 values in one SIMD value: a register on AVX2, two on NEON.

numba widens scalars to 64 bits and leaves short loops unvectorised, so the hot loops say what they mean with this
type. `+ - * >> <<` work lane by lane and wrap as int32 does; an integer on the right goes to every lane.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
INT32 = ir.IntType(32)
VECTOR = ir.VectorType(INT32, LANES)


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, VECTOR)


lanes = Lanes()


def shuffle(builder: Any, vector: Any, order: Sequence[int], second: Any = None) -> Any:
    """Pick elements from a vector, followed by a second or by itself again."""
    return builder.shuffle_vector(vector, second or vector, ir.VectorType(INT32, len(order))(list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == lanes:
        return value
    first = builder.insert_element(ir.Constant(VECTOR, None), context.cast(builder, value, kind, types.int32), INT32(0))
    return shuffle(builder, first, [0] * LANES)


def address(context: Any, builder: Any, kind: Any, value: Any, index: Any, count: int = LANES) -> Any:
    """A pointer to `count` elements of a contiguous array, from a flat index. Honours NUMBA_BOUNDSCHECK."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for end in (index, builder.add(index, index.type(count - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    element = ir.IntType(kind.dtype.bitwidth)
    return builder.bitcast(builder.gep(array.data, [index]), ir.VectorType(element, count).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Eight elements from a flat index on, widened."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = builder.load(address(context, builder, array, arguments[0], arguments[1]), align=1)
        return (builder.sext if array.dtype.signed else builder.zext)(narrow, VECTOR)

    return (lanes(array, types.intp), emit) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write eight elements from a flat index on, keeping their low bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow = builder.trunc(arguments[2], ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES))
        builder.store(narrow, address(context, builder, array, arguments[0], arguments[1]), align=1)

    return (types.void(array, types.intp, lanes), emit) if array.layout == "C" else None


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One integer in every lane."""
    return lanes(value), lambda context, builder, _, arguments: _spread(context, builder, arguments[0], value)


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = arguments[0]
        for step in (4, 2, 1):
            vector = builder.add(vector, shuffle(builder, vector, [lane ^ step for lane in range(LANES)]))
        return builder.extract_element(vector, INT32(0))

    return types.int32(lanes), emit


def _add_pairs(builder: Any, wide: Any) -> Any:
    return builder.add(*(shuffle(builder, wide, range(first, 2 * LANES, 2)) for first in (0, 1)))


@intrinsic
def load_pair_sums(_: Any, array: Any, index: Any) -> Any:
    """Sixteen unsigned elements, each added to its neighbour."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        narrow = builder.load(address(context, builder, array, arguments[0], arguments[1], 2 * LANES), align=1)
        return _add_pairs(builder, builder.zext(narrow, ir.VectorType(INT32, 2 * LANES)))

    return lanes(array, types.intp), emit


@intrinsic
def pair_products(_: Any, left: Any, right: Any) -> Any:
    """Read each lane as two int16 and give their dot product: two multiply-adds a lane in one instruction."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        halves, wide = ir.VectorType(ir.IntType(16), 2 * LANES), ir.VectorType(INT32, 2 * LANES)
        vectors = (_spread(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        return _add_pairs(builder, builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in vectors)))

    return lanes(left, right), emit


def _lanewise(build: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return build(builder, arguments[0], _spread(context, builder, arguments[1], right))

        return lanes(lanes, right), emit

    return operation


minimum = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed("<", a, b), a, b))
maximum = _lanewise(lambda builder, a, b: builder.select(builder.icmp_signed(">", a, b), a, b))
above = _lanewise(lambda builder, a, b: builder.zext(builder.icmp_signed(">", a, b), VECTOR))
"""1 where the left is greater, else 0."""


def _define(symbol: Callable[..., Any], instruction: str) -> None:
    @lower_builtin(symbol, Lanes, types.Any)
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], _spread(context, builder, arguments[1], signature.args[1]))

    type_callable(symbol)(lambda _: lambda left, right: lanes if left == lanes else None)


for _name, _instruction in {"add": "add", "sub": "sub", "mul": "mul", "rshift": "ashr", "lshift": "shl"}.items():
    _define(getattr(operator, _name), _instruction)
    _define(getattr(operator, f"i{_name}"), _instruction)


@intrinsic
def magnitude(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        zero = ir.Constant(VECTOR, None)
        return builder.select(
            builder.icmp_signed("<", arguments[0], zero), builder.sub(zero, arguments[0]), arguments[0]
        )

    return lanes(lanes), emit

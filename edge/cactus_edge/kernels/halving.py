"""Halves a colour frame, to the same bytes as OpenCV's INTER_AREA in half its time."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cactus_edge.kernels.compiler import kernel
from cactus_edge.kernels.lanes import address, shuffle
from cactus_edge.state import Array

RUN = 32
"""Pixels of the target that are made at once. A narrower target cannot be made."""


@intrinsic
def halve_run(_: Any, target: Any, at: Any, source: Any, upper: Any, lower: Any) -> Any:
    """Indices are flat. Shuffles of this shape become NEON's three-way loads and stores, and a few of AVX2's."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pairs = ir.VectorType(ir.IntType(16), RUN)
        rows = [
            builder.load(address(context, builder, source, arguments[2], i, 6 * RUN), align=1) for i in arguments[3:]
        ]
        means = []
        for colour in range(3):
            summed = pairs(2)
            for row in rows:
                pair = builder.bitcast(shuffle(builder, row, range(colour, 6 * RUN, 3)), pairs)
                summed = builder.add(summed, builder.add(builder.and_(pair, pairs(255)), builder.lshr(pair, pairs(8))))
            means.append(builder.trunc(builder.lshr(summed, pairs(2)), ir.VectorType(ir.IntType(8), RUN)))
        blue_green, red = (
            shuffle(builder, means[0], range(2 * RUN), means[1]),
            shuffle(builder, means[2], range(2 * RUN)),
        )
        woven = shuffle(builder, blue_green, [colour * RUN + x for x in range(RUN) for colour in range(3)], red)
        builder.store(woven, address(context, builder, target, arguments[0], arguments[1], 3 * RUN), align=1)

    return types.void(target, types.intp, source, types.intp, types.intp), emit


@kernel
def halve(target: Array, source: Array) -> None:
    width, pitch = target.shape[1], 3 * source.shape[1]
    for y in range(target.shape[0]):
        for start in range(0, width, RUN):
            x = min(start, width - RUN)
            halve_run(target, 3 * (y * width + x), source, 2 * y * pitch + 6 * x, (2 * y + 1) * pitch + 6 * x)

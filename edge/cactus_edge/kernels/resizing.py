"""From a frame to the canvas, with the bytes of OpenCV's INTER_AREA, INTER_LINEAR_EXACT and BGR2YUV_I420.

OpenCV itself takes twice as long over colour, and wakes threads whose spinning costs half as much as tracking.
A picture has two axes here, with the colours of a row side by side.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.kernels.lanes import LANES, address, load, load_pair_sums, shuffle, store
from cactus_edge.kernels.pmf import copy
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
def halve_colour(target: Array, source: Array) -> None:
    width, pitch = target.shape[1] // 3, source.shape[1]
    for y in range(target.shape[0]):
        for start in range(0, width, RUN):
            x = min(start, width - RUN)
            halve_run(target, 3 * (y * width + x), source, 2 * y * pitch + 6 * x, (2 * y + 1) * pitch + 6 * x)


@inner
def halve_plane(target: Array, source: Array) -> None:
    width = target.shape[1]
    for y in range(target.shape[0]):
        upper, lower, row = source[2 * y], source[2 * y + 1], target[y]
        for start in range(0, width, LANES):
            x = min(start, width - LANES)
            store(row, x, (load_pair_sums(upper, 2 * x) + load_pair_sums(lower, 2 * x) + 2) >> 2)


@kernel
def halve_grey(target: Array, source: Array) -> None:
    halve_plane(target, source)


@kernel
def resample(across: Array, down: Array, colours: int, blend: Array, line: Array, target: Array, source: Array) -> None:
    """Bilinear. `across` and `down` are each target pixel's Q8 place in the source; `blend` and `line` are spare."""
    for y in range(len(down)):
        upper, lower, share = source[down[y] >> 8], source[(down[y] + 255) >> 8], down[y] & 255
        for at in range(len(upper)):
            blend[at] = upper[at] * (PIXEL - share) + lower[at] * share
        for x in range(len(across)):  # the lanes are a pixel's colours; the next pixel overwrites the rest
            at, share = (across[x] >> 8) * colours, across[x] & 255
            mixed = load(blend, at) * (PIXEL - share) + load(blend, at + colours) * share
            store(line, x * colours, (mixed + (1 << 15)) >> 16)
        copy(target[y], line)


@kernel
def split_colours(luma: Array, chroma: Array, source: Array) -> None:
    """BT.601 in Q20. A cell takes the colour of its first pixel."""
    for y in range(len(luma)):
        row, grey = source[y], luma[y]
        for x in range(len(grey)):
            grey[x] = (102760 * row[3 * x] + 528482 * row[3 * x + 1] + 269484 * row[3 * x + 2] + (33 << 19)) >> 20
        blues, reds = chroma[0, y >> 1], chroma[1, y >> 1]
        for x in range(0 if y & 1 else len(blues)):
            blue, green, red = row[6 * x], row[6 * x + 1], row[6 * x + 2]
            blues[x] = (460324 * blue - 305135 * green - 155188 * red + (257 << 19)) >> 20
            reds[x] = (460324 * red - 385875 * green - 74448 * blue + (257 << 19)) >> 20

"""Stage 1 of the S-CNN, the inner four terms of Eqn. 24: mask, filter, square, pool, fourth root."""

import numpy as np

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, exp2, log2
from cactus_edge.kernels.lanes import LANES
from cactus_edge.paper.features import FILTER_BITS, WHITE_BITS, cut, filter_side, respond
from cactus_edge.state import Array, Features, Record, Scratch

ROOT_BITS = 5
"""Fraction bits of a pool's fourth root, which is a uint8. It saturates where the responses reach 64 rms."""
SQUARED_BITS = 10
"""Fraction bits that a response keeps when it is squared."""


@inner
def sum_squares(blocks: Array, across: int, pairs: Array, filters: Array, p: Record, responses: Array) -> None:
    """Q20 (row, column, filter): the squared responses, summed in blocks of one stride, centred on the patch."""
    side, count, span = filter_side(filters), len(filters) * LANES, 2 * p.patch_reach + 1
    places, dropped = span - side + 1, FILTER_BITS + WHITE_BITS - SQUARED_BITS
    inset = (across * p.pool_stride - places) // 2
    for at in range(len(blocks)):
        blocks[at] = 0
    for y in range(places):
        respond(responses, pairs[y * span :], span, filters, side)
        for x in range(places):
            block = blocks[((y + inset) // p.pool_stride * across + (x + inset) // p.pool_stride) * count :]
            row = responses[x * count :]
            for at in range(count):
                block[at] += ((row[at] + (1 << dropped - 1)) >> dropped) ** 2


@inner
def pool(out: Array, blocks: Array, across: int, count: int, p: Record) -> None:
    side, area = across - p.pool_strides + 1, (p.pool_stride * p.pool_strides) ** 2
    for y in range(side):
        for x in range(side):
            for channel in range(count):
                summed = 0
                for down in range(p.pool_strides):
                    for right in range(p.pool_strides):
                        summed += blocks[np.uint64(((y + down) * across + x + right) * count + channel)]
                exponent = (log2(summed) - log2(area) - 2 * SQUARED_BITS * ONE + 2) >> 2
                root = exp2(exponent + ROOT_BITS * ONE) if summed else 0
                out[(y * side + x) * count + channel] = min((root + ONE // 2) >> 12, 255)


@kernel
def cut_patches(
    features: Features, rows: Array, patches: Array, p: Record, scratch: Scratch, worker: int, workers: int
) -> None:
    """The pooled features of the patch round each question's pixel."""
    span, count = 2 * p.patch_reach + 1, len(features.filters) * LANES
    across = -(-(span - filter_side(features.filters) + 1) // p.pool_stride)
    blocks = scratch.second[: 2 * across * across * count].view(np.int64)
    for index in range(worker, len(rows), workers):
        left, top = (rows[index].x >> 8) - p.patch_reach, (rows[index].y >> 8) - p.patch_reach
        cut(scratch.padded, features.whitened, left, top, span, True)
        sum_squares(blocks, across, scratch.padded, features.filters, p, scratch.first)
        pool(patches[index], blocks, across, count, p)

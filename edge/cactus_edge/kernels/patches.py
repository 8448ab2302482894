"""The S-CNN's first stage (W_Pool of Eqn. 24): the features pooled on a grid round each box that is asked about."""

import numpy as np

from cactus_edge.kernels.boxes import shared_length
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.features import level_layout
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, log2, rounded_product
from cactus_edge.kernels.lanes import LANES, load, splat, store
from cactus_edge.state import (
    BACKGROUND_AGE,
    BOX_HEIGHT,
    BOX_WIDTH,
    CLAIMED,
    CONFIRMED,
    INSIDE,
    LEVELS,
    Array,
    Features,
    Questions,
    Record,
    Scratch,
)

MOST_TAPS = 12
"""Cells that one pool reads along an axis. A pool larger than that, even at the last level, takes its middle."""
ENTRY = MOST_TAPS + 3


@inner
def axis_taps(taps: Array, grid: int, centre: int, step: int, level: int, pixels: int) -> None:
    """For each pool along an axis: its first cell, its count of cells, their total weight, and their Q8 weights."""
    bits = 9 + level
    width = clamp(step, 1 << bits, (MOST_TAPS - 1) << bits)
    reciprocal = (PIXEL << 24) // width + 1
    for pool in range(grid):
        start = centre + ((2 * pool + 1 - grid) * step - width) // 2
        low, high = max(start, 0), min(start + width, pixels * PIXEL)
        entry, count = pool * ENTRY, 0
        begun = reached = ((low - start) * reciprocal) >> 24
        if high > low:
            for cell in range(low >> bits, ((high - 1) >> bits) + 1):
                upto = ((min((cell + 1) << bits, high) - start) * reciprocal) >> 24
                taps[entry + 3 + count] = upto - reached
                reached = upto
                count += 1
        taps[entry], taps[entry + 1], taps[entry + 2] = low >> bits, count, reached - begun


@inner
def pool(patch: Array, facts: Record, pyramid: Array, p: Record, box: Record, scratch: Scratch) -> None:
    step_x, step_y = rounded_product(box.width, p.context) // p.grid, rounded_product(box.height, p.context) // p.grid
    level = 0
    while level < LEVELS - 1 and (
        min(step_x, step_y) >= 4 * PIXEL << level or max(step_x, step_y) > 16 * PIXEL << level
    ):
        level += 1
    start, pitch = level_layout(facts, level)
    across, down, channels = scratch.first, scratch.second, facts.channels
    axis_taps(across, p.grid, box.x, step_x, level, facts.width)
    axis_taps(down, p.grid, box.y, step_y, level, facts.height)
    target, grid = 0, p.grid
    for row in range(grid):
        row_taps = down[row * ENTRY :]
        top, height, row_weight = row_taps[0], row_taps[1], row_taps[2]
        for column in range(grid):
            column_taps = across[np.uint64(column * ENTRY) :]
            corner, width = start + top * pitch + column_taps[0] * channels, column_taps[1]
            inside = (row_weight * column_taps[2] * 255) >> 16
            for block in range(0, channels, 2 * LANES):
                low = high = splat(1 << 15)
                for y in range(height):
                    at, left, right = corner + y * pitch + block, splat(0), splat(0)
                    for x in range(width):
                        weight = column_taps[np.uint64(3 + x)] & 511  # tells LLVM that a 16-bit multiply will do
                        left += load(pyramid, at + x * channels) * weight
                        right += load(pyramid, at + x * channels + LANES) * weight
                    low, high = low + left * row_taps[np.uint64(3 + y)], high + right * row_taps[np.uint64(3 + y)]
                store(patch, target + block, low >> 16)
                store(patch, target + block + LANES, high >> 16)
            patch[np.uint64(target + CLAIMED)], patch[np.uint64(target + INSIDE)] = 0, inside
            target += channels


@inner
def mark_claim(patch: Array, channels: int, p: Record, box: Record, claim: Record, across: Array) -> None:
    """Each pool keeps the largest share of it that one claim covers."""
    step_x, step_y = rounded_product(box.width, p.context) // p.grid, rounded_product(box.height, p.context) // p.grid
    if (
        2 * abs(box.x - claim.x) >= step_x * p.grid + claim.width
        or 2 * abs(box.y - claim.y) >= step_y * p.grid + claim.height
    ):
        return
    grid = p.grid
    for column in range(grid):
        x = box.x + (2 * column + 1 - grid) * step_x // 2
        across[column] = shared_length(x, step_x, claim.x, claim.width) * 255 // step_x
    for row in range(grid):
        y = box.y + (2 * row + 1 - grid) * step_y // 2
        down = shared_length(y, step_y, claim.y, claim.height) * PIXEL // step_y
        for column in range(grid if down else 0):
            at = np.uint64((row * grid + column) * channels + CLAIMED)
            patch[at] = max(patch[at], (down * across[column]) >> 8)


@inner
def describe_place(place: Array, facts: Record, box: Record) -> None:
    """Lets the S-CNN learn which sizes objects have, and how far to trust a young background."""
    place[BOX_WIDTH] = clamp((log2(box.width) - 8 * ONE) >> 7, 0, 255)
    place[BOX_HEIGHT] = clamp((log2(box.height) - 8 * ONE) >> 7, 0, 255)
    place[BACKGROUND_AGE] = clamp(facts.settled >> 13, 0, 255)


@inner
def claims(sef: Record) -> bool:
    return sef.status == CONFIRMED and sef.unseen == 0


@kernel
def cut_patches(
    facts: Record,
    features: Features,
    p: Record,
    sefs: Array,
    questions: Questions,
    scratch: Scratch,
    worker: int,
    workers: int,
) -> None:
    for index in range(facts.answered + worker, facts.asked, workers):
        box, patch = questions.rows[index], questions.patches[index]
        pool(patch, facts, features.pyramid, p, box, scratch)
        describe_place(patch[p.grid * p.grid * facts.channels :], facts, box)
        for other in range(len(sefs)):
            if p.competition and other != box.sef and claims(sefs[other]):
                mark_claim(patch, facts.channels, p, box, sefs[other], scratch.first)

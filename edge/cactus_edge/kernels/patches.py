"""The S-CNN's first stage (W_Pool of Eqn. 24): the features pooled on a grid round each box that is asked about."""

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
    target = 0
    for row in range(0, p.grid * ENTRY, ENTRY):
        for column in range(0, p.grid * ENTRY, ENTRY):
            corner = start + down[row] * pitch + across[column] * channels
            for block in range(0, channels, 2 * LANES):
                low = high = splat(1 << 15)
                for y in range(down[row + 1]):
                    for x in range(across[column + 1]):
                        weight, at = (
                            down[row + 3 + y] * across[column + 3 + x],
                            corner + y * pitch + x * channels + block,
                        )
                        low += load(pyramid, at) * weight
                        high += load(pyramid, at + LANES) * weight
                store(patch, target + block, low >> 16)
                store(patch, target + block + LANES, high >> 16)
            patch[target + CLAIMED] = 0
            patch[target + INSIDE] = (down[row + 2] * across[column + 2] * 255) >> 16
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
    for column in range(p.grid):
        x = box.x + (2 * column + 1 - p.grid) * step_x // 2
        across[column] = shared_length(x, step_x, claim.x, claim.width) * 255 // step_x
    for row in range(p.grid):
        y = box.y + (2 * row + 1 - p.grid) * step_y // 2
        down = shared_length(y, step_y, claim.y, claim.height) * PIXEL // step_y
        for column in range(p.grid):
            at = (row * p.grid + column) * channels + CLAIMED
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

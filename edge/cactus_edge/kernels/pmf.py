"""Operations on square, odd-sided grids that are stored flat. Coordinates count from the centre cell."""

import numpy as np

from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import MASS, ONE, exp2, log2, signed
from cactus_edge.kernels.lanes import LANES, load, splat, store
from cactus_edge.state import Array, Scratch

CONVOLVE, CORRELATE = -1, 1
HALF_LOG2_E = 2955
"""Q12."""


@inner
def fill(grid: Array, value: int) -> None:
    for at in range(len(grid)):
        grid[at] = value


@inner
def copy(target: Array, source: Array) -> None:
    for at in range(len(target)):
        target[at] = source[at]


@inner
def slide(
    out: Array, out_side: int, grid: Array, side: int, pmf: Array, pmf_side: int, way: int, scratch: Scratch
) -> None:
    """Convolve or correlate `grid` with a Q15 PMF; `out` may be either. Only the PMF's non-zero cells cost time."""
    padded, taps = scratch.padded, scratch.taps
    full = max(out_side + pmf_side - 1, side)
    pitch, inset = full + 2 * LANES, (full - side) // 2
    for at in range(0, full * pitch, LANES):
        store(padded, at, splat(0))
    for y in range(side):
        copy(padded[(y + inset) * pitch + inset :][:side], grid[y * side :])
    count = 0
    for y in range(pmf_side):
        row = pmf[y * pmf_side :]
        for x in range(pmf_side):
            taps[np.uint64(count)] = way * ((y - pmf_side // 2) * pitch + x - pmf_side // 2)
            taps[np.uint64(count + 1)] = row[x]
            count += 2 * (row[x] != 0)
    line, corner = padded[full * pitch + LANES :], (full - out_side) // 2
    for y in range(out_side):
        for x in range(0, out_side, 2 * LANES):
            left = right = splat(MASS // 2)
            origin = (y + corner) * pitch + x + corner
            for tap in range(count >> 1):
                at, weight = origin + taps[2 * tap], taps[2 * tap + 1]
                left += load(padded, at) * weight
                right += load(padded, at + LANES) * weight
            store(line, x, left >> 15)
            store(line, x + LANES, right >> 15)
        copy(out[y * out_side :][:out_side], line)


@inner
def rescale(grid: Array, old: int, new: int) -> None:
    factor = (new << 32) // old
    for at in range(len(grid)):
        grid[at] = (grid[at] * factor + (1 << 31)) >> 32


@inner
def normalise(grid: Array, mass: int) -> None:
    """Make a grid sum to `mass`, give or take rounding. An empty one becomes flat."""
    summed = 0
    for at in range(len(grid)):
        summed += grid[at]
    if summed == 0:
        fill(grid, 1)
    rescale(grid, summed if summed else len(grid), mass)


@inner
def peak(grid: Array) -> int:
    highest = np.int32(0)
    for at in range(len(grid)):
        highest = max(highest, grid[at])
    return signed(highest)


@inner
def summit(grid: Array) -> int:
    """The index of the first highest cell."""
    highest, at = peak(grid), 0
    while grid[at] != highest:
        at += 1
    return at


@inner
def mean(pmf: Array, side: int) -> tuple[int, int]:
    """Q12 cells."""
    across, down = 0, 0
    for y in range(side):
        row = pmf[y * side :]
        for x in range(side):
            across += row[x] * (x - side // 2)
            down += row[x] * (y - side // 2)
    return (across + 4) >> 3, (down + 4) >> 3


@inner
def crop(out: Array, out_side: int, grid: Array, side: int, centre_x: int, centre_y: int) -> None:
    """The part of `grid` round a cell, with zeros beyond its edge."""
    fill(out, 0)
    left, top = centre_x + (side - out_side) // 2, centre_y + (side - out_side) // 2
    first, last = max(-left, 0), min(side - left, out_side)
    for y in range(max(-top, 0), min(side - top, out_side) if last > first else 0):
        copy(out[y * out_side + first : y * out_side + last], grid[(y + top) * side + left + first :])


@inner
def recentre(pmf: Array, side: int, spare: Array) -> tuple[int, int]:
    """Move a PMF by whole cells until its mean is in the centre cell, and say by how many."""
    x, y = mean(pmf, side)
    x, y = (x + ONE // 2) >> 12, (y + ONE // 2) >> 12
    if x or y:
        copy(spare[: len(pmf)], pmf)
        crop(pmf, side, spare, side, x, y)
        normalise(pmf, MASS)
    return x, y


@inner
def bell(distance: int, sigma: int) -> int:
    """exp(-distance**2 / 2 sigma**2), all Q12."""
    ratio = min(abs(distance) * ONE // sigma, 8 * ONE)
    return exp2(-((ratio * ratio * HALF_LOG2_E) >> 24))


@inner
def gaussian(out: Array, side: int, centre_x: int, centre_y: int, sigma: int) -> None:
    """Q12 with a peak of 1. The centre and sigma are in Q12 cells."""
    for x in range(side):
        out[x] = bell((x - side // 2) * ONE - centre_x, sigma)
    for y in range(side - 1, -1, -1):
        down, row = bell((y - side // 2) * ONE - centre_y, sigma), out[y * side :]
        for x in range(side):
            row[x] = (out[x] * down + ONE // 2) >> 12


@inner
def geometric_blend(old: Array, new: Array, weight: int, floor: int) -> None:
    """old**(1 - weight) * new**weight into `old`, both raised to a floor first so that no cell dies for good."""
    for at in range(len(old)):
        before, now = log2(max(old[at], floor)), log2(max(new[at], floor))
        old[at] = exp2(before + (((now - before) * weight) >> 12) - 12 * ONE)

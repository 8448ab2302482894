"""Eqns. 16-20: the SEFs compete for pixels and for positions, and each finds its object."""

import numpy as np

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import MASS, ONE, rounded_product
from cactus_edge.kernels.pmf import CORRELATE, fill, mean, normalise, peak, slide
from cactus_edge.kernels.selection import detect, read_window, window_side
from cactus_edge.state import CONFIRMED, IDLE, Array, Features, Priors, Record, Scratch, Sefs

SLIGHT = 16
"""Added to both sides of Eqns. 17 and 19, so that a place which nobody claims is open to all."""
STRAY = 2
"""Q15: a floor under X_p, so that a sharp measurement can still be followed after a sudden turn."""


@inner
def add_rival(claims: Array, side: int, sef: Record, rival: Record, grid: Array, columns: Array) -> bool:
    """Add a rival's grid, read at its nearest cell, to the claims on this SEF's grid."""
    reach = side // 2
    if abs(sef.grid_x - rival.grid_x) > reach * (sef.cell_x + rival.cell_x):
        return False
    if abs(sef.grid_y - rival.grid_y) > reach * (sef.cell_y + rival.cell_y):
        return False
    first, last = side, 0
    for x in range(side):
        columns[x] = (sef.grid_x + (x - reach) * sef.cell_x - rival.grid_x + rival.cell_x // 2) // rival.cell_x + reach
        if 0 <= columns[x] < side:
            first, last = min(first, x), x + 1
    for y in range(side):
        row = (sef.grid_y + (y - reach) * sef.cell_y - rival.grid_y + rival.cell_y // 2) // rival.cell_y + reach
        if 0 <= row < side:
            for x in range(first, last):
                claims[np.uint64(y * side + x)] += grid[np.uint64(row * side + columns[x])]
    return True


@inner
def compete(share: Array, side: int, rows: Array, k: int, grids: Array, p: Record, scratch: Scratch) -> None:
    """Eqns. 17 and 19: SEF k's Q12 share of all the claims on each cell. Sleepers claim too; recruits do not yet."""
    fill(share, 0)
    contested = False
    for other in range(len(rows) if p.competition else 0):
        rival = rows[other]
        if (
            other != k
            and rival.status != IDLE
            and rival.id
            and (rival.status == CONFIRMED or rows[k].status != CONFIRMED)
        ):
            contested |= add_rival(share, side, rows[k], rival, grids[other], scratch.first)
    if not contested:
        fill(share, ONE)
        return
    for at in range(len(share)):
        own = grids[k, at] + SLIGHT
        share[at] = np.uint32(own * ONE) // np.uint32(own + share[at]) if share[at] else np.uint32(ONE)


@inner
def sharpen(measured: Array, sef: Record, p: Record) -> None:
    """Turn the correlation into a likelihood with a peak of 1: flat when weak, narrow when as strong as usual."""
    sef.peak = peak(measured)
    floor = rounded_product(sef.usual_peak, p.doubt) + 1
    factor = (ONE << 16) // (sef.peak + floor)
    for at in range(len(measured)):
        measured[at] = ((measured[at] + floor) * factor) >> 16
    for _ in range(p.sharpness):
        for at in range(len(measured)):
            measured[at] = max((measured[at] * measured[at]) >> 12, 1)


@inner
def posterior(out: Array, measured: Array, predicted: Array, share: Array) -> None:
    """Eqn. 20."""
    for at in range(len(out)):
        out[at] = (measured[at] * (predicted[at] + STRAY) * share[at]) >> 12
    normalise(out, MASS)


@inner
def move_to_mean(sef: Record, position: Array, side: int) -> None:
    x, y = mean(position, side)
    sef.x, sef.y = sef.grid_x + rounded_product(sef.cell_x, x), sef.grid_y + rounded_product(sef.cell_y, y)


@inner
def find(sefs: Sefs, k: int, priors: Priors, p: Record, scratch: Scratch) -> None:
    """From the fused detection map, which is in `measured_image`, to the position."""
    side, shape_side, wide = 2 * p.reach + 1, 2 * p.shape_reach + 1, window_side(p)
    sef, image, attention, measured = sefs.rows[k], sefs.measured_image[k], sefs.attention[k], sefs.measured_position[k]
    compete(attention, wide, sefs.rows, k, sefs.predicted_image, p, scratch)
    for at in range(len(image)):
        image[at] = (image[at] * attention[at]) >> 12  # Eqn. 16

    template = scratch.first[: shape_side * shape_side]
    for at in range(len(template)):
        template[at] = (sefs.shape[k, at] * priors.shape[at]) >> 12
    normalise(template, MASS)
    slide(measured, side, image, wide, template, shape_side, CORRELATE, scratch)  # Eqn. 18
    sharpen(measured, sef, p)

    compete(sefs.share[k], side, sefs.rows, k, sefs.predicted_position, p, scratch)
    position = scratch.second[: side * side]
    posterior(position, measured, sefs.predicted_position[k], sefs.share[k])
    move_to_mean(sef, position, side)


@kernel
def locate(
    facts: Record,
    features: Features,
    sefs: Sefs,
    priors: Priors,
    p: Record,
    scratch: Scratch,
    worker: int,
    workers: int,
) -> None:
    for index in range(worker, facts.awake, workers):
        k = sefs.awake[index]
        read_window(sefs.window[k], facts, features, p, sefs.rows[k], scratch.first)
        detect(sefs.measured_image[k], sefs, k, p)
        find(sefs, k, priors, p, scratch)

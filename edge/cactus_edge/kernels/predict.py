"""Eqns. 6-9: each SEF's prediction, from acceleration down to the image."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import MASS, ONE, clamp, rounded_product
from cactus_edge.kernels.pmf import CONVOLVE, fill, gaussian, normalise, peak, rescale, slide
from cactus_edge.kernels.selection import window_side
from cactus_edge.state import PRIOR_SIDE, Array, Priors, Record, Scratch, Sefs


@kernel
def set_priors(priors: Priors, p: Record) -> None:
    for prior, sigma in ((priors.acceleration, p.acceleration_sigma), (priors.deformation, p.deformation_sigma)):
        gaussian(prior, PRIOR_SIDE, 0, 0, sigma)
        normalise(prior, MASS)
    gaussian(priors.shape, 2 * p.shape_reach + 1, 0, 0, p.shape_sigma * p.cells_per_box)


@inner
def straddle(cell: int, side: int, stretch: int) -> tuple[int, int]:
    """Where a velocity cell leads in one gap: the position cell before, and the Q8 way to the next."""
    place = clamp(((cell - side // 2) * stretch >> 4) + (side // 2 << 8), 0, ((side - 1) << 8) - 1)
    return place >> 8, place & 255


@inner
def displacement(out: Array, velocity: Array, side: int, stretch: int) -> None:
    """The velocity PMF on the position grid, for the time that has passed."""
    fill(out, 0)
    for y in range(side):
        row, down = straddle(y, side, stretch)
        for x in range(side):
            mass = velocity[y * side + x]
            if mass:
                column, right = straddle(x, side, stretch)
                at = row * side + column
                out[at] += (mass * (256 - down) * (256 - right)) >> 8
                out[at + 1] += (mass * (256 - down) * right) >> 8
                out[at + side] += (mass * down * (256 - right)) >> 8
                out[at + side + 1] += (mass * down * right) >> 8
    normalise(out, MASS)


@kernel
def predict(facts: Record, sefs: Sefs, priors: Priors, p: Record, scratch: Scratch, worker: int, workers: int) -> None:
    side, shape_side = 2 * p.reach + 1, 2 * p.shape_reach + 1
    for index in range(worker, facts.awake, workers):
        k = sefs.awake[index]
        sef, velocity, position, shape = sefs.rows[k], sefs.velocity[k], sefs.predicted_position[k], sefs.shape[k]
        moved_x, moved_y = rounded_product(sef.pace_x, facts.gap), rounded_product(sef.pace_y, facts.gap)
        sef.x, sef.y, sef.grid_x, sef.grid_y = (
            sef.x + moved_x,
            sef.y + moved_y,
            sef.grid_x + moved_x,
            sef.grid_y + moved_y,
        )

        slide(velocity, side, velocity, side, priors.acceleration, PRIOR_SIDE, CONVOLVE, scratch)  # Eqn. 6
        normalise(velocity, MASS)
        displacement(position, velocity, side, rounded_product(facts.velocity_cell, facts.gap))
        slide(position, side, sefs.position[k], side, position, side, CONVOLVE, scratch)  # Eqn. 7
        normalise(position, MASS)
        if sef.seen:
            slide(shape, shape_side, shape, shape_side, priors.deformation, PRIOR_SIDE, CONVOLVE, scratch)  # Eqn. 8
            rescale(shape, peak(shape), ONE)
        slide(sefs.predicted_image[k], window_side(p), shape, shape_side, position, side, CONVOLVE, scratch)  # Eqn. 9

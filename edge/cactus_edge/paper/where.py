"""Section V in the published order: select features under the last posterior image, locate, then learn."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import MASS, ONE, PIXEL, clamp, floor_sqrt, rounded_quotient
from cactus_edge.kernels.learn import update_shape, update_velocity
from cactus_edge.kernels.locate import find, posterior
from cactus_edge.kernels.moments import SHAPE_FLOOR, orient, second_moments
from cactus_edge.kernels.pmf import copy, fill, gaussian, mean, normalise, peak, recentre, rescale, summit
from cactus_edge.kernels.selection import bhattacharyya, choose, detect, histograms, mutual_information, window_side
from cactus_edge.state import Array, Features, Priors, Record, Scratch, Sefs

START_SIGMA = 4 * ONE
"""Pixels, and pixels a frame: of the first position and velocity PMFs."""


@kernel
def start(facts: Record, sefs: Sefs, priors: Priors, p: Record) -> None:
    """Section VII-C: the SEFs stand on a regular grid, with Gaussian PMFs."""
    rows = -(-len(sefs.rows) // p.sef_columns)
    for k in range(len(sefs.rows)):
        sef, (row, column) = sefs.rows[k], divmod(k, p.sef_columns)
        sef.seen_x = sef.grid_x = (2 * column + 1) * facts.width // (2 * p.sef_columns) * PIXEL + PIXEL // 2
        sef.seen_y = sef.grid_y = (2 * row + 1) * facts.height // (2 * rows) * PIXEL + PIXEL // 2
        sef.cell_x, sef.cell_y = PIXEL, PIXEL
        for pmf in (sefs.position[k], sefs.velocity[k]):
            gaussian(pmf, 2 * p.reach + 1, 0, 0, START_SIGMA)
            normalise(pmf, MASS)
        copy(sefs.shape[k], priors.shape)
        for channel in range(facts.channels):
            fill(sefs.look[k, channel], ONE >> p.bin_bits)


@inner
def read_window(window: Array, facts: Record, maps: Array, side: int, left: int, top: int) -> None:
    """Z, with the picture's edge repeated."""
    for y in range(side):
        row = maps[clamp(top + y, 0, facts.height - 1) * facts.width * facts.channels :]
        line = window[y * side : (y + 1) * side].reshape(side * facts.channels)
        if 0 <= left <= facts.width - side:
            copy(line, row[left * facts.channels :])
            continue
        for x in range(side):
            copy(window[y * side + x], row[clamp(left + x, 0, facts.width - 1) * facts.channels :])


@inner
def likelihood_ratio(table: Array, fore: Array, back: Array, weight: int, floor: int) -> None:
    """One term of Eqn. 3 for each bin: F/B, scaled to peak at `weight`."""
    for at in range(len(table)):
        table[at] = (fore[at] << 16) // max(back[at], floor)
    rescale(table, max(peak(table), 1), weight)


@inner
def remember(look: Array, now: Array, floor: int) -> None:
    """Eqn. 5."""
    for at in range(len(look)):
        look[at] = max(look[at], floor) * now[at]
    normalise(look, ONE)


@inner
def select_features(sefs: Sefs, k: int, p: Record, scratch: Scratch) -> None:
    """Eqns. 1, 2, 4 and 5, and the terms of Eqn. 3. The mask is the last frame's, where it was then."""
    sef, look, chosen, mask = sefs.rows[k], sefs.look[k], sefs.chosen[k], sefs.shape[k]
    channels, bins = look.shape
    fore, back = sefs.histograms[k, 0], sefs.histograms[k, 1]
    scores, weights, best = scratch.first[:channels], scratch.second[:channels], scratch.third[: p.selected]
    x, y = (sef.seen_x - sef.grid_x - sef.pace_x) >> 8, (sef.seen_y - sef.grid_y - sef.pace_y) >> 8
    histograms(fore, back, sefs.window[k], mask, p, clamp(x, -p.reach, p.reach), clamp(y, -p.reach, p.reach), False)
    area = 0
    for at in range(len(mask)):
        area += mask[at]
    prior = rounded_quotient(area, window_side(p) ** 2)
    for channel in range(channels):
        now = fore[channel * bins : (channel + 1) * bins]
        scores[channel] = 1 + mutual_information(now, back[channel * bins :], prior)
        weights[channel] = scores[channel] * bhattacharyya(now, look[channel])
        remember(look[channel], now, p.bin_floor)
    choose(chosen, best, scores, weights)
    for rank in range(p.selected):
        first = chosen[rank] * bins
        likelihood_ratio(sefs.detector[k, rank], fore[first:], back[first:], best[rank], p.bin_floor)


@kernel
def select(
    facts: Record, features: Features, sefs: Sefs, p: Record, scratch: Scratch, worker: int, workers: int
) -> None:
    side = window_side(p)
    for k in range(worker, len(sefs.rows), workers):
        sef = sefs.rows[k]
        # The window is laid where the prediction will put it.
        left, top = ((sef.grid_x + sef.pace_x) >> 8) - side // 2, ((sef.grid_y + sef.pace_y) >> 8) - side // 2
        read_window(sefs.window[k], facts, features.pyramid, side, left, top)
        select_features(sefs, k, p, scratch)


@kernel
def locate(facts: Record, sefs: Sefs, priors: Priors, p: Record, scratch: Scratch, worker: int, workers: int) -> None:
    """Eqn. 3, with nothing detected beyond the picture; then Eqns. 16-20."""
    side = window_side(p)
    for k in range(worker, len(sefs.rows), workers):
        sef, image = sefs.rows[k], sefs.measured_image[k]
        detect(image, sefs, k, p)
        left, top = (sef.grid_x >> 8) - side // 2, (sef.grid_y >> 8) - side // 2
        for y in range(side):
            row = image[y * side : (y + 1) * side]
            fill(row[: clamp(-left, 0, side) if 0 <= top + y < facts.height else side], 0)
            fill(row[clamp(facts.width - left, 0, side) :], 0)
        rescale(image, max(peak(image), 1), ONE)
        find(sefs, k, priors, p, scratch)


@inner
def measure_box(sef: Record, shape: Array, side: int, spare: Array) -> None:
    """Section V-D: the posterior image's ellipse at two sigmas, and the upright box round it."""
    xx, yy, xy = second_moments(shape, side, sef)
    orient(sef, xx, yy, xy)
    sef.width, sef.height, mass = 4 * floor_sqrt(xx), 4 * floor_sqrt(yy), 1
    for at in range(len(shape)):
        spare[at] = max(shape[at] - 2 * SHAPE_FLOOR, 0)
        mass += spare[at]
    x, y = mean(spare, side)
    sef.x, sef.y = sef.seen_x + rounded_quotient(x << 11, mass), sef.seen_y + rounded_quotient(y << 11, mass)


@inner
def keep_in_view(grid: int, pace: int, pixels: int) -> tuple[int, int]:
    """The centre of a position grid and its pace, held so that it is on the picture now and in the next frame."""
    low, high = PIXEL // 2, pixels * PIXEL - PIXEL // 2
    grid = clamp(grid, low, high)
    return grid, clamp(pace, low - grid, high - grid)


@kernel
def learn(facts: Record, sefs: Sefs, p: Record, scratch: Scratch, worker: int, workers: int) -> None:
    """Eqns. 11, 14 and 20-23."""
    side = 2 * p.reach + 1
    for k in range(worker, len(sefs.rows), workers):
        sef, position = sefs.rows[k], sefs.position[k]
        update_velocity(facts, sefs, k, p, scratch)
        posterior(position, sefs.measured_position[k], sefs.predicted_position[k], sefs.share[k])

        y, x = divmod(summit(position), side)
        x, y = x - p.reach, y - p.reach
        sef.seen_x, sef.seen_y = sef.grid_x + x * PIXEL, sef.grid_y + y * PIXEL
        update_shape(sefs, k, p, x, y, scratch.first[: sefs.shape.shape[1]])
        measure_box(sef, sefs.shape[k], 2 * p.shape_reach + 1, scratch.first)

        x, y = recentre(position, side, scratch.first)
        sef.grid_x, sef.pace_x = keep_in_view(sef.grid_x + x * PIXEL, sef.pace_x, facts.width)
        sef.grid_y, sef.pace_y = keep_in_view(sef.grid_y + y * PIXEL, sef.pace_y, facts.height)
        x, y = mean(sefs.velocity[k], side)
        sef.course_x, sef.course_y = sef.pace_x + (x >> 4), sef.pace_y + (y >> 4)

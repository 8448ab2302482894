"""Eqns. 11, 14 and 20-23: each SEF takes in the S-CNN's correction, and updates position, velocity, shape and look."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import MASS, ONE, PIXEL, clamp, floor_sqrt, rounded_product, rounded_quotient
from cactus_edge.kernels.locate import move_to_mean, posterior
from cactus_edge.kernels.moments import SHAPE_FLOOR, orient, second_moments
from cactus_edge.kernels.pmf import (
    CORRELATE,
    crop,
    fill,
    gaussian,
    geometric_blend,
    mean,
    normalise,
    peak,
    recentre,
    rescale,
    slide,
    summit,
)
from cactus_edge.kernels.predict import straddle
from cactus_edge.kernels.selection import read_window, select_features, window_side
from cactus_edge.state import BANDS, BLUE, CHANGE, GREY, RED, Array, Features, Priors, Questions, Record, Scratch, Sefs

SMALLEST = 3 * PIXEL
"""No box is narrower."""
SHARPEST = ONE // 2
"""Cells: the least sigma that a grid can hold without bias."""


@inner
def correct(measured: Array, sef: Record, answer: Record, p: Record, bell: Array) -> None:
    """The S-CNN's centre is one more likelihood of position."""
    x, y = (answer.x - sef.grid_x) * ONE // sef.cell_x, (answer.y - sef.grid_y) * ONE // sef.cell_y
    sigma = max(rounded_product(answer.centre_error * p.cells_per_box, p.trust), SHARPEST)
    gaussian(
        bell, 2 * p.reach + 1, clamp(x, -p.reach * ONE, p.reach * ONE), clamp(y, -p.reach * ONE, p.reach * ONE), sigma
    )
    for at in range(len(measured)):
        measured[at] *= bell[at]
    rescale(measured, max(peak(measured), 1), ONE)


@inner
def update_velocity(facts: Record, sefs: Sefs, k: int, p: Record, scratch: Scratch) -> None:
    """Eqns. 11 and 14. The posterior's mean joins the SEF's pace, so that the grid never limits its speed."""
    sef, velocity, side = sefs.rows[k], sefs.velocity[k], 2 * p.reach + 1
    moved, stretch = scratch.first[: side * side], rounded_product(facts.velocity_cell, facts.gap)
    slide(moved, side, sefs.measured_position[k], side, sefs.position[k], side, CORRELATE, scratch)
    for y in range(side):
        row, down = straddle(y, side, stretch)
        for x in range(side):
            if velocity[y * side + x]:
                column, right = straddle(x, side, stretch)
                at = row * side + column
                upper = moved[at] * (256 - right) + moved[at + 1] * right
                lower = moved[at + side] * (256 - right) + moved[at + side + 1] * right
                velocity[y * side + x] *= ((upper * (256 - down) + lower * down) >> 16) + 1
    normalise(velocity, MASS)
    x, y = recentre(velocity, side, moved)
    sef.pace_x += rounded_product(x * sef.cell_x, facts.velocity_cell)
    sef.pace_y += rounded_product(y * sef.cell_y, facts.velocity_cell)


@inner
def update_shape(sefs: Sefs, k: int, p: Record, centre_x: int, centre_y: int, measured: Array) -> None:
    """Eqns. 21 and 22. Where the S-CNN has given an extent, nothing beyond it is the object."""
    sef, shape, side = sefs.rows[k], sefs.shape[k], 2 * p.shape_reach + 1
    crop(measured, side, sefs.measured_image[k], window_side(p), centre_x, centre_y)
    for y in range(side if sef.guided else 0):
        for x in range(side):
            if 2 * max(abs(x - p.shape_reach), abs(y - p.shape_reach)) > p.cells_per_box:
                measured[y * side + x] = 0
    rescale(measured, max(peak(measured), 1), ONE)
    both = own = other = 0
    for at in range(len(shape)):
        both, own, other = both + measured[at] * shape[at], own + shape[at] ** 2, other + measured[at] ** 2
    sef.match = min(both * ONE // max(floor_sqrt(own) * floor_sqrt(other), 1), ONE)
    if sef.match > p.vigilance:
        geometric_blend(shape, measured, (sef.match * sef.match * p.shape_rate) >> 24, SHAPE_FLOOR)
        rescale(shape, peak(shape), ONE)


@inner
def read_bands(bands: Array, sefs: Sefs, k: int, p: Record, centre_x: int, centre_y: int) -> None:
    """The mean grey and colour under the shape, in bands from the top of the box to its bottom; and its change."""
    side, wide, reach = 2 * p.shape_reach + 1, window_side(p), min(p.cells_per_box // 2, p.shape_reach)
    changed = area = 0
    for band in range(BANDS):
        mass = grey = blue = red = 0
        for y in range(band * 2 * reach // BANDS - reach, (band + 1) * 2 * reach // BANDS - reach + 1):
            for x in range(-reach, reach + 1):
                at = (wide // 2 + centre_y + y) * wide + wide // 2 + centre_x + x
                inside, cell = sefs.shape[k, (p.shape_reach + y) * side + p.shape_reach + x], sefs.window[k, at]
                weight = inside * (sefs.measured_image[k, at] + 64)
                changed, area = changed + inside * cell[CHANGE], area + inside
                mass, grey = mass + weight, grey + weight * cell[GREY]
                blue, red = blue + weight * cell[BLUE], red + weight * cell[RED]
        mass = max(mass >> 8, 1)
        bands[3 * band], bands[3 * band + 1], bands[3 * band + 2] = grey // mass, blue // mass, red // mass
    sefs.rows[k].changed = changed // max(area, 1)


@inner
def resize(sef: Record, facts: Record, p: Record, width: int, height: int, rate: int) -> None:
    sef.width = clamp(sef.width + rounded_product(width - sef.width, rate), SMALLEST, 2 * facts.width * PIXEL)
    sef.height = clamp(sef.height + rounded_product(height - sef.height, rate), SMALLEST, 2 * facts.height * PIXEL)
    sef.cell_x, sef.cell_y = rounded_quotient(sef.width, p.cells_per_box), rounded_quotient(sef.height, p.cells_per_box)


@inner
def settle(sef: Record, position: Array, side: int, spare: Array) -> None:
    """Put the grid round the box again, with the PMF's mean on its centre."""
    recentre(position, side, spare)
    x, y = mean(position, side)
    sef.grid_x, sef.grid_y = sef.x - rounded_product(sef.cell_x, x), sef.y - rounded_product(sef.cell_y, y)


@inner
def begin(facts: Record, features: Features, sefs: Sefs, priors: Priors, k: int, p: Record, scratch: Scratch) -> None:
    """A recruit has a box and nothing else: it starts from the priors, and learns its first look."""
    sef, side = sefs.rows[k], 2 * p.reach + 1
    resize(sef, facts, p, 0, 0, 0)
    sef.grid_x, sef.grid_y = sef.x, sef.y
    for pmf, sigma in ((sefs.position[k], ONE), (sefs.velocity[k], p.reach * ONE // 2)):
        gaussian(pmf, side, 0, 0, sigma)
        normalise(pmf, MASS)
    for at in range(len(priors.shape)):
        sefs.shape[k, at] = priors.shape[at] ** 3 >> 24
    fill(sefs.measured_image[k], ONE)
    read_window(sefs.window[k], facts, features, p, sef, scratch.first)
    select_features(sefs, k, p, 0, 0, ONE, scratch)
    read_bands(sefs.template[k, 0], sefs, k, p, 0, 0)


@inner
def follow(facts: Record, sefs: Sefs, k: int, answer: Record, p: Record, scratch: Scratch) -> None:
    sef, position, side = sefs.rows[k], sefs.position[k], 2 * p.reach + 1
    if sef.guided:
        correct(sefs.measured_position[k], sef, answer, p, scratch.first)
    update_velocity(facts, sefs, k, p, scratch)
    posterior(position, sefs.measured_position[k], sefs.predicted_position[k], sefs.share[k])
    move_to_mean(sef, position, side)
    if not sef.seen:
        return
    centre_y, centre_x = divmod(summit(position), side)
    centre_x, centre_y = centre_x - p.reach, centre_y - p.reach
    update_shape(sefs, k, p, centre_x, centre_y, scratch.first[: sefs.shape.shape[1]])
    select_features(sefs, k, p, centre_x, centre_y, max(p.look_rate, ONE // (sef.sightings + 1)), scratch)
    read_bands(sefs.template[k, 0], sefs, k, p, centre_x, centre_y)


@kernel
def learn(
    facts: Record,
    features: Features,
    sefs: Sefs,
    priors: Priors,
    questions: Questions,
    p: Record,
    scratch: Scratch,
    worker: int,
    workers: int,
) -> None:
    for index in range(worker, facts.awake, workers):
        k = sefs.awake[index]
        sef, position = sefs.rows[k], sefs.position[k]
        answer = questions.rows[sef.question]
        if sef.cell_x == 0:
            begin(facts, features, sefs, priors, k, p, scratch)
        else:
            follow(facts, sefs, k, answer, p, scratch)
        xx, yy, xy = second_moments(sefs.shape[k], 2 * p.shape_reach + 1, sef)
        orient(sef, xx, yy, xy)
        if sef.guided:
            sure = min(ONE, (ONE // 10) * ONE // max(answer.size_error, 1))
            resize(
                sef,
                facts,
                p,
                answer.width,
                answer.height,
                max(rounded_product(p.size_rate, sure), ONE // (sef.sightings + 1)),
            )
        elif sef.seen:
            resize(sef, facts, p, floor_sqrt(14 * xx), floor_sqrt(14 * yy), p.size_rate // 8)
        settle(sef, position, 2 * p.reach + 1, scratch.first)
        energy = 0
        for at in range(len(position)):
            energy += position[at] ** 2
        sef.energy = energy >> 18

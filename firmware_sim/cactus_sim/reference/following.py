"""The reference's stages for one SEF: predict, locate and learn."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cactus_edge.parameters import Parameters
from cactus_edge.state import CONFIRMED, IDLE, LEVELS, PRIOR_SIDE, Array
from cactus_sim.reference import bounds, where
from cactus_sim.reference.bounds import Q8, Q12, Q15, through
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.seeing import box_of, pyramid_level
from cactus_sim.reference.sef import Sef
from cactus_sim.reference.selecting import read_bands, select_features

SMALLEST = 3


def put_gaussian_pmf(put: Any, side: int, sigma: float) -> None:
    bell = where.gaussian(side, sigma)
    put(where.normalised(bell), bounds.of_normalised(bell, bounds.of_gaussian(bell), Q15))


def set_priors(book: Ledger, p: Parameters) -> None:
    put_gaussian_pmf(partial(book.put, "priors.acceleration", ...), PRIOR_SIDE, p.acceleration_sigma)
    put_gaussian_pmf(partial(book.put, "priors.deformation", ...), PRIOR_SIDE, p.deformation_sigma)
    bell = where.gaussian(2 * p.shape_reach + 1, p.shape_sigma * p.cells_per_box)
    book.put("priors.shape", ..., bell, bounds.of_gaussian(bell))


def predict(sef: Sef) -> None:
    moved = sef.pair("pace") * sef.facts["gap"] * Q12
    for name in ("", "grid"):
        sef.put_pair(name, sef.pair(name) + moved, Q8 / 2)
    velocity = where.predicted_velocity(sef.grid("velocity"), sef.prior("acceleration"))
    velocity = sef.put("velocity", where.normalised(velocity), bounds.of_normalised(velocity, Q15 / 2, Q15))

    last = sef.grid("position")
    position = where.predicted_position(last, velocity, sef.stretch)
    misplaced = 4 * bounds.of_travel(sef.p.reach) + velocity.size * 0.6 * Q15
    bound = bounds.of_normalised(position, Q15 / 2, Q15) + 2 * misplaced * last.max() / position.sum()
    position = sef.put("predicted_position", where.normalised(position), bound)

    shape = sef.grid("shape")
    if sef.row["seen"]:
        shape = where.predicted_shape(shape, sef.prior("deformation"))
        shape = sef.put("shape", where.peaked(shape), bounds.of_peaked(shape, Q12 / 2))
    sef.put("predicted_image", where.predicted_image(shape, position), Q12 / 2)


def _read_window(sef: Sef) -> None:
    cell, level = sef.pair("cell"), 0
    while level < LEVELS - 1 and cell.sum() >= 7 << level:
        level += 1
    columns, rows = (
        ((centre + where.places(sef.window_side) * size).clip(0, pixels - Q8) // (2 << level)).astype(int)
        for centre, size, pixels in zip(sef.pair("grid"), cell, sef.canvas, strict=True)
    )
    sef.put("window", sef.book.get("features.pyramid", pyramid_level(sef.book, level)[np.ix_(rows, columns)]), 0)


def _compete(sef: Sef, name: str, step: float) -> Array:
    """Each rival's grid is read at its nearest cell."""
    own, rows = sef.grid(name), sef.book.state.sefs.rows
    claims, reach = np.zeros_like(own), len(own) // 2
    rivals = (rows["status"] != IDLE) & (rows["id"] > 0) & sef.p.competition
    for axis in "xy":
        rivals &= abs(rows[f"grid_{axis}"] - sef.row[f"grid_{axis}"]) <= reach * (
            rows[f"cell_{axis}"] + sef.row[f"cell_{axis}"]
        )
    for k in np.flatnonzero(rivals & ((rows["status"] == CONFIRMED) | (sef.row["status"] != CONFIRMED))):
        rival = Sef(sef.book, sef.p, int(k))
        apart, cell, theirs = sef.pair("grid") - rival.pair("grid"), sef.pair("cell"), rival.pair("cell")
        if k != sef.k:
            nearest = (apart + np.outer(where.places(len(own)), cell) + theirs / 2) // theirs
            across, down = (nearest.clip(-reach - 1, reach + 1).astype(int) + reach + 1).T
            claims += np.pad(rival.grid(name), 1)[np.ix_(down, across)]
    return where.association(own, claims, where.SLIGHT * step)


def posterior(sef: Sef) -> tuple[Array, Array]:
    product = where.posterior_position(*map(sef.grid, ("measured_position", "predicted_position", "share")))
    return where.normalised(product), bounds.of_normalised(product, Q12 * Q15, Q15)


def _move_to_posterior(sef: Sef) -> tuple[Array, Array]:
    position, bound = posterior(sef)
    place = sef.pair("grid") + sef.pair("cell") * where.centroid(position)
    sef.put_pair("", place, sef.pair("cell") * bounds.of_centroid(bound) + Q8 / 2)
    return position, bound


def locate(sef: Sef) -> None:
    _read_window(sef)
    fused = where.fused_detection_map(sef.bins(), sef.book.state.sefs.chosen[sef.k], sef.get("detector"))
    find(sef, fused, 0)


def find(sef: Sef, fused: Array, its_error: float) -> None:
    attention = sef.put("attention", _compete(sef, "predicted_image", Q12), Q12)
    image = sef.put("measured_image", where.attended_image(fused, attention), Q12 + its_error)

    shape, prior = sef.grid("shape"), sef.prior("shape")
    measured = where.measured_position(image, shape, prior)
    error = where.correlation(image, bounds.of_normalised(shape * prior, Q12, Q15), len(measured)) + Q12 / 2
    peak, floor = sef.put("rows.peak", measured.max(), error.max()), sef.get("rows.usual_peak") * sef.p.doubt + Q12
    sharpen = partial(where.sharpened, peak=peak, floor=floor, sharpness=sef.p.sharpness)
    bound = through(sharpen, measured, error + 2 * Q12) + 2 ** (sef.p.sharpness + 1) * Q12
    sef.put("measured_position", sharpen(measured), bound)

    sef.put("share", _compete(sef, "predicted_position", Q15), Q12)
    _move_to_posterior(sef)


def recentre(sef: Sef, name: str, pmf: Array, bound: Array) -> Array:
    """Store a PMF moved by whole cells until its mean is in the middle, and say by how many."""
    mean, side = where.centroid(pmf), len(pmf)

    def theirs(after: Ledger) -> Array:
        """The shift that best explains the kernel's PMF."""
        stored = after.get(f"sefs.{name}", sef.k).reshape(side, side)
        shifts = [np.floor(mean) + step for step in np.ndindex(2, 2)]
        return min(shifts, key=lambda shift: abs(where.normalised(where.around(pmf, side, shift)) - stored).sum())

    slack = 0.5 + bounds.of_centroid(bound)
    shift = sef.book.choose(f"centre of {name}", np.floor(mean + 0.5), theirs, lambda at: abs(at - mean).max() / slack)
    pmf, bound = (where.around(grid, side, shift) for grid in (pmf, bound))
    sef.put(name, where.normalised(pmf), bounds.of_normalised(pmf, bound, Q15))
    return shift


def _take_correction(sef: Sef, centre: Array, error: float) -> None:
    p, measured = sef.p, sef.grid("measured_position")
    place = ((centre - sef.pair("grid")) / sef.pair("cell")).clip(-p.reach, p.reach)
    bell = where.gaussian(len(measured), max(error * p.cells_per_box * p.trust, 0.5), place)
    bound = bounds.of_peaked(measured * bell, measured * (bounds.of_gaussian(bell) + 32 * Q12 * bell))
    sef.put("measured_position", where.peaked(measured * bell), bound)


def update_velocity(sef: Sef) -> Array:
    """Gives the new pace."""
    measured, last, predicted = map(sef.grid, ("measured_position", "position", "velocity"))
    likelihood = where.measured_velocity(measured, last, sef.stretch)
    moved = where.correlation(measured, last, len(last))
    steepest = abs(np.diff(moved)).max() + abs(np.diff(moved.T)).max()
    product = where.posterior_velocity(likelihood, predicted)
    error = predicted * (bounds.of_travel(sef.p.reach) * steepest + 1.5 * Q12)
    shift = recentre(sef, "velocity", where.normalised(product), bounds.of_normalised(product, error, Q15))
    return sef.pair("pace") + shift * sef.pair("cell") * sef.facts["velocity_cell"] * Q12


def _highest(sef: Sef, pmf: Array) -> Array:
    return np.array(divmod(pmf.argmax(), 2 * sef.p.reach + 1)[::-1]) - sef.p.reach


def choose_summit(sef: Sef, position: Array, bound: Array, theirs: Callable[[Ledger], Array]) -> Array:
    """X_smax."""

    def regret(at: Array) -> float:
        return float((position.max() - where.around(position, 1, at).item()) / (2 * bound.max()))

    return sef.book.choose("summit", _highest(sef, position), theirs, regret)


def update_shape(sef: Sef, summit: Array) -> None:
    p, shape = sef.p, sef.grid("shape")
    measured = where.measured_shape(sef.grid("measured_image"), len(shape), summit)
    if sef.row["guided"]:
        inside = 2 * abs(where.places(len(shape))) <= p.cells_per_box
        measured = measured * np.outer(inside, inside)
    measured = where.peaked(measured)
    match = sef.put("rows.match", where.degree_of_match(measured, shape), (len(shape) + 3) * Q12)
    if match > p.vigilance:
        alpha = match**2 * p.shape_rate
        blend = where.posterior_shape(measured, shape, alpha)
        sef.put("shape", where.peaked(blend), bounds.of_peaked(blend, bounds.of_blend(blend, alpha, where.SHAPE_FLOOR)))


def orient(sef: Sef) -> tuple[Array, float]:
    """The moments are cut to Q12 square cells, and their spread to Q8 square pixels."""
    cell = sef.pair("cell")
    moments = where.second_moments(sef.grid("shape"), cell)
    error = 2 * (3 + len(sef.grid("shape")) / 8) * Q12 * cell.max() ** 2 + 3 * Q8
    (minor, major), ((xx, xy), (_, yy)) = np.linalg.eigvalsh(moments), moments
    for name, variance in (("length", major), ("breadth", minor)):
        sef.put(f"rows.{name}", 4 * variance**0.5, 4 * through(root, variance, error) + 4 * Q8)
    angle = np.degrees(np.arctan2(2 * xy, xx - yy)) / 2
    sef.book.put("sefs.rows.angle", sef.k, angle, 0.15 + np.degrees(2 * error / max(major - minor, 1e-9)), turn=180)
    return np.diag(moments), error


def root(value: Array) -> Array:
    return np.sqrt(np.maximum(value, 0))


def _resize(sef: Sef, target: Array, rate: float, error: Array | float = 0) -> None:
    size = box_of(sef.book, "sefs.rows", sef.k)[1].clip(SMALLEST, 2 * sef.canvas)
    resized = (size + rate * (target - size)).clip(SMALLEST, 2 * sef.canvas)
    bound = 2 * Q12 * abs(target - size) + rate * error + Q8 / 2
    size = np.array([*map(sef.put, ("rows.width", "rows.height"), resized, bound)])
    sef.put_pair("cell", size / sef.p.cells_per_box, Q8 / 2)


def _begin(sef: Sef) -> None:
    """A recruit. Its cells and grid are stored only once its size is settled."""
    size, row, side = box_of(sef.book, "sefs.rows", sef.k)[1], sef.row, 2 * sef.p.reach + 1
    row["cell_x"], row["cell_y"] = np.floor(size.clip(SMALLEST, 2 * sef.canvas) / sef.p.cells_per_box / Q8 + 0.5)
    row["grid_x"], row["grid_y"] = row["x"], row["y"]
    put_gaussian_pmf(partial(sef.put, "position"), side, 1)
    put_gaussian_pmf(partial(sef.put, "velocity"), side, sef.p.reach / 2)
    sef.put("shape", sef.prior("shape") ** 3, Q12)
    sef.put("measured_image", np.ones(sef.window_side**2), 0)
    _read_window(sef)
    select_features(sef, np.zeros(2, int), 1)
    read_bands(sef, np.zeros(2, int))


def learn(sef: Sef) -> None:
    p, row, answer = sef.p, sef.row, sef.book.state.questions.rows[sef.row["question"]]
    centre, size = box_of(sef.book, "questions.rows", row["question"])
    young = 1 / (row["sightings"] + 1)
    if row["cell_x"] == 0:
        _begin(sef)
    else:
        if row["guided"]:
            _take_correction(sef, centre, answer["centre_error"] * Q12)
        sef.put_pair("pace", update_velocity(sef), Q8 / 2)
        position, bound = _move_to_posterior(sef)
        shift = recentre(sef, "position", position, bound)
        if row["seen"]:
            summit = _highest(sef, position)
            if abs(summit - shift).max() <= p.reach:  # else it has slid off the stored PMF, and ties cannot be told
                moved = shift.astype(int)
                summit = choose_summit(
                    sef, position, bound, lambda after: _highest(sef, after.get("sefs.position", sef.k)) + moved
                )
            update_shape(sef, summit)
            select_features(sef, summit, max(p.look_rate, young))
            read_bands(sef, summit)
    variances, error = orient(sef)
    if row["guided"]:
        sure = min(1, 409 / max(answer["size_error"], 1))  # wholly, below a tenth of a box
        _resize(sef, size, max(p.size_rate * sure, young))
    elif row["seen"]:
        _resize(sef, root(14 * variances), p.size_rate / 8, through(root, 14 * variances, 14 * error) + Q8)
    position, cell = sef.grid("position"), sef.pair("cell")
    sef.put_pair("grid", sef.pair("") - cell * where.centroid(position), cell * Q12 / 2 + Q8 / 2)
    sef.put("rows.energy", (position**2).sum(), Q12)

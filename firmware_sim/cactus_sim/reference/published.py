"""The reference's stages where the paper preset has its own. The rest are in `following` and `naming`."""

from functools import partial

import cv2
import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.parameters import Parameters
from cactus_edge.state import Array
from cactus_export.weights import Weights
from cactus_sim.reference import bounds, following, pictures, what, where
from cactus_sim.reference.bounds import EXP2, Q8, Q12, through
from cactus_sim.reference.following import root
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.seeing import box_of
from cactus_sim.reference.sef import Sef
from cactus_sim.reference.selecting import HISTOGRAM

Q7, Q11 = 2.0**-7, 2.0**-11
BRIGHTEST, FLATTEST = 256 - Q7, 1 / 16
"""A whitened pixel is clipped at this many rms, and the rms is at least this many levels."""
START_SIGMA = 4
ROOT_STEPS = 32


def take_frame(book: Ledger, canvas: Canvas, p: Parameters, border: int) -> None:
    facts, luma, (height, width) = book.state.scene.facts, canvas.luma, canvas.luma.shape
    before = book.get("scene.luma")
    if facts["frames"]:
        moved = abs(luma - before[border:, border:][:height, :width]) >= p.motion_at
        fade = np.clip(255 * facts["elapsed"] / 1000 / p.history_ms, 1, 255)
        book.put("scene.history", ..., pictures.motion_history(book.get("scene.history"), moved, fade), 1)
    book.put("scene.luma", ..., np.pad(luma, [(border, border), (border, before.shape[1] - width - border)], "edge"), 0)
    facts["frames"] += 1


def whiten(book: Ledger, canvas: Canvas, whitening: Array) -> None:
    """The kernel sums to zero, so a tap's rounding counts only with the contrast under it."""
    image = pictures.whitened(canvas.luma, whitening)
    error = cv2.morphologyEx(canvas.luma, cv2.MORPH_GRADIENT, np.ones(whitening.shape)) * (whitening.size * Q11 / 2)
    rms, rms_error = max(image.std(), FLATTEST), np.sqrt((error**2).mean()) + 3 * Q11
    image -= image.mean()
    bound = bounds.of_quotient(abs(image), error + error.mean() + Q11, rms, min(rms_error, rms - FLATTEST))
    bound += abs(image) * rms_error / rms**2 if rms_error > rms - FLATTEST else 0
    book.put("features.whitened", ..., (image / rms).clip(-BRIGHTEST, BRIGHTEST), bound + 0.51 * Q7)


def draw_maps(book: Ledger, p: Parameters, weights: Weights) -> None:
    image, filters = book.get("features.whitened"), weights.gain * weights.filters
    responses = pictures.pixel_responses(image.astype(np.float32), filters)
    error = (pictures.pixel_responses(abs(image), np.ones_like(filters[:1])) * Q11 / 2 + Q11) * p.response_gain + 0.51
    maps = np.dstack([128 + p.response_gain * responses, book.get("scene.history").astype(np.float32)])
    book.put("features.pyramid", ..., maps, error * (np.arange(len(filters) + 1) < len(filters)))


def cut_patches(book: Ledger, p: Parameters, weights: Weights) -> None:
    """The rms of a pool's responses is off by no more than the rms of their errors."""
    image, filters = book.get("features.whitened"), weights.gain * weights.filters.astype(float)
    pool = partial(what.pooled_energy, stride=p.pool_stride, size=p.pool_stride * p.pool_strides)
    for index in range(len(book.state.questions.rows)):
        patch = what.attended_patch(image, box_of(book, "questions.rows", index)[0].astype(int), p.patch_reach)
        energy = pool(patch, filters)
        error = np.sqrt(pool(abs(patch), np.ones_like(filters[:1]))) * Q11 / 2 + Q11
        bound = ROOT_STEPS * (through(root, energy**0.5, error) + energy**0.25 * (EXP2 + 4 * Q12)) + 0.51
        book.put("questions.patches", index, ROOT_STEPS * energy**0.25, bound)


def start(sef: Sef) -> None:
    counts = np.array([sef.p.sef_columns, -(-sef.p.sefs // sef.p.sef_columns)])
    place = (2 * np.array(divmod(sef.k, sef.p.sef_columns)[::-1]) + 1) * sef.canvas // (2 * counts) + 0.5
    for name, values in (("seen", place), ("grid", place), ("cell", np.ones(2))):
        sef.put_pair(name, values, 0)
    for name in ("position", "velocity"):
        following.put_gaussian_pmf(partial(sef.put, name), 2 * sef.p.reach + 1, START_SIGMA)
    sef.put("shape", sef.prior("shape"), 0)
    sef.put("look", where.normalised(np.ones_like(sef.get("look")), 1), 0)


def _window_pixels(sef: Sef, centre: Array) -> Array:
    """(2, side): the picture's columns and rows."""
    return np.floor(centre).astype(int)[:, None] + where.places(sef.window_side)


def _histograms(sef: Sef) -> tuple[Array, Array, float]:
    """F_m, B and p(c = 1), in the window where the prediction will put it."""
    centre, width = sef.pair("grid") + sef.pair("pace"), sef.canvas[0]
    columns, rows = _window_pixels(sef, centre).clip(0, sef.canvas[:, None] - 1)
    first = (rows[:, None] * width + columns) * sef.facts["channels"]
    sef.put("window", sef.book.get("features.pyramid", first[..., None] + np.arange(sef.facts["channels"])), 0)
    last = (sef.pair("seen") - centre).clip(-sef.p.reach, sef.p.reach)
    image, bins = where.posterior_image(sef.grid("shape"), sef.window_side, last), sef.bins()
    both = [where.response_distributions(bins, mask, 1 << sef.p.bin_bits) for mask in (image, 1 - image)]
    fore, back = sef.put("histograms", np.array(both), HISTOGRAM)
    return fore.clip(0), back.clip(0), float(image.mean())


def select(sef: Sef) -> None:
    p, (fore, back, prior), learned = sef.p, _histograms(sef), sef.get("look").clip(0)
    floor = round(p.bin_floor / Q12) * Q12
    sef.put("look", where.normalised(where.multiplied_response(learned, fore, floor), 1), HISTOGRAM)

    # Each bin of the mixture is rounded before its logarithm is taken, and so is the prior.
    scores = Q12 + where.mutual_information(fore, back, prior)
    slack = (np.count_nonzero(fore + back, 1) + 8) * Q12
    best = np.argsort(-scores, kind="stable")[: p.selected]
    chosen = sef.book.choose(
        "selected features",
        best,
        lambda after: after.state.sefs.chosen[sef.k],
        lambda theirs: abs(scores[theirs] - scores[best]).max() / (2 * slack.max()),
    )
    sef.put("chosen", chosen, 0)

    similarity, unsure = where.bhattacharyya(fore, learned), (np.sqrt(fore) + np.sqrt(learned)).sum(1) * Q12 + Q12
    mine, error = (scores * similarity)[chosen], (slack * (similarity + unsure) + scores * unsure)[chosen]
    weights = sef.book.choose(
        "weighting of features",
        where.normalised(mine),
        lambda after: after.get("sefs.detector", sef.k).max(1),
        lambda theirs: (abs(theirs - where.normalised(mine)) / bounds.of_normalised(mine, error, 2 * Q12)).max(),
    )
    ratios = [where.peaked(where.likelihood_ratio(fore[each], back[each], floor)) for each in chosen]
    sef.put("detector", weights[:, None] * ratios, 0.7 * Q12)


def locate(sef: Sef) -> None:
    pixels = _window_pixels(sef, sef.pair("grid"))
    columns, rows = (pixels >= 0) & (pixels < sef.canvas[:, None])
    fused = where.fused_detection_map(sef.bins(), sef.book.state.sefs.chosen[sef.k], sef.get("detector"))
    following.find(sef, where.peaked(fused * np.outer(rows, columns)), 0.55 * Q12)


def _measure_box(sef: Sef) -> None:
    variances, error = following.orient(sef)
    sizes, bound = 4 * root(variances), 4 * through(root, variances, error) + 4 * Q8
    for name, size, each in zip(("rows.width", "rows.height"), sizes, bound, strict=True):
        sef.put(name, size, each)
    weights = (sef.grid("shape") - 2 * where.SHAPE_FLOOR).clip(0)
    centre = sef.pair("seen") + where.centroid(where.normalised(weights))
    sef.put_pair("", centre, Q8 / 2 + (4 + sef.p.shape_reach) * Q12 / weights.sum())


def learn(sef: Sef) -> None:
    pace, grid = following.update_velocity(sef), sef.pair("grid")
    position, bound = following.posterior(sef)
    summit = following.choose_summit(sef, position, bound, lambda after: Sef(after, sef.p, sef.k).pair("seen") - grid)
    sef.put_pair("seen", grid + summit, 0)
    following.update_shape(sef, summit)
    _measure_box(sef)
    grid = (grid + following.recentre(sef, "position", position, bound)).clip(0.5, sef.canvas - 0.5)
    sef.put_pair("grid", grid, 0)
    sef.put_pair("pace", pace.clip(0.5 - grid, sef.canvas - 0.5 - grid), 0)
    sef.put_pair("course", sef.pair("pace") + where.centroid(sef.grid("velocity")), Q8 + Q12)


def state_variables(sef: Sef) -> Array:
    """Section VI-B: width, length, inclination and the energy of X_s."""
    breadth, length, angle = (sef.get(f"rows.{name}") for name in ("breadth", "length", "angle"))
    return np.array([2 * breadth, 2 * length, abs(angle) * 256 / 90, 2**15 * (sef.get("position") ** 2).sum()])

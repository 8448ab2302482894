"""The reference's stages from a canvas to the feature pyramid, and from the pyramid to patches."""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from cactus_edge.canvas import Canvas
from cactus_edge.parameters import Parameters
from cactus_edge.state import BORDER, CLAIMED, CONFIRMED, INSIDE, LEVELS, TILE, Array
from cactus_export.weights import Weights
from cactus_sim.reference import pictures, what
from cactus_sim.reference.bounds import Q8, Q12, through
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.pictures import compand

WIDEST_POOL = 11
"""Cells."""


def steady(book: Ledger, canvas: Canvas) -> None:
    scene = book.state.scene
    shift = Q8 * np.array([scene.facts["shift_x"], scene.facts["shift_y"]])
    luma = book.put("scene.luma", ..., pictures.shifted(canvas.luma, shift, 2 * BORDER, scene.luma.shape), 0.5)
    colours = [pictures.shifted(plane, shift / 2, BORDER, scene.noise.shape) for plane in canvas.chroma]
    book.put("scene.cells", ..., np.array([pictures.halved(luma), *colours]), 0.5)


def subtract_background(book: Ledger, p: Parameters) -> None:
    elapsed, settled = (book.state.scene.facts[name] / 1000 for name in ("elapsed", "settled"))
    cells, background, noise = (book.get(f"scene.{name}") for name in ("cells", "background", "noise"))
    free, moved_from = 1 - book.get("scene.guard"), book.get("scene.moved_from")
    absorb, settle = (max(elapsed / (min(time, settled) + elapsed), Q12) for time in (p.absorb_ms, p.noise_ms))

    moved, fade = pictures.has_moved(cells[0], moved_from, noise), np.clip(255 * elapsed / p.history_ms, 1, 255)
    history = book.put("scene.history", ..., pictures.motion_history(book.get("scene.history"), moved, fade), 1)
    book.put("scene.moved_from", ..., np.where(moved, cells[0], moved_from), 0)

    difference, limit = cells - background, free * (255 * (history < 1) + max(p.creep * elapsed / 1000, Q8))
    learned = background + (absorb * difference).clip(-limit, limit)
    book.put("scene.background", ..., learned, 1.1 * Q12 * abs(difference) + Q8)

    distance = abs(difference).sum(0)
    excess = pictures.excess(distance, noise)
    book.put("scene.change", ..., compand(excess), through(compand, excess, 1 + Q8) + 0.5)
    towards = np.minimum(distance, 2 * noise + 1).clip(max=32) - noise
    book.put("scene.noise", ..., noise + free * settle * towards, 1.1 * Q12 * abs(towards) + Q8 / 2)


def pyramid_level(book: Ledger, level: int) -> Array:
    """(row, column, channel): places in the flat pyramid."""
    return _places(*(int(book.state.scene.facts[name]) for name in ("rows", "columns", "channels")), level)


@lru_cache(LEVELS)
def _places(rows: int, columns: int, channels: int, level: int) -> Array:
    sizes = [rows * columns * channels * (TILE >> finer) ** 2 for finer in range(level + 1)]
    return np.arange(sum(sizes[:-1]), sum(sizes)).reshape(rows * (TILE >> level), -1, channels)


def _scene_channels(book: Ledger) -> tuple[Array, Array]:
    """With their bounds: the background is rounded to whole levels first."""
    (grey, blue, red), old = book.get("scene.cells"), book.get("scene.background", 0)
    edges = pictures.gradient(grey) - pictures.gradient(old)
    plain = [book.get("scene.change"), book.get("scene.history"), grey, 4 * blue - 376, 4 * red - 376]
    channels = [*plain, 128 + compand(grey - old) / 2, compand(edges.clip(0)), compand((-edges).clip(0))]
    bounds = [*[0 * grey] * 5, through(compand, grey - old, 0.5) / 2 + 1, *[through(compand, edges, 0.5) + 0.5] * 2]
    return np.stack(channels, -1), np.stack(bounds, -1)


def _filter_channels(book: Ledger, weights: Weights) -> tuple[Array, Array]:
    """The folded filter's running sum is rounded to Q8, so each step in brightness along it costs half of that."""
    luma, side = book.get("scene.luma"), weights.filters.shape[1] + 2
    cells = np.ix_(*(np.roll(np.arange(length), side // 2 - 1)[::2] for length in luma.shape))
    responses = weights.gain * abs(pictures.filter_responses(luma, weights.whitening, weights.filters)[cells])
    along = pictures.correlated(abs(np.diff(luma, append=0)), np.ones((side, side - 1)))
    returns = pictures.correlated(abs(np.roll(luma, -1, 0) - np.roll(luma, 1 - side, 1)), np.ones((side - 1, 1)))
    error = (along + returns)[cells][..., None] * Q8 / 2 + 0.51
    return compand(responses), through(compand, responses, error) + 0.5


def draw_features(book: Ledger, weights: Weights) -> None:
    inner = np.s_[BORDER:-BORDER, BORDER:-BORDER]
    pairs = zip(_scene_channels(book), _filter_channels(book, weights), strict=True)
    maps, bounds = (np.concatenate(pair, -1)[inner] for pair in pairs)
    for level in range(LEVELS):
        if level:
            maps = pictures.halved(book.get("features.pyramid", pyramid_level(book, level - 1)))
            bounds = np.full(maps.shape, 0.5)
        places = pyramid_level(book, level)
        due = ndimage.zoom(book.state.features.due > 0, TILE >> level, order=0, grid_mode=True, mode="nearest")
        book.put("features.pyramid", places[due], maps[due], bounds[due])


def cut_patches(book: Ledger, p: Parameters) -> None:
    facts, sefs = book.state.scene.facts, book.state.sefs.rows
    levels = [book.get("features.pyramid", pyramid_level(book, level)) for level in range(LEVELS)]
    claimants = np.flatnonzero((sefs["status"] == CONFIRMED) & (sefs["unseen"] == 0) & p.competition)
    for index in range(facts["answered"], facts["asked"]):
        centre, size = box_of(book, "questions.rows", index)
        step = np.floor(size * round(p.context / Q12) * Q12 / Q8 + 0.5) // p.grid * Q8  # places are Q8 by definition
        middles = centre[:, None] + (np.arange(p.grid) + (1 - p.grid) / 2) * step[:, None]
        patch, bound = _pool(levels, middles, step, (facts["width"], facts["height"]))

        patch[..., CLAIMED], bound[..., CLAIMED] = 0, 3 + 255 * 2 * (Q8 / step).sum()
        for k in claimants[claimants != book.state.questions.rows["sef"][index]]:
            place, extent = box_of(book, "sefs.rows", k)
            sides = zip(middles - step[:, None] / 2, step, place[:, None] + np.outer(extent, (-0.5, 0.5)), strict=True)
            across, down = (what.shares(*side) for side in sides)
            patch[..., CLAIMED] = np.maximum(patch[..., CLAIMED], 255 * down * across.T)

        about = np.zeros(facts["channels"])
        about[:3] = *(32 * np.log2(size)), facts["settled"] / 8192
        book.put("questions.patches", index, np.r_[patch.ravel(), about], np.r_[bound.ravel(), 1.05 * (about > 0)])


def _pool(levels: list[Array], middles: Array, step: Array, pixels: tuple[int, int]) -> tuple[Array, Array]:
    """Each cell's share of a pool is off by a Q8 step at most, and the pool's place by half a step of a pixel."""
    level = 0
    while level < LEVELS - 1 and (step.min() >= 4 << level or step.max() > 16 << level):
        level += 1
    cell, maps = 2 << level, levels[level]
    sides = zip(middles, step.clip(cell, WIDEST_POOL * cell), maps.shape[1::-1], pixels, strict=True)
    across, down = (
        what.shares(middle - width / 2, width, (cell * np.arange(cells + 1)).clip(max=end))
        for middle, width, cells, end in sides
    )
    most_across, most_down = (part + 1.3 * Q8 * ndimage.maximum_filter1d(part > 0, 3) for part in (across, down))
    rows, columns = most_down.any(0), most_across.any(0)
    maps = maps[np.ix_(rows, columns)]
    maps[..., INSIDE] = 255
    patch = what.pooled(maps, down[:, rows], across[:, columns])
    return patch, what.pooled(maps, most_down[:, rows], most_across[:, columns]) - patch + 1


def box_of(book: Ledger, rows: str, index: int) -> tuple[Array, Array]:
    x, y, width, height = (book.get(f"{rows}.{name}", index) for name in ("x", "y", "width", "height"))
    return np.array([x, y]), np.array([width, height])

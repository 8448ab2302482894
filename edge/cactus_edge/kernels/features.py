"""The feature pyramid that both streams read, drawn only in the tiles that need it."""

from typing import Any

import numpy as np

from cactus_edge.kernels.background import compand
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, floor_sqrt
from cactus_edge.kernels.lanes import LANES, load, magnitude, maximum, minimum, pair_products, splat, store, total
from cactus_edge.state import (
    BLUE,
    BORDER,
    BRIGHTER,
    CHANGE,
    EDGE_GAIN,
    EDGE_LOSS,
    FILTERS,
    GREY,
    HISTORY,
    LEVELS,
    RED,
    TILE,
    UNSETTLED,
    Array,
    Features,
    Record,
    Scene,
    Scratch,
)

STIRRED = 48
"""The sum of change and motion history over a tile at which it is redrawn."""


@inner
def level_layout(facts: Record, level: int) -> tuple[int, int]:
    """Where a level starts in the pyramid, and the length of its rows."""
    start = 0
    for finer in range(level):
        start += facts.rows * facts.columns * (TILE >> finer) ** 2 * facts.channels
    return start, facts.columns * (TILE >> level) * facts.channels


@kernel
def choose_tiles(scene: Scene, features: Features, p: Record) -> None:
    """Mark the tiles that have changed, and the next few of the rest in rotation."""
    facts, pitch = scene.facts, scene.change.shape[1]
    tiles = facts.rows * facts.columns
    turn = (
        tiles * ONE
        if facts.settled <= UNSETTLED + facts.elapsed
        else tiles * ONE * facts.elapsed // (1000 * p.redraw_ms)
    )
    first, count = facts.redrawn >> 12, ((facts.redrawn + turn) >> 12) - (facts.redrawn >> 12)
    facts.redrawn = (facts.redrawn + turn) % (tiles * ONE)
    facts.stirred = 0
    for row in range(facts.rows):
        for column in range(facts.columns):
            stir, at = splat(0), (row * TILE + BORDER) * pitch + column * TILE + BORDER
            for line in range(TILE):
                stir += load(scene.change, at + line * pitch) + load(scene.history, at + line * pitch)
            in_turn = (row * facts.columns + column - first) % tiles < count
            features.due[row, column] = 2 if total(stir) >= STIRRED else in_turn or features.due[row, column] == 2
            facts.stirred += features.due[row, column] == 2


@inner
def gradient(plane: Array, at: int, pitch: int) -> Any:
    return magnitude(load(plane, at + 1) - load(plane, at - 1)) + magnitude(
        load(plane, at + pitch) - load(plane, at - pitch)
    )


@inner
def colour(difference: Any) -> Any:
    return minimum(maximum(difference * 4 - 376, 0), 255)


@inner
def draw_scene_channels(scene: Scene, pyramid: Array, row: int, column: int, packed: Array) -> None:
    """The lanes are eight cells. Four channels are packed in each, so that a cell takes two writes and not eight."""
    plane, pitch = scene.change.size, scene.change.shape[1]
    words, columns, cell_words = pyramid.view(np.int32), scene.facts.columns, scene.facts.channels >> 2
    for y in range(row * TILE, (row + 1) * TILE):
        at = (y + BORDER) * pitch + column * TILE + BORDER
        grey = load(scene.cells, at)
        brighter = grey - ((load(scene.background, at) + 128) >> 8)
        brighter = (compand(maximum(brighter, 0)) - compand(maximum(splat(0) - brighter, 0)) + 256) >> 1
        edges = gradient(scene.cells, at, pitch) - ((gradient(scene.background, at, pitch) + 128) >> 8)
        first = (load(scene.change, at) << 8 * CHANGE) + (load(scene.history, at) << 8 * HISTORY)
        first += (grey << 8 * GREY) + (colour(load(scene.cells, at + plane)) << 8 * BLUE)
        second = (colour(load(scene.cells, at + 2 * plane)) << 8 * (RED - 4)) + (brighter << 8 * (BRIGHTER - 4))
        second += compand(maximum(edges, 0)) << 8 * (EDGE_GAIN - 4)
        second += compand(maximum(splat(0) - edges, 0)) << 8 * (EDGE_LOSS - 4)
        store(packed, 0, first)
        store(packed, LANES, second)
        for x in range(TILE):
            target = np.uint64(((y * columns + column) * TILE + x) * cell_words)
            words[target], words[target + np.uint64(1)] = packed[x], packed[LANES + x]


@inner
def weigh(tap: Any, pairs: Array, at: int) -> Any:
    return pair_products(tap, pairs[np.uint64(at)])


@inner
def draw_filter_channels(scene: Scene, features: Features, row: int, column: int, side: int, pairs: Array) -> None:
    """The filter bank at a stride of one cell. The lanes are eight filters.

    A row's eight cells share each load of weights, and their sums do not wait for one another.
    """
    columns, channels, half, span = scene.facts.columns, scene.facts.channels, side // 2, 2 * TILE
    pixels = pairs.view(np.int16)
    top, left = 2 * (row * TILE + BORDER) + 1 - half, 2 * (column * TILE + BORDER) + 1 - half
    for y in range(2 * TILE + side - 2):
        for x in range(0, 2 * TILE + side - 2, LANES):
            store(pixels, 2 * y * span + x, load(scene.luma, (top + y) * scene.luma.shape[1] + left + x))
    for block in range(len(features.filters)):
        weights = features.filters[block]
        for y in range(TILE):
            a = b = c = d = e = f = g = h = splat(0)
            for down in range(side):
                for across in range(half):
                    tap, line = load(weights, (down * half + across) * LANES), (2 * y + down) * span + across
                    a, b = a + weigh(tap, pairs, line), b + weigh(tap, pairs, line + 1)
                    c, d = c + weigh(tap, pairs, line + 2), d + weigh(tap, pairs, line + 3)
                    e, f = e + weigh(tap, pairs, line + 4), f + weigh(tap, pairs, line + 5)
                    g, h = g + weigh(tap, pairs, line + 6), h + weigh(tap, pairs, line + 7)
            target = ((row * TILE + y) * columns + column) * TILE * channels + FILTERS + block * LANES
            for x, response in enumerate((a, b, c, d, e, f, g, h)):
                store(features.pyramid, target + x * channels, compand((magnitude(response) + 128) >> 8))


@inner
def draw_coarser_levels(facts: Record, pyramid: Array, row: int, column: int) -> None:
    channels = facts.channels
    for level in range(1, LEVELS):
        (fine, fine_pitch), (coarse, pitch) = level_layout(facts, level - 1), level_layout(facts, level)
        side = TILE >> level
        for y in range(row * side, (row + 1) * side):
            for x in range(column * side, (column + 1) * side):
                for block in range(0, channels, LANES):
                    at = fine + 2 * (y * fine_pitch + x * channels) + block
                    four = load(pyramid, at) + load(pyramid, at + channels)
                    four += load(pyramid, at + fine_pitch) + load(pyramid, at + fine_pitch + channels)
                    store(pyramid, coarse + y * pitch + x * channels + block, (four + 2) >> 2)


@kernel
def draw_tiles(scene: Scene, features: Features, scratch: Scratch, worker: int, workers: int) -> None:
    facts, side = scene.facts, floor_sqrt(2 * features.filters.shape[1])
    for row in range(worker, facts.rows, workers):
        for column in range(facts.columns):
            if features.due[row, column]:
                draw_scene_channels(scene, features.pyramid, row, column, scratch.first)
                draw_filter_channels(scene, features, row, column, side, scratch.second)
                draw_coarser_levels(facts, features.pyramid, row, column)

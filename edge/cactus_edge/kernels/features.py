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
def draw_scene_channels(scene: Scene, pyramid: Array, row: int, column: int, planes: Array) -> None:
    facts, plane, pitch = scene.facts, scene.change.size, scene.change.shape[1]
    for y in range(row * TILE, (row + 1) * TILE):
        at = (y + BORDER) * pitch + column * TILE + BORDER
        grey = load(scene.cells, at)
        brighter = grey - ((load(scene.background, at) + 128) >> 8)
        edges = gradient(scene.cells, at, pitch) - ((gradient(scene.background, at, pitch) + 128) >> 8)
        store(planes, CHANGE * LANES, load(scene.change, at))
        store(planes, HISTORY * LANES, load(scene.history, at))
        store(planes, GREY * LANES, grey)
        store(planes, BLUE * LANES, minimum(maximum(load(scene.cells, at + plane) * 4 - 376, 0), 255))
        store(planes, RED * LANES, minimum(maximum(load(scene.cells, at + 2 * plane) * 4 - 376, 0), 255))
        store(
            planes,
            BRIGHTER * LANES,
            (compand(maximum(brighter, 0)) - compand(maximum(splat(0) - brighter, 0)) + 256) >> 1,
        )
        store(planes, EDGE_GAIN * LANES, compand(maximum(edges, 0)))
        store(planes, EDGE_LOSS * LANES, compand(maximum(splat(0) - edges, 0)))
        target = np.uint64((y * facts.columns + column) * TILE * facts.channels)
        for x in range(TILE):
            for channel in range(FILTERS):
                pyramid[target + np.uint64(channel)] = planes[channel * LANES + x]
            target += np.uint64(facts.channels)


@inner
def energy(response: Any) -> Any:
    return compand((magnitude(response) + 128) >> 8)


@inner
def draw_filter_channels(scene: Scene, features: Features, row: int, column: int, side: int, pairs: Array) -> None:
    """The filter bank at a stride of one cell. The lanes are eight filters; four cells share each load of weights."""
    facts, half, span = scene.facts, side // 2, 2 * TILE
    pixels = pairs.view(np.int16)
    top, left = 2 * (row * TILE + BORDER) + 1 - half, 2 * (column * TILE + BORDER) + 1 - half
    for y in range(2 * TILE + side - 2):
        for x in range(0, 2 * TILE + side - 2, LANES):
            store(pixels, 2 * y * span + x, load(scene.luma, (top + y) * scene.luma.shape[1] + left + x))
    for block in range(len(features.filters)):
        weights = features.filters[block]
        for y in range(TILE):
            for x in range(0, TILE, 4):
                a = b = c = d = splat(0)
                for down in range(side):
                    for across in range(half):
                        tap = load(weights, (down * half + across) * LANES)
                        at = np.uint64((2 * y + down) * span + x + across)
                        a += pair_products(tap, pairs[at])
                        b += pair_products(tap, pairs[at + np.uint64(1)])
                        c += pair_products(tap, pairs[at + np.uint64(2)])
                        d += pair_products(tap, pairs[at + np.uint64(3)])
                target = (
                    (((row * TILE + y) * facts.columns + column) * TILE + x) * facts.channels + FILTERS + block * LANES
                )
                store(features.pyramid, target, energy(a))
                store(features.pyramid, target + facts.channels, energy(b))
                store(features.pyramid, target + 2 * facts.channels, energy(c))
                store(features.pyramid, target + 3 * facts.channels, energy(d))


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

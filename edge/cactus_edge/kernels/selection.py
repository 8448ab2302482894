"""Eqns. 1-5: each SEF picks the features that best tell its object from its surroundings."""

import numpy as np

from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.features import level_layout
from cactus_edge.kernels.fixed import LOG2, ONE, PIXEL, SQRT, clamp, rounded_product, signed
from cactus_edge.kernels.lanes import LANES, load, store
from cactus_edge.kernels.pmf import copy, fill, geometric_blend, normalise, peak, summit
from cactus_edge.state import CHANGE, LEVELS, Array, Features, Record, Scratch, Sefs

BIN_FLOOR = ONE // 128
"""Keeps an empty bin from giving an endless likelihood ratio."""
RIVAL_CHANGE, RIVAL_WEIGHT = 48, 3
"""A cell off the shape with more change than that counts this much in B, so that features tell neighbours apart."""


@inner
def window_side(p: Record) -> int:
    return 2 * (p.reach + p.shape_reach) + 1


@inner
def read_window(window: Array, facts: Record, features: Features, p: Record, sef: Record, columns: Array) -> None:
    """Z: the nearest cell of the pyramid level that suits the SEF's size."""
    level, side, channels = 0, window_side(p), facts.channels
    while level < LEVELS - 1 and sef.cell_x + sef.cell_y >= 7 * PIXEL << level:
        level += 1
    start, pitch = level_layout(facts, level)
    for x in range(side):
        columns[x] = clamp(sef.grid_x + (x - side // 2) * sef.cell_x, 0, facts.width * PIXEL - 1) >> (9 + level)
        columns[x] *= channels
    for y in range(side):
        row = clamp(sef.grid_y + (y - side // 2) * sef.cell_y, 0, facts.height * PIXEL - 1) >> (9 + level)
        for block in range(0, channels, 2 * LANES):
            for x in range(side):
                target, source = (y * side + x) * channels + block, start + row * pitch + columns[x] + block
                low, high = load(features.pyramid, source), load(features.pyramid, source + LANES)
                store(window, target, low)
                store(window, target + LANES, high)


@inner
def tally(histograms: Array, values: Array, weight: int, bin_bits: int) -> None:
    for channel in range(len(values)):
        histograms[np.uint64((channel << bin_bits) + (values[channel] >> (8 - bin_bits)))] += weight


@inner
def histograms(
    fore: Array, back: Array, window: Array, shape: Array, p: Record, centre_x: int, centre_y: int, sparing: bool
) -> None:
    """Eqn. 1: F under the posterior image, and B under its complement.

    When `sparing`, F leaves out the shape's faint cells; B is read in every third row and column, and favours rivals.
    """
    faintest, step = (ONE // 4, 3) if sparing else (0, 1)
    side, shape_side, bins = window_side(p), 2 * p.shape_reach + 1, 1 << p.bin_bits
    left, top = centre_x + p.reach, centre_y + p.reach
    fill(fore, 0)
    fill(back, 0)
    for y in range(shape_side):
        for x in range(shape_side):
            if shape[y * shape_side + x] >= faintest:
                tally(fore, window[(top + y) * side + left + x], shape[y * shape_side + x], p.bin_bits)
    for y in range(step // 2, side, step):
        for x in range(step // 2, side, step):
            inside = 0 <= y - top < shape_side and 0 <= x - left < shape_side
            own, cell = shape[(y - top) * shape_side + x - left] if inside else 0, window[y * side + x]
            rival = sparing and own < ONE // 8 and cell[CHANGE] > RIVAL_CHANGE
            tally(back, cell, (ONE - own) * (RIVAL_WEIGHT if rival else 1), p.bin_bits)
    for first in range(0, len(fore), bins):
        normalise(fore[first : first + bins], ONE)
        normalise(back[first : first + bins], ONE)


@inner
def mutual_information(fore: Array, back: Array, prior: int) -> int:
    """Eqn. 2 in Q12 bits. `prior` is p(c = 1), Q12."""
    inside = outside = 0
    for at in range(len(fore)):
        f, b = np.uint32(fore[at]), np.uint32(back[at])
        mixed = signed(LOG2[np.uint32(back[at] + rounded_product(fore[at] - back[at], prior))])
        inside, outside = inside + fore[at] * (LOG2[f] - mixed), outside + back[at] * (LOG2[b] - mixed)
    return max((inside * prior + outside * (ONE - prior)) >> 24, 0)


@inner
def bhattacharyya(first: Array, second: Array) -> int:
    """Eqn. 4, Q12."""
    summed = 0
    for at in range(len(first)):
        summed += signed(SQRT[np.uint32(first[at])]) * SQRT[np.uint32(second[at])]
    return summed >> 12


@inner
def likelihood(table: Array, look: Array, back: Array, weight: int) -> None:
    """One term of Eqn. 3 for each bin: max(0, log F/B), scaled to peak at `weight`."""
    for at in range(len(table)):
        table[at] = max(signed(LOG2[max(look[at], BIN_FLOOR)]) - LOG2[max(back[at], BIN_FLOOR)], 0)
    factor = (weight << 16) // max(peak(table), 1)
    for at in range(len(table)):
        table[at] = (table[at] * factor) >> 16


@inner
def choose(chosen: Array, best: Array, scores: Array, weights: Array) -> None:
    """The channels with the highest scores, which it uses up, and their weights as Q12 shares."""
    for rank in range(len(chosen)):
        chosen[rank] = summit(scores)
        best[rank], scores[chosen[rank]] = weights[chosen[rank]], 0
    normalise(best, ONE)


@inner
def select_features(sefs: Sefs, k: int, p: Record, centre_x: int, centre_y: int, rate: int, scratch: Scratch) -> None:
    """Learn F_s, and build the detector that the next frame will use."""
    look, chosen = sefs.look[k], sefs.chosen[k]
    channels, bins = look.shape
    fore, back, weights = (
        scratch.first[: look.size],
        scratch.second[: look.size],
        scratch.third[: 2 * channels + p.selected],
    )
    scores, information = weights[:channels], weights[channels + p.selected :]
    histograms(fore, back, sefs.window[k], sefs.shape[k], p, centre_x, centre_y, True)
    for channel in range(channels):
        now = fore[channel * bins : (channel + 1) * bins]
        if rate == ONE:
            copy(look[channel], now)
        scores[channel] = 1 + (mutual_information(now, back[channel * bins :], ONE // 2) if p.selection else 0)
        information[channel] = 1 + ((scores[channel] * bhattacharyya(now, look[channel])) >> 12)
        geometric_blend(look[channel], now, rate, BIN_FLOOR)
        normalise(look[channel], ONE)
    best = weights[channels : channels + p.selected]
    choose(chosen, best, scores, information)
    for rank in range(p.selected):
        likelihood(sefs.detector[k, rank], look[chosen[rank]], back[chosen[rank] * bins :], best[rank])


@inner
def detect(image: Array, sefs: Sefs, k: int, p: Record) -> None:
    """Eqn. 3: the fused detection map over the window, Q12."""
    window, dropped_bits = sefs.window[k], 8 - p.bin_bits
    fill(image, 0)
    for rank in range(p.selected):
        channel, table = np.uint32(sefs.chosen[k, rank]), sefs.detector[k, rank]
        for at in range(len(image)):
            image[at] += table[np.uint64(window[at, channel] >> dropped_bits)]

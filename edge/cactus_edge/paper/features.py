"""Section IV: the whitened frame, and for each pixel the filters' responses and the forward motion history."""

import numpy as np

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import clamp, floor_sqrt, rounded_quotient, signed
from cactus_edge.kernels.lanes import LANES, load, maximum, minimum, pair_products, splat, store
from cactus_edge.kernels.pmf import copy
from cactus_edge.paper.state import TILE
from cactus_edge.state import Array, Features, Record, Scene, Scratch

FILTER_BITS, WHITE_BITS = 11, 7
"""Fraction bits. A unit filter of 18x18 on pixels of at most BRIGHTEST gives a response below 2**31."""
BRIGHTEST = (1 << 15) - 1
FLATTEST = 1 << 7
"""Q11 levels: a floor under the rms, so that a blank frame is not divided by zero."""


@inner
def take_frame(scene: Scene, luma: Array, border: int, p: Record) -> None:
    """Update the motion history from the frame before, then put this one in its place, with its edge repeated."""
    facts = scene.facts
    fade = clamp(255 * facts.elapsed // (1000 * p.history_ms), 1, 255)
    for y in range(facts.height if facts.frames else 0):
        now, before, history = luma[y], scene.luma[y + border, border:], scene.history[y]
        for x in range(len(history)):
            moved = abs(signed(now[x]) - signed(before[x])) >= p.motion_at
            history[x] = 255 if moved else max(signed(history[x]) - fade, 0)
    for y in range(len(scene.luma)):
        source, row = luma[clamp(y - border, 0, facts.height - 1)], scene.luma[y]
        for x in range(len(row)):
            row[x] = source[clamp(x - border, 0, facts.width - 1)]
    facts.frames += 1


@inner
def standardise(image: Array) -> None:
    """From Q11 levels to Q7 of the rms about the mean."""
    summed = squares = 0
    for at in range(len(image)):
        summed += image[at]
    mean = rounded_quotient(summed, len(image))
    for at in range(len(image)):
        squares += ((image[at] - mean) ** 2 + 128) >> 8
    rms = max(floor_sqrt((squares << 4) // len(image) << 4), FLATTEST)
    factor = (1 << (32 + WHITE_BITS)) // rms
    for at in range(len(image)):
        image[at] = clamp(((image[at] - mean) * factor + (1 << 31)) >> 32, -BRIGHTEST, BRIGHTEST)


@kernel
def whiten(scene: Scene, features: Features, luma: Array, whitening: Array, p: Record, scratch: Scratch) -> None:
    side, pitch, taps, line, count = len(whitening), scene.luma.shape[1], scratch.taps, scratch.padded, 0
    take_frame(scene, luma, side, p)
    for y in range(side):
        for x in range(side):
            taps[2 * count], taps[2 * count + 1] = (y + side // 2) * pitch + x + side // 2, whitening[y, x]
            count += whitening[y, x] != 0
    for y in range(scene.facts.height):
        for x in range(0, scene.facts.width, 2 * LANES):
            left = right = splat(0)
            for tap in range(count):
                at, weight = y * pitch + x + taps[2 * tap], taps[2 * tap + 1]
                left += load(scene.luma, at) * weight
                right += load(scene.luma, at + LANES) * weight
            store(line, x, left)
            store(line, x + LANES, right)
        copy(features.whitened[y], line)
    standardise(features.whitened.reshape(features.whitened.size))


@inner
def cut(pairs: Array, image: Array, left: int, top: int, span: int, masked: bool) -> None:
    """A square of the image, each pixel packed with its right neighbour. Zero beyond the image or the mask."""
    reach = span // 2
    for y in range(span):
        following = 0
        for x in range(span - 1, -1, -1):
            inside = 0 <= top + y < image.shape[0] and 0 <= left + x < image.shape[1]
            inside &= not masked or (x - reach) ** 2 + (y - reach) ** 2 <= reach**2
            value = signed(image[top + y, left + x]) if inside else 0
            pairs[np.uint64(y * span + x)], following = (following << 16) | (value & 0xFFFF), value


@inner
def filter_side(filters: Array) -> int:
    return floor_sqrt(2 * filters.shape[1])


@inner
def respond(out: Array, pairs: Array, span: int, filters: Array, side: int) -> None:
    """Q18 (column, filter) along the top row of `pairs`. Four pixels share each load of weights."""
    count, half = len(filters) * LANES, side // 2
    for block in range(len(filters)):
        weights = filters[block]
        for x in range(0, span - side + 1, 4):
            a = b = c = d = splat(0)
            for down in range(side):
                for across in range(half):
                    tap, at = load(weights, (down * half + across) * LANES), np.uint64(down * span + x + 2 * across)
                    a += pair_products(tap, pairs[at])
                    b += pair_products(tap, pairs[at + np.uint64(1)])
                    c += pair_products(tap, pairs[at + np.uint64(2)])
                    d += pair_products(tap, pairs[at + np.uint64(3)])
            target = x * count + block * LANES
            store(out, target, a)
            store(out, target + count, b)
            store(out, target + 2 * count, c)
            store(out, target + 3 * count, d)


@kernel
def draw_maps(scene: Scene, features: Features, p: Record, scratch: Scratch, worker: int, workers: int) -> None:
    """Z. A filter's tap (side / 2, side / 2) lies on the pixel."""
    facts, side, pairs, responses = scene.facts, filter_side(features.filters), scratch.padded, scratch.first
    span, count = TILE + side - 1, facts.channels - 1
    for top in range(worker * TILE, facts.height, workers * TILE):
        for left in range(0, facts.width, TILE):
            cut(pairs, features.whitened, left - side // 2, top - side // 2, span, False)
            for y in range(top, min(top + TILE, facts.height)):
                respond(responses, pairs[(y - top) * span :], span, features.filters, side)
                for x in range(left, min(left + TILE, facts.width)):
                    target = (y * facts.width + x) * facts.channels
                    for block in range(0, count, LANES):
                        response = (load(responses, (x - left) * count + block) + 128) >> 8
                        level = (response * p.response_gain + 512) >> 10
                        store(features.pyramid, target + block, minimum(maximum(level + 128, 0), 255))
                    features.pyramid[target + count] = scene.history[y, x]

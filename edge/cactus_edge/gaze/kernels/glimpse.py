"""A foveated glimpse of the window, and its correlation with a target's template."""

from cactus_edge.gaze.kernels.layout import BLUE, BOX, GRID, LEVELS, LUMA, RED, SAMPLES, WINDOW, Record
from cactus_edge.gaze.kernels.window import ROW
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, floor_sqrt, rounded_product, signed
from cactus_edge.kernels.lanes import LANES, load, magnitude, minimum, splat, store

CORNERS = (GRID + 1) * LANES
"""Elements in a row of a grid's corners."""
CORE, RIM = 6, 14
"""Cells from a gaze to the edge of the box's core, and to the outside of its rim."""
MIDDLE = WINDOW // 2 * PIXEL


@inner
def glimpse_at_cell(eye: Record, column: int, row: int) -> None:
    """The mean of each square, for a gaze a whole number of cells from the window's centre."""
    integral, glimpse = eye.integral, eye.glimpse
    for level in range(LEVELS):
        across, down = LANES << level, ROW << level
        corner = (WINDOW // 2 + row) * ROW + (WINDOW // 2 + column) * LANES - GRID // 2 * (across + down)
        for y in range(GRID):
            at = corner + y * down
            before = load(integral, at + down) - load(integral, at)
            for x in range(GRID):
                at += across
                after = load(integral, at + down) - load(integral, at)
                store(glimpse, ((level * GRID + y) * GRID + x) * LANES, (after - before) << 2 >> 2 * level)
                before = after


@inner
def glimpse_between(eye: Record, x: int, y: int, zoom_x: int, zoom_y: int) -> None:
    """The same at Q8 cells (x, y) from the window's centre, with the squares stretched by Q12 zooms.

    Corners are placed to 1/64 cell. Their interpolated sums wrap round in int32, and their differences are exact.
    """
    integral, corners, glimpse = eye.integral, eye.corners, eye.glimpse
    eye.glance[0], eye.glance[1], eye.glance[2], eye.glance[3] = x, y, zoom_x, zoom_y
    for level in range(LEVELS):
        for j in range(GRID + 1):
            top = corner_place(y, j, level, zoom_y)
            for i in range(GRID + 1):
                left = corner_place(x, i, level, zoom_x)
                at, lean, sink = (top >> 6) * ROW + (left >> 6) * LANES, left & 63, top & 63
                above = load(integral, at) * (64 - lean) + load(integral, at + LANES) * lean
                below = load(integral, at + ROW) * (64 - lean) + load(integral, at + ROW + LANES) * lean
                store(corners, j * CORNERS + i * LANES, above * (64 - sink) + below * sink)
        for j in range(GRID):
            height = corner_place(y, j + 1, level, zoom_y) - corner_place(y, j, level, zoom_y)
            for i in range(GRID):
                width = corner_place(x, i + 1, level, zoom_x) - corner_place(x, i, level, zoom_x)
                at = j * CORNERS + i * LANES
                area = load(corners, at + CORNERS + LANES) - load(corners, at + CORNERS)
                area += load(corners, at) - load(corners, at + LANES)
                inverse = (1 << 26 + 2 * level) // max(width * height, 1)
                mean = ((area >> 6 + 2 * level) * inverse + (1 << 17)) >> 18
                store(glimpse, ((level * GRID + j) * GRID + i) * LANES, mean)


@inner
def corner_place(centre: int, index: int, level: int, zoom: int) -> int:
    """Q6 cells from the window's edge."""
    return clamp((((MIDDLE + centre) << 4) + ((index - GRID // 2) * zoom << level) + 32) >> 6, 0, WINDOW * 64)


@inner
def square_sum(eye: Record, column: int, row: int, half: int, lane: int) -> int:
    """Of one lane, over `half` cells each way from a gaze."""
    centre, across, down = (WINDOW // 2 + row) * ROW + (WINDOW // 2 + column) * LANES + lane, half * LANES, half * ROW
    sums = eye.integral
    return (
        signed(sums[centre + down + across])
        - sums[centre + down - across]
        - sums[centre - down + across]
        + sums[centre - down - across]
    )


@inner
def presence(eye: Record, column: int, row: int, lane: int) -> int:
    """Q12: how far a lane stands higher in the box, and most in its core, than in a rim round it."""
    core, box = square_sum(eye, column, row, CORE, lane), square_sum(eye, column, row, BOX // 2, lane)
    rim = square_sum(eye, column, row, RIM, lane) - box
    return (2 * core // CORE**2 + 8 * box // BOX**2) - 16 * rim // (4 * RIM**2 - BOX**2)


@inner
def correlate(settings: Record, target: Record, eye: Record) -> int:
    """The Q12 score of the eye's glimpse: a weighted mean of each lane's correlation with the template."""
    glimpse, weights, template, moments = eye.glimpse, target.weights, target.template, eye.moments
    sums, squares, products, misses, tolerance = splat(0), splat(0), splat(0), splat(0), 4 * settings.tolerance
    for at in range(0, SAMPLES * LANES, LANES):
        value = load(glimpse, at)
        weighted = value * load(weights, at)
        sums += weighted
        squares += weighted * value
        products += weighted * load(template, at)
        misses += minimum(magnitude(value - load(template, at)), tolerance) * load(target.own, at)
    store(moments, 0, sums)
    store(moments, LANES, squares)
    store(moments, 2 * LANES, products)
    store(moments, 3 * LANES, misses)

    score, most = 0, 1
    for lane in range(LANES):
        if not eye.lane_weights[lane]:
            continue
        total, seen, known = signed(target.totals[lane]), signed(moments[lane]), signed(target.sums[lane])
        covariance = total * moments[2 * LANES + lane] - seen * known
        seen_variance = total * moments[LANES + lane] - seen * seen
        known_variance = total * target.squares[lane] - known * known
        floor = (total * settings.noise >> 10) ** 2 + 1
        if settings.contrast:
            scale = (seen_variance + known_variance + ((seen - known) ** 2 * settings.level >> 12)) // 2 + floor
        else:
            scale = (floor_sqrt(seen_variance << 16) * floor_sqrt(known_variance << 16) >> 16) + floor
        eye.matches[lane] = covariance * ONE // scale
        weight = eye.lane_weights[lane] * target.trust[lane] >> 12
        score += weight * eye.matches[lane]
        most += weight * (known_variance * ONE // (known_variance + floor))
    missed = max(moments[3 * LANES + LUMA], moments[3 * LANES + BLUE], moments[3 * LANES + RED])
    strange = signed(missed) * ONE // (signed(target.totals[LANES + LUMA]) * tolerance + 1)
    return clamp(score * ONE // most, -ONE, ONE) + rounded_product(ONE // 2 - strange, settings.agreement)

"""Frame differencing on a coarse grid: what has changed, how camera and light moved, where a lost target may be.

Planes are flat, row by row, with LANES spare elements at the end.
"""

import numpy as np

from cactus_edge.gaze.kernels.layout import VISITS, Array, Record
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, signed
from cactus_edge.kernels.lanes import LANES, above, load, magnitude, maximum, minimum, splat, store, total

GREEN = 1
TILES = 4
"""Tiles along each side, which vote on the camera's motion."""
SPARSE = 37
"""Cells from one sample of the light to the next: a prime, so that samples do not line up."""
OUTLIER = 24
"""Levels at which a cell's misfit stops counting, so that moving objects cannot outweigh the background."""
GUESSED = 30_000
"""An age in milliseconds past any other: it marks background that has never been seen, as a target hid it.

Such a cell holds the last frame until it is uncovered.
"""


@inner
def shrink(scene: Record, frame: Array, offsets: Array, planes: Array) -> None:
    """Each grid cell is the mean of two pixels on its diagonal. `offsets` holds their columns' byte offsets."""
    pitch, step = scene.width * scene.channels, np.uint64(scene.channels // 3)
    lefts, rights = offsets[0], offsets[1]
    for row in range(scene.rows):
        upper = frame[(4 * row + 1) * scene.height // (4 * scene.rows) * pitch :]
        lower = frame[(4 * row + 3) * scene.height // (4 * scene.rows) * pitch :]
        at = row * scene.columns
        blue, green, red = planes[0, at:], planes[1, at:], planes[2, at:]
        for column in range(scene.columns):
            left, right = lefts[column], rights[column]
            blue[column] = (upper[left] + lower[right] + 1) >> 1
            green[column] = (upper[left + step] + lower[right + step] + 1) >> 1
            red[column] = (upper[left + step + step] + lower[right + step + step] + 1) >> 1


@inner
def find_gain(scene: Record, frame: Array, background: Array) -> None:
    """Light the background as the frame is lit, if one factor halves their difference in half of a sample of cells."""
    now, old, cells = frame[GREEN], background[GREEN], scene.columns * scene.rows
    lit, unlit = 1, 1
    for at in range(0, cells, SPARSE):
        lit, unlit = lit + signed(now[at]), unlit + signed(old[at])
    gain, explained = lit * PIXEL // unlit, 0
    if abs(gain - PIXEL) > PIXEL // 16 and PIXEL // 4 <= gain <= 4 * PIXEL:
        for at in range(0, cells, SPARSE):
            level, known = signed(now[at]), signed(old[at])
            explained += 2 * abs(level - min(known * gain >> 8, 255)) < abs(level - known)
    scene.gain = gain if 2 * SPARSE * explained > cells else PIXEL
    for at in range(0, background.size - LANES if scene.gain != PIXEL else 0, LANES):
        store(background, at, minimum((load(background, at) * gain + PIXEL // 2) >> 8, 255))


@inner
def misfit(scene: Record, now: Array, old: Array, free: Array, x: int, y: int, tile: int) -> int:
    """How badly one tile of the background, moved by (x, y) cells, fits the frame. Reads every third row."""
    margin_x, margin_y = scene.columns // 8, scene.rows // 8
    width, height = (scene.columns - 2 * margin_x) // TILES, (scene.rows - 2 * margin_y) // TILES
    left, top = margin_x + tile % TILES * width, margin_y + tile // TILES * height
    sums = splat(0)
    for row in range(top, top + height, 3):
        for at in range(row * scene.columns + left, row * scene.columns + left + width - LANES // 2, LANES):
            source = at - y * scene.columns - x
            gap = magnitude(load(now, at) - load(old, source))
            sums += minimum(gap, OUTLIER) * load(free, source)
    return signed(total(sums))


@inner
def whole_misfit(scene: Record, now: Array, old: Array, free: Array, x: int, y: int) -> int:
    sums = 0
    for tile in range(TILES * TILES):
        sums += misfit(scene, now, old, free, x, y, tile)
    return sums


@inner
def find_shift(scene: Record, frame: Array, background: Array, free: Array) -> None:
    """Descend to the shift that fits best, and believe it if tiles all over the picture agree."""
    now, old = frame[GREEN], background[GREEN]
    most_x, most_y = scene.columns // 8, scene.rows // 8
    x = y = still = signed(0)
    best = whole_misfit(scene, now, old, free, still, still)
    trial_x, trial_y, trial, step = scene.shift_x, scene.shift_y, 0, 4
    while step:
        if (trial_x != x or trial_y != y) and abs(trial_x) <= most_x and abs(trial_y) <= most_y:
            cost = whole_misfit(scene, now, old, free, trial_x, trial_y)
            if cost < best:
                x, y, best, trial = trial_x, trial_y, cost, 0
        if trial == 4:
            trial, step = 0, step // 2
        trial_x, trial_y = x + step * ((trial == 0) - (trial == 1)), y + step * ((trial == 2) - (trial == 3))
        trial += 1
    votes = 0
    for tile in range(TILES * TILES if x or y else 0):
        votes += 16 * misfit(scene, now, old, free, x, y, tile) < 15 * misfit(scene, now, old, free, still, still, tile)
    scene.shift_x, scene.shift_y = (x, y) if 3 * votes > TILES * TILES else (0, 0)


@inner
def difference(
    scene: Record, settings: Record, frame: Array, background: Array, age: Array, free: Array, change: Array
) -> None:
    """Measure change, 0 to 255, and let the background learn where it is `free` of targets.

    A moving camera leaves the background up to half a cell astray, so edges are then forgiven.
    """
    cells, plane = scene.columns * scene.rows, frame.shape[1]
    milliseconds = clamp(scene.elapsed // 1000, 1, GUESSED)
    patience = 0 if 5 * scene.changed > 2 * cells else settings.absorb_ms
    changed_cells = splat(0)
    for at in range(0, cells, LANES):
        gap = splat(0)
        for colour in range(at, 3 * plane, plane):
            gap = maximum(gap, magnitude(load(frame, colour) - load(background, colour)))
        if scene.unsteady:
            edge = splat(0)
            for step in (-scene.columns, -1, 1, scene.columns):
                edge = maximum(edge, magnitude(load(frame, plane + at + step) - load(frame, plane + at)))
            gap -= edge >> 1
        store(change, at, minimum(maximum(gap - settings.threshold, 0) * settings.change_gain, 255))
        learning, old_age = load(free, at), load(age, at)
        changed = above(gap, settings.threshold) * learning
        new_age = minimum(old_age + milliseconds, GUESSED) * changed
        replaced = above(new_age, patience)
        store(age, at, new_age - new_age * replaced + old_age - old_age * learning)
        changed_cells += changed
        share = learning - changed + ((replaced + above(old_age - learning, GUESSED - 1)) << 2)  # in quarters
        for colour in range(at, 3 * plane, plane):
            old = load(background, colour)
            store(background, colour, old + (((load(frame, colour) - old) * share + 2) >> 2))
    scene.changed = total(changed_cells)


@inner
def grid_span(centre: int, length: int, pixels: int, places: int) -> tuple[int, int]:
    """The grid cells that a Q8 length about a Q8 centre touches."""
    first, last = (
        (centre - length // 2) * places // (pixels * PIXEL),
        (centre + length // 2) * places // (pixels * PIXEL),
    )
    return clamp(first, 0, places), clamp(last + 1, 0, places)


@inner
def cover(scene: Record, target: Record, plane: Array) -> None:
    """Zero the target's box and a tenth round it."""
    left, right = grid_span(target.x, target.width * 6 // 5, scene.width, scene.columns)
    top, bottom = grid_span(target.y, target.height * 6 // 5, scene.height, scene.rows)
    for row in range(top, bottom):
        cells = plane[row * scene.columns + left : row * scene.columns + right]
        for column in range(len(cells)):
            cells[column] = 0


@inner
def box_sum(integral: Array, left: int, top: int, right: int, bottom: int) -> int:
    rows, columns = integral.shape[0] - 1, integral.shape[1] - 1
    left, top, right, bottom = max(left, 0), max(top, 0), min(right, columns), min(bottom, rows)
    return signed(integral[bottom, right]) - integral[bottom, left] - integral[top, right] + integral[top, left]


@inner
def within_reach(settings: Record, target: Record, x: int, y: int) -> bool:
    """Whether the target may well have come to Q8 (x, y) since it was seen."""
    boxes = 2 * ONE + settings.roam * min(target.unseen, 1 << 30) // 1_000_000
    return max(abs(x - target.x), abs(y - target.y)) <= (target.width + target.height) * boxes >> 13


@inner
def next_place(scene: Record, settings: Record, target: Record, integral: Array) -> tuple[int, int]:
    """The Q8 centre of the most box-like patch of change that was not just tried. Far ones count half.

    With none, x is negative.
    """
    width = clamp(target.width * scene.columns // (scene.width * PIXEL), 1, scene.columns)
    height = clamp(target.height * scene.rows // (scene.height * PIXEL), 1, scene.rows)
    best, best_x, best_y = 8 * width * height, -PIXEL * scene.width * 4, 0
    for top in range(0, scene.rows - height + 1, max(height // 4, 1)):
        for left in range(0, scene.columns - width + 1, max(width // 4, 1)):
            inside = box_sum(integral, left, top, left + width, top + height)
            if inside <= best:
                continue
            rim_x, rim_y = (width + 3) // 4, (height + 3) // 4
            around = box_sum(integral, left - rim_x, top - rim_y, left + width + rim_x, top + height + rim_y) - inside
            x = (2 * left + width) * scene.width * PIXEL // (2 * scene.columns)
            y = (2 * top + height) * scene.height * PIXEL // (2 * scene.rows)
            contrast = (inside - around // 2) >> (0 if within_reach(settings, target, x, y) else 1)
            wanted = contrast > best
            for visit in range(VISITS if wanted else 0):
                apart_x, apart_y = abs(x - target.visited[visit, 0]), abs(y - target.visited[visit, 1])
                wanted &= 3 * apart_x > 2 * target.width or 3 * apart_y > 2 * target.height
            if wanted:
                best, best_x, best_y = contrast, x, y
    target.visited[target.visit % VISITS, 0], target.visited[target.visit % VISITS, 1] = best_x, best_y
    target.visit += 1
    return best_x, best_y

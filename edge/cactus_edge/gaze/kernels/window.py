"""Resamples the frame round a place into the eye's window, and sums it so that any square costs four reads."""

from typing import Any

import numpy as np

from cactus_edge.gaze.kernels.layout import BOX, CELLS, WINDOW, Array, Record
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import PIXEL, clamp
from cactus_edge.kernels.lanes import LANES, load, splat, store

narrow: Any = np.int32
"""Makes a difference of unsigned elements signed, in the width that the vectoriser should use."""
ROW = (WINDOW + 2) * LANES
"""Elements in a row of the integral."""


@inner
def place_taps(taps: Array, start: int, cell: int, pixels: int, step: int, places: int, place_step: int) -> None:
    """Two pixels stand for each cell of one axis: its nearest two or, if it is wide, those at its quarter points."""
    for index in range(WINDOW):
        centre = start + index * cell + cell // 2
        if cell > 2 * PIXEL:
            near, far, weight = (centre - cell // 4) >> 8, (centre + cell // 4) >> 8, 32
        else:
            near = (centre - PIXEL // 2) >> 8
            far, weight = near + 1, ((centre - PIXEL // 2) & 255) >> 2
        taps[index, 0] = clamp(near, 0, pixels - 1) * step
        taps[index, 1] = clamp(far, 0, pixels - 1) * step
        taps[index, 2] = weight
        taps[index, 3] = clamp(centre * places // (pixels * PIXEL), 0, places - 1) * place_step


@inner
def pixel_at(frame: Array, at: int, spare: Array) -> Any:
    """Eight bytes from a pixel's first on. Those past the end of the frame are zero."""
    over = at + LANES - len(frame)
    if over <= 0:
        return load(frame, at)
    store(spare, 0, load(frame, at - over))
    return load(spare, over)


@inner
def sample_cells(frame: Array, change: Array, eye: Record) -> None:
    """Each store writes eight bytes, of which the next cell's overwrites the last four."""
    colours, changes, spare, across, down = eye.colours, eye.changes, eye.spare, eye.taps[0], eye.taps[1]
    for y in range(WINDOW):
        upper, lower, sink, place = down[y, 0], down[y, 1], down[y, 2], down[y, 3]
        for x in range(WINDOW):
            left, right, lean = across[x, 0], across[x, 1], across[x, 2]
            near = pixel_at(frame, upper + left, spare) * (64 - sink) + pixel_at(frame, lower + left, spare) * sink
            far = pixel_at(frame, upper + right, spare) * (64 - sink) + pixel_at(frame, lower + right, spare) * sink
            store(colours, 4 * (y * WINDOW + x), ((near << 6) + (far - near) * lean + 2048) >> 12)
            changes[y * WINDOW + x] = change[np.uint64(place + across[x, 3])]


@inner
def separate_colours(eye: Record, shift: int) -> None:
    """Luma, chromas and a histogram bin from each colour, whose channels lie `shift` bits apart: none, if grey."""
    colours, lumas, chromas, bins = eye.colours.view(np.uint32), eye.lumas[WINDOW:], eye.chromas, eye.bins
    for at in range(CELLS):
        blue, green, red = (
            colours[at] & 255,
            (colours[at] >> (shift & 8)) & 255,
            (colours[at] >> (2 * shift & 16)) & 255,
        )
        luma = (blue + 2 * green + red + 2) >> 2
        blueness, redness = clamp(narrow(128 + blue - green), 0, 255), clamp(narrow(128 + red - green), 0, 255)
        lumas[at], chromas[at] = luma, blueness | redness << 8
        bins[at] = luma >> 4 << 6 | clamp((blueness - 72) >> 4, 0, 7) << 3 | clamp((redness - 72) >> 4, 0, 7)


@inner
def integrate(target: Record, eye: Record) -> None:
    """Derive the other lanes, pack each cell's eight, and sum them. The plain loops are for the vectoriser."""
    likenesses, likeness, bins, lumas = eye.likenesses, target.likeness, eye.bins, eye.lumas
    for at in range(CELLS):
        likenesses[at] = likeness[bins[at]]
    cells, chromas, changes, integral = eye.cells.view(np.uint32), eye.chromas, eye.changes, eye.integral
    for at in range(CELLS):
        luma = lumas[at + WINDOW]
        left, right, above, below = lumas[at + WINDOW - 1], lumas[at + WINDOW + 1], lumas[at], lumas[at + 2 * WINDOW]
        across, down = max(left, right) - min(left, right), max(above, below) - min(above, below)
        cells[2 * at] = luma | chromas[at] << 8 | across << 24
        cells[2 * at + 1] = down | changes[at] << 8 | likenesses[at] << 16 | (luma * changes[at] >> 8) << 24
    for y in range(WINDOW):
        running = splat(0)
        for x in range(WINDOW):
            running += load(eye.cells, (y * WINDOW + x) * LANES)
            at = y * ROW + (x + 1) * LANES
            store(integral, at + ROW, load(integral, at) + running)


@inner
def cell_size(length: int, settings: Record) -> int:
    return max((length + BOX // 2) // BOX, settings.least_cell >> 4)


@inner
def open_window(
    frame: Array, change: Array, scene: Record, settings: Record, target: Record, eye: Record, x: int, y: int
) -> None:
    """Centre the window near Q8 (x, y), with the box's corner on a whole pixel, where sampling blurs least."""
    eye.cell_x, eye.cell_y = cell_size(target.width, settings), cell_size(target.height, settings)
    eye.left = ((x - BOX // 2 * eye.cell_x + PIXEL // 2) >> 8 << 8) - (WINDOW - BOX) // 2 * eye.cell_x
    eye.top = ((y - BOX // 2 * eye.cell_y + PIXEL // 2) >> 8 << 8) - (WINDOW - BOX) // 2 * eye.cell_y
    place_taps(eye.taps[0], eye.left, eye.cell_x, scene.width, scene.channels, scene.columns, 1)
    place_taps(eye.taps[1], eye.top, eye.cell_y, scene.height, scene.width * scene.channels, scene.rows, scene.columns)
    sample_cells(frame, change, eye)
    separate_colours(eye, 8 * (scene.channels // 3))
    integrate(target, eye)

"""All that the gaze tracker remembers, and the number format of each part.

A target is looked at through a window of cells that scales with its box, so that every target costs the same.
"""

from typing import Any

import numpy as np

from cactus_edge.kernels.lanes import LANES
from cactus_edge.state import Array, Record

BOX = 20
"""Cells along each side of a target's box, as the paper's digits have pixels."""
WINDOW = 64
"""Cells along each side of the window."""
CELLS = WINDOW * WINDOW
REACH = 14
"""Cells from the window's centre to the farthest gaze. That leaves room for a glimpse a tenth larger than usual."""
GRID, LEVELS = 8, 3
"""A glimpse is three concentric 8x8 grids, whose squares are 1, 2 and 4 cells wide."""
SAMPLES = LEVELS * GRID * GRID
LUMA, BLUE, RED, ACROSS, DOWN, CHANGE, COLOUR, LIT = range(LANES)
"""A cell's lanes, 0 to 255: luma, two chromas, two edge strengths, difference from the background, how like the
target's colours it is, and luma times change."""
BINS = 1024
"""Colours: 16 lumas by 8 by 8 chromas."""
GAZES_A_ROUND, MOST_ROUNDS = 18, 10
"""By the tenth round the diamond has outgrown the window."""
SPAN = 2 * REACH + 1
UNGAZED = -(1 << 30)
VISITS = 6
"""A changed place that was not the target is passed over for this many frames."""
SEEN, COASTING, LOST = range(3)


def _record(names: str, **arrays: tuple[Any, ...]) -> np.dtype[Any]:
    fields = [(name, np.int64) for name in names.split()] + [(name, *form) for name, form in arrays.items()]
    return np.dtype(fields, align=True)


TARGET = _record(
    "id status "
    "x y width height "  # Q8 pixels: the box's centre and size
    "pace_x pace_y "  # Q8 pixels a frame, against the background
    "spread coupling pace_spread "  # Q12 cells squared: the Kalman covariance, which the two axes share
    "aspect "  # Q12 log2 of the first box's width over its height
    "score typical "  # Q12, about -1 to 1: the last score, and its running mean while seen
    "unseen "  # microseconds
    "random "  # the generator's state, 1 to 2**31 - 2
    "yielding "  # 1 while another target matches this one's place better
    "age known "  # microseconds since it was added, and for which its look has been learned
    "visit",  # how many changed places have been tried
    first=(np.int32, SAMPLES * LANES),  # Q2 levels: the first glimpse
    recent=(np.int32, SAMPLES * LANES),  # Q10 levels: the running mean of glimpses
    wobble=(np.int32, SAMPLES * LANES),  # Q10 levels: the running mean of each sample's distance from that
    template=(np.int32, SAMPLES * LANES),  # Q2 levels: a blend of the first and the recent
    weights=(np.int32, SAMPLES * LANES),  # the eye's weights, less for samples that wobble
    own=(np.int32, SAMPLES * LANES),  # the eye's weights times 1 to 61: how far each sample is the target's own
    totals=(np.int32, 2 * LANES),  # the sums of those two
    sums=(np.int32, LANES),  # the template's weighted sums, Q2, and sums of squares, Q4
    squares=(np.int32, LANES),
    trust=(np.int64, LANES),  # Q12, 0 to 1: how well each lane has matched lately
    inside=(np.int32, BINS),  # Q16 shares of each colour in the box, and around it
    outside=(np.int32, BINS),
    likeness=(np.uint8, BINS),  # inside / (inside + outside), 0 to 255
    visited=(np.int64, (VISITS, 2)),  # Q8 pixels
)

EYE = _record(
    "left top cell_x cell_y "  # Q8 pixels: the window's corner, and the size of a cell
    "urge "  # Q12: the most that change adds to a merit, beyond its share of the score
    "rounds count "  # of the last search, and its distinct gazes
    "x y score "  # the chosen gaze, in Q8 pixels, and its Q12 score
    "column row",  # the chosen gaze, in cells from the window's centre
    weights=(np.int32, SAMPLES * LANES),  # of each sample in each lane, summing to at most 2047 a lane
    lane_weights=(np.int64, LANES),  # Q12
    taps=(np.int64, (2, WINDOW, 4)),  # for each column, then row: two byte offsets, a Q6 weight, a place in the scene
    spare=(np.uint8, 2 * LANES),
    colours=(np.uint8, 4 * CELLS + LANES),  # blue, green, red and a byte to spare
    lumas=(np.uint8, CELLS + 2 * WINDOW),  # with a black row above and below; no glimpse reaches the outermost cells
    chromas=(np.uint16, CELLS),
    changes=(np.uint8, CELLS),
    likenesses=(np.uint8, CELLS),
    bins=(np.uint16, CELLS),
    cells=(np.uint8, CELLS * LANES),
    integral=(np.int32, (WINDOW + 2) * (WINDOW + 2) * LANES),  # sums of the cells above and to the left
    corners=(np.int32, (GRID + 1) * (GRID + 1) * LANES),
    glance=(np.int64, 4),  # where the last zoomed glimpse was taken: Q8 cells, and Q12 zooms
    glimpse=(np.int32, SAMPLES * LANES),  # Q2 levels
    moments=(np.int32, 4 * LANES),  # weighted sums of the glimpse, its square, its product and its misses
    matches=(np.int64, LANES),  # Q12: each lane's correlation in the last glimpse
    scores=(np.int32, (SPAN, SPAN)),  # Q12 template scores, or UNGAZED
    gazes=(np.int64, (SPAN * SPAN, 3)),  # column, row and Q12 merit: the score, less a price for straying
    counts=(np.int32, (2, BINS)),
)

SCENE = _record(
    "width height channels "  # of the frame
    "columns rows "  # of the background's grid
    "elapsed "  # microseconds since the last frame
    "step "  # Q8 frames since the last frame
    "shift_x shift_y "  # grid cells that the picture moved in this frame
    "pan_x pan_y "  # Q8 pixels a frame: a running mean of that
    "gain "  # Q8: the factor by which the light changed in this frame
    "unsteady "  # microseconds for which the camera still counts as moving
    "changed"  # grid cells outside the targets that differ from the background
)


def new_mind(settings: Record) -> Array:
    """All the state but the targets and the background, as an array of one record."""
    minds = np.zeros(1, np.dtype([("scene", SCENE), ("settings", settings.dtype), ("eye", EYE)], align=True))
    minds["settings"] = settings
    return minds

"""All that the tracker remembers: integer arrays, allocated once when the first frame fixes the canvas.

The canvas is the frame at the working scale. A cell is 2x2 of its pixels, and a tile 8x8 cells.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cactus_edge.parameters import Parameters

Array = NDArray[Any]
Record = Any
"""One row of a structured array. Kernels reach its fields as attributes."""

TILE = 8
"""Cells along a tile's side."""
BORDER = 4
"""Cells of repeated edge round the scene's planes, so that no filter tests for the edge."""
LEVELS = 4
"""Of the feature pyramid. At the last, a tile is one cell."""

CHANGE, HISTORY, GREY, BLUE, RED, BRIGHTER, EDGE_GAIN, EDGE_LOSS, FILTERS = range(9)
"""The channels of a feature map. The CRBM filters' energies start at FILTERS."""
CLAIMED, INSIDE = BLUE, RED
"""The S-CNN is given no colour. A patch has other SEFs' claims, and the picture's extent, in its place."""
BOX_WIDTH, BOX_HEIGHT, BACKGROUND_AGE, MIRRORED, BACKWARDS = range(5)
"""The channels of one more pool, which holds facts about the patch. Only training sets the last two."""

IDLE, TENTATIVE, CONFIRMED, CLUTTER = range(4)

CAMERA_MOVES = 25_000_000
"""The value of `moving` that one knock cannot reach."""

UNSETTLED = 300_000
"""Microseconds: the age that a background is given after an upset, so that it learns quickly for a while."""

PRIOR_SIDE = 7
"""Cells along the side of A0 and R0."""
BANDS = 5

BOX_OUTPUTS = 6
"""After the S-CNN's class scores: two offsets, two log sizes, and the error it expects in each pair."""
SLFNS = 7
TRAITS = 14
"""State variables that the SLFN ensemble gets beside the S-CNN's opinion."""


def _fields(names: str, kind: type = np.int64) -> np.dtype[Any]:
    return np.dtype([(name, kind) for name in names.split()])


FACTS = _fields(
    "width height "  # of the canvas, pixels
    "columns rows "  # tiles
    "channels classes "  # the count of classes leaves out clutter
    "frames elapsed "  # frames so far; microseconds since the last one, capped
    "gap "  # Q12: the same in nominal frames
    "velocity_cell "  # Q12: the parameter, at this frame rate
    "settled "  # microseconds since the background was started or relit
    "redrawn "  # Q12: the tile that the rotation has reached
    "shift_x shift_y "  # Q8: where the camera's shake has put the background in the frame
    "jolt_x jolt_y "  # Q8: the shift that was given up in this frame, when the camera was found to have moved
    "fit misfits "  # Q8 levels: the landmarks' mismatch; frames in a row in which they were not found
    "moving "  # microseconds: rises when the camera is found to have moved, and runs down while it stands
    "relit "  # times that the light has changed suddenly
    "last_id unserved "  # ids given; objects that found no idle SEF
    "everything most_ids "  # the user's options
    "stirred dozed "  # tiles in which something has changed; microseconds of frames passed over since
    "awake ranked "  # the lengths of `Sefs.awake` and `Search.ranked`
    "answered asked "  # the questions of this frame that have been answered, and all of them
)

SEF = _fields(
    "status asleep id label "  # label is the class index, or -1 for clutter
    "x y width height "  # Q8: the box, by its centre
    "grid_x grid_y cell_x cell_y "  # Q8: the centre of the position PMF and the window, and the size of their cells
    "pace_x pace_y "  # Q8 a frame: the centre of the velocity PMF
    "course_x course_y "  # Q8 a frame: the mean velocity
    "seen guided sightings "  # whether measured in this frame; whether by the S-CNN too; in how many frames so far
    "age unseen still "  # microseconds: since recruiting, since last seen, since it last moved
    "seen_x seen_y start_x start_y "  # Q8: where last seen, and where recruited
    "travelled "  # Q12 boxes: the farthest from where it was recruited
    "question "  # its row among this frame's questions
    "belief record evidence "  # Q12: the S-CNN's belief in an object; its running mean; its sum beyond a half
    "confidence reported "  # Q12: the SLFN ensemble's belief; whether it is among the tracks
    "changed "  # Q8: the mean of the change map under its shape
    "covered in_view "  # Q12: the shares of its box that other tracks cover, and that are in the picture
    "freedom "  # microseconds seen on its own, less those seen inside a larger track of its class
    "peak usual_peak "  # Q12: of X_m, as a share of a perfect match; its running mean
    "match energy flutter "  # Q12: rho of Eqn. 22; the sum of X_s squared; the running mean of 1 - rho
    "length breadth angle "  # the oriented box: Q8, Q8, and Q8 degrees
)

QUESTION = _fields(
    "x y width height "  # Q8: the box asked about, then the S-CNN's answer
    "asked_x asked_y asked_width asked_height "  # Q8: the box asked about, kept
    "sef "  # who asks; -1 for a glance, and -2 once that is dealt with
    "belief "  # Q12: that an unclaimed object is there
    "centre_error size_error "  # Q12 boxes: what the S-CNN expects its own errors to be
    "saliency "  # Q12: of a glance
)

SITE = _fields(
    "left top columns rows anchor "  # a region the size of its anchor, in cells of the pyramid's second level
    "urge "  # Q12: saliency summed since it was last asked about
    "change change_x change_y "  # Q12: the best contrast of unexplained change in it, and where that box starts
    "contrast contrast_x contrast_y ",  # the same of filter energy
    np.int32,
)


class Scene(NamedTuple):
    """The picture and what is known of its background. Planes have a BORDER."""

    facts: Record
    luma: Array
    """uint8, one per pixel: the frame with the camera's shake taken out."""
    cells: Array
    """uint8 (3, ...), one per cell as all that follow: grey, blue and red difference."""
    background: Array
    """uint16 Q8 (3, ...): the same of the background."""
    noise: Array
    """uint16 Q8: the usual distance between the two."""
    change: Array
    """uint8: the change map, companded."""
    history: Array
    """uint8: the forward motion history image."""
    moved_from: Array
    """uint8: the grey that a cell had when it last moved."""
    guard: Array
    """uint8: 1 under tracked objects, where the background does not learn."""
    landmarks: Array
    """int32 (tiles, 3): the column, row and strength of each tile's sharpest background cell."""


class Features(NamedTuple):
    filters: Array
    """int32 (blocks, taps / 2, 8): whitened CRBM filters in Q8, two int16 taps to an element, eight to a block."""
    pyramid: Array
    """uint8, flat: LEVELS maps of (row, column, channel), each half the size of the last."""
    due: Array
    """uint8 (rows, columns): a tile is drawn in this frame if it has 1 or 2, and in the next too if 2."""
    whitened: Array
    """int32 Q7 (row, column): the whitened frame, in units of its rms. Only the paper preset keeps it."""


class Sefs(NamedTuple):
    """A row per SEF. Square grids are stored flat."""

    rows: Array
    awake: Array
    """int32: the SEFs that work in this frame."""
    position: Array
    """int32 Q15, X_s."""
    predicted_position: Array
    """int32 Q15, X_p."""
    measured_position: Array
    """int32 Q12 with a peak of 1, X_m."""
    share: Array
    """int32 Q12, C."""
    velocity: Array
    """int32 Q15, V_p after prediction and V_s after the update."""
    shape: Array
    """int32 Q12 with a peak of 1, S_p after prediction and S_s after the update."""
    predicted_image: Array
    """int32 Q12, I_p over the window."""
    measured_image: Array
    """int32 Q12, I_m over the window."""
    attention: Array
    """int32 Q12, beta over the window."""
    window: Array
    """uint8 (cell, channel): the features, Z."""
    histograms: Array
    """int32 Q12 (2, channel x bin), F_m and B. Only the paper preset keeps them."""
    look: Array
    """int32 Q12 (channel, bin), F_s."""
    chosen: Array
    """int32 (N,): the selected channels."""
    detector: Array
    """int32 Q12 (N, bin): each selected channel's term of Eqn. 3."""
    votes: Array
    """int32 Q12 (class,): the running mean of the ensemble's output; the last class is clutter."""
    template: Array
    """int32 Q8 (2, BANDS x 3): grey and colour from top to bottom, now and on average. It is known again by them."""


class Priors(NamedTuple):
    """Gaussians, flat."""

    acceleration: Array
    """int32 Q15, A0."""
    deformation: Array
    """int32 Q15, R0."""
    shape: Array
    """int32 Q12 with a peak of 1, S0."""


class Questions(NamedTuple):
    """What the S-CNN and the SLFN ensemble are asked in one frame."""

    rows: Array
    patches: Array
    """uint8 (question, pool x channel)."""
    scores: Array
    """int32 Q12 (question, output): the S-CNN's."""
    opinions: Array
    """int32 Q12 (question, class): the softmax of the S-CNN's scores."""
    traits: Array
    """uint8 (awake SEF, feature): opinions and state variables, then their products in pairs. 128 is zero."""
    shapes: Array
    """uint8 (awake SEF, cell)."""
    verdicts: Array
    """int32 Q12 (awake SEF, SLFN x class): the ensemble's scores."""


class Search(NamedTuple):
    """The places where an idle SEF may be recruited."""

    anchors: Array
    """int32 Q8 (anchor, 2): width and height."""
    sites: Array
    """SITE: each anchor tiles the canvas once."""
    ranked: Array
    """int32: the most urgent sites of this frame."""
    sums: Array
    """int32 (2, row + 1, column + 1): integral images of unexplained change and of filter energy."""


class Scratch(NamedTuple):
    """One thread's working space. It carries nothing from one call to the next."""

    padded: Array
    taps: Array
    first: Array
    second: Array
    third: Array


def tiles_for(pixels: int) -> int:
    return -(-pixels // (2 * TILE))


def new_scene(width: int, height: int, channels: int, classes: int) -> Scene:
    facts = np.zeros(1, FACTS)[0]
    columns, rows = tiles_for(width), tiles_for(height)
    facts["width"], facts["height"], facts["columns"], facts["rows"] = width, height, columns, rows
    facts["channels"], facts["classes"] = channels, classes
    plane = (rows * TILE + 2 * BORDER, columns * TILE + 2 * BORDER)
    return Scene(
        facts,
        luma=np.zeros((2 * plane[0], 2 * plane[1]), np.uint8),
        cells=np.zeros((3, *plane), np.uint8),
        background=np.zeros((3, *plane), np.uint16),
        noise=np.zeros(plane, np.uint16),
        change=np.zeros(plane, np.uint8),
        history=np.zeros(plane, np.uint8),
        moved_from=np.zeros(plane, np.uint8),
        guard=np.zeros(plane, np.uint8),
        landmarks=np.zeros((rows * columns, 3), np.int32),
    )


def new_features(facts: Record, filters: Array) -> Features:
    """`filters` is int16 (filter, row, column)."""
    pairs = np.ascontiguousarray(filters, np.int16).reshape(len(filters) // 8, 8, -1).view(np.int32)
    cells = facts["rows"] * facts["columns"] * sum((TILE >> level) ** 2 for level in range(LEVELS))
    return Features(
        filters=pairs.transpose(0, 2, 1).copy(),
        pyramid=np.zeros(cells * facts["channels"], np.uint8),
        due=np.ones((facts["rows"], facts["columns"]), np.uint8),
        whitened=np.zeros((0, 0), np.int32),
    )


def grid_cells(parameters: Parameters) -> tuple[int, int, int]:
    """The cells in a position PMF, a shape and a window."""
    side, shape_side = 2 * parameters.reach + 1, 2 * parameters.shape_reach + 1
    return side**2, shape_side**2, (side + shape_side - 1) ** 2


def new_sefs(facts: Record, parameters: Parameters) -> Sefs:
    def each(*shape: int, kind: type = np.int32) -> Array:
        return np.zeros((parameters.sefs, *shape), kind)

    position, shape, window = grid_cells(parameters)
    bins = 1 << parameters.bin_bits
    return Sefs(
        rows=np.zeros(parameters.sefs, SEF),
        awake=each(),
        position=each(position),
        predicted_position=each(position),
        measured_position=each(position),
        share=each(position),
        velocity=each(position),
        shape=each(shape),
        predicted_image=each(window),
        measured_image=each(window),
        attention=each(window),
        window=each(window, facts["channels"], kind=np.uint8),
        histograms=each(2, facts["channels"] * bins * parameters.paper),
        look=each(facts["channels"], bins),
        chosen=each(parameters.selected),
        detector=each(parameters.selected, bins),
        votes=each(facts["classes"] + 1),
        template=each(2, 3 * BANDS),
    )


def patch_inputs(parameters: Parameters, channels: int) -> int:
    return (parameters.grid**2 + 1) * channels


def trait_inputs(classes: int, traits: int = TRAITS) -> int:
    single = classes + 1 + traits
    return single + single * (single + 1) // 2


def new_questions(facts: Record, parameters: Parameters) -> Questions:
    most = 2 * (parameters.sefs + parameters.glances)
    return Questions(
        rows=np.zeros(most, QUESTION),
        patches=np.zeros((most, patch_inputs(parameters, facts["channels"])), np.uint8),
        scores=np.zeros((most, facts["classes"] + 1 + BOX_OUTPUTS), np.int32),
        verdicts=np.zeros((parameters.sefs, SLFNS * (facts["classes"] + 1)), np.int32),
        opinions=np.zeros((most, facts["classes"] + 1), np.int32),
        traits=np.zeros((parameters.sefs, trait_inputs(facts["classes"])), np.uint8),
        shapes=np.zeros((parameters.sefs, grid_cells(parameters)[1]), np.uint8),
    )


def new_search(facts: Record, parameters: Parameters, anchors: Array) -> Search:
    rows, columns = -(-facts["height"] // 4), -(-facts["width"] // 4)
    groups = []
    for index, (width, height) in enumerate(np.clip((anchors + 512) >> 10, 1, (columns, rows))):
        lefts, tops = np.arange(0, columns, max(width, 3)), np.arange(0, rows, max(height, 3))
        group = np.zeros((len(tops), len(lefts)), SITE)
        group["left"], group["top"], group["anchor"] = lefts, tops[:, None], index
        group["columns"], group["rows"] = width, height
        groups.append(group.ravel())
    return Search(
        anchors.astype(np.int32),
        np.concatenate(groups),
        ranked=np.zeros(3 * parameters.glances, np.int32),
        sums=np.zeros((2, rows + 1, columns + 1), np.int32),
    )


def new_priors(parameters: Parameters) -> Priors:
    return Priors(*(np.zeros(cells, np.int32) for cells in (PRIOR_SIDE**2, PRIOR_SIDE**2, grid_cells(parameters)[1])))


def new_scratch(facts: Record, parameters: Parameters) -> Scratch:
    side = math.isqrt(grid_cells(parameters)[2])
    room = max((side + 8) ** 2, facts["channels"] << parameters.bin_bits, 1024)
    return Scratch(*(np.zeros(size, np.int32) for size in (4 * room, 2 * room, room, room, room)))


class State(NamedTuple):
    scene: Scene
    features: Features
    search: Search
    sefs: Sefs
    priors: Priors
    questions: Questions


def new_state(width: int, height: int, parameters: Parameters, filters: Array, anchors: Array, classes: int) -> State:
    scene = new_scene(width, height, FILTERS + len(filters), classes)
    facts = scene.facts
    return State(
        scene,
        new_features(facts, filters),
        new_search(facts, parameters, anchors),
        new_sefs(facts, parameters),
        new_priors(parameters),
        new_questions(facts, parameters),
    )

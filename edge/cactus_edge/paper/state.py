"""The engine's state at the paper's sizes. A cell is one pixel, there is no background, and nothing is searched.

`Scene.luma` has a border of one filter's side, `Scene.history` has none, and the other planes are empty.
`Features.pyramid` is one level of (row, column, channel): the filters' responses, with 128 for zero, then the MHI.
SEF k asks question k. Its `seen_x` and `seen_y` are the summit of X_s, and its `x` and `y` the centre of its box.
"""

import numpy as np

from cactus_edge.parameters import Parameters
from cactus_edge.state import (
    FACTS,
    QUESTION,
    SITE,
    SLFNS,
    Array,
    Questions,
    Scene,
    Scratch,
    Search,
    State,
    grid_cells,
    new_features,
    new_priors,
    new_scratch,
    new_sefs,
    trait_inputs,
)

TRAITS = 4
"""Width, length, inclination and the energy of X_s."""
TILE = 32
"""Pixels along the side of the squares in which the feature maps are drawn."""
MOST_BLOCKS = 32
"""Strides along a patch's side."""


def pools(parameters: Parameters, filter_side: int) -> int:
    """Along each side of a patch. The last may overhang the responses by less than a stride."""
    blocks = -(-(2 * parameters.patch_reach + 2 - filter_side) // parameters.pool_stride)
    if not parameters.pool_strides <= blocks <= MOST_BLOCKS:
        raise ValueError("the pools do not fit the patch")
    return blocks - parameters.pool_strides + 1


def network_widths(parameters: Parameters, filter_count: int, filter_side: int, classes: int) -> tuple[int, int, int]:
    """The S-CNN's inputs and outputs, and the inputs of a bagged SLFN."""
    return pools(parameters, filter_side) ** 2 * filter_count, classes + 1, trait_inputs(classes, TRAITS)


def new_state(width: int, height: int, parameters: Parameters, filters: Array, classes: int) -> State:
    """`filters` is the bundle's bank, whose last is the whitening."""
    count, side = len(filters) - 1, filters.shape[1]
    facts, nothing = np.zeros(1, FACTS)[0], np.zeros((0, 0), np.int32)
    facts["width"], facts["height"], facts["channels"], facts["classes"] = width, height, count + 1, classes
    scene = Scene(facts, *[nothing] * (len(Scene._fields) - 1))._replace(
        luma=np.zeros((height + 2 * side, width + 2 * side + TILE), np.uint8),
        history=np.zeros((height, width), np.uint8),
    )
    features = new_features(facts, filters[:-1])._replace(
        pyramid=np.zeros(height * width * (count + 1), np.uint8), whitened=np.zeros((height, width), np.int32)
    )
    patch, scores, traits = network_widths(parameters, count, side, classes)
    sefs = parameters.sefs
    questions = Questions(
        rows=np.zeros(sefs, QUESTION),
        patches=np.zeros((sefs, patch), np.uint8),
        scores=np.zeros((sefs, scores), np.int32),
        opinions=np.zeros((sefs, scores), np.int32),
        traits=np.zeros((sefs, traits), np.uint8),
        shapes=np.zeros((sefs, grid_cells(parameters)[1]), np.uint8),
        verdicts=np.zeros((sefs, SLFNS * scores), np.int32),
    )
    search = Search(*[nothing] * len(Search._fields))._replace(sites=np.zeros(0, SITE))
    return State(scene, features, search, new_sefs(facts, parameters), new_priors(parameters), questions)


def scratch_for(state: State, parameters: Parameters) -> Scratch:
    """Room for a SEF, and for a patch's pixels, a row of its responses and its blocks of 64-bit sums."""
    facts = state.scene.facts
    span = max(2 * parameters.patch_reach + 1, TILE + 18) + 4
    patch = max(span * span, span * facts["channels"], 2 * MOST_BLOCKS**2 * facts["channels"], facts["width"] + TILE)
    return Scratch(*(np.zeros(max(len(room), patch), np.int32) for room in new_scratch(facts, parameters)))

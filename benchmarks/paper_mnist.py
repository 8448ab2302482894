"""The paper preset's S-CNN on MNIST, where its authors report 0.37% error."""

import numpy as np

from cactus_edge.kernels.compiler import bind
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.network import Network
from cactus_edge.paper.features import WHITE_BITS
from cactus_edge.paper.patches import cut_patches
from cactus_edge.paper.state import new_state, scratch_for
from cactus_edge.parameters import Parameters
from cactus_export.filters import paper_filters
from cactus_export.graphs import squared_graph
from cactus_training import crbm
from cactus_training.paper.squares import fit_squares

PUBLISHED, TARGET = 0.0037, 0.007
FILTERS, SIDE = 24, 6
PARAMETERS = Parameters(paper=True, sefs=1, patch_reach=17, pool_stride=3, pool_strides=3)
"""A digit in a patch of 35x35, and 8x8 pools of 9x9."""
RIDGE = 2e-4
"""This and the sizes were chosen on the training digits alone."""
PITCH = 2 * PARAMETERS.patch_reach + 1


def standardised(digits):
    """The square root of each digit, in a patch with an rms of 1."""
    images = np.pad(np.sqrt(digits, dtype=np.float32), [(0, 0), (3, PITCH - 31), (3, PITCH - 31)])
    return images / np.sqrt((images**2).mean((1, 2), keepdims=True))


def learn_bank(digits, rng):
    crops = standardised(digits[:2000])[:, 4:29, 4:29]
    filters = crbm.refine_filters(crops - crops.mean(), rng.normal(0, 0.03, (FILTERS, SIDE, SIDE)), rng, 200, 0.1)
    filters -= filters.mean((1, 2), keepdims=True)
    return filters / np.linalg.norm(filters, axis=(1, 2), keepdims=True)


def pooled(digits, filters):
    """The device's integer kernel, over a picture that is a column of digits."""
    parts = []
    for batch in np.array_split(digits, len(digits) // 1000 + 1):
        state = new_state(PITCH, PITCH * len(batch), PARAMETERS, paper_filters(np.zeros((1, 1)), filters, 1), 10)
        state.features.whitened[...] = np.rint(standardised(batch) * (1 << WHITE_BITS)).reshape(-1, PITCH)
        rows, patches = state.questions.rows.repeat(len(batch)), state.questions.patches.repeat(len(batch), 0)
        rows["x"], rows["y"] = PITCH // 2 * PIXEL, (np.arange(len(batch)) * PITCH + PITCH // 2) * PIXEL
        bind(cut_patches, state.features, rows, patches, PARAMETERS.record(), scratch_for(state, PARAMETERS), 0, 1)()
        parts.append(patches)
    return np.concatenate(parts)


def error_rates(train, train_labels, test, test_labels, units=8000, seed=0):
    """Of the float network, and of its integer ONNX graph."""
    rng = np.random.default_rng(seed)
    filters = learn_bank(train, rng)
    net = fit_squares(pooled(train, filters), train_labels, 10, units, RIDGE, rng, whitened=True)
    (first, last), graph = net.layers, Network(squared_graph(net))
    batches = np.array_split(pooled(test, filters), len(test) // 1000 + 1)

    def exact(batch):
        return ((batch - net.mean) / net.spread @ first.weight + first.bias) ** 2 @ last.weight + last.bias

    return [float((np.concatenate([*map(run, batches)]).argmax(1) != test_labels).mean()) for run in (exact, graph)]

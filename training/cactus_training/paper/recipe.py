"""From reels to the paper preset's float weights: the filters, then the S-CNN, then the SLFN ensemble."""

from dataclasses import dataclass, replace

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cactus_edge.manifest import Sizing
from cactus_edge.model import Model
from cactus_edge.network import Network
from cactus_edge.parameters import Parameters
from cactus_export.filters import paper_filters
from cactus_export.graphs import squared_graph
from cactus_export.weights import Weights
from cactus_training import slfn
from cactus_training.footage import Reel, count_stills
from cactus_training.paper import examples
from cactus_training.paper.filters import learn_bank, whitening_kernel
from cactus_training.paper.squares import fit_squares
from cactus_training.recipe import untrained

RIDGE = 0.1
"""Per example, for the S-CNN, whose squared units have a mean of 1."""
FILTER_FRAMES = 15
"""The paper takes the first frame of each of 15 videos."""


@dataclass(frozen=True)
class Sizes:
    """The first five are published. The rest bound the time and memory of training, however long the footage."""

    filters: int = 24
    filter_side: int = 16
    squared_units: int = 12_000
    trait_units: int = 320
    shape_units: int = 12_800
    filter_steps: int = 400
    patches: int = 4000
    patch_frames: int = 200
    tracked_frames: int = 96


def learn_as_published(
    reels: list[Reel], labels: tuple[str, ...], sizing: Sizing, parameters: Parameters, seed: int, sizes: Sizes
) -> Weights:
    with threadpool_limits(1):  # more would make the sums depend on the machine's cores
        rng, whitening = np.random.default_rng(seed), whitening_kernel()
        lumas = [still.canvas.luma for reel in reels for still in reel.stills]
        lumas = lumas[:: -(-len(lumas) // FILTER_FRAMES)]
        filters = learn_bank(lumas, sizes.filters, sizes.filter_side, sizes.filter_steps, rng)
        alone = msgspec.structs.replace(parameters, ensemble=False)
        model = Model(labels, alone, paper_filters(whitening, filters, 1), sizing.anchor_array(), untrained, untrained)

        patches, classes = examples.jittered_patches(model, reels, sizes.patches, sizes.patch_frames, rng)
        scnn = fit_squares(patches, classes, len(labels) + 1, sizes.squared_units, RIDGE, rng)

        model = replace(model, scnn=Network(squared_graph(scnn)))
        states = examples.tracked_states(model, reels, sizes.tracked_frames, rng)
        trait_slfns, shape_slfn = slfn.fit_ensemble(states, len(labels), rng, sizes.trait_units, sizes.shape_units)
    origin: dict[str, str | int] = {"preset": "paper", "seed": seed, "frames": count_stills(reels)}
    return Weights(labels, parameters, sizing, whitening, filters, 1.0, scnn, trait_slfns, shape_slfn, origin)

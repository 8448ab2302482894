"""From reels to float weights: filters, then the S-CNN in two rounds, then the SLFN ensemble."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cactus_edge.manifest import Sizing
from cactus_edge.model import Model
from cactus_edge.network import Network
from cactus_edge.parameters import Parameters
from cactus_edge.progress import progress
from cactus_export.filters import fold_filters
from cactus_export.graphs import scnn_graph
from cactus_export.weights import Weights
from cactus_training import crbm, examples, slfn
from cactus_training.footage import Reel, count_stills
from cactus_training.scnn import Learner, new_net
from cactus_training.takes import Take, plan_takes

BUILT_IN_WEIGHTS = Path(__file__).with_name("built-in.weights.npz")
FILTER_COUNT, FILTER_SIDE = 8, 6
"""One SIMD value of filters; with the whitening they are 8x8, four cells wide."""
GAIN = 16.0
"""Puts strong edges near the top of 8 bits."""


@dataclass(frozen=True)
class Effort:
    """How much work goes into up to BASE_FRAMES of footage. More footage gets more, as its square root."""

    frames: int = 3000
    """Of takes, for jittered examples. Half as many again are tracked for mistakes, and for the ensemble."""
    examples: int = 80_000
    steps: int = 5000
    restraint: float = 1.25
    """How strongly the S-CNN is kept from learning the footage by heart."""
    rough: float = 0.12
    """The share of objects whose stand-in SEFs fit them badly, as in a scene that the bundle has not seen."""


BASE_FRAMES = 1200
MOST_GROWTH = 6


def _gather(work: Callable[[Take], examples.Table], takes: list[Take], description: str) -> list[examples.Table]:
    """Each take has its own seed and its own tracker, so the threads change nothing."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        return list(progress(pool.map(work, takes), description, len(takes), "take"))
    finally:
        pool.shutdown(cancel_futures=True)


def learn(
    reels: list[Reel], labels: tuple[str, ...], sizing: Sizing, parameters: Parameters, seed: int, effort: Effort
) -> Weights:
    with threadpool_limits(1):  # more would make the sums depend on the machine's cores
        rng = np.random.default_rng(seed)
        growth = np.clip((count_stills(reels) / BASE_FRAMES) ** 0.5, 1, MOST_GROWTH)
        frames, steps = round(effort.frames * growth), round(effort.steps * growth)

        crops, whitening = crbm.whitened_crops(reels, rng)
        filters = crbm.learn_filters(crops, FILTER_COUNT, FILTER_SIDE, rng)
        alone = msgspec.structs.replace(parameters, ensemble=False)
        model = Model(
            labels, alone, fold_filters(whitening, filters, GAIN), sizing.anchor_array(), _untrained, _untrained
        )

        jittered = partial(
            examples.jittered_examples, model, per_frame=effort.examples / effort.frames, rough=effort.rough
        )
        known = examples.join(_gather(jittered, plan_takes(reels, frames, rng), "Cutting patches"))
        learner = Learner(new_net(known.patches, parameters.grid, len(labels), rng), effort.restraint, rng)
        learner.fit(known, steps // 2, (1, 0.4), "Training the S-CNN")

        model = replace(model, scnn=Network(scnn_graph(learner.net(known.patches), len(labels))))
        tracked = partial(examples.tracked_examples, model, share=0.6)
        known = examples.join([known, *_gather(tracked, plan_takes(reels, frames // 2, rng), "Finding its mistakes")])
        learner.fit(known, steps // 2, (0.6, 0), "Training it on them")
        scnn = learner.net(known.patches)

        model = replace(model, scnn=Network(scnn_graph(scnn, len(labels))))
        takes = plan_takes(reels, frames // 2, rng)
        states = examples.join(_gather(partial(examples.tracked_states, model), takes, "Training the SLFNs"))
        trait_slfns, shape_slfn = slfn.fit_ensemble(states, len(labels), rng)
    origin: dict[str, str | int] = {"seed": seed, "frames": count_stills(reels)}
    return Weights(labels, parameters, sizing, whitening, filters, GAIN, scnn, trait_slfns, shape_slfn, origin)


def _untrained(*_: np.ndarray) -> np.ndarray:
    raise RuntimeError("this network is not trained yet")

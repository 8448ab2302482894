"""From reels to float weights: filters, then the S-CNN in four rounds, then the SLFN ensemble."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from cactus_edge.manifest import Sizing
from cactus_edge.model import Model
from cactus_edge.network import Network
from cactus_edge.parameters import Parameters
from cactus_edge.progress import progress
from cactus_edge.state import Array
from cactus_export.filters import fold_filters
from cactus_export.graphs import ensemble_graph, scnn_graph
from cactus_export.weights import Net, Weights
from cactus_training import crbm, examples, slfn
from cactus_training.footage import Reel, count_stills
from cactus_training.gaps import filled_in
from cactus_training.rehearsal import join
from cactus_training.scnn import Learner, new_net
from cactus_training.states import States, tracked_states
from cactus_training.takes import Take, plan_approaches, plan_replays, plan_takes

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
Piece = TypeVar("Piece")
Result = TypeVar("Result")


class Learned(NamedTuple):
    weights: Weights
    trial: Model
    """The model as it was before it saw the held-out footage."""
    patches: Array
    """Some of the S-CNN's inputs."""


def _gather(work: Callable[[Piece], Result], pieces: list[Piece], description: str) -> list[Result]:
    """Each piece has its own seed and its own tracker, so the threads change nothing."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
    try:
        return list(progress(pool.map(work, pieces), description, len(pieces), "take"))
    finally:
        pool.shutdown(cancel_futures=True)


class _Course:
    """The steps of one training, and the model that they have made so far."""

    def __init__(
        self,
        reels: list[Reel],
        labels: tuple[str, ...],
        sizing: Sizing,
        parameters: Parameters,
        seed: int,
        effort: Effort,
    ) -> None:
        self.rng, self.effort = np.random.default_rng(seed), effort
        growth = np.clip((count_stills(reels) / BASE_FRAMES) ** 0.5, 1, MOST_GROWTH)
        self.frames, self.steps = round(effort.frames * growth), round(effort.steps * growth)
        crops, self.whitening = crbm.whitened_crops(reels, self.rng)
        self.filters = crbm.learn_filters(crops, FILTER_COUNT, FILTER_SIDE, self.rng)
        alone, folded = (
            msgspec.structs.replace(parameters, ensemble=False),
            fold_filters(self.whitening, self.filters, GAIN),
        )
        self.model = Model(labels, alone, folded, sizing.anchor_array(), untrained, untrained)

    def cut_patches(self, takes: list[Take], per_frame: float) -> None:
        jittered = partial(examples.jittered_examples, self.model, per_frame=per_frame, rough=self.effort.rough)
        self.known = join(_gather(jittered, takes, "Cutting patches"))
        net = new_net(self.known.patches, self.model.parameters.grid, len(self.model.labels), self.rng)
        self.learner = Learner(net, self.effort.restraint, self.rng)

    def fit(self, share: float, rates: tuple[float, float], description: str, held: bool = False) -> Net:
        self.learner.fit(self.known, round(share * self.steps), rates, description, held)
        net = self.learner.net(self.known.patches)
        self.model = replace(self.model, scnn=Network(scnn_graph(net, len(self.model.labels))))
        return net

    def find_mistakes(self, takes: list[Take], with_states: bool = False) -> list[States]:
        tracked = partial(examples.tracked_examples, self.model, share=0.6, with_states=with_states)
        found = _gather(tracked, takes, "Finding its mistakes")
        self.known = join([self.known, *(mistakes for mistakes, _ in found)])
        return [part for _, states in found for part in states if len(part.classes)]


def fill_gaps(
    reels: list[Reel], labels: tuple[str, ...], sizing: Sizing, parameters: Parameters, seed: int, effort: Effort
) -> list[Reel]:
    """A first S-CNN learns from the labelled frames alone, and labels those between them."""
    if all(reel.labelled for reel in reels):
        return reels
    with threadpool_limits(1):
        course = _Course(reels, labels, sizing, parameters, seed, effort)
        takes = plan_approaches(reels, course.frames, course.rng)
        shown = sum(take.reel.stills[at].labelled for take in takes for at in take.frames)
        course.cut_patches(takes, effort.examples / 2 / shown)
        course.fit(0.4, (1, 0), "Learning from the labelled frames")
        return _gather(partial(filled_in, course.model), reels, "Labelling those between")


def learn(
    reels: list[Reel], labels: tuple[str, ...], sizing: Sizing, parameters: Parameters, seed: int, effort: Effort
) -> Learned:
    with threadpool_limits(1):  # more would make the sums depend on the machine's cores
        course = _Course(reels, labels, sizing, parameters, seed, effort)
        frames, rng = course.frames, course.rng
        course.cut_patches(plan_takes(reels, frames, rng), effort.examples / effort.frames)
        course.fit(0.4, (1, 0.4), "Training the S-CNN")
        early = course.find_mistakes(plan_takes(reels, frames // 2, rng), with_states=True)
        course.fit(0.2, (0.6, 0), "Training it on them")
        trial = course.model
        if early:
            ensemble = Network(ensemble_graph(*slfn.fit_ensemble(join(early), len(labels), rng)))
            trial = replace(trial, parameters=parameters, ensemble=ensemble)

        course.fit(0.25, (0.7, 0.35), "Training it on all the footage", held=True)
        course.find_mistakes(plan_replays(reels, frames // 4, rng) + plan_takes(reels, frames // 4, rng))
        scnn = course.fit(0.25, (0.35, 0), "Training it on its last mistakes", held=True)
        takes = plan_takes(reels, frames // 2, rng)
        states = join(_gather(partial(tracked_states, course.model), takes, "Training the SLFNs"))
        slfns = slfn.fit_ensemble(states, len(labels), rng)
    origin: dict[str, str | int] = {"seed": seed, "frames": count_stills(reels)}
    weights = Weights(labels, parameters, sizing, course.whitening, course.filters, GAIN, scnn, *slfns, origin)
    return Learned(weights, trial, rng.choice(course.known.patches, 2000))


def untrained(*_: np.ndarray) -> np.ndarray:
    raise RuntimeError("this network is not trained yet")

"""The float reference in the shape of `cactus_edge.stages.Stages`, so that the tracker's own policy runs over it."""

from collections.abc import Iterator

import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.model import Model
from cactus_edge.state import State
from cactus_export.weights import Weights
from cactus_sim.reference import following, naming, published, seeing
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.sef import Sef


class FloatStages:
    """`Tracker(bundle, stages=functools.partial(float_stages(weights), weights))` tracks in float."""

    def __init__(
        self, weights: Weights, model: Model, state: State, threads: int = 1, book: Ledger | None = None
    ) -> None:
        self.weights, self.parameters, self.book = weights, model.parameters, book or Ledger(state)
        self.facts, self.p = state.scene.facts, model.parameters.record()
        following.set_priors(self.book, self.parameters)

    def _awake(self) -> Iterator[Sef]:
        return (Sef(self.book, self.parameters, k) for k in self.book.state.sefs.awake[: self.facts["awake"]])

    def steady(self, canvas: Canvas) -> None:
        seeing.steady(self.book, canvas)

    def subtract_background(self) -> None:
        seeing.subtract_background(self.book, self.parameters)

    def draw_features(self) -> None:
        seeing.draw_features(self.book, self.weights)

    def predict(self) -> None:
        for sef in self._awake():
            following.predict(sef)

    def locate(self) -> None:
        for sef in self._awake():
            following.locate(sef)

    def cut_patches(self) -> None:
        seeing.cut_patches(self.book, self.parameters)

    def answer(self) -> None:
        """A whole network has no useful bound, so `cactus verify` takes the graphs layer by layer."""
        rows = np.s_[self.facts["answered"] : self.facts["asked"]]
        scores = naming.scnn_scores(self.weights, self.book.get("questions.patches", rows))
        self.book.put("questions.scores", rows, scores, None)
        for index in range(rows.start, rows.stop):
            self._read_answer(index)
        self.facts["answered"] = self.facts["asked"]

    def _read_answer(self, index: int) -> None:
        naming.read_answer(self.book, index)

    def learn(self) -> None:
        for sef in self._awake():
            following.learn(sef)

    def describe(self) -> None:
        for index, sef in enumerate(self._awake()):
            naming.describe(sef, index, naming.state_variables(sef))

    def classify(self) -> None:
        rows = np.s_[: self.facts["awake"]]
        inputs = (self.book.get(f"questions.{name}", rows) for name in ("traits", "shapes"))
        self.book.put("questions.verdicts", rows, naming.ensemble_scores(self.weights, *inputs), None)
        for index, sef in enumerate(self._awake()):
            naming.read_verdict(sef, index)


class PaperFloatStages(FloatStages):
    """The same for `cactus_edge.paper.stages.PaperStages`."""

    def start(self) -> None:
        for sef in self._awake():
            published.start(sef)

    def whiten(self, canvas: Canvas) -> None:
        published.take_frame(self.book, canvas, self.parameters, self.weights.filters.shape[1])
        published.whiten(self.book, canvas, self.weights.whitening)

    def draw_features(self) -> None:
        published.draw_maps(self.book, self.parameters, self.weights)

    def select(self) -> None:
        for sef in self._awake():
            published.select(sef)

    def locate(self) -> None:
        for sef in self._awake():
            published.locate(sef)

    def learn(self) -> None:
        for sef in self._awake():
            published.learn(sef)

    def cut_patches(self) -> None:
        published.cut_patches(self.book, self.parameters, self.weights)

    def _read_answer(self, index: int) -> None:
        naming.read_opinion(self.book, index, self.book.get("questions.scores", index))

    def describe(self) -> None:
        for sef in self._awake():
            naming.describe(sef, sef.k, published.state_variables(sef))


def float_stages(weights: Weights) -> type[FloatStages]:
    return PaperFloatStages if weights.parameters.paper else FloatStages

"""The float reference in the shape of `cactus_edge.stages.Stages`, so that the tracker's own policy runs over it."""

from collections.abc import Iterator

import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.model import Model
from cactus_edge.state import State
from cactus_export.weights import Weights
from cactus_sim.reference import following, naming, seeing
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.sef import Sef


class FloatStages:
    """`Tracker(bundle, stages=functools.partial(FloatStages, weights))` tracks in float."""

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
            naming.read_answer(self.book, index)
        self.facts["answered"] = self.facts["asked"]

    def learn(self) -> None:
        for sef in self._awake():
            following.learn(sef)

    def describe(self) -> None:
        for index, sef in enumerate(self._awake()):
            naming.describe(sef, index)

    def classify(self) -> None:
        rows = np.s_[: self.facts["awake"]]
        inputs = (self.book.get(f"questions.{name}", rows) for name in ("traits", "shapes"))
        self.book.put("questions.verdicts", rows, naming.ensemble_scores(self.weights, *inputs), None)
        for index, sef in enumerate(self._awake()):
            naming.read_verdict(sef, index)

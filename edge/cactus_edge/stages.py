"""The arithmetic of a frame, as one object. The simulator puts its float reference in this one's place."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cactus_edge.canvas import Canvas
from cactus_edge.kernels import background, features, learn, locate, opinions, patches, predict, steady
from cactus_edge.model import Model
from cactus_edge.state import State, new_scratch

SHARED_FROM = 24
"""SEFs or questions below which waking another thread costs more than it saves."""


class Stages:
    """Each stage reads only what earlier stages wrote, and writes its own rows, so threads cannot change a result."""

    def __init__(self, model: Model, state: State, threads: int = 1) -> None:
        self.model, self.state, self.facts, self.p = model, state, state.scene.facts, model.parameters.record()
        self._scratch = [new_scratch(self.facts, model.parameters) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads - 1, "cactus") if threads > 1 else None
        predict.set_priors(state.priors, self.p)

    def _share(self, jobs: int, stage: Callable[..., None], *arguments: Any) -> None:
        if self._pool is None or jobs < SHARED_FROM:
            return stage(*arguments, self._scratch[0], 0, 1)
        workers = len(self._scratch)
        others = [self._pool.submit(stage, *arguments, self._scratch[at], at, workers) for at in range(1, workers)]
        stage(*arguments, self._scratch[0], 0, workers)
        for other in others:
            other.result()

    def steady(self, canvas: Canvas) -> None:
        steady.steady(self.state.scene, canvas.luma, canvas.chroma)

    def subtract_background(self) -> None:
        background.subtract_background(self.state.scene, self.p, self._scratch[0])

    def draw_features(self) -> None:
        self._share(self.facts["awake"], features.draw_tiles, self.state.scene, self.state.features)

    def predict(self) -> None:
        self._share(self.facts["awake"], predict.predict, self.facts, self.state.sefs, self.state.priors, self.p)

    def locate(self) -> None:
        state = self.state
        self._share(self.facts["awake"], locate.locate, self.facts, state.features, state.sefs, state.priors, self.p)

    def cut_patches(self) -> None:
        state, count = self.state, self.facts["asked"] - self.facts["answered"]
        self._share(count, patches.cut_patches, self.facts, state.features, self.p, state.sefs.rows, state.questions)

    def answer(self) -> None:
        """The S-CNN, on the open questions."""
        questions = self.state.questions
        scores = self.model.scnn(questions.patches[self.facts["answered"] : self.facts["asked"]])
        opinions.read_answers(self.facts, questions, scores)

    def learn(self) -> None:
        state = self.state
        self._share(
            self.facts["awake"],
            learn.learn,
            self.facts,
            state.features,
            state.sefs,
            state.priors,
            state.questions,
            self.p,
        )

    def describe(self) -> None:
        opinions.describe(self.facts, self.state.sefs, self.state.questions, self._scratch[0])

    def classify(self) -> None:
        """The SLFN ensemble, on the awake SEFs."""
        questions, awake = self.state.questions, self.facts["awake"]
        scores = self.model.ensemble(questions.traits[:awake], questions.shapes[:awake])
        opinions.read_verdicts(self.facts, self.state.sefs, questions, scores, self._scratch[0])

"""The arithmetic of a frame, as one object. The simulator puts its float reference in this one's place."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from cactus_edge.canvas import Canvas
from cactus_edge.kernels import background, features, learn, locate, opinions, patches, predict, steady
from cactus_edge.kernels.compiler import bind
from cactus_edge.model import Model
from cactus_edge.state import State, new_scratch

NAMES = "steady subtract_background draw_features predict locate cut_patches answer learn describe classify".split()


class Stages:
    """Each stage reads only what earlier stages wrote, and writes its own rows, so threads cannot change a result."""

    names = NAMES
    shared_from = 24
    """Awake SEFs below which waking another thread costs more than it saves."""

    def __init__(self, model: Model, state: State, threads: int = 1) -> None:
        scene, maps, _, sefs, priors, questions = self.state = state
        self.model, self.facts, self.p = _, facts, p = model, scene.facts, model.parameters.record()
        self._scratch = [new_scratch(facts, model.parameters) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads, "cactus")
        bind(predict.set_priors, priors, p)()
        self._steady = bind(steady.steady, scene, pictures=(2, 3))
        self._subtract_background = bind(background.subtract_background, scene, p)
        self._draw_features = self._shared(features.draw_tiles, scene, maps)
        self._predict = self._shared(predict.predict, facts, sefs, priors, p)
        self._locate = self._shared(locate.locate, facts, maps, sefs, priors, p)
        self._cut_patches = self._shared(patches.cut_patches, facts, maps, p, sefs.rows, questions)
        self._read_answers = bind(opinions.read_answers, facts, questions)
        self._learn = self._shared(learn.learn, facts, maps, sefs, priors, questions, p)
        self._describe = bind(opinions.describe, facts, sefs, questions, self._scratch[0])
        self._read_verdicts = bind(opinions.read_verdicts, facts, sefs, questions, self._scratch[0])

    def _shared(self, stage: Callable[..., None], *arguments: Any) -> Callable[[], None]:
        alone, facts, pool = bind(stage, *arguments, self._scratch[0], 0, 1), self.facts, self._pool
        if len(self._scratch) == 1:
            return alone
        own, *rest = (bind(stage, *arguments, room, at, len(self._scratch)) for at, room in enumerate(self._scratch))

        shared_from, process = self.shared_from, os.getpid()

        def together() -> None:
            if facts["awake"] < shared_from or os.getpid() != process:  # a fork has none of the pool's threads
                return alone()
            others = [pool.submit(part) for part in rest]
            own()
            for other in others:
                other.result()

        return together

    def steady(self, canvas: Canvas) -> None:
        self._steady(*canvas)

    def subtract_background(self) -> None:
        self._subtract_background()

    def draw_features(self) -> None:
        self._draw_features()

    def predict(self) -> None:
        self._predict()

    def locate(self) -> None:
        self._locate()

    def cut_patches(self) -> None:
        self._cut_patches()

    def answer(self) -> None:
        """The S-CNN, on the open questions."""
        questions, rows = self.state.questions, slice(self.facts["answered"], self.facts["asked"])
        questions.scores[rows] = self.model.scnn(questions.patches[rows])
        self._read_answers()

    def learn(self) -> None:
        self._learn()

    def describe(self) -> None:
        self._describe()

    def classify(self) -> None:
        """The SLFN ensemble, on the awake SEFs."""
        questions, rows = self.state.questions, slice(self.facts["awake"])
        questions.verdicts[rows] = self.model.ensemble(questions.traits[rows], questions.shapes[rows])
        self._read_verdicts()


def watched(kind: Any, watch: Callable[[Any, str, Callable[[], None]], None]) -> Any:
    """Stages of that kind, each run by `watch(stages, name, run)`."""

    class Watched(kind):
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            for name in self.names:
                setattr(self, name, partial(self._run, name, getattr(self, name)))

        def _run(self, name: str, stage: Callable[..., None], *arguments: Any) -> None:
            watch(self, name, partial(stage, *arguments))

    return Watched

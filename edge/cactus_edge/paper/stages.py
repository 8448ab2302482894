"""The arithmetic of a frame as published. Prediction and the ensemble's verdict are the edge preset's own kernels."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.kernels import opinions, predict
from cactus_edge.kernels.compiler import bind
from cactus_edge.model import Model
from cactus_edge.paper import features, patches, what, where
from cactus_edge.paper.state import scratch_for
from cactus_edge.stages import Stages
from cactus_edge.state import State

NAMES = "start whiten draw_features select predict locate learn cut_patches answer describe classify".split()


class PaperStages(Stages):
    names = NAMES

    def __init__(self, model: Model, state: State, threads: int = 1) -> None:
        scene, maps, _, sefs, priors, questions = self.state = state
        self.model, self.facts, self.p = _, facts, p = model, scene.facts, model.parameters.record()
        self._scratch = [scratch_for(state, model.parameters) for _ in range(threads)]
        self._pool = ThreadPoolExecutor(threads, "cactus")
        bind(predict.set_priors, priors, p)()
        self._start = bind(where.start, facts, sefs, priors, p)
        self._luma, whitening = np.zeros_like(scene.history), model.filters[-1].astype(np.int32)
        self._whiten = bind(features.whiten, scene, maps, self._luma, whitening, p, self._scratch[0])
        self._draw_features = self._shared(features.draw_maps, scene, maps, p)
        self._select = self._shared(where.select, facts, maps, sefs, p)
        self._predict = self._shared(predict.predict, facts, sefs, priors, p)
        self._locate = self._shared(where.locate, facts, sefs, priors, p)
        self._learn = self._shared(where.learn, facts, sefs, p)
        self._cut_patches = self._shared(patches.cut_patches, maps, questions.rows, questions.patches, p)
        self._read_answers = bind(what.read_answers, facts, questions)
        self._describe = bind(what.describe, facts, sefs, questions, self._scratch[0])
        self._read_verdicts = bind(opinions.read_verdicts, facts, sefs, questions, self._scratch[0])

    def start(self) -> None:
        self._start()

    def whiten(self, canvas: Canvas) -> None:
        self._luma[...] = canvas.luma
        self._whiten()

    def select(self) -> None:
        self._select()

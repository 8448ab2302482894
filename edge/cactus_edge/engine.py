"""One canvas through the whole system, as in the paper's Figure 1."""

from math import isqrt

import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.handover import hand_over
from cactus_edge.kernels.compiler import bind
from cactus_edge.kernels.features import choose_tiles
from cactus_edge.model import Model
from cactus_edge.parameters import Parameters
from cactus_edge.policy import asking, clock, lifecycle, recruiting, report, search, shake, upsets
from cactus_edge.stages import Stages
from cactus_edge.state import Array, new_scratch, new_state

MOST_DOZED = 4
"""Frames in a row."""


class Engine:
    """The policy, written once, over stages that can be replaced."""

    integer_stages: type[Stages] = Stages

    def step(self, canvas: Canvas, elapsed: int) -> None:
        self.see(canvas, elapsed)
        self.where()
        self.what()

    def see(self, canvas: Canvas, elapsed: int) -> None:
        self._keep_time(elapsed)
        self._guard()
        self._find_shake(canvas.luma)
        self.stages.steady(canvas)
        self._meet_upsets()
        self.stages.subtract_background()
        self._choose_tiles()
        self._wake()
        self.stages.draw_features()

    def where(self) -> None:
        if self.facts["awake"]:
            self.stages.predict()
            self.stages.locate()

    def what(self) -> None:
        self.ask()
        self._answer()
        self._ask_again()
        self._answer()
        self._recruit()
        if not self.facts["awake"]:
            return
        self.stages.learn()
        self._keep_records()
        self.stages.describe()
        if self.parameters.ensemble:
            self.stages.classify()
        self._judge()

    def __init__(
        self, model: Model, width: int, height: int, period: int, threads: int = 1, stages: type[Stages] | None = None
    ) -> None:
        """`period` is the usual time between frames, in microseconds."""
        self.state = new_state(width, height, model.parameters, model.filters, model.anchors, len(model.labels))
        self.stages = (stages or self.integer_stages)(model, self.state, threads)
        self.parameters, self.period = model.parameters, period
        scene, features, sites, sefs, _, questions = self.state
        self.facts, self.p = facts, p = scene.facts, self.stages.p
        self._longest_gap, self._velocity_cell = int(p["longest_gap"]), int(p["velocity_cell"])
        self._table = np.zeros((len(sefs.rows), report.COLUMNS), np.int64)
        self._guard = bind(clock.guard, scene, sefs.rows)
        self._find_shake = bind(shake.find_shake, scene, pictures=(2,))
        self._meet_upsets = bind(upsets.meet_upsets, scene, new_scratch(facts, model.parameters))
        self._choose_tiles = bind(choose_tiles, scene, features, p)
        self._wake = bind(clock.wake, scene, features, sefs)
        self._survey = bind(search.survey_sites, facts, features, sefs.rows, sites, p)
        self._ask = bind(asking.ask, facts, sefs, sites, questions, p)
        self._ask_again = bind(asking.ask_again, facts, sefs, questions, p)
        self._recruit = bind(recruiting.recruit, facts, sefs, questions, p)
        self._keep_records = bind(lifecycle.keep_records, facts, sefs, p)
        self._judge = bind(lifecycle.judge, facts, sefs, questions, p)
        self._report = bind(report.report, facts, sefs.rows, p, self._table)

    def take_over(self, old: "Engine") -> None:
        """Go on from an engine whose canvas had another size."""
        hand_over(old.state, self.state)

    @property
    def busy(self) -> bool:
        return bool(self.facts["stirred"] or self.facts["awake"])

    def dozes(self, elapsed: int) -> bool:
        """Whether to pass over a frame, since the last showed a still scene and is fresh."""
        facts = self.facts
        if self.busy or facts["settled"] < asking.EAGER:
            return False
        if (dozed := facts["dozed"] + elapsed) >= 1000 * self.parameters.doze_ms or dozed > MOST_DOZED * self.period:
            return False
        facts["dozed"] = dozed
        return True

    def reported(self) -> Array:
        """A row for each track; the next call overwrites them."""
        return self._table[: self._report()]

    def ask(self) -> None:
        self._survey()
        self._ask()

    def _answer(self) -> None:
        if self.facts["asked"] > self.facts["answered"]:
            self.stages.cut_patches()
            self.stages.answer()

    def _keep_time(self, elapsed: int) -> None:
        facts, period = self.facts, self.period
        elapsed = min(max(elapsed + int(facts["dozed"]), period // 8, 1), self._longest_gap * period >> 12)
        facts["elapsed"], facts["gap"], facts["dozed"] = elapsed, (elapsed << 12) // period, 0
        facts["velocity_cell"] = self._velocity_cell * isqrt(min(max(period, 15_000), 100_000) * 10) // 1000


def engine_type(parameters: Parameters) -> type[Engine]:
    if not parameters.paper:
        return Engine
    from cactus_edge.paper.engine import PaperEngine

    return PaperEngine

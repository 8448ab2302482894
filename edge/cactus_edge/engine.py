"""One canvas through the whole system, as in the paper's Figure 1."""

from math import isqrt

from cactus_edge.canvas import Canvas
from cactus_edge.kernels.features import choose_tiles
from cactus_edge.model import Model
from cactus_edge.policy import asking, clock, lifecycle, recruiting, search
from cactus_edge.stages import Stages
from cactus_edge.state import new_state


class Engine:
    """The policy, written once, over stages that can be replaced."""

    def __init__(
        self, model: Model, width: int, height: int, period: int, threads: int = 1, stages: type[Stages] = Stages
    ) -> None:
        """`period` is the usual time between frames, in microseconds."""
        state = new_state(width, height, model.parameters, model.filters, model.anchors, len(model.labels))
        self.stages = stages(model, state, threads)
        self.state, self.facts, self.p = self.stages.state, self.stages.facts, self.stages.p
        self.period = period
        self._longest_gap, self._velocity_cell = int(self.p["longest_gap"]), int(self.p["velocity_cell"])

    def step(self, canvas: Canvas, elapsed: int) -> None:
        self.see(canvas, elapsed)
        self.where()
        self.what()

    def see(self, canvas: Canvas, elapsed: int) -> None:
        stages, (scene, features, _, sefs, _, _) = self.stages, self.state
        elapsed = min(max(elapsed, self.period // 8, 1), self._longest_gap * self.period >> 12)
        self.facts["elapsed"], self.facts["gap"] = elapsed, (elapsed << 12) // self.period
        self.facts["velocity_cell"] = self._velocity_cell * isqrt(min(max(self.period, 15_000), 100_000) * 10) // 1000
        clock.guard(scene, sefs)
        stages.steady(canvas)
        stages.subtract_background()
        choose_tiles(scene, features, self.p)
        clock.wake(scene, features, sefs)
        stages.draw_features()

    def where(self) -> None:
        if self.facts["awake"]:
            self.stages.predict()
            self.stages.locate()

    def what(self) -> None:
        stages, facts, p, (_, features, sites, sefs, _, questions) = self.stages, self.facts, self.p, self.state
        asking.ask(facts, sefs, sites, search.survey_sites(facts, features, sefs, sites, p), questions, p)
        self._answer()
        asking.ask_again(facts, sefs, questions, p)
        self._answer()
        recruiting.recruit(facts, sefs, questions, p)
        if not facts["awake"]:
            return
        stages.learn()
        lifecycle.keep_records(facts, sefs, p)
        stages.describe()
        if p["ensemble"]:
            stages.classify()
        lifecycle.judge(facts, sefs, questions, p)

    def _answer(self) -> None:
        if self.facts["asked"] > self.facts["answered"]:
            self.stages.cut_patches()
            self.stages.answer()

"""The paper's Figure 1 with no policy: every SEF works in every frame, and what does not feed back to where."""

import numpy as np

from cactus_edge.canvas import Canvas
from cactus_edge.engine import Engine
from cactus_edge.kernels.compiler import bind
from cactus_edge.kernels.fixed import ONE
from cactus_edge.model import Model
from cactus_edge.paper.stages import PaperStages
from cactus_edge.paper.state import new_state
from cactus_edge.policy import report
from cactus_edge.stages import Stages
from cactus_edge.state import CONFIRMED


class PaperEngine(Engine):
    integer_stages = PaperStages
    stages: PaperStages

    def see(self, canvas: Canvas, elapsed: int) -> None:
        self.facts["elapsed"] = min(elapsed, 1000 * self.parameters.history_ms)
        if not self.facts["frames"]:
            self._enlist()
            self.stages.start()
        self.stages.whiten(canvas)
        self.stages.draw_features()

    def where(self) -> None:
        self.stages.select()
        self.stages.predict()
        self.stages.locate()
        self.stages.learn()

    def what(self) -> None:
        self.ask()
        self._answer()
        self.stages.describe()
        if self.parameters.ensemble:
            self.stages.classify()
        self._name()

    def __init__(
        self, model: Model, width: int, height: int, period: int, threads: int = 1, stages: type[Stages] | None = None
    ) -> None:
        self.state = new_state(width, height, model.parameters, model.filters, len(model.labels))
        self.stages = (stages or self.integer_stages)(model, self.state, threads)  # type: ignore[assignment]
        self.parameters, self.period = model.parameters, period
        self.facts, self.p = facts, p = self.state.scene.facts, self.stages.p
        facts["gap"] = facts["velocity_cell"] = ONE
        self._table = np.zeros((model.parameters.sefs, report.COLUMNS), np.int64)
        self._report = bind(report.report, facts, self.state.sefs.rows, p, self._table)

    def take_over(self, old: Engine) -> None:
        """A cell is a pixel, so on another canvas the SEFs start again, under new ids."""
        self.facts["last_id"] = old.facts["last_id"]

    def dozes(self, elapsed: int) -> bool:
        return False

    def ask(self) -> None:
        sefs, questions = self.state.sefs.rows, self.state.questions.rows
        questions["x"], questions["y"] = sefs["seen_x"], sefs["seen_y"]
        self.facts["answered"], self.facts["asked"] = 0, len(sefs)

    def _enlist(self) -> None:
        sefs, rows = self.state.sefs, self.state.sefs.rows
        sefs.awake[:] = rows["question"] = self.state.questions.rows["sef"] = np.arange(len(rows))
        rows["status"], rows["seen"], rows["id"] = CONFIRMED, 1, self.facts["last_id"] + 1 + sefs.awake
        self.facts["awake"], self.facts["last_id"] = len(rows), rows["id"][-1]

    def _name(self) -> None:
        """Each frame's class is that of the highest verdict."""
        rows, verdicts = self.state.sefs.rows, self.state.questions.opinions
        rows["label"], rows["confidence"] = verdicts.argmax(1), verdicts.max(1)
        rows["reported"] = (rows["label"] < self.facts["classes"]) | bool(self.facts["everything"])

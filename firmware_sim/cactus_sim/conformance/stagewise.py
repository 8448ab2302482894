"""Check 1: from the same state and input, each integer stage is within its bound of the float reference."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from cactus_edge.bundle import Bundle
from cactus_edge.engine import engine_type
from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import Options
from cactus_edge.model import Model
from cactus_edge.replay import tracker_for
from cactus_edge.stages import Stages
from cactus_edge.state import SLFNS, Array, State
from cactus_edge.tracker import CLUTTER_LABEL
from cactus_export.weights import Weights
from cactus_sim.conformance.findings import Findings
from cactus_sim.conformance.layers import GraphCheck, graph_checks
from cactus_sim.reference import naming, what
from cactus_sim.reference.ledger import Index, Ledger, steps
from cactus_sim.reference.stages import float_stages


def copy_of(state: State) -> State:
    return State._make(type(part)._make(array.copy() for array in part) for part in state)


class CheckingLedger(Ledger):
    """Compares each result with the kernel's and goes on from the kernel's, so that no error is counted twice."""

    def __init__(self, after: State, findings: Findings) -> None:
        super().__init__(copy_of(after))
        self.after, self.findings, self.stage, self.place = Ledger(after), findings, "set_priors", ""

    def catch_up(self) -> None:
        for mine, theirs in zip(self.state, self.after.state, strict=True):
            for target, source in zip(mine, theirs, strict=True):
                if isinstance(target, np.void):
                    for name in target.dtype.names or ():
                        target[name] = source[name]
                else:
                    target[...] = source

    def _place(self, name: str, index: Index) -> str:
        row = index[0] if isinstance(index, tuple) else index
        if not isinstance(row, int | np.integer):
            return ""
        if name.startswith("questions."):
            awake = self.stage == "describe"
            row = self.state.sefs.awake[row] if awake else self.state.questions.rows["sef"][row]
        return f"SEF {row}" if row >= 0 else "a glance"

    def put(self, name: str, index: Index, value: Any, bound: Any, turn: float = 0) -> Any:
        theirs, self.place = np.asarray(self.after.array(name)[index]), self._place(name, index)
        self.array(name)[index], limits = theirs, np.iinfo(theirs.dtype)
        if bound is not None:
            exact = np.multiply(value, steps(name), dtype=float)
            saturated = 0
            if exact.min(initial=0) < limits.min or exact.max(initial=0) > limits.max:
                saturated = int(((exact >= limits.max + 1) | (exact <= limits.min - 1)).sum())
                exact = exact.clip(limits.min, limits.max)
            error = theirs.reshape(exact.shape) - exact
            error = (error + turn * steps(name) / 2) % (turn * steps(name)) - turn * steps(name) / 2 if turn else error
            self.findings.compare(self.stage, name, np.asarray(error), np.multiply(bound, steps(name)), self.place)
            self.findings.note_range(self.stage, saturated, abs(theirs).max(initial=0), int(limits.max).bit_length())
        return np.reshape(self.get(name, index), np.shape(value))

    def choose(self, name: str, mine: Any, theirs: Callable[[Ledger], Any], regret: Callable[[Any], Any]) -> Any:
        choice = theirs(self.after)
        if regret(choice) > 1:
            self.findings.fault(self.stage, self.place, f"the {name} is {choice}, and the reference has {mine}")
        return choice

    def unexplained(self) -> list[str]:
        """The arrays that the kernel has changed and the reference has not."""
        return [
            f"{part}.{name}"
            for (part, mine), theirs in zip(self.state._asdict().items(), self.after.state, strict=True)
            for name, one, other in zip(mine._fields, mine, theirs, strict=True)
            if one.tobytes() != other.tobytes()
        ]


class CheckedStages:
    """Runs each integer stage, then the reference from the state as it was."""

    def __init__(
        self,
        weights: Weights,
        graphs: tuple[GraphCheck, GraphCheck],
        integer: Callable[..., Stages],
        model: Model,
        state: State,
        threads: int,
    ) -> None:
        self.weights, self.graphs, self.state, self.findings = weights, graphs, state, graphs[0].findings
        self.integer, self.book = integer(model, state, threads), CheckingLedger(state, self.findings)
        self.reference, self.p = float_stages(weights)(weights, model, self.book.state, book=self.book), self.integer.p
        for name in self.integer.names:
            setattr(self, name, partial(self._run, name))

    def _run(self, stage: str, *arguments: Any) -> None:
        facts, questions = self.state.scene.facts, self.state.questions
        open_rows, awake = np.s_[facts["answered"] : facts["asked"]], np.s_[: facts["awake"]]
        self.book.catch_up()
        self.book.stage = stage
        getattr(self.integer, stage)(*arguments)
        try:
            getattr(self.reference, stage)(*arguments)
        except (ArithmeticError, IndexError, ValueError) as error:
            self.findings.fault(stage, self.book.place, f"the reference cannot go on from the kernel's result: {error}")
        for name in self.book.unexplained():
            self.findings.fault(stage, "", f"{name} was changed where the reference leaves it")
        if stage == "answer":
            self._check_scnn(
                questions.patches[open_rows], questions.scores[open_rows], questions.rows["sef"][open_rows]
            )
        elif stage == "classify":
            inputs = [questions.traits[awake], questions.shapes[awake]]
            self._check_ensemble(inputs, questions.verdicts[awake], self.state.sefs.awake[awake])

    def _check_scnn(self, patches: Array, scores: Array, sefs: Array) -> None:
        self.graphs[0].check([patches], scores, [f"SEF {k}" if k >= 0 else "a glance" for k in sefs])
        labels, exact = (*self.weights.labels, CLUTTER_LABEL), naming.scnn_scores(self.weights, patches)
        self.findings.note_decisions("S-CNN", labels, exact[:, : len(labels)], scores[:, : len(labels)])

    def _check_ensemble(self, inputs: list[Array], scores: Array, sefs: Array) -> None:
        self.graphs[1].check(inputs, scores, [f"SEF {k}" for k in sefs])
        both = naming.ensemble_scores(self.weights, *inputs), scores / steps("verdicts")
        exact, rounded = (what.ensemble(naming.NATS * bits.reshape(len(sefs), SLFNS, -1)) for bits in both)
        labels = (*self.weights.labels, CLUTTER_LABEL)
        self.findings.note_decisions("SLFN ensemble", labels, np.log2(exact.clip(1e-300)), rounded)


def check_stages(
    bundle: Bundle,
    weights: Weights,
    frames: Iterable[Frame],
    options: Options,
    integer: Callable[..., Stages] | None = None,
    tie: float = 0,
) -> Findings:
    """Stops after the first frame with a fault. Tests pass faulty stages as `integer`."""
    findings, integer = Findings(tie=tie), integer or engine_type(weights.parameters).integer_stages
    with threadpool_limits(1):
        graphs = graph_checks(weights, bundle.graphs[0].graph, bundle.graphs[1].graph, findings)
        tracker = tracker_for(bundle, options, stages=partial(CheckedStages, weights, graphs, integer))
        for frame in frames:
            findings.frame = frame.number
            tracker.update(frame.image, frame.seconds)
            if findings.faults:
                break
    return findings

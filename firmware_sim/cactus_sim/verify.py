"""The three checks, on one bundle and some frames."""

import hashlib
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from cactus_edge.bundle import Bundle
from cactus_edge.errors import CactusError
from cactus_edge.gaze.classifier import Classifier
from cactus_edge.media.recording import Options, Recording
from cactus_edge.media.sources import open_source
from cactus_edge.progress import progress
from cactus_edge.replay import record, tracker_for
from cactus_edge.self_test import run_self_test, self_test_recording
from cactus_edge.state import State
from cactus_edge.trace import trace
from cactus_export.self_test import FRAMES, drawn_frames
from cactus_export.weights import Weights, load_weights
from cactus_sim.conformance import bitwise, budget, emulation
from cactus_sim.conformance.stagewise import check_stages
from cactus_sim.gaze.conformance import check_gaze

THREADS = 3
DRAWN_TIE = 0.25
"""Bits. The self-test's shapes are of no class, and one can sit between two classes for frame after frame."""


@dataclass
class Check:
    name: str
    result: Literal["passed", "failed", "not run"] = "passed"
    faults: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=dict)

    def fail(self, faults: Sequence[str]) -> None:
        self.faults += faults
        self.result = "failed" if self.faults else self.result


def find_weights(bundle: Bundle, named: Path | None, usual: Sequence[Path]) -> Weights | None:
    """The weights that the bundle was exported from. A file that the user names must be those."""
    for path in [named] if named else filter(Path.is_file, usual):
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == bundle.manifest.weights_sha256:
                return load_weights(path)
    if named:
        raise CactusError(f"{named} is not the file of weights that the bundle was exported from")
    return None


def stage_by_stage(bundle: Bundle, weights: Weights | None, recording: Recording, tie: float) -> Check:
    check = Check("Stage by stage")
    if weights is None:
        return Check(check.name, "not run", notes=["it needs the float weights that training saved; see --weights"])
    with progress(recording, "Comparing with the reference", recording.count) as frames:
        findings = check_stages(bundle, weights, frames, recording.header.options, tie=tie)
    check.tables["stages"] = [{"stage": name} | asdict(found) for name, found in findings.stages.items()]
    check.tables["decisions"] = [
        {"network": network, "class": label, "decisions": count, "agreeing": findings.agreed[network, label] / count}
        for (network, label), count in sorted(findings.decided.items())
    ]
    check.fail(findings.all_faults())
    return check


def bit_for_bit(bundle: Bundle, path: Path, recording: Recording, file: Path, devices: Sequence[str]) -> Check:
    check, options = Check("Bit for bit"), recording.header.options
    usual = trace(bundle, recording, options)
    faults: dict[str, str | None] = {}
    try:
        run_self_test(bundle)
        faults["the bundle's self-test"] = None
    except CactusError as error:
        faults["the bundle's self-test"] = str(error)
    faults["a second run"] = bitwise.parting(usual, trace(bundle, recording, options))
    faults[f"{THREADS} threads"] = bitwise.parting(usual, trace(bundle, recording, options, THREADS))
    for device in (budget.DEVICES[name] for name in devices):
        with TemporaryDirectory() as packages:
            emulated = emulation.trace_on_arm(device.core, path, file, Path(packages))
        faults[f"an emulated {device.name}"] = bitwise.parting(usual, emulated)
    check.tables["runs"] = [{"run": name, "identical": fault is None} for name, fault in faults.items()]
    check.fail([f"{name}: {fault}" for name, fault in faults.items() if fault])
    return check


def within_budget(bundle: Bundle, state: State, path: Path, file: Path, devices: Sequence[str]) -> Check:
    """It must fit each device that is named, or with none named, at least one."""
    check, needs = Check("Within budget"), budget.measure(bundle, state, path, file)
    excesses = {name: needs.excesses(device) for name, device in budget.DEVICES.items()}
    check.tables["needs"] = [needs._asdict() | {"peak_bytes": needs.peak_bytes or "not measured"}]
    check.tables["devices"] = [
        {"device": budget.DEVICES[name].name, "fits": not over} for name, over in excesses.items()
    ]
    if bundle.manifest.parameters.paper and not devices:
        check.result, check.notes = "not run", ["the paper preset is for a workstation; --device holds it to a budget"]
        return check
    judged = devices or (list(excesses) if all(excesses.values()) else [])
    check.fail([f"{budget.DEVICES[name].name}: {excess}" for name in judged for excess in excesses[name]])
    return check


def verify(
    path: Path, bundle: Bundle, weights: Weights | None, source: Path | None, frames: range, devices: Sequence[str]
) -> list[Check]:
    """With no source, on the frames of the bundle's self-test."""
    opening = open_source(source, frames) if source else closing(self_test_recording(bundle))
    with TemporaryDirectory() as folder, opening as opened:
        recorded = opened if isinstance(opened, Recording) else None
        tracker = tracker_for(bundle, recorded.header.options if recorded else Options(opened.fps))
        file = Path(folder, "frames.rec")
        with record(tracker, file) as keep:
            for frame in opened:
                tracker.update(frame.image, frame.seconds)
                keep(frame)
        assert tracker.engine
        with closing(Recording(file, file)) as recording:
            checks = [
                stage_by_stage(bundle, weights, recording, 0 if source else DRAWN_TIE),
                bit_for_bit(bundle, path, recording, file, devices),
                within_budget(bundle, tracker.engine.state, path, file, devices),
            ]
    if source and recorded:
        with closing(Recording(source, source)) as whole:
            fault = bitwise.replay_fault(bundle, whole)
        checks[1].tables["runs"].append({"run": "the whole recording", "identical": fault is None})
        checks[1].fail([f"the recording: {fault}"] if fault else [])
    return checks


def verify_gaze(path: Path, source: Path | None, frames: range) -> list[Check]:
    """A gaze bundle's graph is float, so there is only the first check."""
    classifier, check = Classifier(path), Check("Stage by stage")
    with open_source(source, frames) if source else nullcontext(drawn_frames(FRAMES)) as opened:
        findings = check_gaze((frame.image for frame in opened), classifier)
    check.tables["stages"] = [{"stage": each.stage, "error": each.error, "bound": each.bound} for each in findings]
    faults = (each for each in findings if not each.passed)
    check.fail([f"frame {each.frame}, {each.stage}, target {each.target}: off by {each.error:.4g}" for each in faults])
    return [check]


def require_conformance(bundle: Bundle, weights: Weights) -> None:
    """What a bundle must pass before it is written."""
    check = stage_by_stage(bundle, weights, self_test_recording(bundle), DRAWN_TIE)
    if check.faults:
        raise CactusError(f"the bundle was not written, since it strays from the float reference: {check.faults[0]}")

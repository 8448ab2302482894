import json
import shutil
import zipfile
from functools import partial

import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import numpy_helper

from cactus_edge.archive import MANIFEST, checksums
from cactus_edge.bundle import BUILT_IN, ENSEMBLE, FILTER_BANK, SCNN, read_bundle
from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_edge.media.recording import Options
from cactus_edge.self_test import run_self_test, self_test_recording
from cactus_edge.stages import NAMES, Stages
from cactus_edge.trace import trace
from cactus_export import bundle as exporting
from cactus_export.weights import load_weights
from cactus_sim.conformance import budget
from cactus_sim.conformance.bitwise import parting
from cactus_sim.conformance.findings import Findings
from cactus_sim.conformance.stagewise import check_stages
from cactus_training.recipe import BUILT_IN_WEIGHTS


def cactus(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def report(*arguments):
    result = cactus("verify", *arguments, "--json")
    return result.exit_code, json.loads(result.stdout)["checks"]


def test_a_trained_bundle_passes_on_real_frames(pets, pets_bundle):
    code, (stages, bits, fits) = report(pets_bundle, pets / "video.mp4", "--frames", "401-440")
    assert (code, stages["result"], bits["result"], fits["result"]) == (0, "passed", "passed", "passed")
    compared = {row["stage"] for row in stages["tables"]["stages"] if row["values"] and row["worst"] > 0}
    assert compared >= {*NAMES, "S-CNN", "SLFN ensemble"}
    assert all(row["agreeing"] >= 0.99 for row in stages["tables"]["decisions"] if row["decisions"] > 200)
    assert all(row["fits"] for row in fits["tables"]["devices"])


def test_without_its_weights_the_first_check_is_not_run(pets_bundle, tmp_path):
    alone = shutil.copy(pets_bundle, tmp_path)
    result = cactus("verify", alone)
    assert result.exit_code == 0 and "1. Stage by stage: not run" in result.stdout
    result = cactus("verify", alone, "--weights", BUILT_IN_WEIGHTS)
    assert result.exit_code == 1 and "is not the file of weights" in result.stderr


def in_constant(chosen, change):
    """Alters the first constant of a graph that `chosen` picks from the nodes' second inputs."""

    def alter(content):
        model = onnx.load_from_string(content)
        name = [node.input[1] for node in model.graph.node if node.op_type == chosen[0]][chosen[1]]
        constant = next(each for each in model.graph.initializer if each.name == name)
        constant.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(constant).copy()), name))
        return model.SerializeToString()

    return alter


def flip_one(weights):
    weights.flat[np.flatnonzero(abs(weights) == 8)[0]] *= -1
    return weights


def transpose_filters(content):
    return np.frombuffer(content, "<i2").reshape(-1, 8, 8).transpose(0, 2, 1).tobytes()


FAULTS = {
    "a flipped weight": (SCNN, in_constant(("MatMulInteger", 2), flip_one), "S-CNN"),
    "a flipped weight of an SLFN": (ENSEMBLE, in_constant(("MatMulInteger", 1), flip_one), "SLFN ensemble"),
    "a wrong shift": (SCNN, in_constant(("Div", 1), lambda divisor: divisor * 2), "S-CNN"),
    "a swapped axis in the filters": (FILTER_BANK, transpose_filters, "frame 1, draw_features"),
    "a swapped axis in a graph": (SCNN, in_constant(("Gather", 1), lambda taps: taps % 5 * 5 + taps // 5), "S-CNN"),
    "an overflowing sum": (SCNN, in_constant(("Mul", 0), lambda factor: factor + (1 << 24)), "S-CNN"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_bundle_is_caught_though_its_checksums_are_right(fault, tmp_path):
    member, alter, named = FAULTS[fault]
    with zipfile.ZipFile(BUILT_IN) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members.pop(MANIFEST))
    members[member] = alter(members[member])
    manifest["sha256"] = checksums(members)
    exporting.write_zip(tmp_path / "bad.cactus", {MANIFEST: json.dumps(manifest).encode(), **members})

    with pytest.raises(CactusError, match="fails its self-test"):
        run_self_test(read_bundle(tmp_path / "bad.cactus"))
    result = cactus("verify", tmp_path / "bad.cactus")
    assert result.exit_code == 1
    assert "1. Stage by stage: failed" in result.stdout and named in result.stderr


class Faulty(Stages):
    """Spoils the last awake SEF's array after one stage."""

    def __init__(self, stage, name, spoil, *arguments):
        super().__init__(*arguments)

        def run():
            getattr(Stages, stage)(self)
            array = getattr(self.state.sefs, name)[self.state.sefs.awake[self.facts["awake"] - 1]]
            array[...] = spoil(array)

        setattr(self, stage, run)


def transposed(grid):
    return grid.reshape(round(len(grid) ** 0.5), -1).T.ravel()


@pytest.mark.parametrize(
    ("stage", "name", "spoil"),
    [
        ("predict", "predicted_image", lambda grid: grid >> 1),
        ("predict", "velocity", lambda grid: np.roll(grid, 1)),
        ("locate", "measured_position", transposed),
        ("locate", "attention", lambda grid: grid.astype(np.int8)),
        ("learn", "shape", lambda grid: grid * 0.95),
        ("learn", "look", lambda look: look[::-1]),
        ("learn", "detector", lambda tables: tables << 1),
    ],
)
def test_a_fault_in_a_kernel_is_caught_and_placed(stage, name, spoil):
    bundle = read_bundle(BUILT_IN)
    frames = self_test_recording(bundle)
    faulty = partial(Faulty, stage, name, spoil)
    faults = check_stages(bundle, load_weights(BUILT_IN_WEIGHTS), frames, frames.header.options, faulty).faults
    assert faults and f", {stage}, SEF " in faults[0] and f"sefs.{name} is off by" in faults[0]


def test_too_many_disagreeing_decisions_fail():
    findings, exact = Findings(), np.tile([1, 0], (1000, 1))
    findings.note_decisions("S-CNN", ("car", "clutter"), exact, np.r_[exact[:995], exact[:5, ::-1]])
    assert findings.all_faults() == []
    findings.note_decisions("S-CNN", ("car", "clutter"), exact[:, ::-1], np.r_[exact[:30], exact[30:, ::-1]])
    assert findings.all_faults() == ["S-CNN: only 970 of 1000 decisions for 'clutter' agree"]


def test_a_near_tie_is_excused_only_where_that_is_asked():
    near, clear, other = (np.tile(scores, (50, 1)) for scores in ([1, 0.9], [1, 0.5], [0, 1]))
    for tie, exact, fails in ((0, near, True), (0.25, near, False), (0.25, clear, True)):
        (findings := Findings(tie=tie)).note_decisions("S-CNN", ("car", "clutter"), exact, other)
        assert bool(findings.all_faults()) == fails


def test_frames_of_no_video_are_refused():
    result = cactus("verify", BUILT_IN, "--frames", "5-8")
    assert result.exit_code == 2 and "frames of a VIDEO" in result.stderr


def test_runs_that_part_are_placed():
    bundle = read_bundle(BUILT_IN)
    frames = list(self_test_recording(bundle))
    usual = trace(bundle, frames, Options(10, everything=True))
    frames[4].image[50, 50] ^= 128
    assert parting(usual, trace(bundle, frames, Options(10, everything=True))).startswith("frame 5, steady, the scene")
    assert parting(usual, usual[:-1]) == "the runs have different lengths"


def test_a_bundle_over_budget_fails():
    needs = budget.Needs(state_bytes=5e6, peak_bytes=400e6, work=700e6)
    assert [len(needs.excesses(device)) for device in budget.DEVICES.values()] == [2, 1, 0, 0]


def test_export_refuses_a_bundle_that_strays(tmp_path, monkeypatch):
    fold = exporting.fold_filters
    monkeypatch.setattr(exporting, "fold_filters", lambda *arguments: fold(*arguments) // 2)
    result = cactus("export", BUILT_IN_WEIGHTS, "-o", tmp_path / "out.cactus")
    assert result.exit_code == 1 and "strays from the float reference" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_recording_replays_to_the_same_tracks(pets, tmp_path):
    recording, first, second = (tmp_path / name for name in ("day.rec", "first.csv", "second.csv"))
    made = cactus(
        "track", pets / "video.mp4", "--frames", "11-40", "--object-size", 45, "-o", first, "--record", recording
    )
    assert made.exit_code == cactus("track", recording, "-o", second).exit_code == 0
    assert first.read_bytes() == second.read_bytes() and len(first.read_bytes().splitlines()) > 30
    code, checks = report(BUILT_IN, recording, "--frames", "11-14")
    assert code == 0 and {"run": "the whole recording", "identical": True} in checks[1]["tables"]["runs"]


def test_a_recording_made_with_another_bundle_fails(pets, pets_bundle, tmp_path):
    cactus("track", pets / "video.mp4", "--frames", "1-3", "--record", tmp_path / "day.rec")
    result = cactus("verify", pets_bundle, tmp_path / "day.rec")
    assert result.exit_code == 1 and "recorded with another bundle" in result.stderr

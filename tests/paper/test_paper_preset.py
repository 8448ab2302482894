import json
import os
import subprocess
import sys
import zipfile
from functools import partial
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import numpy_helper

from cactus_edge import Tracker
from cactus_edge.archive import MANIFEST
from cactus_edge.bundle import ENSEMBLE, SCNN, load_bundle
from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_edge.media.recording import Options
from cactus_edge.paper.preset import PAPER
from cactus_edge.paper.stages import NAMES, PaperStages
from cactus_edge.paper.state import new_state
from cactus_edge.self_test import self_test_recording
from cactus_export import bundle as exporting
from cactus_sim.conformance.stagewise import check_stages
from cactus_sim.scenes import street
from cactus_training.paper.recipe import Sizes


def cactus(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_state_has_the_published_sizes():
    bank = np.zeros((Sizes.filters + 1, Sizes.filter_side, Sizes.filter_side), np.int16)
    state = new_state(960, 540, PAPER, bank, classes=5)
    assert state.features.pyramid.size == 960 * 540 * 25
    assert (state.sefs.look.shape, state.sefs.chosen.shape) == ((112, 25, 64), (112, 6))
    assert (state.questions.shapes.shape, state.questions.traits.shape) == ((112, 71 * 71), (112, 65))


def test_every_stage_and_graph_verifies(paper_path):
    result = cactus("verify", paper_path, paper_path.parent / "street/video.mp4", "--frames", "100-107", "--json")
    stages, bits, _ = json.loads(result.stdout)["checks"]
    assert (result.exit_code, stages["result"], bits["result"]) == (0, "passed", "passed")
    assert {row["stage"] for row in stages["tables"]["stages"] if row["worst"]} >= {*NAMES, "S-CNN", "SLFN ensemble"}


def test_both_graphs_are_integer_throughout(paper_path):
    for name in (SCNN, ENSEMBLE):
        graph = onnx.shape_inference.infer_shapes(onnx.load_from_string(members_of(paper_path)[name])).graph
        kinds = {value.type.tensor_type.elem_type for value in graph.value_info}
        assert {onnx.helper.tensor_dtype_to_np_dtype(kind).kind for kind in kinds} <= {"i", "u"} and kinds


def test_export_gives_the_same_bundle_again(paper_path, tmp_path):
    assert cactus("export", paper_path.with_suffix(".weights.npz"), "-o", tmp_path / "again.cactus").exit_code == 0
    assert (tmp_path / "again.cactus").read_bytes() == paper_path.read_bytes()


def test_the_sefs_start_on_a_grid_and_start_again_when_the_view_changes_shape(paper_bundle):
    tracker, blank = Tracker(paper_bundle, 15, everything=True), np.zeros((360, 640), np.uint8)
    first = tracker.update(blank)
    expected = [((column + 0.5) * 640 / 8, (row + 0.5) * 360 / 5) for row in range(5) for column in range(8)]
    assert abs(first.oriented[:, :2] - expected).max() < 4
    assert tracker.update(blank).tracker_id.tolist() == list(range(1, 41))
    assert tracker.update(blank.T.copy()).tracker_id.tolist() == list(range(41, 81))


def test_only_what_is_not_clutter_is_reported(paper_bundle):
    usual, everything, reported = Tracker(paper_bundle, 15), Tracker(paper_bundle, 15, everything=True), 0
    for shot in islice(street(1, 12), 80, 110):
        tracks, all_tracks = usual.update(shot.image), everything.update(shot.image)
        assert tracks.tracker_id.tolist() == all_tracks.tracker_id[all_tracks.class_id < 3].tolist()
        reported += len(tracks)
    assert 0 < reported < 30 * 20


def test_a_closed_arena_is_refused(paper_bundle):
    with pytest.raises(CactusError, match="needs a bundle of the edge preset"):
        Tracker(paper_bundle, max_objects=3)


@pytest.mark.parametrize(
    "change", [{"pool_strides": 8}, {"patch_reach": 4}, {"patch_reach": 48, "pool_stride": 1}, {"paper": False}]
)
def test_parameters_that_do_not_fit_the_graphs_are_refused(paper_path, tmp_path, change):
    members = members_of(paper_path)
    manifest = json.loads(members[MANIFEST])
    manifest["parameters"] |= change
    exporting.write_zip(tmp_path / "bad.cactus", members | {MANIFEST: json.dumps(manifest).encode()})
    with pytest.raises(CactusError, match="is damaged"):
        Tracker(tmp_path / "bad.cactus")


def faults(bundle, weights, integer=None):
    return check_stages(bundle, weights, self_test_recording(bundle), Options(10), integer).faults


class Spoiled(PaperStages):
    def __init__(self, stage, part, name, *arguments):
        super().__init__(*arguments)
        array, sound = getattr(getattr(self.state, part), name), getattr(self, stage)

        def run(*inputs):
            sound(*inputs)
            array[...] = array - array // 8

        setattr(self, stage, run)


@pytest.mark.parametrize(
    ("stage", "part", "name"),
    [
        ("whiten", "features", "whitened"),
        ("draw_features", "features", "pyramid"),
        ("select", "sefs", "histograms"),
        ("select", "sefs", "look"),
        ("locate", "sefs", "measured_image"),
        ("learn", "sefs", "shape"),
        ("cut_patches", "questions", "patches"),
    ],
)
def test_a_stage_that_is_an_eighth_out_is_caught(paper_bundle, paper_weights, stage, part, name):
    found = faults(paper_bundle, paper_weights, partial(Spoiled, stage, part, name))
    assert found and f", {stage}" in found[0] and f"{part}.{name}" in found[0]


def test_a_flipped_weight_after_the_squares_is_caught(paper_path, paper_bundle, paper_weights):
    members = members_of(paper_path)
    model = onnx.load_from_string(members[SCNN])
    name = next(node.input[1] for node in model.graph.node if node.op_type == "MatMul")
    constant = next(each for each in model.graph.initializer if each.name == name)
    weights = numpy_helper.to_array(constant).copy()
    weights[7] *= -1
    constant.CopyFrom(numpy_helper.from_array(weights, name))
    bundle = load_bundle(paper_bundle.manifest, members | {SCNN: model.SerializeToString()})
    assert "S-CNN: a weight of layer 2" in faults(bundle, paper_weights)[0]


def test_other_parameters_than_the_reference_has_are_caught(paper_bundle, paper_weights):
    def with_another_floor(model, *arguments):
        parameters = msgspec.structs.replace(model.parameters, bin_floor=0.02)
        return PaperStages(type(model)(**vars(model) | {"parameters": parameters}), *arguments)

    assert ", select" in faults(paper_bundle, paper_weights, with_another_floor)[0]


def test_harsh_frames_cause_no_overflow_and_no_stray_read(paper_path):
    script, environment = Path(__file__).with_name("harsh_frames.py"), os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    run = subprocess.run([sys.executable, script, paper_path], env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr

import json
import re
import zipfile

import numpy as np
import onnx
import pytest

from cactus_edge import CactusError
from cactus_edge.archive import MANIFEST, checksums
from cactus_edge.bundle import BUILT_IN, SCNN
from cactus_edge.gaze.classifier import GRAPH, SELF_TEST, Classifier
from cactus_export.bundle import write_zip


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_clip_trains_a_bundle_that_tells_its_class(cactus, street_clip, gaze_bundle, tmp_path):
    result = cactus("train-gaze", street_clip, "--class", "person", "-o", tmp_path / "again.cactus")
    accuracy, recall = map(float, re.search(r"([\d.]+)% right, recall ([\d.]+)%", result.stderr).groups())
    assert accuracy > 80
    assert recall > 50
    assert (tmp_path / "again.cactus").read_bytes() == gaze_bundle.read_bytes()
    shown = cactus("bundle", "show", gaze_bundle).stdout
    assert '"person"' in shown
    assert "cactus follow" in shown


def test_the_trees_are_one_operator(gaze_bundle):
    graph = onnx.load_from_string(members_of(gaze_bundle)[GRAPH]).graph
    assert [node.op_type for node in graph.node] == ["TreeEnsembleClassifier"]


@pytest.mark.parametrize(
    ("fields", "members", "message"),
    [
        ({"format_version": 2}, {}, "upgrade"),
        ({"kind": "hearing"}, {}, "upgrade"),
        ({"sha256": {}}, {}, "checksum"),
        ({"sharpness": 1.0}, {}, "self-test"),
        ({"labels": []}, {}, "damaged"),
        ({}, {GRAPH: b"nonsense"}, "a graph"),
        ({}, {GRAPH: members_of(BUILT_IN)[SCNN]}, "not one TreeEnsembleClassifier"),
        ({}, {SELF_TEST: b""}, "damaged"),
        ({}, {SELF_TEST: b"12345"}, "damaged"),
    ],
)
def test_an_unsound_bundle_is_refused_though_its_checksums_are_made_right(
    gaze_bundle, tmp_path, fields, members, message
):
    members = members_of(gaze_bundle) | members
    manifest = json.loads(members.pop(MANIFEST)) | {"sha256": checksums(members)} | fields
    write_zip(tmp_path / "bad.cactus", {MANIFEST: json.dumps(manifest).encode(), **members})
    with pytest.raises(CactusError, match=message):
        Classifier(tmp_path / "bad.cactus")


def test_training_refuses_what_it_cannot_learn(cactus, street_clip, tmp_path):
    images, digits = np.zeros((20, 28, 28), np.uint8), np.arange(20) % 10
    np.savez(tmp_path / "blank.npz", x_train=images, y_train=digits, x_test=images, y_test=digits)
    np.savez(tmp_path / "other.npz", images=images)
    (tmp_path / "text.npz").write_text("digits")
    for arguments, message in [
        ([street_clip, "--class", "horse"], "one of the labelled classes"),
        ([street_clip, "--class", "person", "--frames", "1-2"], "too few boxes"),
        ([street_clip, "--class", "person", "-o", street_clip / "gt.txt"], "must end in .cactus"),
        ([tmp_path / "blank.npz"], "nothing to learn"),
        ([tmp_path / "blank.npz", "--class", "12"], "0 to 9"),
        ([tmp_path / "blank.npz", street_clip], "alone"),
        ([tmp_path / "other.npz"], "x_train"),
        ([tmp_path / "text.npz"], "is not a file of MNIST digits"),
        ([tmp_path / "none.npz"], "No such file"),
    ]:
        result = cactus("train-gaze", "-o", tmp_path / "out.cactus", *arguments)
        assert result.exit_code == 1
        assert message in result.stderr
        assert not (tmp_path / "out.cactus").exists()

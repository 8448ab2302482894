"""Files that are past a limit of docs/limits.md, or are made to cost too much, under caps on memory and time."""

import io
import json
import os
import resource
import signal
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
from click.testing import CliRunner
from onnx import helper, numpy_helper

from cactus_edge import CactusError, Tracker
from cactus_edge.archive import MANIFEST, checksums
from cactus_edge.bundle import BUILT_IN, SCNN, SELF_TEST, read_bundle
from cactus_edge.cli import main
from cactus_edge.config import read_config
from cactus_edge.gaze.classifier import GRAPH, Classifier
from cactus_edge.media.recording import HEADER
from cactus_edge.media.sources import open_source
from cactus_edge.self_test import run_self_test
from cactus_export.bundle import write_zip
from cactus_export.weights import load_weights

RELEASED = Path(__file__).parents[1] / "released"
GAZE, WEIGHTS = RELEASED / "gaze-1.cactus", RELEASED / "street-1.weights.npz"
MEGABYTES, CPU_SECONDS = 150, 5


def refusal(read, *arguments):
    def too_slow(*_):
        pytest.fail(f"it took over {CPU_SECONDS} s")

    usual, handler = resource.getrlimit(resource.RLIMIT_AS), signal.signal(signal.SIGPROF, too_slow)
    taken = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (taken + (MEGABYTES << 20), usual[1]))
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        with pytest.raises(CactusError) as raised:
            read(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, handler)
        resource.setrlimit(resource.RLIMIT_AS, usual)
    return str(raised.value)


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def sealed(tmp_path):
    """A bundle with other members or fields, and with its checksums made right."""

    def seal(members=None, original=BUILT_IN, **fields):
        members = members_of(original) | (members or {})
        manifest = json.loads(members.pop(MANIFEST)) | {"sha256": checksums(members)} | fields
        write_zip(tmp_path / "a.cactus", {MANIFEST: json.dumps(manifest).encode(), **members})
        return tmp_path / "a.cactus"

    return seal


def replay(path):
    with open_source(path) as source:
        list(source)


READERS = [(read_bundle, MANIFEST), (Classifier, MANIFEST), (load_weights, "document.npy"), (replay, HEADER)]


@pytest.mark.parametrize(("read", "member"), READERS)
@pytest.mark.parametrize(
    ("method", "stated", "cause"),
    [(8, 2**30 + 1, "limit"), (8, 2**24, "limit"), (8, 100, "Bad CRC"), (12, 100, "not by deflate")],
)
def test_a_zip_bomb_is_not_unpacked_whatever_size_it_states(read, member, method, stated, cause, tmp_path):
    packer, path = zlib.compressobj(wbits=-15), tmp_path / "a.rec"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, (packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)) * 1024)
        archive.filelist[0].compress_type, archive.filelist[0].file_size = method, stated
    assert cause in refusal(read, path)


@pytest.mark.parametrize("read", [read_bundle, load_weights])
def test_endless_files_and_directories_are_not_read(read, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in refusal(read, tmp_path / "pipe")
    with zipfile.ZipFile(tmp_path / "many", "w") as archive:
        archive.writestr("a", "")
        archive.filelist *= 5000
    assert "too many members" in refusal(read, tmp_path / "many")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"labels": ["a"] * 33}, "length <= 32"),
        ({"labels": ["a" * 201]}, "length <= 200"),
        ({"parameters": {"sefs": 513}}, "<= 512"),
        ({"parameters": {"sefs": 512, "reach": 24, "shape_reach": 40}}, "cells in all"),
        ({"parameters": {"longest_gap": 0.01}}, "longest_gap"),
        ({"sizing": {"canvas_pixels": 1 << 21, "object_size": 20, "anchors": [[9, 9]]}}, "canvas_pixels"),
        ({"filter_count": 16}, "8, 24, 40 or 56"),
    ],
)
def test_a_manifest_past_a_limit(fields, cause, sealed):
    assert cause in refusal(read_bundle, sealed(**fields))


def first(model, operator):
    return next(node for node in model.graph.node if node.op_type == operator)


def put(model, operator, array):
    constant = next(each for each in model.graph.initializer if each.name == first(model, operator).input[1])
    constant.CopyFrom(numpy_helper.from_array(array, constant.name))


def link_outside(model):
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights.bin")


GRAPH_FAULTS = {
    "another operator": (lambda model: setattr(first(model, "Reshape"), "op_type", "Expand"), "'Expand'"),
    "another domain": (lambda model: setattr(first(model, "Add"), "domain", "com.microsoft"), "'Add'"),
    "a subgraph": (lambda model: first(model, "Add").attribute.add().g.SetInParent(), "subgraph"),
    "a function": (lambda model: model.functions.add(name="Add"), "no bundle needs"),
    "external data": (link_outside, "external data"),
    "a division by zero": (lambda model: put(model, "Div", np.zeros((), np.int32)), "'Div'"),
    "a division that overflows": (lambda model: put(model, "Div", np.array(-1, np.int32)), "'Div'"),
    "a stray index": (lambda model: put(model, "Gather", np.array([101])), "'Gather'"),
    "a broadcast": (lambda model: put(model, "Add", np.ones((9999, 1), np.int32)), "'Add'"),
    "a huge value": (lambda model: put(model, "Gather", np.zeros(100_000, np.int64)), "values"),
    "a huge constant": (lambda model: model.graph.initializer[0].dims.append(1 << 40), "cannot reshape"),
    "many nodes": (lambda model: model.graph.node.extend([first(model, "Add")] * 300), "256 nodes"),
    "many fields": (lambda model: model.graph.initializer[0].dims.extend([1] * 300_000), "fields"),
    "fixed rows": (lambda model: setattr(model.graph.input[0].type.tensor_type.shape.dim[0], "dim_value", 2), "fit"),
}


@pytest.mark.parametrize("fault", GRAPH_FAULTS)
def test_a_graph_that_export_would_not_write_never_reaches_onnxruntime(fault, sealed, monkeypatch):
    (alter, cause), model = GRAPH_FAULTS[fault], onnx.load_from_string(members_of(BUILT_IN)[SCNN])
    alter(model)
    monkeypatch.delattr("onnxruntime.InferenceSession")
    assert cause in refusal(read_bundle, sealed({SCNN: model.SerializeToString()}))


def test_a_second_graph_cannot_be_merged_into_the_first(sealed):
    more = onnx.ModelProto(graph=onnx.GraphProto(node=[helper.make_node("Expand", ["patches", "c0"], ["huge"])]))
    assert "twice" in refusal(read_bundle, sealed({SCNN: members_of(BUILT_IN)[SCNN] + more.SerializeToString()}))


@pytest.mark.parametrize(
    ("name", "value"),
    [("nodes_truenodeids", 0), ("nodes_falsenodeids", 99_999), ("nodes_featureids", 16), ("class_ids", 1 << 40)],
)
def test_a_tree_with_a_cycle_or_a_stray_index(name, value, sealed):
    model = onnx.load_from_string(members_of(GAZE)[GRAPH])
    next(each for each in model.graph.node[0].attribute if each.name == name).ints[0] = value
    assert "trees are not sound" in refusal(Classifier, sealed({GRAPH: model.SerializeToString()}, GAZE))


def png(width, height, extra=b""):
    """Of one pixel, whatever its header says."""
    real = cv2.imencode(".png", np.zeros((1, 1), np.uint8))[1].tobytes()
    header = b"IHDR" + struct.pack(">II", width, height) + real[24:29]
    return real[:12] + header + struct.pack(">I", zlib.crc32(header)) + extra + real[33:]


def recording(path, members=None, **fields):
    members = members_of(io.BytesIO(members_of(BUILT_IN)[SELF_TEST])) | (members or {})
    members = {name: content for name, content in members.items() if name.replace("png", "") + "delta" not in members}
    write_zip(path, members | {HEADER: json.dumps(json.loads(members[HEADER]) | fields).encode()})
    return path


@pytest.mark.parametrize(
    ("members", "fields", "cause"),
    [
        ({}, {"format_version": 3, "frames": "new"}, "upgrade"),
        ({}, {"frames": [[1, 0, 0]] * 100_000}, "limit"),
        ({}, {"frames": [[1, 0, 0]] * 2}, "not in order"),
        ({}, {"options": {"fps": 0}}, "fps"),
        ({"1.png": png(20_000, 20_000)}, {}, "limit"),
        ({"2.png": png(20_000, 20_000)}, {}, "not a picture of 128x96"),
        ({"1.delta": b""}, {}, "1.png"),
        ({"2.delta": zlib.compress(bytes(1 << 24), 1, -15)}, {}, "not of the size"),
        ({"2.delta": zlib.compress(bytes(99), 1, -15)}, {}, "not of the size"),
        ({"2.delta": b"junk"}, {}, "is damaged"),
        ({"1.png": png(1, 1, b"\0\0\0\0zTXt\0\0\0\0")}, {}, "not a plain PNG"),
        ({"1.png": b"P5\n#comment IHDR\0\0\0\1\0\0\0\1\n30000 30000 255\n"}, {}, "not a plain PNG"),
    ],
)
def test_a_recording_past_a_limit(members, fields, cause, tmp_path):
    assert cause in refusal(replay, recording(tmp_path / "a.rec", members, **fields))


def test_a_self_test_of_large_frames(sealed, tmp_path):
    path = sealed({SELF_TEST: recording(tmp_path / "a.rec", {"1.png": png(4000, 4000)}).read_bytes()})
    assert "limit" in refusal(run_self_test, read_bundle(path))


def npy(array, **options):
    np.save(file := io.BytesIO(), array, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("fields", "array", "cause"),
    [
        ({"format_version": 2, "scnn": 0}, None, "upgrade"),
        ({"labels": ["a"]}, None, "do not fit"),
        ({"filters": "array0"}, None, "used twice"),
        ({}, npy(np.array([print]), allow_pickle=True), "cannot be read"),
        ({}, npy(np.full((3, 3), np.nan, np.float32)), "not finite"),
        ({}, npy(np.ones((3, 3), np.float32)).replace(b"(3, 3), }" + b" " * 10, b"(300000, 300000), }"), "be read"),
        ({}, npy(np.ones((301, 301), np.float32)), "<= 18"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsound_weights(fields, array, cause, tmp_path):
    members = members_of(WEIGHTS) | ({"array0.npy": array} if array else {})
    document = json.loads(np.load(io.BytesIO(members["document.npy"])).tobytes()) | fields
    write_zip(tmp_path / "a.npz", members | {"document.npy": npy(np.frombuffer(json.dumps(document).encode(), "u1"))})
    assert cause in refusal(load_weights, tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 400_000 + "a = 1", "dotted"),
        ('"a".' * 200_000 + "a = 1", "dotted"),
        ("[" + "'a' . " * 150_000 + "a]", "dotted"),
        ("a = " + ". " * 400_000, "not valid TOML"),
        ("a = " + "{a = " * 100_000, "not valid TOML"),
        ("[[cameras]]\nsource = 'a'\n" * 33, "length <= 32"),
        ("[[masks]]\npoints = [[0, 0], [1, 0], [0, 1]]\n" * 257, "length <= 256"),
        ("[[masks]]\npoints = [" + "[0, 0]," * 20_000 + "]", "3 to 64 points"),
        (f"device = '{'a' * 65}'", "length <= 64"),
    ],
    ids=lambda text: text[:20],
)
def test_a_config_past_a_limit(text, cause, tmp_path):
    (tmp_path / "site.toml").write_text(text)
    assert cause in refusal(read_config, tmp_path / "site.toml")


def test_a_frame_past_the_limit():
    assert "16384" in refusal(Tracker().update, np.broadcast_to(np.uint8(0), (16_385, 16_385, 3)))


def test_an_image_past_the_limit_is_refused_by_its_header(tmp_path):
    (tmp_path / "1.pgm").write_bytes(b"P5 16385 16385 255 ")
    command = [sys.executable, "-m", "cactus_edge", "track", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1 and "up to 16384 pixels a side" in result.stderr


def test_no_command_overwrites_its_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"w.npz": WEIGHTS, "log.csv": RELEASED / "events-1.sqlite", "b.jsonl": BUILT_IN, "v.jsonl": BUILT_IN}
    contents = {name: path.read_bytes() for name, path in files.items()}
    contents["site.toml"] = b"[[cameras]]\nsource = 'v.jsonl'\nbundle = 'b.jsonl'"
    for name, content in contents.items():
        Path(name).write_bytes(content)
    Path("link.cactus").symlink_to("w.npz")
    for command in (
        "export w.npz -o w.npz",
        "export w.npz -o link.cactus",
        "train-gaze w.npz -o link.cactus",
        "events log.csv -o log.csv",
        *(f"service site.toml -o {name}" for name in ("site.toml", "b.jsonl", "v.jsonl")),
        *(f"run site.toml --check --events {name}" for name in ("b.jsonl", "v.jsonl")),
    ):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 1 and "would overwrite the input" in result.stderr, command
    assert {name: Path(name).read_bytes() for name in contents} == contents

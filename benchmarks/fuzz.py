"""Altered bundles, weights and recordings, with their checksums made right, must each work or be refused in one line.

Kernels check their bounds, and the process has a cap on its memory. Linux only.
"""

import faulthandler
import io
import json
import logging
import os
import resource
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path
from random import Random

os.environ |= {"NUMBA_BOUNDSCHECK": "1", "OPENBLAS_NUM_THREADS": "1"}

import click
import msgspec
import numpy as np
import onnx
from onnx import helper, numpy_helper

from cactus_edge.errors import CactusError

MEMORY, SECONDS = 3 << 30, 300
"""Of address space, and for one case, which may have to compile."""
RELEASED = Path(__file__).parents[1] / "tests/released"
NUMBERS = [0, 1, 2, 3, -1, 255, 1025, 1 << 16, (1 << 31) - 1, -1 << 31, 1 << 40, (1 << 63) - 1]
VALUES = [*NUMBERS, 1 << 70, 0.5, 1e-300, 1e300, None, True, "", "../a", "\x1b[2J", "array0", [], [[]], [[0]], {}]
OPERATORS = "Add Cast Clip Concat ConstantOfShape Div Expand Gather Loop MatMul MatMulInteger Mul Reshape Tile".split()


def members_of(file):
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def seal(path, members):
    from cactus_edge.archive import MANIFEST, checksums

    manifest = json.loads(members.pop(MANIFEST))
    return write(path, {MANIFEST: json.dumps(manifest | {"sha256": checksums(members)}), **members})


def write(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def alter_bytes(rng, content):
    content, reach = bytearray(content), rng.choice([128, 2000, len(content)])
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(-min(reach, len(content)), min(reach, len(content)))
        content[at] = rng.choice([0, 255, content[at] ^ 1 << rng.randrange(8)])
    return bytes(content[: rng.randrange(len(content))] if rng.random() < 0.1 else content)


def alter_json(rng, content):
    def places(parent):
        for key in parent if isinstance(parent, dict) else range(len(parent)):
            yield parent, key
            if isinstance(parent[key], dict | list):
                yield from places(parent[key])

    document = json.loads(content)
    every = list(places(document))
    parent, key = rng.choice(rng.choice([every, [place for place in every if isinstance(place[1], str)]]))
    if rng.random() < 0.1:
        del parent[key]
    else:
        parent[key] = rng.choice(rng.choice([VALUES, list(parent.values()) if isinstance(parent, dict) else parent]))
    return json.dumps(document).encode()


def alter_array(rng, array, values):
    array = np.array(array)
    if rng.random() < 0.3:
        return rng.choice(
            [array.T, array.ravel()[1:], array[None], array[..., :1] if array.ndim else array, array.astype(float)]
        )
    array.flat[rng.choice([rng.randrange(array.size), slice(None)])] = np.array(rng.choice(values)).astype(array.dtype)
    return array


def alter_graph(rng, content):
    model = onnx.load_from_string(content)
    graph, node, way = model.graph, rng.choice(model.graph.node), rng.randrange(8)
    if way == 0:
        node.op_type = rng.choice(OPERATORS)
    elif way == 1:
        names = [name for other in graph.node for name in (*other.input, *other.output)]
        node.input[rng.randrange(len(node.input))] = rng.choice(names)
    elif way == 2:
        axis = rng.choice(rng.choice([*graph.input, *graph.output]).type.tensor_type.shape.dim)
        axis.dim_value = rng.choice(NUMBERS)
    elif graph.initializer:
        constant = rng.choice(graph.initializer)
        altered = alter_array(rng, numpy_helper.to_array(constant), NUMBERS)
        constant.CopyFrom(numpy_helper.from_array(altered, constant.name))
    else:
        attribute = rng.choice([each for each in node.attribute if each.ints or each.floats])
        values = attribute.ints or attribute.floats
        choices = [*NUMBERS, *values[:20]] + [np.nan, np.inf] * bool(attribute.floats)
        values[rng.randrange(len(values))] = rng.choice(choices)
        del values[len(values) - (way == 3) :]
    return model.SerializeToString()


def alter_member(rng, members):
    name = rng.choice(list(members))
    alter = {"json": alter_json, "onnx": alter_graph, "rec": alter_recording}.get(name.rpartition(".")[2], alter_bytes)
    alter = alter_bytes if alter is not alter_json and rng.random() < 0.25 else alter
    return members | {name: alter(rng, members[name])}


def alter_recording(rng, content):
    members = members_of(io.BytesIO(content))
    if rng.random() < 0.7:
        members["recording.json"] = alter_json(rng, members["recording.json"])
    else:
        members = alter_member(rng, members)
    return write(io.BytesIO(), members).getvalue()


def track(path, frames, **options):
    from cactus_edge import Tracker

    tracker = Tracker(path, **options)
    for frame in frames:
        tracker.update(frame.image, frame.seconds)


def bundles(rng, folder):
    from cactus_edge.bundle import read_bundle
    from cactus_edge.self_test import run_self_test
    from cactus_export.self_test import drawn_frames

    bundle = read_bundle(seal(folder / "a.cactus", alter_member(rng, members_of(RELEASED / "street-1.cactus"))))
    track(bundle, drawn_frames(4), everything=True)
    try:
        run_self_test(bundle)
    except CactusError as error:
        if "fails its self-test" not in str(error):
            raise


def noisy_graph(rng, widths, outputs):
    """Scores of any size, which change with the input."""
    noise = np.random.default_rng(rng.getrandbits(32))
    arrays = {
        "weights": noise.integers(-63, 64, (widths[0], outputs), np.int8),
        "factor": np.array(rng.choice([0, 1, 1, 1 << 8, 1 << 20]), np.int32),
        "divisor": np.array(rng.choice([1, 64, 4096]), np.int32),
        "bias": noise.choice([0, 0, 0, 4096, -4096, 1 << 15, -1 << 15, (1 << 31) - 1, -1 << 31], outputs).astype(
            np.int32
        ),
    }
    steps = zip(("MatMulInteger", "Mul", "Div", "Add"), arrays, strict=True)
    graph = helper.make_graph(
        [helper.make_node(name, [f"v{at}", constant], [f"v{at + 1}"]) for at, (name, constant) in enumerate(steps)],
        "noise",
        [
            helper.make_tensor_value_info(name, 2, ["rows", width])
            for name, width in zip(("v0", "w"), widths, strict=False)
        ],
        [helper.make_tensor_value_info("v4", 6, ["rows", outputs])],
        [numpy_helper.from_array(array, name) for name, array in arrays.items()],
    )
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString()


def within(rng, form, usual=None):
    """A value that a type allows, most often at one of its ends."""
    if isinstance(form, msgspec.inspect.BoolType):
        return rng.random() < 0.5
    if isinstance(form, msgspec.inspect.IntType):
        between = rng.randint(form.ge, min(form.le, 2 * (usual or form.le)))
        return rng.choice([form.ge, form.le, between]) // (form.multiple_of or 1) * (form.multiple_of or 1)
    return rng.choice([form.ge, form.le, rng.uniform(form.ge, form.le)])


def sizes(rng, folder):
    """Sound bundles, but with settings at the ends of their ranges, and with graphs and filters that are noise."""
    from cactus_edge.bundle import ENSEMBLE, FILTER_BANK, SCNN, SELF_TEST, check_sizes
    from cactus_edge.manifest import FORMAT_VERSION, FilterSide, Manifest, Sizing
    from cactus_edge.parameters import Parameters
    from cactus_export.self_test import drawn_frames

    share, fields = rng.choice([0.05, 0.2, 0.6]), msgspec.inspect.type_info(Parameters).fields
    chosen = {each.name: within(rng, each.type, each.default) for each in fields if rng.random() < share}
    chosen["paper"] = paper = rng.random() < 0.3
    chosen["sefs"] = min(chosen.get("sefs", 12), 3 if paper else 512)  # all of the paper's work in every frame
    parameters, count = Parameters(**chosen), rng.choice([8, 8, 24, 56])
    side, labels = within(rng, msgspec.inspect.type_info(FilterSide)), ("a",) * rng.choice([1, 2, 32])
    try:
        widths = check_sizes(parameters, count, side, len(labels))
    except ValueError as error:
        raise CactusError(error) from error
    anchors = [rng.choices([3, 12, 30, 2048], k=2) for _ in range(rng.choice([1, 3, 16]))]
    pixels = rng.choices([256, 3000, 12_000, 1 << 20], [10, 10, 30, not paper])[0]
    sizing = Sizing(pixels, rng.choice([3, 26, 2048]), anchors, rng.random() < 0.3)
    reach, noise = rng.choice([1, 300, 1 << 15]), np.random.default_rng(rng.getrandbits(32))
    members = {
        "manifest.json": msgspec.json.encode(
            Manifest(FORMAT_VERSION, labels, parameters, sizing, count, side, {}, "", {})
        ),
        FILTER_BANK: noise.integers(-reach, reach, (count + paper) * side**2).astype("<i2").tobytes(),
        SCNN: noisy_graph(rng, [widths.patch], widths.scores),
        ENSEMBLE: noisy_graph(rng, [widths.traits, widths.shape], widths.verdicts),
        SELF_TEST: b"",
    }
    frames, gap = list(drawn_frames(12)), rng.choice([1e-5, 0.1, 0.1, 1000])
    window = rng.choice([np.s_[:, :], np.s_[:, :], np.s_[30:63, :47], np.s_[50:51, :]])
    frames = [
        frame._replace(seconds=at * gap, image=frame.image[window if at < 18 else np.s_[:40]])
        for at, frame in enumerate((frames + frames[::-1])[:: 4 if paper else 1])
    ]
    most = rng.choice([None, None, 1]) if not paper and parameters.sefs > 1 else None
    track(
        seal(folder / "a.cactus", members),
        frames,
        fps=rng.choice([None, 1 / gap]),
        everything=rng.random() < 0.6,
        max_objects=most,
    )


def gaze_bundles(rng, folder):
    from cactus_edge.gaze.classifier import Classifier

    classifier = Classifier(seal(folder / "a.cactus", alter_member(rng, members_of(RELEASED / "gaze-1.cactus"))))
    chances = classifier.probabilities(np.float32(rng.choices(NUMBERS, k=16 * 50)).reshape(50, 16))
    assert ((chances >= 0) & (chances <= 1)).all()


def recordings(rng, folder):
    from cactus_edge.bundle import BUILT_IN, read_bundle
    from cactus_edge.media.recording import RecordingWriter
    from cactus_edge.media.sources import open_source
    from cactus_edge.replay import first_difference
    from cactus_edge.self_test import self_test_recording

    self_test, writer = self_test_recording(bundle := read_bundle(BUILT_IN)), RecordingWriter(file := io.BytesIO(), 4)
    for frame, entry in zip(self_test, self_test.entries, strict=True):
        writer.write(frame, entry.state)
    writer.close(1, 0, self_test.header.options)
    (folder / "a.rec").write_bytes(alter_recording(rng, file.getvalue()))
    with open_source(folder / "a.rec") as recording:
        assert {frame.image.shape[1::-1] for frame in recording} == {recording.size}
        first_difference(bundle, recording)


def weights(rng, folder):
    from cactus_export.bundle import export_bundle
    from cactus_sim.verify import require_conformance

    members = members_of(RELEASED / "street-1.weights.npz")
    name, file = rng.choice([rng.choice(list(members)), "document.npy"]), io.BytesIO()
    array = np.load(io.BytesIO(members[name]))
    if name == "document.npy":
        np.save(file, np.frombuffer(alter_json(rng, array.tobytes()), np.uint8))
    else:
        np.save(file, alter_array(rng, array, [*NUMBERS, np.nan, 1e-30, 1e30]))
    members[name] = alter_bytes(rng, members[name]) if rng.random() < 0.15 else file.getvalue()
    export_bundle(write(folder / "a.weights.npz", members), folder / "a.cactus", require_conformance)


KINDS = {kind.__name__: kind for kind in (sizes, bundles, gaze_bundles, recordings, weights)}


def run(kind, seeds, folder):
    """Whether all went well."""
    from rig import verdict

    accepted, faults, slowest = 0, [], 0
    for seed in seeds:
        faulthandler.dump_traceback_later(SECONDS, exit=True)
        start = time.process_time()
        try:
            KINDS[kind](Random(seed), folder)
            accepted += 1
        except CactusError:
            pass
        except Exception:
            faults.append(seed)
            print(f"{kind}, seed {seed}: {traceback.format_exc(-3)}", file=sys.stderr)
        slowest = max(slowest, time.process_time() - start)
    line = f"{kind}: {len(seeds)} files, {accepted} worked, {len(faults)} faults; the slowest took {slowest:.1f} s"
    return verdict(accepted and not faults, line)


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("kinds", nargs=-1, type=click.Choice(list(KINDS)))
@click.option("--cases", default=500, help="Of each kind.")
@click.option("--seed", default=0, help="Of the first case.")
def main(kinds, cases, seed):
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    faulthandler.enable()
    logging.disable()
    warnings.filterwarnings("error", module="cactus_")
    with tempfile.TemporaryDirectory() as folder:
        passed = [run(kind, range(seed, seed + cases), Path(folder)) for kind in kinds or KINDS]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()

import contextlib
import json
import zipfile

import numpy as np
import pytest

from cactus_edge import CactusError, Tracker
from cactus_edge.archive import MANIFEST
from cactus_edge.bundle import BUILT_IN, SCNN, read_bundle
from cactus_edge.media.sources import open_source
from cactus_export.bundle import export_bundle, write_zip
from cactus_export.self_test import drawn_frames
from cactus_sim.scenes import street
from cactus_sim.verify import require_conformance
from cactus_training.scores import score
from cactus_training.trials import track_scene


@pytest.fixture
def members():
    with zipfile.ZipFile(BUILT_IN) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda manifest: manifest.update(format_version=99), "upgrade cactus-edge"),
        (lambda manifest: manifest["sha256"].update({SCNN: "0"}), "does not match its checksum"),
        (lambda manifest: manifest["labels"].append("other"), "does not fit the labels"),
        (lambda manifest: manifest["parameters"].update(grid=12), "does not fit the parameters"),
        (lambda manifest: manifest["parameters"].update(sefs=10**6), "sefs"),
        (lambda manifest: manifest.update(filter_side=10), "is damaged"),
    ],
)
def test_an_unsound_manifest_names_its_cause(edit, cause, members, tmp_path):
    manifest = json.loads(members[MANIFEST])
    edit(manifest)
    write_zip(tmp_path / "bad.cactus", members | {MANIFEST: json.dumps(manifest).encode()})
    with pytest.raises(CactusError, match=cause):
        read_bundle(tmp_path / "bad.cactus")


def damaged(content, seed):
    rng, content = np.random.default_rng(seed), bytearray(content)
    if seed % 4 == 0:
        return content[: rng.integers(len(content))]
    for at in rng.integers(*[(0, 200), (-400, 0), (0, len(content))][seed % 4 - 1], size=4):
        content[at] = rng.integers(256)
    return content


def test_damage_to_a_bundle_or_a_recording_is_an_error_or_harmless(members, tmp_path):
    def track(path):
        Tracker(path).update(next(drawn_frames(1)).image)

    def replay(path):
        with open_source(path) as source:
            list(source)

    for name, content, use in (("a.cactus", BUILT_IN.read_bytes(), track), ("a.rec", members["self-test.rec"], replay)):
        survived = 0
        for seed in range(150):
            (tmp_path / name).write_bytes(damaged(content, seed))
            with contextlib.suppress(CactusError):
                use(tmp_path / name)
                survived += 1
        assert survived < 40


def test_a_released_bundle_and_its_weights_still_open(street_bundle, tmp_path):
    weights = street_bundle.with_suffix(".weights.npz")
    export_bundle(weights, tmp_path / "again.cactus", require_conformance)
    for path in (street_bundle, tmp_path / "again.cactus"):
        tracker = Tracker(path)
        tracker.warm_up()
        assert tracker.labels == ("car", "person", "cyclist")
        assert score(*track_scene(tracker, street(2, 12)))["NMOTDA"] > 0.8

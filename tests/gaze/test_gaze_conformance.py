import subprocess
import sys

import numpy as np
import pytest

from cactus_edge.gaze.classifier import Classifier, region_properties
from cactus_edge.gaze.kernels import steps
from cactus_edge.gaze.kernels.regions import PROPERTIES
from cactus_sim.gaze import reference
from cactus_sim.gaze.conformance import check_gaze


def failures(findings):
    return {finding.stage for finding in findings if not finding.passed}


@pytest.fixture(scope="module")
def panning(stage):
    return [stage((134 + 2 * index, 96, 50, 72), camera=4 * index) for index in range(6)]


@pytest.mark.parametrize(("preset", "stages"), [("edge", 15), ("paper", 11)])
def test_every_stage_is_within_its_bound(panning, gaze_bundle, preset, stages):
    findings = check_gaze(panning, Classifier(gaze_bundle), preset)
    assert (len(findings), failures(findings)) == (stages, set())


def test_extreme_frames_overflow_nothing():
    checks = np.indices((150, 200)).sum(0) % 2 * 255
    blocks = np.random.default_rng(0).integers(0, 2, (15, 20)).repeat(10, 0).repeat(10, 1) * 255
    for frames in ([blocks, blocks, 255 - blocks, checks], [0 * checks + 255, 0 * checks + 255, 0 * checks]):
        assert failures(check_gaze(frame.astype(np.uint8) for frame in frames)) == set()


def swap_axes(minds, targets, *_):
    minds["eye"]["scores"] = minds["eye"]["scores"].transpose(0, 2, 1).copy()


def wrong_shift(minds, targets, *_):
    targets["pace_spread"] >>= 1


def flip_bit(minds, targets, index, *_):
    targets["template"][index, 5] ^= 4


@pytest.mark.parametrize(
    ("step", "fault", "stage_name"),
    [
        ("scan", swap_axes, "glimpse and score"),
        ("predict_all", wrong_shift, "Kalman prediction"),
        ("settle_ahead", flip_bit, "template"),
    ],
)
def test_a_faulty_kernel_is_caught(panning, monkeypatch, step, fault, stage_name):
    sound = getattr(steps, step)
    monkeypatch.setattr(steps, step, lambda *arguments: (sound(*arguments), fault(*arguments))[0])
    assert stage_name in failures(check_gaze(panning[:3]))


def test_the_reference_imports_no_kernel():
    program = "import sys, cactus_sim.gaze.reference; sys.exit(any('kernels' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_region_properties_of_a_dark_ring():
    patch = np.full((20, 20), 200, np.uint8)
    patch[4:16, 7:13] = 50
    patch[6:14, 9:11] = 200
    known = {"Euler number": 0, "area": 56, "filled area": 72, "convex area": 72, "perimeter": 56, "orientation": 0}
    found = dict(zip(PROPERTIES, region_properties(patch, False)[0], strict=True))
    assert {name: found[name] for name in known} == known


def test_region_properties_match_the_reference_on_noise():
    rng = np.random.default_rng(0)
    patches = (rng.integers(0, 256, (200, 20, 20)) * (rng.random((200, 20, 20)) < rng.random((200, 1, 1)) ** 3)).astype(
        np.uint8
    )
    expected = np.array([reference.region_properties(patch) for patch in patches])
    assert region_properties(patches, False) == pytest.approx(expected, rel=1e-6, abs=1e-6)

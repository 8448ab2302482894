"""Run by test_paper_preset.py in a process of its own, since numba reads NUMBA_BOUNDSCHECK once."""

import sys
from pathlib import Path

import numba
import numpy as np

from cactus_edge.bundle import read_bundle
from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import Options
from cactus_export.weights import load_weights
from cactus_sim.conformance.stagewise import check_stages

assert numba.config.BOUNDSCHECK
path, rng = Path(sys.argv[1]), np.random.default_rng(0)
bundle, weights = read_bundle(path), load_weights(path.with_suffix(".weights.npz"))
for size in ((70, 134), (1, 1)):
    checks, dot = np.indices(size).sum(0) % 2 * 255, np.zeros(size)
    dot[-1, -1] = 255
    images = [0 * checks, dot, 0 * checks + 255, checks, rng.integers(0, 256, size), dot[::-1, ::-1]]
    frames = [Frame(at + 1, at / 10, image.astype(np.uint8)) for at, image in enumerate(images)]
    findings = check_stages(bundle, weights, frames, Options(10, bundle.manifest.sizing.object_size))
    assert not findings.faults and findings.frame == len(frames), (size, findings.faults)

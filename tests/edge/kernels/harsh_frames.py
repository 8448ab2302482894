"""Run by test_extremes.py in a process of its own, since numba reads NUMBA_BOUNDSCHECK once."""

import logging
import sys

import numba
import numpy as np

from cactus_edge.bundle import BUILT_IN, read_bundle
from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import Options
from cactus_edge.stages import Stages
from cactus_export.weights import load_weights
from cactus_sim.conformance.stagewise import check_stages
from cactus_training.recipe import BUILT_IN_WEIGHTS


class Watchful(Stages):
    lessons = 0

    def learn(self):
        super().learn()
        sefs = self.state.sefs
        for k in sefs.awake[: self.facts["awake"]]:
            assert abs(sefs.position[k].sum() - 32768) < 200 and abs(sefs.velocity[k].sum() - 32768) < 200
            assert sefs.position[k].min() >= 0 and sefs.velocity[k].min() >= 0 and sefs.shape[k].max() > 4000
            Watchful.lessons += 1


def harsh_frames(rng, height, width):
    checks = (np.indices((height, width)) // rng.integers(1, 6)).sum(0) % 2 * 255
    plain = [0 * checks, 0 * checks + 255, checks, 255 - checks]
    ground, seconds = rng.integers(60, 200, (height // 8 + 1, width // 8 + 1, 3)).repeat(8, 0).repeat(8, 1), 0
    for number in range(1, 31):
        image = np.roll(ground, 14 * (number > 16), 1)[:height, :width]
        for side in range(4):  # objects that creep along each border and over it
            np.rot90(image, side)[: 14 - number // 3, 3 * number : 3 * number + 12] = 255 * (side % 2)
        if number > 20:
            image = rng.integers(0, 256, (height, width, 3)) if number % 3 == 0 else plain[rng.integers(4)]
        seconds += rng.choice([0.1, 0.1, 0.1, 1e-6, 5])
        yield Frame(number, seconds, image.astype(np.uint8))


assert numba.config.BOUNDSCHECK
logging.disable()
bundle, weights = read_bundle(BUILT_IN), load_weights(BUILT_IN_WEIGHTS)
for seed in range(int(sys.argv[1])):
    rng = np.random.default_rng(seed)
    size = [(72, 110), (1, 1), (17, 200), (33, 47)][seed] if seed < 4 else rng.integers(1, 160, 2)
    findings = check_stages(bundle, weights, harsh_frames(rng, *size), Options(10, everything=True), Watchful)
    assert not findings.faults, (seed, findings.faults)
assert Watchful.lessons > 100

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_sim.scenes import street, write_clip


def texture(seed, width, height, grain, low=0, high=256):
    coarse = np.random.default_rng(seed).integers(low, high, (height // grain, width // grain, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)


@pytest.fixture(scope="session")
def stage():
    """Draws a 320x240 frame with a patterned thing in each box that is not None, seen from `camera` pixels along."""
    backdrop, things = texture(0, 960, 240, 12, 70, 150), [texture(seed, 48, 48, 8) for seed in range(1, 5)]

    def draw(*boxes, camera=0):
        frame = backdrop[:, camera : camera + 320].copy()
        for box, thing in zip(boxes, things, strict=False):
            if box is not None:
                left, top, width, height = map(round, box)
                place = frame[top : top + height, left : left + width]
                sized = cv2.resize(thing, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
                place[...] = sized[: place.shape[0], : place.shape[1]]
        return frame

    return draw


@pytest.fixture(scope="session")
def cactus():
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def street_clip(tmp_path_factory):
    return write_clip(street(seed=1, seconds=4), tmp_path_factory.mktemp("clips") / "street")


@pytest.fixture(scope="session")
def gaze_bundle(street_clip, cactus):
    path = street_clip.parent / "people.cactus"
    result = cactus("train-gaze", street_clip, "--class", "PERSON", "-o", path)
    assert result.exit_code == 0, result.output
    return path

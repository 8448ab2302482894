import runpy
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from cactus_sim.scenes.digits import PROFILES, digit_patches, digit_video

DIGITS = np.arange(100) % 10
PATCHES = np.random.default_rng(0).integers(-256, 256, (100, 20, 20)).clip(0).astype(np.uint8)


def test_a_patch_holds_all_of_its_digit():
    images = np.zeros((9, 28, 28), np.uint8)
    for shift, image in enumerate(images):
        image[shift : shift + 20, 2 * shift : 2 * shift + 10] = 9
    assert (digit_patches(images).sum((1, 2)) == 1800).all()


@pytest.mark.parametrize("profile", PROFILES)
def test_digit_videos_have_the_stated_form(profile):
    video = digit_video(PATCHES, DIGITS, profile, 30, seed=3)
    shots = list(video)
    assert [shot.image.shape for shot in shots] == [(128, 128)] * 100
    assert any((video.targets[0] == patch).all() for patch in PATCHES[DIGITS == 8])
    steps = np.hypot(*np.diff(video.paths[:, 0], axis=0).T)
    assert 1 <= steps.mean() <= 4
    assert steps.max() <= 4 + np.sqrt(2)
    hard = digit_video(PATCHES, DIGITS, profile, 30, seed=3, clutter_on_top=True)
    for shot, harder in zip(shots, hard, strict=True):
        left, top, right, bottom = shot.xyxy[0].astype(int)
        alone = np.zeros((128, 128), np.uint8)
        alone[top:bottom, left:right] = video.targets[0]
        assert (shot.image == np.maximum(alone, video.clutter)).all()
        assert (harder.image == np.where(video.clutter, video.clutter, alone)).all()


def test_the_short_reproduction_meets_every_required_figure(shared):
    main = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/gaze_tables.py"))["main"]
    result = CliRunner().invoke(main, [str(shared / "data/mnist/mnist.npz"), "--short"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert all(f"Table {number}" in result.output for number in range(1, 5))

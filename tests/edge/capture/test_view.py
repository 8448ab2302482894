import cv2
import numpy as np
import pytest

from cactus_edge.capture.view import ViewCheck
from cactus_edge.media.sources import open_source
from cactus_sim.scenes import street

PICTURE = next(iter(street(1, 1, traffic=False))).image
RNG = np.random.default_rng(0)


def noisy(image):
    return cv2.add(image, RNG.integers(0, 5, image.shape, np.uint8))


def faults(picture, busy=False):
    """One for each second: of a sound view, then 30 s of `picture()`, then of a sound view again."""
    check, found = ViewCheck(), []
    for second in range(1, 35):
        check.look(picture() if 2 < second < 33 else noisy(PICTURE), second, busy)
        found.append(check.fault)
    return found


@pytest.mark.parametrize(
    ("fault", "picture"),
    [
        ("dark", lambda: noisy(PICTURE // 20)),
        ("covered", lambda: noisy(np.tile(np.linspace(60, 160, 640).astype(np.uint8), (360, 1)))),
        ("frozen", lambda: PICTURE),
    ],
)
def test_a_fault_shows_once_it_has_lasted_and_clears_at_once(fault, picture):
    found = faults(picture)
    assert (found[4], found[31], found[32]) == (None, fault, None)


def test_a_still_scene_and_a_night_sky_with_a_track_are_sound():
    assert not any(faults(lambda: noisy(PICTURE // 3)))
    assert not any(faults(lambda: noisy(PICTURE // 20), busy=True))


@pytest.mark.parametrize("clip", ["pets09-s2l1", "cdnet-highway", "tud-stadtmitte", "flies-three"])
def test_real_views_are_sound(shared, clip):
    check = ViewCheck()
    with open_source(shared / "data/clips" / clip / "video.mp4", range(1, 26)) as source:
        for frame in source:
            check.look(frame.image, frame.number, busy=False)
            assert check.good_until == frame.number

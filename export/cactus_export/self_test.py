"""Makes a bundle's self-test. Its frames are drawn here, so that no footage of the user's gets into a bundle."""

import io
from collections.abc import Iterator

import cv2
import numpy as np

from cactus_edge.bundle import Bundle
from cactus_edge.media.frames import Frame
from cactus_edge.replay import record
from cactus_edge.tracker import Tracker

FPS, FRAMES = 10, 12
PAPER_FRAMES = 3
"""All its SEFs work from the first frame on, and each frame is costly."""
WIDTH, HEIGHT = 128, 96


def drawn_frames(count: int) -> Iterator[Frame]:
    """Three shapes that cross and leave a tiled floor, while the camera shakes and then the light dims."""
    floor = np.random.default_rng(0).integers(90, 200, (9, 12, 3), np.uint8).repeat(12, 0).repeat(12, 1)
    for at in range(count):
        image = floor.copy()
        cv2.rectangle(image, (10 + 6 * at, 30), (22 + 6 * at, 62), (20, 30, 60), -1)
        cv2.ellipse(image, (100 - 4 * at, 52), (13, 8), 30, 0, 360, (250, 240, 230), -1)
        cv2.circle(image, (104 + 2 * at, 20 - at), 6, (30, 30, 220), -1)
        shake = 2 * (at % 4 == 3)
        yield Frame(at + 1, at / FPS, image[:HEIGHT, shake : shake + WIDTH] // (1 + (at == FRAMES - 1)))


def make_self_test(bundle: Bundle) -> bytes:
    """Tracking everything brings each stage into play, whatever the bundle has learned."""
    # The paper's SEFs get their whole canvas: on a small one each would be the rival of every other.
    paper, own_scale = bundle.manifest.parameters.paper, bundle.manifest.sizing.object_size
    tracker, file = Tracker(bundle, FPS, object_size=None if paper else own_scale, everything=True), io.BytesIO()
    with record(tracker, file) as keep:
        for frame in drawn_frames(PAPER_FRAMES if paper else FRAMES):
            tracker.update(frame.image, frame.seconds)
            keep(frame)
    return file.getvalue()

import cv2
import numpy as np
import pytest

from cactus_edge.canvas import to_canvas


@pytest.mark.parametrize("width", [40, 63, 64, 65, 66, 127, 130, 771])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1)], ids=["as stored", "a view"])
def test_halving_gives_the_bytes_of_opencv(width, rows):
    frame = np.random.default_rng(width).integers(0, 256, (37, width, 3), np.uint8)[rows]
    frame[:4] = 255
    frame.flags.writeable = False
    half = cv2.resize(frame[:36, : width // 2 * 2], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    size = width // 4 * 2, 18
    for found, expected in zip(to_canvas(frame, *size), to_canvas(half, *size), strict=True):
        assert np.array_equal(found, expected)

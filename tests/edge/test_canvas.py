import cv2
import numpy as np
import pytest

from cactus_edge.canvas import canvas_size, to_canvas


def by_opencv(frame, width, height):
    while frame.shape[1] >= 2 * width and frame.shape[0] >= 2 * height:
        even = frame[: frame.shape[0] // 2 * 2, : frame.shape[1] // 2 * 2]
        frame = cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    if {frame.shape[1] - width, frame.shape[0] - height} <= {0, 1}:
        frame = frame[:height, :width]
    else:
        frame = cv2.resize(frame, (width, height), interpolation=cv2.INTER_LINEAR_EXACT)
    colour = frame if frame.shape[2:] == (3,) else cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(colour, cv2.COLOR_BGR2YUV_I420).tobytes()


@pytest.mark.parametrize("colours", [(3,), (1,), ()], ids=["colour", "one plane", "grey"])
@pytest.mark.parametrize("scale", [0.125, 0.2, 0.35, 0.5, 0.7, 1, 1.6])
def test_the_canvas_has_the_bytes_of_opencv(colours, scale):
    rng = np.random.default_rng(0)
    for height, width in [(1, 1), (40, 63), (37, 64), (64, 131), (5, 700), *rng.integers(1, 400, (12, 2)).tolist()]:
        frame = rng.integers(-64, 320, (height, width, *colours)).clip(0, 255).astype(np.uint8)
        frame.flags.writeable = False
        size = canvas_size(width, height, scale)
        for view in frame, frame[::-1, ::-1]:
            assert b"".join(plane.tobytes() for plane in to_canvas(view, *size)) == by_opencv(view, *size)

"""The largest frame. This imports nothing heavy, since OpenCV must hear of the limit before it is loaded."""

import os

LARGEST_SIDE = 16384


def limit_image_decoders() -> None:
    """Have OpenCV refuse a larger image by its header. That holds for the whole process, so only the command asks."""
    for side in "WIDTH", "HEIGHT":
        os.environ.setdefault(f"OPENCV_IO_MAX_IMAGE_{side}", str(LARGEST_SIDE))

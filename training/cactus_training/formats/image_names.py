"""Which frame an image's name stands for, in the formats that label images and not frames."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_edge.media.image_folder import SUFFIXES
from cactus_training.box_files import MAX_FRAME
from cactus_training.formats.extent import Extent

CVAT_NAME = re.compile(r"frame_\d{6}")
"""As CVAT names the frames of a video, from 0."""
NUMBERED = re.compile(r"(.*\D)?(\d{1,18})(\D*)", re.DOTALL)


def stem(name: str) -> str:
    """In lower case, without its folders and without the suffix of an image or a label file."""
    base = name.strip().replace("\\", "/").rpartition("/")[2][-255:].lower()
    start, dot, suffix = base.rpartition(".")
    return start if dot + suffix in SUFFIXES or dot + suffix == ".txt" else base


def frames_named(names: Sequence[str], place: Callable[[int], str], footage: Extent | None) -> NDArray[np.int64]:
    """A name is one of a folder's images, or else holds a frame's number."""
    stems = [stem(name) for name in names]
    images = {image.stem.lower(): frame for frame, image in enumerate(footage.images if footage else (), 1)}
    if footage and not images.keys().isdisjoint(stems):
        for row in (row for row, name in enumerate(stems) if name not in images):
            raise CactusError(f"{place(row)}: {footage.path} has no image named {stems[row]!r}")
        frames = np.array([images[name] for name in stems], np.int64)
    else:
        frames = _numbered(stems, place, footage)
    seen: set[int] = set()
    for row, frame in enumerate(frames.tolist()):
        if frame in seen:
            raise CactusError(f"{place(row)}: {stems[row]!r} is a second image of frame {frame}")
        seen.add(frame)
    return frames


def _numbered(stems: list[str], place: Callable[[int], str], footage: Extent | None) -> NDArray[np.int64]:
    numbers, patterns = [], set()
    for row, name in enumerate(stems):
        match = NUMBERED.fullmatch(name)
        if not match or int(match[2]) >= MAX_FRAME:
            raise CactusError(f"{place(row)}: {name!r} holds no frame number; give the folder of images as footage")
        patterns.add((match[1], match[3]))
        if len(patterns) > 1:
            raise CactusError(f"{place(row)}: {name!r} and {stems[0]!r} are not named as frames of one video")
        numbers.append(int(match[2]))
    frames = np.array(numbers, np.int64)
    if not len(frames):
        return frames
    last = int(frames.max())
    if 0 in frames or (CVAT_NAME.fullmatch(stems[0]) and not (footage and last == footage.length)):
        frames, last = frames + 1, last + 1
    if footage and footage.lacks(last):
        row = int(frames.argmax())
        raise CactusError(f"{place(row)}: {stems[row]!r} is frame {last}, but {footage.ending}")
    return frames

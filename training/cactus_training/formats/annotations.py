"""What every format's reader gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cactus_training.labels import Boxes


class Size(NamedTuple):
    width: int
    height: int
    place: str
    """The file and line that state it."""


class Length(NamedTuple):
    frames: int
    place: str
    whole: bool
    """Whether that is all the footage, and not just as far as the labels go."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotations:
    """A label file's boxes, and what it says of its footage."""

    boxes: Boxes
    counts: NDArray[np.bool_]
    """False for the boxes to ignore."""
    place: Callable[[int], str]
    """A box's file and line."""
    labelled: NDArray[np.int64] | None = None
    """In order. None if the file does not say."""
    first: int = 1
    """The frame at which labelling could have begun."""
    size: Size | None = None
    length: Length | None = None
    fps: float | None = None

"""What a bundle says about itself, with the limits on each value."""

from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from cactus_edge.errors import check_format
from cactus_edge.parameters import Parameters
from cactus_edge.state import Array

FORMAT_VERSION = 1
MOST_CLASSES = 32

Pixels = Annotated[float, Meta(ge=3, le=2048)]
Label = Annotated[str, Meta(max_length=200)]
Labels = Annotated[tuple[Label, ...], Meta(min_length=1, max_length=MOST_CLASSES)]
FilterCount = Annotated[int, Meta(ge=8, le=56)]
FilterSide = Annotated[int, Meta(ge=2, le=18, multiple_of=2)]


class Sizing(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The working scale, and the sizes of objects at it."""

    canvas_pixels: Annotated[int, Meta(ge=256, le=1 << 20)]
    """Frames of any size are scaled to about this many pixels."""
    object_size: Pixels
    """The square root of a typical box's area, on the canvas."""
    anchors: Annotated[tuple[tuple[Pixels, Pixels], ...], Meta(min_length=1, max_length=16)]
    """Widths and heights that glances start from."""
    automatic: bool = False
    """Whether the scale is to be found from the objects, since the bundle knows no scene."""

    def anchor_array(self) -> Array:
        return np.rint(np.array(self.anchors) * 256).astype(np.int32)


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    format_version: int
    labels: Labels
    parameters: Parameters
    sizing: Sizing
    filter_count: FilterCount
    filter_side: FilterSide
    origin: dict[str, str | int]
    """How it was trained, for people to read."""
    weights_sha256: str
    """Of the float weights file that it was exported from."""
    sha256: dict[str, str]
    """Of each other member."""


class _Versioned(msgspec.Struct):
    format_version: int


def check_version(document: bytes, known: int, path: Path) -> None:
    check_format(path, msgspec.json.decode(document, type=_Versioned).format_version, known)

"""Refuses labels that cannot belong to their footage."""

import numpy as np

from cactus_edge.errors import CactusError
from cactus_training.formats.annotations import Annotations
from cactus_training.formats.extent import Extent

MOST_OUTSIDE = 0.1
"""The share of boxes that may lie wholly outside the picture: benchmarks follow people a little beyond it."""
MISCOUNT = 0.02
"""How far above its real length a video's header may be."""


def check_fit(annotations: Annotations, footage: Extent | None) -> None:
    """Without footage, the boxes are held to what their own file says of it."""
    size, length = annotations.size, annotations.length
    if footage and size and size[:2] != footage.size:
        raise CactusError(
            f"{size.place}: the labels are for {size.width}x{size.height} frames, "
            f"but those of {footage.path} are {footage.size[0]}x{footage.size[1]}"
        )
    if footage and length:
        spare = MISCOUNT * length.frames + 2 if footage.is_video else 0
        if footage.lacks(length.frames) or (length.whole and (footage.length or 0) > length.frames + spare):
            raise CactusError(f"{length.place}: the labels are for {length.frames} frames, but {footage.ending}")
    _check_length(annotations, footage)
    _check_boxes(annotations, footage.size if footage else size[:2] if size else None)


def _check_length(annotations: Annotations, footage: Extent | None) -> None:
    frame, length = annotations.boxes.frame, annotations.length
    last = int(frame.max(initial=0))
    if footage and last and footage.lacks(last):
        end, ending = min(footage.length or last, last - 1), footage.ending
    elif length and length.whole and last > length.frames:
        end, ending = length.frames, f"{length.place} gives {length.frames} frames"
    else:
        return
    row = int((frame > end).argmax())
    raise CactusError(f"{annotations.place(row)}: this box is in frame {frame[row]}, but {ending}")


def _check_boxes(annotations: Annotations, size: tuple[int, int] | None) -> None:
    rows = np.flatnonzero(annotations.counts)
    near, far = annotations.boxes.xyxy[rows, :2], annotations.boxes.xyxy[rows, 2:]
    for row in rows[(far <= near).any(1)]:
        raise CactusError(f"{annotations.place(row)}: the box's width and height must be more than 0")
    if len(rows) and far.max() <= 2 and (far - near).max() <= 1:
        raise CactusError(f"{annotations.place(rows[0])}: no box is over a pixel wide; give pixels, not fractions")
    if size and len(outside := rows[((near >= size) | (far <= 0)).any(1)]) > MOST_OUTSIDE * len(rows):
        raise CactusError(
            f"{annotations.place(outside[0])}: this box lies outside the {size[0]}x{size[1]} frames, as do "
            f"{len(outside)} of the {len(rows)} in all; were the labels made for another size?"
        )

"""CVAT's XML for video, whose frames count from 0, and for images."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.box_files import MAX_FRAME, MAX_ID, merge_names, named_by, pixels
from cactus_training.entries import Entry
from cactus_training.formats.annotations import Annotations, Length, Size
from cactus_training.formats.cvat_xml import COLUMNS, CORNERS, Walk
from cactus_training.formats.extent import Extent
from cactus_training.formats.image_names import frames_named
from cactus_training.formats.turning import Floats, turned
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import MOST_ROWS, Table, at_line, tabulate


def is_cvat(file: Entry) -> bool:
    return b"<annotations" in file.head()


def read_cvat(file: Entry, footage: Extent | None) -> Annotations:
    path, walk = file.path, Walk(file)
    table = tabulate(COLUMNS, walk, lambda row: at_line(path, walk.lines[row]))
    if len(walk.tasks) > 1:
        raise CactusError(f"{path}: holds {len(walk.tasks)} tasks; export each task by itself")
    if walk.left_out:
        message = "%s: left out %d shapes that are neither boxes nor polygons"
        logging.getLogger("cactus_edge").warning(message, path, walk.left_out)
    frame, ids = table.integers("frame", 0, MAX_FRAME - 1), table.integers("id", NO_ID, MAX_ID)
    boxes = _named(Boxes(frame=frame, id=ids, xyxy=pixels(table, *CORNERS), class_id=0 * frame), table, file, walk)
    for name, side in zip(CORNERS[2:], (boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).T, strict=True):
        table.require(name, side >= 0, f"no less than {name[0]}tl")
    degrees, counts = table.numbers("rotation", -3600, 3600), ~table.truths("ignored")
    if walk.images:
        return _of_images(file, walk, table, boxes, degrees, counts, footage)

    def stated(*keys: str) -> tuple[int, str] | None:
        text, line = next((walk.meta[key][0] for key in keys if key in walk.meta), ("", 0))
        number = re.fullmatch(r"(?:step=)?(\d{1,7})", text)
        if text and not number:
            raise CactusError(f"{at_line(path, line)}: {text[:40]!r} must be a whole number below {MAX_FRAME}")
        return (int(number[1]), at_line(path, line)) if number else None

    start, _ = stated("job/start_frame", "task/start_frame") or (0, "")
    step = max((stated("job/frame_filter", "task/frame_filter") or (1, ""))[0], 1)
    stop, count = stated("job/stop_frame", "task/stop_frame"), stated("task/size")
    length = Length(stop[0] + 1, stop[1], whole=False) if stop else count and Length(*count, whole=False)
    width, height = stated("original_size/width"), stated("original_size/height")

    rows, offset, xyxy, degrees = _interpolate(boxes, degrees, table.truths("outside"), step, table.place)
    xyxy, oriented = turned(xyxy, degrees)
    boxes = replace(boxes.select(rows), frame=frame[rows] + offset + 1, xyxy=xyxy, oriented=oriented)
    last = length.frames if length else int(boxes.frame.max(initial=0))
    return Annotations(
        boxes=boxes,
        counts=counts[rows],
        place=lambda row: table.place(rows[row]),
        labelled=np.union1d(np.arange(start + 1, last + 1, step), boxes.frame) if step > 1 else None,
        first=start + 1,
        size=Size(width[0], height[0], width[1]) if width and height else None,
        length=length,
    )


def _named(boxes: Boxes, table: Table, file: Entry, walk: Walk) -> Boxes:
    """With the classes in the order of the file's list of labels, where it has one."""
    boxes, listed = named_by(boxes, table, "label"), walk.meta.get("label/name")
    if not listed:
        return boxes
    labels, _ = merge_names([name for name, _ in listed], lambda at: at_line(file.path, listed[at][1]))
    index = {label.casefold(): at for at, label in enumerate(labels)}
    class_id = np.array([index.get(label.casefold(), -1) for label in boxes.labels], np.int64)[boxes.class_id]
    table.require("label", class_id >= 0, "one of those under <labels>")
    return replace(boxes, class_id=class_id, labels=labels)


def _of_images(
    file: Entry,
    walk: Walk,
    table: Table,
    boxes: Boxes,
    degrees: Floats,
    counts: NDArray[np.bool_],
    footage: Extent | None,
) -> Annotations:
    """The walk gives each box its image's place in the file as a frame."""
    table.require("id", boxes.id == NO_ID, "left out: a file holds tracks or images, not both")
    table.require("frame", boxes.frame < len(walk.images), "an image's")
    images = tabulate(
        ("name", "width", "height"),
        ([image.get(key, "0") for key in ("name", "width", "height")] for image, _ in walk.images),
        lambda at: at_line(file.path, walk.images[at][1]),
    )
    width, height = (images.integers(name, 0, MAX_FRAME) for name in ("width", "height"))
    for name, side in ("width", width), ("height", height):
        images.require(name, side == side[0], "that of the first image, as in one video")
    frames = frames_named(list(images.column("name")), images.place, footage)
    xyxy, oriented = turned(boxes.xyxy, degrees)
    return Annotations(
        boxes=replace(boxes, frame=frames[boxes.frame], xyxy=xyxy, oriented=oriented),
        counts=counts,
        place=table.place,
        labelled=np.sort(frames),
        size=Size(int(width[0]), int(height[0]), images.place(0)) if width[0] and height[0] else None,
    )


def _interpolate(
    boxes: Boxes, degrees: Floats, outside: NDArray[np.bool_], step: int, place: Callable[[int], str]
) -> tuple[NDArray[np.intp], NDArray[np.int64], Floats, Floats]:
    """A box in every `step`th frame from each box that is not outside up to its track's next one.

    Gives the row that each comes from, how many frames after that row it is, and its corners and rotation.
    """
    order = np.lexsort((boxes.frame, boxes.id))
    following = np.roll(order, -1)
    goes_on = (boxes.id[following] == boxes.id[order]) & (boxes.id[order] != NO_ID)
    gap = np.where(goes_on, boxes.frame[following] - boxes.frame[order], 1).clip(1)
    made = -(-gap // step) * ~outside[order]
    ends = made.cumsum()
    if made.sum() > MOST_ROWS:
        raise CactusError(f"{place(order[(ends > MOST_ROWS).argmax()])}: more than {MOST_ROWS} boxes, the limit")
    rows, towards = order.repeat(made), following.repeat(made)
    offset = (np.arange(len(rows)) - (ends - made).repeat(made)) * step
    share = offset / gap.repeat(made)
    xyxy = boxes.xyxy[rows] + share[:, None] * (boxes.xyxy[towards] - boxes.xyxy[rows])
    turn = (degrees[towards] - degrees[rows] + 180) % 360 - 180  # the short way round
    return rows, offset, xyxy, degrees[rows] + share * turn

"""COCO JSON. Each listed image is a labelled frame."""

import re
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from cactus_edge.errors import CactusError
from cactus_training.box_files import MAX_ID, MAX_PIXELS, merge_names
from cactus_training.entries import Entry
from cactus_training.formats.annotations import Annotations, Size
from cactus_training.formats.extent import Extent
from cactus_training.formats.image_names import frames_named
from cactus_training.formats.turning import turned
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import MOST_ROWS, at_line

Place = Annotated[float, Meta(ge=-MAX_PIXELS, le=MAX_PIXELS)]
Side = Annotated[float, Meta(ge=0, le=MAX_PIXELS)]
Id = Annotated[int, Meta(ge=NO_ID, le=MAX_ID)]


class _Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: Side | None = None
    height: Side | None = None


class _Attributes(Struct, frozen=True, gc=False):
    """What CVAT adds."""

    track_id: Id | None = None
    rotation: Annotated[float, Meta(ge=-3600, le=3600)] = 0.0
    ignored: bool = False


class _Annotation(Struct, gc=False):
    image_id: int | str
    category_id: int | str
    bbox: tuple[Place, Place, Side, Side]
    iscrowd: bool | float | None = None
    ignore: bool | float | None = None
    track_id: Id | None = None
    instance_id: Id | None = None
    attributes: _Attributes | None = None


class _Category(Struct, gc=False):
    id: int | str
    name: str


class _Document(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def is_coco(file: Entry) -> bool:
    return bool(re.search(rb'"(images|annotations|categories|licenses)"\s*:\s*\[', file.head()))


def read_coco(file: Entry, footage: Extent | None) -> Annotations:
    """A message names an entry by its place in its list, since the whole file is often one line."""
    path, document = file.path, _decode(file)
    images, rows, categories = document.images, document.annotations, document.categories
    size = _size(file, images)
    labels, classes = merge_names([each.name for each in categories], lambda at: f"{path}, categories[{at}]")
    frames = frames_named([image.file_name for image in images], lambda at: f"{path}, images[{at}]", footage)
    frame = frames[_look_up(file, "images", [each.id for each in images], [row.image_id for row in rows])]
    kind = _look_up(file, "categories", [each.id for each in categories], [row.category_id for row in rows])

    extras = [row.attributes or _Attributes() for row in rows]
    given = ((row.track_id, row.instance_id, extra.track_id, NO_ID) for row, extra in zip(rows, extras, strict=True))
    ids = np.array([next(each for each in choices if each is not None) for choices in given], np.int64)
    xyxy = np.array([row.bbox for row in rows], np.float64).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    xyxy, oriented = turned(xyxy, np.array([extra.rotation for extra in extras], np.float64))
    counts = [not (row.iscrowd or row.ignore or extra.ignored) for row, extra in zip(rows, extras, strict=True)]
    return Annotations(
        boxes=Boxes(frame=frame, id=ids, xyxy=xyxy, class_id=classes[kind], oriented=oriented, labels=labels),
        counts=np.array(counts, np.bool_),
        place=lambda at: f"{path}, annotations[{at}]",
        labelled=np.sort(frames),
        size=size,
    )


def _decode(file: Entry) -> _Document:
    data = file.text().encode()
    if data.count(b"{") > MOST_ROWS:
        raise CactusError(f"{file.path}: has more than {MOST_ROWS} JSON objects, which is the limit")
    try:
        return msgspec.json.decode(data, type=_Document, strict=False)
    except msgspec.ValidationError as error:
        raise CactusError(f"{file.path}: not COCO labels: {error}") from error
    except (msgspec.DecodeError, RecursionError) as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        line = data.count(b"\n", 0, int(byte[1]) if byte else len(data)) + 1
        raise CactusError(f"{at_line(file.path, line)}: not whole JSON: {error}") from error


def _size(file: Entry, images: list[_Image]) -> Size | None:
    size = None
    for at, image in enumerate(images):
        if image.width and image.height:
            own = Size(round(image.width), round(image.height), f"{file.path}, images[{at}]")
            size = size or own
            if own[:2] != size[:2]:
                sizes = f"is {own.width}x{own.height}, and the first {size.width}x{size.height}"
                raise CactusError(f"{own.place}: this image {sizes}; the images must be frames of one video")
    return size


def _look_up(file: Entry, listed: str, ids: list[int | str], wanted: list[int | str]) -> list[int]:
    """Where in a list each wanted id stands."""
    index: dict[str, int] = {}
    for at, key in enumerate(map(str, ids)):
        if index.setdefault(key, at) != at:
            raise CactusError(f"{file.path}, {listed}[{at}]: the id {key[:40]!r} is listed twice")
    rows = [index.get(str(key), -1) for key in wanted]
    if -1 in rows:
        at = rows.index(-1)
        raise CactusError(f"{file.path}, annotations[{at}]: none of the {listed} has the id {str(wanted[at])[:40]!r}")
    return rows

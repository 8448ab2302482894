"""Neovision2's CSV: four corners a box, no ids, and frames that count from 0."""

import numpy as np

from cactus_training.box_files import FRAME_COLUMN, MAX_FRAME, named_by, pixels
from cactus_training.entries import Entry
from cactus_training.formats.annotations import Annotations
from cactus_training.formats.turning import from_corners
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import spelling
from cactus_training.text_tables import Columns, read_delimited

CORNERS = [f"BoundingBox_{axis}{corner}" for corner in "1234" for axis in "XY"]
COLUMNS: Columns = {**FRAME_COLUMN, **dict.fromkeys([*CORNERS, "ObjectType", "Occlusion", "Ambiguous"], ())}


def is_neovision(file: Entry) -> bool:
    return spelling(CORNERS[0]) in spelling(file.head().decode("ascii", "ignore"))


def read_neovision(file: Entry) -> Annotations:
    table = read_delimited(file, COLUMNS)
    frame = table.integers("frame", 0, MAX_FRAME - 1) + 1
    xyxy, oriented = from_corners(pixels(table, *CORNERS).reshape(-1, 4, 2))
    boxes = Boxes(frame=frame, id=np.full_like(frame, NO_ID), xyxy=xyxy, class_id=0 * frame, oriented=oriented)
    counts = ~table.truths("Ambiguous") if table.has("Ambiguous") else np.ones(table.length, np.bool_)
    return Annotations(boxes=named_by(boxes, table, "ObjectType"), counts=counts, place=table.place)

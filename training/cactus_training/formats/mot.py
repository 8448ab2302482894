"""MOTChallenge ground truth, with the labels.txt and seqinfo.ini beside it. Frames count from 1."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cactus_edge.media.seqinfo import LONGEST_INFO, SequenceInfo
from cactus_training.box_files import BOX_COLUMNS, MAX_ID, named_by, read_class_names, upright_boxes
from cactus_training.entries import Entry
from cactus_training.formats.annotations import Annotations, Length, Size
from cactus_training.labels import MOT_CLASSES, Boxes
from cactus_training.tables import Table, as_number
from cactus_training.text_tables import Columns, read_delimited

COLUMNS: Columns = {
    **BOX_COLUMNS,
    "flag": ("conf", "confidence", "score", "notignored"),
    "class": ("classid", "label"),
    "visibility": (),
    "z": (),
}
"""MOT15 has all ten, and its last three are world coordinates."""
BENCHMARK = re.compile(r"MOT(16|17|20)-\d\d", re.IGNORECASE)


def sequence_info(beside: Mapping[str, Entry]) -> SequenceInfo:
    """From a folder's entries; empty if it has no seqinfo.ini."""
    file = beside.get("seqinfo.ini")
    return SequenceInfo(file.path, file.head(LONGEST_INFO + 1)) if file else SequenceInfo()


def read_mot(file: Entry) -> Annotations:
    sequence = file.parent.parent if file.parent.path.absolute().name.lower() == "gt" else file.parent
    beside = sequence.children() | file.parent.children()
    info, table = sequence_info(beside), read_delimited(file, COLUMNS)
    boxes, counts = upright_boxes(table), _rows_that_count(table)
    has_class = table.has("class") and bool(table.header or not table.has("z"))
    if table.has("z") and not table.header:
        table.numbers("z", -MAX_ID, MAX_ID)  # else this is a Neovision2 file that has lost its header
    if "labels.txt" in beside and beside["labels.txt"].path != file.path:
        boxes = _listed(boxes, table, read_class_names(beside["labels.txt"]), counts, has_class)
    elif has_class and BENCHMARK.match(info.text("name") or sequence.path.absolute().name):
        boxes = _listed(boxes, table, MOT_CLASSES, counts, has_class)
        counts &= boxes.class_id == 0
    elif has_class and math.isnan(as_number(table.cell("class", 0))):
        boxes = named_by(boxes, table, "class")
    width, height, length = map(info.number, ("imWidth", "imHeight", "seqLength"))
    return Annotations(
        boxes=boxes,
        counts=counts,
        place=table.place,
        size=Size(round(width), round(height), info.place("imWidth")) if width and height else None,
        length=Length(round(length), info.place("seqLength"), whole=True) if length else None,
        fps=info.number("frameRate"),
    )


def _rows_that_count(table: Table) -> NDArray[np.bool_]:
    if table.has("flag"):
        return table.numbers("flag", -MAX_ID, MAX_ID) != 0
    place = list(COLUMNS).index("flag")
    if table.length and list(table.header[place : place + 1]) == [""] and any(table.header[:place]):
        table.fail(0, "the header's seventh column is unknown; name it flag if 0 marks the boxes to ignore")
    return np.ones(table.length, np.bool_)


def _listed(boxes: Boxes, table: Table, labels: tuple[str, ...], counts: NDArray[np.bool_], has_class: bool) -> Boxes:
    """With the classes that the table gives by name or by number."""
    if not has_class:
        if len(labels) > 1 and table.length:
            table.fail(0, f"labels.txt names {len(labels)} classes, so rows need nine columns, with the class eighth")
        return replace(boxes, labels=labels)
    by_name = {label.casefold(): row for row, label in enumerate(labels)}
    by_number = {row + 1.0: row for row in range(len(labels))} | ({-1.0: 0} if len(labels) == 1 else {})
    texts, rows = table.kinds("class")
    known = [by_number.get(as_number(text), by_name.get(text.casefold(), -1)) for text in texts]
    class_id = np.array(known, np.int64)[rows]
    source = "one of MOTChallenge's classes" if labels == MOT_CLASSES else "a name in labels.txt"
    table.require("class", (class_id >= 0) | ~counts, f"{source} or its number, from 1 to {len(labels)}")
    return replace(boxes, class_id=class_id.clip(0), labels=labels)

"""Readers for label files and track files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import Columns, Table, read_delimited, read_json_lines, read_lines

MAX_FRAME = 10**9
"""Over a year at 30 fps. Larger numbers are timestamps or damage."""
MAX_ID = 10**15
"""Cells are parsed as float64, which holds whole numbers exactly up to here."""
MAX_PIXELS = 10**6

_FRAME: Columns = {"frame": ("frameid", "framenumber", "frameno")}
_ID: Columns = {"id": ("trackid", "trackerid", "objectid")}
_BOX: Columns = {
    "left": ("x", "bbleft", "bboxleft"),
    "top": ("y", "bbtop", "bboxtop"),
    "width": ("w", "bbwidth", "bboxwidth"),
    "height": ("h", "bbheight", "bboxheight"),
}
_ORIENTED = ("oriented_x", "oriented_y", "oriented_length", "oriented_width", "oriented_angle")

RESULT_COLUMNS: Columns = {**_FRAME, **_ID, **_BOX}
TRUTH_COLUMNS: Columns = {
    **RESULT_COLUMNS,
    "flag": ("conf", "confidence", "score", "notignored"),
    "class": ("classid", "label"),
}
TRACK_COLUMNS: Columns = {**RESULT_COLUMNS, "class": ("label",), **dict.fromkeys(_ORIENTED, ())}


def read_class_names(path: Path) -> tuple[str, ...]:
    """One name a line, class 1 first."""
    names: dict[str, str] = {}
    for number, line in read_lines(path):
        name = line.strip(' \t,;"')
        if name.casefold() in names:
            raise CactusError(f"{path}, line {number}: the class {name!r} is listed twice")
        names[name.casefold()] = name
    if not names:
        raise CactusError(f"{path}: names no classes; write one name a line, or remove the file")
    return tuple(names.values())


def read_truth(path: Path, labels: tuple[str, ...] | None = None) -> tuple[Boxes, NDArray[np.bool_]]:
    """MOTChallenge ground truth, and which of its rows count. Without labels, all boxes are of one class."""
    table = read_delimited(path, TRUTH_COLUMNS)
    boxes = _boxes(table, _ids(table))
    counts = _rows_that_count(table)
    for name, side in zip(("width", "height"), (boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]).T, strict=True):
        table.require(name, (side > 0) | ~counts, "more than 0")
    if labels is not None:
        boxes = replace(boxes, class_id=_truth_classes(table, labels, counts), labels=labels)
    return boxes, counts


def read_tracks(path: Path) -> Boxes:
    """A tracker's output: MOTChallenge results in .txt, or the .csv or .jsonl that `cactus track` writes."""
    match path.suffix.lower():
        case ".txt":
            table = read_delimited(path, RESULT_COLUMNS)
            return _boxes(table, _ids(table))
        case ".csv":
            table = read_delimited(path, TRACK_COLUMNS)
            if not table.headed:
                table.fail(0, "a .csv needs its header row; name MOTChallenge results .txt")
            return _described_boxes(table)
        case ".jsonl":
            return _described_boxes(read_json_lines(path, TRACK_COLUMNS))
    raise CactusError(f"{path}: a track file must end in .txt, .csv or .jsonl")


def _boxes(table: Table, ids: NDArray[np.int64]) -> Boxes:
    frame = table.integers("frame", 1, MAX_FRAME)
    left, top = (table.numbers(name, -MAX_PIXELS, MAX_PIXELS) for name in ("left", "top"))
    width, height = (table.numbers(name, 0, MAX_PIXELS) for name in ("width", "height"))
    order = np.lexsort((ids, frame))
    repeats = order[1:][(np.diff(frame[order]) == 0) & (np.diff(ids[order]) == 0) & (ids[order][1:] != NO_ID)]
    if len(repeats):
        row = int(repeats.min())
        table.fail(row, f"id {ids[row]} appears twice in frame {frame[row]}; use {NO_ID} for boxes with no id")
    xyxy = np.column_stack([left, top, left + width, top + height])
    return Boxes(frame=frame, id=ids, xyxy=xyxy, class_id=np.zeros_like(frame))


def _ids(table: Table) -> NDArray[np.int64]:
    return table.integers("id", NO_ID, MAX_ID)


def _rows_that_count(table: Table) -> NDArray[np.bool_]:
    if table.has("flag"):
        return table.numbers("flag", -MAX_ID, MAX_ID) != 0
    place = list(TRUTH_COLUMNS).index("flag")
    if table.rows and list(table.names[place : place + 1]) == [""]:
        table.fail(0, "the header's seventh column is unknown; name it flag if 0 marks the boxes to ignore")
    return np.ones(len(table.rows), np.bool_)


def _truth_classes(table: Table, labels: tuple[str, ...], counts: NDArray[np.bool_]) -> NDArray[np.int64]:
    # MOT15 has ten columns, of which the last three are world coordinates.
    if not table.has("class") or (not table.headed and len(table.rows[0]) == 10):
        if len(labels) > 1 and table.rows:
            table.fail(0, f"labels.txt names {len(labels)} classes, so rows need nine columns, with the class eighth")
        return np.zeros(len(table.rows), np.int64)
    index = {label.casefold(): row for row, label in enumerate(labels)}
    index |= {str(row + 1): row for row in range(len(labels))}
    if len(labels) == 1:
        index["-1"] = 0
    cells = (re.sub(r"^(-?\d+)[.,]0*(e\+?0+)?$", r"\1", text.casefold()) for text in table.texts("class"))
    class_id = np.array([index.get(cell, -1) for cell in cells], np.int64)
    table.require("class", (class_id >= 0) | ~counts, f"a name in labels.txt or its number, from 1 to {len(labels)}")
    return class_id.clip(0)


def _described_boxes(table: Table) -> Boxes:
    """Boxes with the class names and oriented boxes that the table has."""
    boxes = _boxes(table, _ids(table))
    if table.has("class") or not table.rows:
        # The apostrophe is there to keep a spreadsheet from running the name as a formula.
        names = [re.sub(r"^'(?=[=+\-@])", "", text) for text in table.texts("class")]
        table.require("class", np.array([bool(name) for name in names], np.bool_), "a name")
        index = {name: row for row, name in enumerate(dict.fromkeys(names))}
        boxes = replace(boxes, class_id=np.array([index[name] for name in names], np.int64), labels=tuple(index))
    if any(map(table.has, _ORIENTED)) or not table.rows:
        lows = (-MAX_PIXELS, -MAX_PIXELS, 0, 0, -360)
        highs = (MAX_PIXELS, MAX_PIXELS, MAX_PIXELS, MAX_PIXELS, 360)
        boxes = replace(boxes, oriented=np.column_stack(list(map(table.numbers, _ORIENTED, lows, highs))))
    return boxes

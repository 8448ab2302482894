"""Boxes and class names from tables, and the reader of track files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.entries import MOST_IN_A_LIST, Entry
from cactus_training.labels import NO_ID, Boxes
from cactus_training.tables import Table, at_line, tidy
from cactus_training.text_tables import Columns, read_delimited, read_json_lines, read_lines

MAX_FRAME = 10**7
"""Nearly four days at 30 fps. Larger numbers are timestamps or damage."""
MAX_ID = 10**15
"""Cells are parsed as float64, which holds whole numbers exactly up to here."""
MAX_PIXELS = 10**6
MOST_IN_A_FRAME = 1000
MOST_NAMES = 2000
LONGEST_NAME = 200

FRAME_COLUMN: Columns = {"frame": ("frameid", "framenumber", "frameno")}
BOX_COLUMNS: Columns = {
    **FRAME_COLUMN,
    "id": ("trackid", "trackerid", "objectid"),
    "left": ("x", "bbleft", "bboxleft"),
    "top": ("y", "bbtop", "bboxtop"),
    "width": ("w", "bbwidth", "bboxwidth"),
    "height": ("h", "bbheight", "bboxheight"),
}
_ORIENTED = ("oriented_x", "oriented_y", "oriented_length", "oriented_width", "oriented_angle")
_TRACK_COLUMNS: Columns = {**BOX_COLUMNS, "class": ("label",), **dict.fromkeys(_ORIENTED, ())}


def read_tracks(path: Path) -> Boxes:
    """A tracker's output: MOTChallenge results in .txt, or the .csv or .jsonl that `cactus track` writes."""
    match path.suffix.lower():
        case ".txt":
            table = read_delimited(Entry(path), BOX_COLUMNS)
            boxes = upright_boxes(table)
        case ".csv":
            table = read_delimited(Entry(path), _TRACK_COLUMNS)
            if table.length and not table.header:
                table.fail(0, "a .csv needs its header row; name MOTChallenge results .txt")
            boxes = _described_boxes(table)
        case ".jsonl":
            table = read_json_lines(Entry(path), _TRACK_COLUMNS)
            boxes = _described_boxes(table)
        case _:
            raise CactusError(f"{path}: a track file must end in .txt, .csv or .jsonl")
    check_frames(boxes, table.place)
    return boxes


def upright_boxes(table: Table) -> Boxes:
    """From BOX_COLUMNS, all of one class."""
    ids, frame = table.integers("id", NO_ID, MAX_ID), table.integers("frame", 1, MAX_FRAME)
    return Boxes(frame=frame, id=ids, xyxy=corner_and_size(table), class_id=np.zeros_like(frame))


def corner_and_size(table: Table) -> NDArray[np.float64]:
    """The columns left, top, width and height, as `Boxes.xyxy`."""
    left, top = pixels(table, "left", "top").T
    width, height = (table.numbers(name, 0, MAX_PIXELS) for name in ("width", "height"))
    return np.column_stack([left, top, left + width, top + height])


def pixels(table: Table, *names: str) -> NDArray[np.float64]:
    return np.column_stack([table.numbers(name, -MAX_PIXELS, MAX_PIXELS) for name in names])


def check_frames(boxes: Boxes, place: Callable[[int], str]) -> None:
    """Refuse an id that a frame holds twice, and a frame with too many boxes."""
    order = np.lexsort((boxes.id, boxes.frame))
    frame, ids = boxes.frame[order], boxes.id[order]
    repeats = order[1:][(np.diff(frame) == 0) & (np.diff(ids) == 0) & (ids[1:] != NO_ID)]
    if len(repeats):
        row = int(repeats.min())
        cause = f"id {boxes.id[row]} appears twice in frame {boxes.frame[row]}; use {NO_ID} for boxes with no id"
        raise CactusError(f"{place(row)}: {cause}")
    surplus = order[MOST_IN_A_FRAME:][frame[MOST_IN_A_FRAME:] == frame[:-MOST_IN_A_FRAME]]
    if len(surplus):
        row = int(surplus.min())
        raise CactusError(f"{place(row)}: frame {boxes.frame[row]} has more than {MOST_IN_A_FRAME} boxes, the limit")


def read_class_names(file: Entry) -> tuple[str, ...]:
    """One name a line."""
    lines = list(read_lines(file, MOST_IN_A_LIST))
    if not lines:
        raise CactusError(f"{file.path}: names no classes; write one name a line, or remove the file")
    names = [line.strip(' \t,;"\xa0') for _, line in lines]
    labels, index = merge_names(names, lambda row: at_line(file.path, lines[row][0]))
    for row in np.flatnonzero(index != np.arange(len(names))):
        raise CactusError(f"{at_line(file.path, lines[row][0])}: the class {names[row]!r} is listed twice")
    return labels


def merge_names(names: Sequence[str], place: Callable[[int], str]) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    """The distinct class names, whatever their letter case, and which of them each name is."""
    distinct: dict[str, tuple[int, str]] = {}
    names = list(map(tidy, names))
    for row, name in enumerate(names):
        if not 0 < len(name) <= LONGEST_NAME or re.search(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", name):
            rule = f"a name of 1 to {LONGEST_NAME} characters, none of them a control character"
            raise CactusError(f"{place(row)}: class is {name[:40]!r}, but must be {rule}")
        if distinct.setdefault(name.casefold(), (len(distinct), name))[0] == MOST_NAMES:
            raise CactusError(f"{place(row)}: more than {MOST_NAMES} classes, which is the limit")
    index = np.array([distinct[name.casefold()][0] for name in names], np.int64)
    return tuple(name for _, name in distinct.values()), index


def named_by(boxes: Boxes, table: Table, column: str) -> Boxes:
    """With the classes that a column names."""
    names, rows = table.kinds(column)
    # The apostrophe is there to keep a spreadsheet from running the name as a formula.
    names = [re.sub(r"^'(?=[=+\-@])", "", name) for name in names]
    labels, index = merge_names(names, lambda kind: table.place(int((rows == kind).argmax())))
    return replace(boxes, class_id=index[rows], labels=labels)


def _described_boxes(table: Table) -> Boxes:
    """Boxes with the class names and oriented boxes that the table has."""
    boxes = upright_boxes(table)
    if table.has("class") or not table.length:
        boxes = named_by(boxes, table, "class")
    if any(map(table.has, _ORIENTED)) or not table.length:
        lows = (-MAX_PIXELS, -MAX_PIXELS, 0, 0, -360)
        highs = (MAX_PIXELS, MAX_PIXELS, MAX_PIXELS, MAX_PIXELS, 360)
        boxes = replace(boxes, oriented=np.column_stack(list(map(table.numbers, _ORIENTED, lows, highs))))
    return boxes

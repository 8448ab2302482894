"""YOLO folders, as Darknet, CVAT and Ultralytics lay them out: a text file for each labelled image."""

import re
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.box_files import MAX_ID, merge_names, read_class_names
from cactus_training.entries import MOST_BYTES, MOST_IN_A_LIST, Entry
from cactus_training.formats.annotations import Annotations
from cactus_training.formats.extent import Extent
from cactus_training.formats.image_names import frames_named, stem
from cactus_training.formats.turning import Floats, from_corners
from cactus_training.labels import NO_ID, UNNAMED, Boxes
from cactus_training.tables import Table, as_number, at_line, tabulate
from cactus_training.text_tables import read_lines

YAML_NAMES = ("data.yaml", "data.yml", "dataset.yaml")
CLASS_FILES = (*YAML_NAMES, "obj.names", "classes.txt")
IMAGE_LISTS = ("train.txt", "val.txt", "valid.txt", "validation.txt", "test.txt")
LABEL_FOLDER = re.compile(r"labels|obj_\w+_data|train|val|valid|validation|test|default|images|data")
NOT_LABELS = re.compile(r"(classes|labels|labelled|readme.*)\.txt")


def is_yolo(folder: Entry) -> bool:
    inside = folder.children()
    has_labels = any(entry.is_folder and re.fullmatch(r"labels|obj_\w+_data", name) for name, entry in inside.items())
    return has_labels or any(name in inside for name in CLASS_FILES)


def read_yolo(folder: Entry, footage: Extent | None) -> Annotations:
    files = list(_label_files(folder))
    if not files or not (is_yolo(folder) or folder.name == "labels" or any(re.search(r"\d", f.name) for f in files)):
        raise CactusError(f"{folder.path}: has no labels: no gt.txt, and no CVAT, COCO, YOLO or Neovision2 files")
    if footage is None:
        raise CactusError(f"{folder.path}: YOLO boxes are fractions of the picture; give VIDEO --labels {folder.path}")
    if sum(file.size for file in files) > MOST_BYTES:
        raise CactusError(f"{folder.path}: holds more than {MOST_BYTES >> 20} MB of labels, which is the limit")
    near = folder.parent.parent.children() | folder.parent.children() if LABEL_FOLDER.fullmatch(folder.name) else {}
    near = files[0].parent.children() | near | folder.children()
    class_file = next((near[name] for name in CLASS_FILES if name in near), None)
    is_ultralytics = class_file is not None and class_file.name in YAML_NAMES
    settings = _read_yaml(class_file) if class_file and is_ultralytics else {}

    named = [(file.name, str(file.path)) for file in files] + (_listed_empty(folder, files) if is_ultralytics else [])
    frames = frames_named([name for name, _ in named], lambda at: named[at][1], footage)

    table, file_of, fractions = _read_rows(files, is_pose="kpt_shape" in settings)
    frame, corners = frames[file_of], fractions * footage.size
    xyxy, oriented = from_corners(corners)
    labels, class_id = _classes(table, class_file, settings)
    boxes = Boxes(
        frame=frame,
        id=_ids(table, frame),
        xyxy=xyxy,
        class_id=class_id,
        oriented=oriented if _any_turned(corners) else None,
        labels=labels,
    )
    return Annotations(boxes=boxes, counts=np.ones(len(frame), np.bool_), place=table.place, labelled=np.sort(frames))


def _label_files(folder: Entry, depth: int = 2) -> Iterator[Entry]:
    """Those in the usual subfolders or, if there are none, those in the folder itself."""
    inside = folder.children()
    below = [
        entry for name, entry in inside.items() if depth and (folder.name == "labels" or LABEL_FOLDER.fullmatch(name))
    ]
    yield from [file for entry in below for file in _label_files(entry, depth - 1)] or (
        entry
        for name, entry in inside.items()
        if name.endswith(".txt") and name not in IMAGE_LISTS and not NOT_LABELS.fullmatch(name)
    )


def _listed_empty(folder: Entry, files: list[Entry]) -> list[tuple[str, str]]:
    """The name and place of each listed image with no label file, which to Ultralytics is an empty one."""
    lists = [entry for name, entry in folder.children().items() if name in IMAGE_LISTS]
    listed = {stem(line): (line, at_line(file.path, number)) for file in lists for number, line in read_lines(file)}
    have = {stem(file.name) for file in files}
    return [image for name, image in listed.items() if name not in have]


def _read_rows(files: list[Entry], is_pose: bool) -> tuple[Table, NDArray[np.int64], Floats]:
    """Each row's class and id, its file, and its four corners."""
    file_of, lines, corners = array("q"), array("q"), array("d")

    def rows() -> Iterator[tuple[str, str]]:
        for index, file in enumerate(files):
            for number, line in read_lines(file):
                kind, *cells = line.split() or ["#"]
                if kind.startswith("#"):
                    continue
                try:
                    shape, identity = _shape(list(map(as_number, cells)), is_pose)
                except ValueError as error:
                    raise CactusError(f"{at_line(file.path, number)}: {error}") from error
                file_of.append(index)
                lines.append(number)
                corners.extend(shape)
                yield kind, str(identity)

    table = tabulate(["class", "id"], rows(), lambda row: at_line(files[file_of[row]].path, lines[row]))
    return table, np.array(file_of, np.int64), np.reshape(corners, (-1, 4, 2))


def _shape(values: list[float], is_pose: bool) -> tuple[list[float], float]:
    """The corners of a box, an oriented box or a polygon's bounds, and the last number if it may be an id."""
    if len(values) < 4:
        raise ValueError("expected a class, then x, y, width and height, with spaces between")
    is_box = is_pose or len(values) < 6 or (len(values) == 6 and values[5] >= 1 and values[5].is_integer())
    used = 4 if is_box else len(values) // 2 * 2
    if not all(-0.5 <= value <= 1.5 for value in values[:used]):
        raise ValueError("the box must be numbers from 0 to 1: fractions of the picture, not pixels")
    identity = values[-1] if len(values) > used and not is_pose else NO_ID
    if used == 8:
        return values[:8], identity
    if is_box:
        x, y, width, height = values[:4]
        if min(width, height) < 0:
            raise ValueError("the width and height must be 0 or more")
        xs, ys = [x - width / 2, x + width / 2], [y - height / 2, y + height / 2]
    else:
        xs, ys = values[:used:2], values[1:used:2]
    left, top, right, bottom = min(xs), min(ys), max(xs), max(ys)
    return [left, top, right, top, right, bottom, left, bottom], identity


def _ids(table: Table, frame: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number after the box is an id, or else a detector's confidence."""
    values = table.numbers("id", NO_ID, MAX_ID)
    ids = values.astype(np.int64)
    all_sure = (ids == 1).all() and len(np.unique(frame)) < len(frame)
    return np.full_like(ids, NO_ID) if all_sure or (ids != values).any() else ids


def _any_turned(corners: Floats) -> bool:
    sides = corners - np.roll(corners, 1, axis=1)
    return bool((sides != 0).all(2).any())


def _classes(table: Table, file: Entry | None, settings: dict[str, Any]) -> tuple[tuple[str, ...], NDArray[np.int64]]:
    numbers = table.integers("class", 0, MAX_ID)
    if file is None:
        return UNNAMED, np.zeros_like(numbers)
    names = settings.get("names") if file.name in YAML_NAMES else read_class_names(file)
    if isinstance(names, list | tuple):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(isinstance(name, str) for name in names.values()):
        raise CactusError(f"{file.path}: needs `names`, a list of the classes or a map from their numbers")
    labels, index = merge_names(list(names.values()), lambda _: f"{file.path}, names")
    by_number = dict(zip(map(as_number, names), index.tolist(), strict=True))
    class_id = np.array([by_number.get(number, -1) for number in numbers.tolist()], np.int64)
    table.require("class", class_id >= 0, f"the number of one of the {len(names)} classes in {file.path.name}, from 0")
    return labels, class_id


def _read_yaml(file: Entry) -> dict[str, Any]:
    import yaml  # here, since no other format needs it

    try:
        # BaseLoader builds only text, lists and maps: no tag runs, no merge expands, and a class named no stays "no".
        settings = yaml.load(file.text(MOST_IN_A_LIST), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise CactusError(f"{at_line(file.path, mark.line + 1 if mark else 1)}: not valid YAML") from error
    return settings if isinstance(settings, dict) else {}

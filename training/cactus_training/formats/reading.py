"""Finds a clip's labels, reads them whatever their format, and checks them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.box_files import MAX_FRAME, check_frames
from cactus_training.entries import Entry, unzipped
from cactus_training.formats.annotations import Annotations
from cactus_training.formats.coco import is_coco, read_coco
from cactus_training.formats.coverage import infer_labelled, read_labelled
from cactus_training.formats.cvat import is_cvat, read_cvat
from cactus_training.formats.extent import Extent
from cactus_training.formats.fit import check_fit
from cactus_training.formats.mot import read_mot
from cactus_training.formats.neovision import is_neovision, read_neovision
from cactus_training.formats.yolo import CLASS_FILES, is_yolo, read_yolo
from cactus_training.labels import NO_ID, Labels
from cactus_training.tables import spelling

IGNORED_CLASSES = {"ignore", "ignored", "ignoredregion", "ignoreregion", "dontcare", "dcr"}


def read_labels(path: Path, footage: Extent | None, last_frame: int = 0) -> tuple[Labels, float | None]:
    """The labels in a file or a folder, and the frame rate that they state.

    `last_frame` is one that the footage is known to reach, for when nothing else gives its length.
    """
    if not path.exists():
        raise CactusError(f"{path}: no such file or folder")
    source = _choose(Entry(path))
    if source.name.endswith(".zip") and not source.is_folder:
        with unzipped(source) as folder:
            annotations = _read(_choose(folder), footage)
    else:
        annotations = _read(source, footage)
    boxes = annotations.boxes
    ignored = [at for at, label in enumerate(boxes.labels) if spelling(label) in IGNORED_CLASSES]
    annotations = replace(annotations, counts=annotations.counts & ~np.isin(boxes.class_id, ignored))
    check_frames(replace(boxes, id=np.where(annotations.counts, boxes.id, NO_ID)), annotations.place)
    check_fit(annotations, footage)
    listing = (source.parent.children() | Entry(path).children()).get("labelled.txt")
    labelled = _labelled(annotations, listing, footage, last_frame)
    return Labels(boxes.select(annotations.counts), boxes.select(~annotations.counts), labelled), annotations.fps


def labels_in(folder: Entry) -> list[Entry]:
    """What looks like labels in a folder. A gt.txt stands before all else, and a zip behind."""
    inside = folder.children()
    for place in inside, inside["gt"].children() if "gt" in inside else {}:
        for name in "gt.txt", "gt.csv":
            if name in place:
                return [place[name]]
    files = [*inside.values(), *(inside["annotations"].children().values() if "annotations" in inside else ())]
    found = [file for file in files if _is_label_file(file)] + [folder] * is_yolo(folder)
    return found or [file for file in files if file.name.endswith(".zip")]


def _is_label_file(file: Entry) -> bool:
    test = {".xml": is_cvat, ".json": is_coco, ".csv": is_neovision}.get(_suffix(file))
    return test is not None and not file.is_folder and test(file)


def _choose(entry: Entry) -> Entry:
    if not entry.is_folder:
        return entry.parent if entry.name in (*CLASS_FILES, "obj.data") else entry
    found = labels_in(entry) or [each for inner in entry.children().values() for each in labels_in(inner)]
    if len(found) > 1:
        first, second = (each.path.relative_to(entry.path.parent) for each in found[:2])
        raise CactusError(f"{entry.path}: has labels in both {first} and {second}; choose one with --labels")
    return found[0] if found else entry


def _read(entry: Entry, footage: Extent | None) -> Annotations:
    if entry.is_folder:
        return read_yolo(entry, footage)
    match _suffix(entry):
        case ".txt" | ".csv":
            return read_neovision(entry) if is_neovision(entry) else read_mot(entry)
        case ".xml":
            return read_cvat(entry, footage)
        case ".json":
            return read_coco(entry, footage)
    raise CactusError(f"{entry.path}: not a label file; give the clip's folder, or a .txt, .csv, .xml, .json or .zip")


def _suffix(file: Entry) -> str:
    return "." + file.name.removesuffix(".gz").rpartition(".")[2]


def _labelled(
    annotations: Annotations, listing: Entry | None, footage: Extent | None, last_frame: int
) -> NDArray[np.int64] | None:
    """None if that is every frame."""
    stated, length, boxes = annotations.labelled, annotations.length, annotations.boxes
    reached = int(np.r_[boxes.frame, [] if stated is None else stated].max(initial=0))
    known = max(length.frames, 0 if length.whole else last_frame) if length else last_frame
    known = footage.length if footage and footage.length else known
    last = min(max(known, reached), MAX_FRAME)
    if listing:
        labelled = read_labelled(listing, last)
    elif stated is not None:
        labelled = stated
    else:
        stop = min(last, max(length.frames, reached)) if length and not length.whole else last
        span = range(min(annotations.first, int(boxes.frame.min(initial=MAX_FRAME))), stop + 1)
        labelled = infer_labelled(boxes, span, footage.size if footage else annotations.size and annotations.size[:2])
    return None if len(labelled) == last else labelled

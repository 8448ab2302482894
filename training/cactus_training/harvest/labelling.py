"""A sorted harvest as labels: clips to train on, and zips for CVAT."""

import io
import zipfile
from pathlib import Path

import numpy as np
from scipy.ndimage import maximum_filter1d

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.state import Array
from cactus_training.clips import Clip
from cactus_training.harvest.index import Entry, Record, find_video, read_entry, read_records
from cactus_training.harvest.parts import doubt_parts
from cactus_training.harvest.sorting import CLUTTER, UNSORTED, Sorting, read_sorting
from cactus_training.labels import UNNAMED, Boxes
from cactus_training.trails import as_boxes

CVAT_FOLDER, LABELLER = "cvat", "cactus harvest"
AROUND = 5.0
"""Seconds before and after a sorted track that count as labelled: enough for the background to settle."""


def sorting_of(folder: Path, records: dict[str, Record]) -> Sorting:
    return read_sorting(folder, {track.key for record in records.values() for track in record.tracks})


def sorted_ids(record: Record, sorting: Sorting) -> dict[int, str]:
    return {track.id: sorting.classes[track.key] for track in record.tracks if track.key in sorting.classes}


def load_harvest(folder: Path) -> list[Clip]:
    """A clip for each video that has a sorted track."""
    records = read_records(folder)
    sorting = sorting_of(folder, records)
    labels = _labels(set(sorting.classes.values()))
    if not labels:
        raise CactusError(
            f"{folder}: no picture has a class yet; move some from {folder / UNSORTED} into a folder named for "
            f"their class, such as {folder / 'person'}"
        )
    sorting.tell()
    clips = []
    for name, record in records.items():
        if classes := sorted_ids(record, sorting):
            entry, video = read_entry(folder, name), find_video(folder, record)
            labelled = _labelled_frames(entry, list(classes))
            for label in labels:
                own = np.isin(entry.rows["id"], [identity for identity, name in classes.items() if name == label])
                entry.rows[own] = doubt_parts(entry.rows[own], record.size)
            fps = record.fps if record.fps_given else None
            clips.append(Clip(name, video, *_boxes(entry.rows, classes, labels), labelled, LABELLER, fps))
    return clips


def _labels(names: set[str]) -> tuple[str, ...]:
    return tuple(sorted(names - {CLUTTER}, key=str.casefold))


def _boxes(rows: Array, classes: dict[int, str], labels: tuple[str, ...]) -> tuple[Boxes, Boxes]:
    """Clutter needs no box: it is whatever has none."""
    rows = rows[~np.isin(rows["id"], [identity for identity, name in classes.items() if name == CLUTTER])]
    ids, places = np.unique(rows["id"], return_inverse=True)
    numbers = [labels.index(classes[identity]) if identity in classes else -1 for identity in ids.tolist()]
    return as_boxes(rows, np.array(numbers, np.int64)[places], labels)


def _labelled_frames(entry: Entry, ids: list[int]) -> Array:
    """Those near a sorted track, so that sorting a little of a long harvest makes a short training."""
    harvested, wanted = np.zeros((2, entry.record.last_frame + 1), bool)
    for first, last in entry.record.spans:
        harvested[first : last + 1] = True
    wanted[entry.rows["frame"][np.isin(entry.rows["id"], ids)]] = True
    return np.flatnonzero(harvested & maximum_filter1d(wanted, 2 * round(AROUND * entry.record.fps) + 1))


def write_cvat_zip(folder: Path, entry: Entry, sorting: Sorting) -> None:
    """In CVAT's format "MOT 1.1". An unsorted track is an "object", and clutter is left out."""
    classes = {track.id: sorting.classes.get(track.key, UNNAMED[0]) for track in entry.record.tracks}
    boxes, _ = _boxes(entry.rows, classes, labels := _labels(set(classes.values())) or UNNAMED)
    corner, ids = boxes.xyxy[:, :2], np.unique(boxes.id, return_inverse=True)[1] + 1
    table = np.column_stack([boxes.frame, ids, corner, boxes.xyxy[:, 2:] - corner, boxes.class_id + 1])
    (folder / CVAT_FOLDER).mkdir(exist_ok=True)
    with (
        atomic(folder / CVAT_FOLDER / f"{entry.name}.zip") as temporary,
        zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr("gt/labels.txt", "".join(f"{label}\n" for label in labels))
        with io.TextIOWrapper(archive.open("gt/gt.txt", "w"), "ascii", newline="\n") as text:
            np.savetxt(text, table, "%d,%d,%.2f,%.2f,%.2f,%.2f,1,%d,1.0")

"""A labelled clip: a folder that holds the footage, gt.txt and labels.txt."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_training.box_files import read_class_names, read_truth
from cactus_training.labels import Boxes

IMAGE_FOLDERS = ("video", "images", "frames", "img1")


@dataclass(frozen=True, slots=True)
class Clip:
    name: str
    video: Path
    """A video file or a folder of images."""
    truth: Boxes
    """The boxes that count."""
    ignored: Boxes
    """Places that are neither object nor clutter. Their ids and classes mean nothing."""
    files: tuple[Path, ...]
    """All that its folder holds."""
    labelled: NDArray[np.int64] | None = None
    """The frames in which every object has a box, in order; None for all. Nothing is known of the others."""
    labeller: str | None = None
    """What drew the boxes, if a model did."""
    fps: float | None = None
    """The rate that seqinfo.ini gives a folder of images."""


def load_clip(path: Path | str) -> Clip:
    """Read a clip's labels and find its footage."""
    folder = Path(path)
    if folder.is_file():
        raise CactusError(f"{folder}: is a file; give the clip's folder, which holds the video and gt.txt")
    truth, ignored = load_labels(folder)
    return Clip(clip_name(folder), _find_video(folder), truth, ignored, tuple(_entries(folder).values()))


def load_clips(paths: Iterable[Path], labels: Path | None = None) -> list[Clip]:
    """A folder that is no clip itself, but holds clips, stands for them all. With `labels`, the path is footage."""
    if labels is not None:
        video, *others = paths
        if others:
            raise CactusError(f"{labels} can label only one video; make a clip's folder for each")
        return [Clip(clip_name(video), video, *load_labels(labels), (video, labels))]
    clips = []
    for path in paths:
        inner = (
            []
            if not path.is_dir() or _has_truth(path)
            else [entry for entry in _entries(path).values() if entry.is_dir() and _has_truth(entry)]
        )
        clips += [load_clip(folder) for folder in inner or [path]]
    return clips


def load_labels(path: Path | str) -> tuple[Boxes, Boxes]:
    """The boxes that count and those that are ignored, from a clip's folder or its gt.txt. Needs no footage."""
    path = Path(path)
    truth_file = path if path.is_file() else _find_truth(path)
    if truth_file.suffix.lower() not in (".txt", ".csv"):
        raise CactusError(f"{path}: not a label file; give the clip's folder or its gt.txt")
    beside = _entries(truth_file.parent)
    labels = read_class_names(beside["labels.txt"]) if "labels.txt" in beside else None
    boxes, counts = read_truth(truth_file, labels)
    return boxes.select(counts), boxes.select(~counts)


def clip_name(path: Path) -> str:
    """The nearest name in a path that says more than "gt"."""
    path = path.resolve()
    name = path.stem if path.is_file() else path.name
    return clip_name(path.parent) if name.lower() == "gt" else name


def _has_truth(folder: Path) -> bool:
    return bool({"gt.txt", "gt"} & _entries(folder).keys())


def _find_truth(folder: Path) -> Path:
    entries = _entries(folder)
    if "gt.txt" in entries:
        return entries["gt.txt"]
    if "gt" in entries and entries["gt"].is_dir():
        return _find_truth(entries["gt"])
    raise CactusError(f"{folder}: has no gt.txt")


def _find_video(folder: Path) -> Path:
    entries = _entries(folder)
    videos = [entry for entry in entries.values() if entry.stem.lower() == "video" and entry.is_file()]
    videos = videos or [entries[name] for name in IMAGE_FOLDERS if name in entries and entries[name].is_dir()]
    if not videos:
        raise CactusError(f"{folder}: has no footage; add video.mp4 (or any video.*), or a folder named images")
    if len(videos) > 1:
        raise CactusError(f"{folder}: has both {videos[0].name} and {videos[1].name}; keep the one that gt.txt labels")
    return videos[0]


def _entries(folder: Path) -> dict[str, Path]:
    """A folder's contents by lower-case name, so that a clip made on Windows reads the same on Linux."""
    try:
        return {entry.name.lower(): entry for entry in sorted(folder.iterdir())}
    except OSError as error:
        raise CactusError(f"{folder}: {error.strerror}") from error

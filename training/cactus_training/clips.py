"""A labelled clip: footage, and its labels in any format."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cactus_edge.errors import CactusError
from cactus_edge.media.image_folder import SUFFIXES as IMAGE_SUFFIXES
from cactus_edge.media.video_file import is_video
from cactus_training.entries import Entry
from cactus_training.formats.extent import Extent
from cactus_training.formats.mot import sequence_info
from cactus_training.formats.reading import labels_in, read_labels
from cactus_training.labels import Boxes, Labels

IMAGE_FOLDERS = ("video", "images", "frames", "img1", "obj_train_data", "jpegimages")


@dataclass(frozen=True, slots=True)
class Clip:
    name: str
    video: Path
    """A video file or a folder of images."""
    truth: Boxes
    """The boxes that count."""
    ignored: Boxes
    """Places that are neither object nor clutter. Their ids and classes mean nothing."""
    labelled: NDArray[np.int64] | None = None
    """The frames in which every object has a box, in order; None for all. Nothing is known of the others."""
    labeller: str | None = None
    """What drew the boxes, if a model did."""
    fps: float | None = None
    """The rate that seqinfo.ini gives a folder of images."""

    @property
    def labels(self) -> Labels:
        return Labels(self.truth, self.ignored, self.labelled)

    def check_end(self, last: int, frames: range | None) -> None:
        """Refuse a video whose frames ran out at `last`, before its labels. Damage can lose frames without a trace."""
        boxed = max(boxes.within(frames).frame.max(initial=0) for boxes in (self.truth, self.ignored))
        if boxed > last:
            raise CactusError(f"{self.name}: has labels for frame {boxed}, but its video ends at frame {last}")

    def labels_all(self, frames: range) -> bool:
        if self.labelled is None:
            return True
        first, stop = np.searchsorted(self.labelled, (frames.start, frames.stop))
        return bool(stop - first == len(frames))


def load_clip(path: Path | str, labels: Path | None = None) -> Clip:
    """Read a clip's folder; or with `labels`, pair them with a video, a folder of images or a clip's footage."""
    path = Path(path)
    if not path.exists():
        raise CactusError(f"{path}: no such file or folder")
    if labels is None and not path.is_dir():
        raise CactusError(f"{path}: is a file; give the clip's folder, or a video with its --labels")
    video = _find_footage(Entry(path)) if path.is_dir() else path
    if video is None:
        raise CactusError(f"{path}: has no footage; add a video, or a folder named images")
    read, fps = read_labels(labels or path, Extent.of(video))
    return Clip(clip_name(path), video, *read, fps=fps if video.is_dir() else None)


def load_clips(paths: Iterable[Path], labels: Path | None = None) -> list[Clip]:
    """A folder that is no clip itself, but holds clips, stands for them all. `labels` go with one video."""
    if labels is None:
        return [load_clip(folder) for path in paths for folder in _clips_within(Entry(path)) or [path]]
    video, *others = paths
    if others:
        raise CactusError(f"{labels} can label only one video; make a clip's folder for each")
    return [load_clip(video, labels)]


def load_labels(path: Path | str, last_frame: int = 0) -> Labels:
    """From a label file or a clip's folder. Needs no footage, but checks the labels against any that the folder has.

    `last_frame` is one that the footage is known to reach. It stands in for the length where nothing gives that.
    """
    path = Path(path)
    video = _find_footage(Entry(path))
    return read_labels(path, Extent.of(video) if video else None, last_frame)[0]


def clip_name(path: Path) -> str:
    """The nearest name in a path that says more than "gt" or "video"."""
    path = path.resolve()
    name = Path(path.name.removesuffix(".gz")).stem if path.is_file() else path.name
    return clip_name(path.parent) if name.lower() in ("gt", "annotations", "labels", *IMAGE_FOLDERS) else name


def _clips_within(folder: Entry) -> list[Path]:
    if any(entry.name == "gt.txt" for entry in labels_in(folder)):
        return []
    inner = [entry for name, entry in folder.children().items() if name not in IMAGE_FOLDERS and labels_in(entry)]
    return [entry.path for entry in inner] if any(map(_find_footage, inner)) else []


def _find_footage(folder: Entry) -> Path | None:
    inside = folder.children()
    stated = sequence_info(inside).text("imDir").lower()
    found = (
        list(filter(_is_named_video, inside.values()))
        or (_image_folders(inside[stated]) if stated in inside else [])
        or [images for name in IMAGE_FOLDERS if name in inside for images in _image_folders(inside[name])]
        or [entry for entry in inside.values() if is_video(entry.path) and not entry.is_folder]
        or [folder] * (_count_images(folder) > 1)
    )
    if len(found) > 1:
        first, second = (entry.path.relative_to(folder.path) for entry in found[:2])
        raise CactusError(f"{folder.path}: has both {first} and {second}; give the one that is labelled, with --labels")
    return found[0].path if found else None


def _is_named_video(file: Entry) -> bool:
    """A file of that name may be of any kind but those that labels, tracks and bundles have."""
    others = (".txt", ".csv", ".xml", ".json", ".jsonl", ".zip", ".cactus")
    return file.path.stem.lower() == "video" and not file.name.endswith(others) and not file.is_folder


def _image_folders(folder: Entry) -> list[Entry]:
    """Itself, or those one level down, as in images/train."""
    return [folder] if _count_images(folder) else list(filter(_count_images, folder.children().values()))


def _count_images(folder: Entry) -> int:
    return sum(name.endswith(tuple(IMAGE_SUFFIXES)) for name in folder.children())

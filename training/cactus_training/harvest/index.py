"""What a harvest remembers of each video: a zip of a JSON record and an array of boxes, in the folder `index`."""

import hashlib
import os
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
from msgspec import Meta

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.frame_limit import LARGEST_SIDE
from cactus_edge.manifest import check_version
from cactus_edge.media.sources import source_files
from cactus_edge.media.video_file import HIGHEST_FPS
from cactus_edge.state import Array
from cactus_edge.zips import Unsound, Zip, reading
from cactus_training.box_files import MAX_FRAME
from cactus_training.harvest.likeness import LOOKS
from cactus_training.trails import ROW

FORMAT_VERSION = 1
FOLDER, SUFFIX = "index", ".harvest"
LARGEST_RECORD, LARGEST_BOXES = 256 << 20, 4 << 30
SAMPLE = 1 << 20
"""Bytes from each end of a video that go into its fingerprint."""

FrameNumber = Annotated[int, Meta(ge=1, le=MAX_FRAME)]
Side = Annotated[int, Meta(ge=1, le=LARGEST_SIDE)]
Look = Annotated[float, Meta(ge=-1000, le=1000)]


class Track(msgspec.Struct, frozen=True):
    """One that has a picture. Boxes with other ids are neither object nor clutter."""

    id: int
    key: str
    """Stands for the picture's bytes, and ends its name."""
    looks: Annotated[tuple[Look, ...], Meta(min_length=LOOKS, max_length=LOOKS)]


class Record(msgspec.Struct, frozen=True):
    format_version: int
    places: Annotated[tuple[str, ...], Meta(min_length=1)]
    """Of the video: in full, and from the harvest's folder."""
    fingerprint: str
    size: tuple[Side, Side]
    fps: Annotated[float, Meta(gt=0, le=HIGHEST_FPS)]
    fps_given: bool
    """Whether that rate replaces the video's own: it is the user's, or a folder of images has none."""
    spans: Annotated[tuple[tuple[FrameNumber, FrameNumber], ...], Meta(min_length=1)]
    """The first and last frame of each run that has been harvested."""
    settings: str
    """Stands for the bundle and options of the latest run."""
    tracks: tuple[Track, ...]

    @property
    def last_frame(self) -> int:
        return max(last for _, last in self.spans)


class Entry(NamedTuple):
    name: str
    record: Record
    rows: Array
    """Of `trails.ROW`, in order of frame."""


def entry_files(folder: Path) -> list[Path]:
    return sorted((folder / FOLDER).glob(f"[!.]*{SUFFIX}"))


def is_harvest(path: Path) -> bool:
    return path.is_dir() and bool(entry_files(path))


def read_records(folder: Path) -> dict[str, Record]:
    """By the videos' names."""
    return {path.stem: _read(path, with_rows=False).record for path in entry_files(folder)}


def read_entry(folder: Path, name: str) -> Entry:
    return _read(folder / FOLDER / f"{name}{SUFFIX}", with_rows=True)


def _read(path: Path, with_rows: bool) -> Entry:
    with reading(path, "harvest's index"), closing(Zip(path, 2)) as archive:
        document = archive.read("record.json", LARGEST_RECORD)
        check_version(document, FORMAT_VERSION, path)
        rows = archive.array("boxes", LARGEST_BOXES) if with_rows else np.empty(0, ROW)
        record = msgspec.json.decode(document, type=Record)
        if rows.dtype != ROW or rows.ndim != 1:
            raise Unsound("its boxes have other columns")
        within = (rows["frame"] >= 1) & (rows["frame"] <= record.last_frame) & (rows["id"] >= 0)
        if not (within.all() and (abs(rows["xyxy"]) <= LARGEST_SIDE).all()):
            raise Unsound("a box has no id, or lies outside the footage")
        return Entry(path.stem, record, rows)


def write_entry(folder: Path, entry: Entry) -> None:
    (folder / FOLDER).mkdir(exist_ok=True)
    with atomic(folder / FOLDER / f"{entry.name}{SUFFIX}") as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr("record.json", msgspec.json.encode(entry.record))
        with archive.open("boxes.npy", "w", force_zip64=True) as member:
            np.save(member, entry.rows)


def fingerprint(video: Path) -> str:
    """The same for a video, or a folder of images, wherever it is and whatever its name."""
    files = source_files(video)
    digest = hashlib.sha256(str([file.stat().st_size for file in files]).encode())
    for path in files[:1]:
        with path.open("rb") as file:
            digest.update(file.read(SAMPLE))
            file.seek(max(path.stat().st_size - SAMPLE, 0))
            digest.update(file.read())
    return digest.hexdigest()


def places_of(video: Path, folder: Path) -> tuple[str, ...]:
    places = [video.resolve().as_posix()]
    with suppress(ValueError):  # Windows has no way from one drive to another
        places.append(Path(os.path.relpath(video.resolve(), folder.resolve())).as_posix())
    return tuple(places)


def find_video(folder: Path, record: Record) -> Path:
    """Where it was, or as far from the folder as it was, or else in the folder or beside it."""
    folder, name = folder.resolve(), Path(record.places[0]).name
    for video in (*(folder / place for place in record.places), folder / name, folder.parent / name):
        if video.exists() and fingerprint(video) == record.fingerprint:
            return video
    raise CactusError(
        f"{folder}: its video {record.places[0]} has gone or changed; put it in the harvest's folder, "
        "or run `cactus harvest` on it where it is now, which keeps the sorting"
    )

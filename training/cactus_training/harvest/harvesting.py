"""Adds videos to a harvest. A sorted picture is never touched, and keeps the boxes that the user saw in it."""

import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from cactus_edge.bundle import BUILT_IN, read_bundle
from cactus_edge.errors import CactusError
from cactus_edge.media.sources import open_source
from cactus_edge.state import Array
from cactus_edge.tracker import Tracker
from cactus_training.clips import clip_name
from cactus_training.harvest import index
from cactus_training.harvest.index import Entry, Record, Track
from cactus_training.harvest.labelling import sorted_ids, sorting_of, write_cvat_zip
from cactus_training.harvest.likeness import group
from cactus_training.harvest.reaping import Reaper
from cactus_training.harvest.sorting import CLUTTER, GROUP, UNSORTED, Sorting, key_of
from cactus_training.scores.overlap import upright_iou
from cactus_training.trails import ROW, gather

SAME_BOX = 0.4
"""The overlap (IoU) at which a new box shows what a sorted one does."""


@dataclass(frozen=True)
class Settings:
    bundle: Path | None = None
    frames: range | None = None
    fps: float | None = None
    object_size: float | None = None

    def digest(self) -> str:
        options = repr((self.frames, self.fps, self.object_size)).encode()
        return hashlib.sha256((self.bundle or BUILT_IN).read_bytes() + options).hexdigest()


def harvest_videos(videos: Sequence[Path], folder: Path, settings: Settings) -> Sorting:
    """Each video is stored whole or not at all, and is passed over if it is there with the same settings."""
    if folder.exists() and not (folder / index.FOLDER).is_dir() and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise CactusError(f"cannot write {folder}: it is neither empty nor a harvest")
    read_bundle(settings.bundle or BUILT_IN)
    for video in videos:
        with open_source(video, settings.frames, settings.fps):
            pass
    records = index.read_records(folder)
    sorting_of(folder, records)  # a muddle is refused before the work
    for name in (index.FOLDER, UNSORTED, CLUTTER):
        (folder / name).mkdir(parents=True, exist_ok=True)

    for video in videos:
        fingerprint = index.fingerprint(video)
        name = next((name for name, record in records.items() if record.fingerprint == fingerprint), "")
        blank = Record(index.FORMAT_VERSION, (), fingerprint, (0, 0), 0, False, (), "", ())
        entry = index.read_entry(folder, name) if name else Entry(_new_name(video, records), blank, np.empty(0, ROW))
        entry = entry._replace(record=msgspec.structs.replace(entry.record, places=index.places_of(video, folder)))
        if entry.record.settings == settings.digest():
            index.write_entry(folder, entry)
        else:
            entry = _harvest_video(video, folder, entry, settings)
        records[entry.name] = entry.record

    sorting = sorting_of(folder, records)
    _group_loose_pictures(folder, records, sorting)
    for name in records:
        write_cvat_zip(folder, index.read_entry(folder, name), sorting)
    return sorting


def _new_name(video: Path, records: dict[str, Record]) -> str:
    """One that any file system takes, and that differs from the others by more than letter case."""
    stem, taken = re.sub(r"[^\w-]+", "_", clip_name(video))[:40] or "video", {name.casefold() for name in records}
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name.casefold() not in taken)


def _harvest_video(video: Path, folder: Path, old: Entry, settings: Settings) -> Entry:
    with TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        parts, found, first_id = [], {}, int(old.rows["id"].max(initial=0))
        with open_source(video, settings.frames, settings.fps) as source:
            reaper = Reaper(source, Tracker(settings.bundle, source.fps, object_size=settings.object_size), old.name)
            for rows, picture, looks in reaper:
                rows["id"] += first_id
                parts.append(rows)
                if picture:
                    track = Track(int(rows["id"][0]), key_of(picture), looks)
                    path = Path(temporary, f"{old.name}-{rows['frame'][rows['sure']][0]:06d}-{track.key}.jpg")
                    path.write_bytes(picture)
                    found[track] = path

        # The user may have been sorting all the while.
        sorting = sorting_of(folder, {old.name: old.record}) if old.record.tracks else Sorting({}, {}, [])
        kept = _rows_to_keep(old, sorting, reaper.span)
        fresh, novel = _without_repeats(gather(parts, source.size), kept[kept["sure"]])
        kept_ids = set(kept["id"].tolist())
        tracks = {track.key: track for track in old.record.tracks if track.id in kept_ids}
        for track, path in found.items():
            if track.id in novel and tracks.setdefault(track.key, track) is track:
                path.replace(folder / UNSORTED / path.name)
                sorting.unsorted[track.key] = [
                    copy for copy in sorting.unsorted.get(track.key, []) if copy != folder / UNSORTED / path.name
                ]
    record = msgspec.structs.replace(
        old.record,
        size=source.size,
        fps=source.fps,
        fps_given=settings.fps is not None or video.is_dir(),
        spans=tuple(sorted({*old.record.spans, (reaper.span[0], reaper.span[-1])})),
        settings=settings.digest(),
        tracks=tuple(tracks.values()),
    )
    index.write_entry(folder, entry := Entry(old.name, record, gather([kept, fresh], source.size)))
    for track in old.record.tracks:
        for path in sorting.unsorted.get(track.key, []) if track.id not in kept_ids else []:
            path.unlink()
    return entry


def _rows_to_keep(old: Entry, sorting: Sorting, span: range) -> Array:
    """Of sorted tracks, and of those that reach beyond the frames that have been tracked anew."""
    beyond = old.rows["id"][(old.rows["frame"] < span.start) | (old.rows["frame"] >= span.stop)]
    return old.rows[np.isin(old.rows["id"], [*sorted_ids(old.record, sorting), *np.unique(beyond)])]


def _without_repeats(fresh: Array, known: Array) -> tuple[Array, set[int]]:
    """The rows that show something new, and the ids of the tracks that mostly do. Both are in order of frame."""
    repeated, (frames, starts) = np.zeros(len(fresh), bool), np.unique(known["frame"], return_index=True)
    bounds = np.searchsorted(fresh["frame"], [frames, frames + 1])
    for boxes, start, stop in zip(np.split(known["xyxy"], starts)[1:], *bounds, strict=True):
        repeated[start:stop] = upright_iou(fresh["xyxy"][start:stop, None], boxes).max(1) > SAME_BOX
    ids, track = np.unique(fresh["id"], return_inverse=True)
    balance = np.bincount(track, np.where(repeated, 1, -1) * fresh["sure"])
    return fresh[~repeated], set(ids[balance < 0].tolist())


def _group_loose_pictures(folder: Path, records: dict[str, Record], sorting: Sorting) -> None:
    """Into new groups, numbered on from all that there are, so that two never merge when the user moves them."""
    unsorted = folder / UNSORTED
    for emptied in filter(lambda path: GROUP.fullmatch(path.name), unsorted.iterdir()):
        with suppress(OSError):  # it still holds something
            emptied.rmdir()
    last = max((int(match[1]) for path in folder.rglob("*/") if (match := GROUP.fullmatch(path.name))), default=0)
    loose = [
        (path, track.looks)
        for record in records.values()
        for track in record.tracks
        for path in sorting.unsorted.get(track.key, [])
        if path.parent == unsorted
    ]
    for (path, _), number in zip(loose, group(np.array([looks for _, looks in loose])).tolist(), strict=True):
        (home := unsorted / f"group-{last + number + 1:02d}").mkdir(exist_ok=True)
        path.replace(home / path.name)

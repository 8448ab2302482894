"""Tracks as rows of text: MOTChallenge, CSV and JSON Lines."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.tracks import Tracks

COLUMNS = {
    "frame": "%d",
    "seconds": "%.6f",
    "id": "%d",
    "class": "%s",
    "confidence": "%.3f",
    "left": "%.2f",
    "top": "%.2f",
    "width": "%.2f",
    "height": "%.2f",
    "oriented_x": "%.2f",
    "oriented_y": "%.2f",
    "oriented_length": "%.2f",
    "oriented_width": "%.2f",
    "oriented_angle": "%.2f",
    "velocity_x": "%.2f",
    "velocity_y": "%.2f",
    "state": "%s",
}
"""Each column, in order, and how it is printed."""

_MOT_COLUMNS = ("frame", "id", "left", "top", "width", "height", "confidence")


class TrackFormat(NamedTuple):
    header: str
    columns: tuple[str, ...]
    row: str
    """A template for the `%` operator, so that a whole row is formatted in one call."""
    quote: Callable[[str], str]


def _csv_text(text: str) -> str:
    if text.startswith(("=", "+", "-", "@", "\t", "\r")):  # a spreadsheet would run it as a formula
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if set(text) & set(',"\r\n') else text


CSV = TrackFormat(",".join(COLUMNS) + "\n", tuple(COLUMNS), ",".join(COLUMNS.values()) + "\n", _csv_text)
MOT = TrackFormat("", _MOT_COLUMNS, ",".join(COLUMNS[name] for name in _MOT_COLUMNS) + ",-1,-1,-1\n", str)
JSON_LINES = TrackFormat(
    "", tuple(COLUMNS), "{" + ",".join(f'"{name}":{style}' for name, style in COLUMNS.items()) + "}\n", json.dumps
)
FORMATS = {".txt": MOT, ".csv": CSV, ".jsonl": JSON_LINES}


def track_format(path: Path) -> TrackFormat:
    if path.suffix.lower() not in FORMATS:
        raise CactusError(f"cannot write {path}: a track file's name must end in one of {', '.join(FORMATS)}")
    return FORMATS[path.suffix.lower()]


class TrackWriter:
    """Writes one UTF-8 line per track per frame."""

    def __init__(self, stream: BinaryIO, form: TrackFormat, labels: Sequence[str]) -> None:
        self._stream, self._form = stream, form
        self._classes = [form.quote(label) for label in labels]
        self._states = form.quote("coasted"), form.quote("seen")
        self._order = [list(COLUMNS).index(name) for name in form.columns]
        stream.write(form.header.encode())

    def write(self, number: int, seconds: float, tracks: Tracks) -> None:
        if not len(tracks):
            return
        corner = tracks.xyxy[:, :2]
        geometry = np.concatenate([corner, tracks.xyxy[:, 2:] - corner, tracks.oriented, tracks.velocity], axis=1)
        columns = [
            [number] * len(tracks),
            [seconds] * len(tracks),
            tracks.tracker_id.tolist(),
            [self._classes[class_id] for class_id in tracks.class_id.tolist()],
            tracks.confidence.tolist(),
            *geometry.T.tolist(),
            [self._states[seen] for seen in tracks.seen.tolist()],
        ]
        rows = zip(*[columns[index] for index in self._order], strict=True)
        self._stream.write("".join([self._form.row % row for row in rows]).encode())


@contextmanager
def open_track_file(path: Path, labels: Sequence[str]) -> Iterator[TrackWriter]:
    """Write in the format that the suffix names. The file appears when the block succeeds."""
    form = track_format(path)
    with atomic(path) as temporary, temporary.open("wb") as stream:
        yield TrackWriter(stream, form, labels)

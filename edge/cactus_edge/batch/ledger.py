"""A folder's record of which video each result is of, and what it was made with."""

import itertools
import json
from pathlib import Path, PureWindowsPath
from typing import Literal

import msgspec

from cactus_edge.errors import check_format
from cactus_edge.files import atomic

FORMAT_VERSION = 1
LEDGER, SUMMARY = ".cactus-track.jsonl", "summary.csv"
Format = Literal["csv", "txt", "jsonl", "mp4", "events"]
SUFFIXES: dict[Format, str] = {
    "csv": ".csv",
    "txt": ".txt",
    "jsonl": ".jsonl",
    "mp4": ".annotated.mp4",
    "events": ".events.jsonl",
}
Status = Literal["done", "ended early", "failed", "not tracked"]


class Result(msgspec.Struct):
    status: Status = "not tracked"
    frames: int = 0
    seconds: float = 0
    objects: int = 0
    most_at_once: int = 0
    first_seen: float | None = None
    last_seen: float | None = None
    counts: dict[str, int] = {}
    """By the summary's column: objects of a class, crossings of a line, visits to a zone."""
    warnings: list[str] = []
    error: str = ""

    @property
    def has_files(self) -> bool:
        return self.status in ("done", "ended early")


class Entry(msgspec.Struct):
    video: str
    name: str
    """Of its files, from the folder, with no suffix."""
    stamp: str = ""
    settings: str = ""
    formats: list[Format] = []
    result: Result = msgspec.field(default_factory=Result)
    format_version: int = FORMAT_VERSION

    def __post_init__(self) -> None:
        name = PureWindowsPath(self.name)  # it knows both kinds of slash
        if name.root or name.drive or ".." in name.parts or "\0" in self.name:
            raise ValueError("the name leads out of the folder")


class Ledger:
    """Lines are appended as videos start and end, so a power cut costs only those in hand. The last line counts."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / LEDGER
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        latest = {entry.name: entry for entry in map(self._parse, lines) if entry}
        self.entries = {entry.video: entry for entry in latest.values() if self.files(entry.name)}
        """By video. One that has left no file is forgotten."""
        self._owners = {file: entry for entry in self.entries.values() for file in _claims(entry.name)}

    def file(self, name: str, form: Format) -> Path:
        return self.folder / (name + SUFFIXES[form])

    def files(self, name: str) -> list[Path]:
        return [file for form in SUFFIXES if (file := self.file(name, form)).exists()]

    def entry(self, video: Path, stamp: str, wanted: str) -> Entry:
        """A video keeps its name for good. A new one gets `wanted`, numbered if another video or any file has that."""
        if str(video) in self.entries:
            return self.entries[str(video)]
        wanted = wanted.replace("\\", "_").replace(":", "_")
        for name in itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2))):
            owner = next((self._owners[file] for file in _claims(name) if file in self._owners), None)
            if owner and stamp and owner.stamp == stamp and not Path(owner.video).exists():  # the footage has moved
                entry = self.entries.pop(owner.video)
                entry.video = str(video)
                break
            if not owner and SUMMARY not in _claims(name) and not self.files(name):
                entry = Entry(str(video), name)
                self._owners |= dict.fromkeys(_claims(name), entry)
                break
        self.entries[str(video)] = entry
        return entry

    def add(self, entry: Entry) -> None:
        with self.path.open("ab") as stream:
            stream.write(_line(entry))

    def rewrite(self) -> None:
        """One line a video, and none that is torn."""
        with atomic(self.path) as temporary:
            temporary.write_bytes(b"".join(_line(entry) for entry in self.entries.values() if entry.formats))

    def _parse(self, line: bytes) -> Entry | None:
        try:
            document = json.loads(line)
            check_format(self.path, document["format_version"], FORMAT_VERSION)
            return msgspec.convert(document, Entry)
        except (ValueError, TypeError, KeyError, RecursionError):
            return None


def _claims(name: str) -> list[str]:
    """As Windows and macOS compare names."""
    return [(name + suffix).casefold() for suffix in SUFFIXES.values()]


def _line(entry: Entry) -> bytes:
    """By `json`, which can spell a file name that is not UTF-8."""
    return json.dumps(msgspec.to_builtins(entry)).encode() + b"\n"

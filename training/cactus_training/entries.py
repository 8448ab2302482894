"""Files and folders of labels, on disk or in a zip, read within limits. Nothing is ever unpacked to disk."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from cactus_edge.errors import CactusError

MOST_BYTES = 256 << 20
"""Unpacked."""
MOST_IN_A_LIST = 256 << 10
"""Bytes, in a file of class names or of frames."""
DEEPEST = 6
"""Folders within a zip. No format keeps labels further down."""


@dataclass(frozen=True, slots=True)
class Entry:
    """A file or a folder on disk."""

    path: Path

    @property
    def name(self) -> str:
        """In lower case, so that a clip made on Windows reads the same on Linux."""
        return self.path.name.lower()

    @property
    def is_folder(self) -> bool:
        return self.path.is_dir()

    @property
    def parent(self) -> "Entry":
        return Entry(self.path.resolve().parent if self.path.name in ("", "..") else self.path.parent)

    def children(self) -> dict[str, "Entry"]:
        """By name, without the hidden ones. A file has none."""
        with _reading(self.path):
            paths = sorted(self.path.iterdir()) if self.is_folder else []
        return {path.name.lower(): Entry(path) for path in paths if _is_shown(path.name)}

    def head(self, size: int = 1 << 14) -> bytes:
        with _reading(self.path), self._open() as file:
            return (gzip.GzipFile(fileobj=file) if self.name.endswith(".gz") else file).read(size)

    def read(self, most: int = MOST_BYTES) -> bytes:
        data = b"" if self.size > most else self.head(most + 1 if self.name.endswith(".gz") else self.size)
        if max(self.size, len(data)) > most:
            limit = f"{most >> 20} MB" if most >> 20 else f"{most >> 10} kB"
            raise CactusError(f"{self.path}: holds more than {limit}, which is the limit")
        return data

    def text(self, most: int = MOST_BYTES) -> str:
        try:
            return self.read(most).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise CactusError(f"{self.path}: not UTF-8 text; save it as UTF-8") from error

    @property
    def size(self) -> int:
        with _reading(self.path):
            return self.path.stat().st_size

    def _open(self) -> IO[bytes]:
        if self.path.exists() and not self.path.is_file():  # a pipe would wait for ever
            raise CactusError(f"{self.path}: not a regular file")
        return self.path.open("rb")


@dataclass(frozen=True, slots=True)
class _Zipped(Entry):
    archive: zipfile.ZipFile
    above: Entry
    member: zipfile.ZipInfo | None = None
    below: dict[str, Entry] = field(default_factory=dict)

    @property
    def is_folder(self) -> bool:
        return self.member is None

    @property
    def parent(self) -> Entry:
        return self.above

    @property
    def size(self) -> int:
        return self.member.file_size if self.member else 0

    def children(self) -> dict[str, Entry]:
        return self.below

    def _open(self) -> IO[bytes]:
        # zipfile unpacks the other methods with no bound on their size.
        if not self.member or self.member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise CactusError(f"{self.path}: not a stored or deflated file; unpack the zip")
        return self.archive.open(self.member)


@contextmanager
def unzipped(file: Entry) -> Iterator[Entry]:
    """A zip on disk, as a folder."""
    if not file.path.is_file():
        raise CactusError(f"{file.path}: no such zip file")
    with _reading(file.path):
        archive = zipfile.ZipFile(file.path)
    with archive:
        root = _Zipped(file.path, archive, file)
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            *folders, name = parts = member.filename.replace("\\", "/").removeprefix("./").split("/")
            if len(folders) > DEEPEST or not all(part and _is_shown(part) and part.isprintable() for part in parts):
                continue
            at: Entry = root
            for folder in folders:
                if folder.lower() not in at.children():
                    at.children()[folder.lower()] = _Zipped(at.path / folder, archive, at)
                at = at.children()[folder.lower()]
            at.children()[name.lower()] = _Zipped(at.path / name, archive, at, member)
        yield root


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "__MACOSX"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise CactusError(f"{path}: cannot be unpacked: it is damaged, cut short or encrypted") from error
    except OSError as error:
        raise CactusError(f"{path}: {error.strerror}") from error

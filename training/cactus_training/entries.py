"""Files and folders of labels, on disk or in a zip, read within limits. Nothing is ever unpacked to disk."""

import gzip
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from cactus_edge.errors import CactusError
from cactus_edge.zips import Zip, reading

MOST_BYTES = 256 << 20
"""Unpacked."""
MOST_IN_A_LIST = 256 << 10
"""Bytes, in a file of class names or of frames."""
MOST_MEMBERS = 1_000_000
"""Of a zip, which may hold an image and a label file for each frame."""
BLOCK = 1 << 18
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
        with self._reading():
            paths = sorted(self.path.iterdir()) if self.is_folder else []
        return {path.name.lower(): Entry(path) for path in paths if _is_shown(path.name)}

    def head(self, size: int = 1 << 14) -> bytes:
        with self._unpacked() as file:
            return file.read(size)

    def blocks(self, most: int = MOST_BYTES) -> Iterator[bytes]:
        """All of it, unpacked, unless that is over `most` bytes."""
        size = 0
        with self._unpacked(most) as file:
            while block := file.read(BLOCK):
                self._check_size(size := size + len(block), most)
                yield block

    def text(self, most: int = MOST_BYTES) -> str:
        with self._decoding():
            return b"".join(self.blocks(most)).decode("utf-8-sig")

    def lines(self, longest: int) -> Iterator[str]:
        """Whatever their endings, which are left off. A line is cut after `longest` characters."""
        with self._unpacked() as file, self._decoding():
            text = io.TextIOWrapper(file, "utf-8-sig")
            while line := text.readline(longest):
                yield line.removesuffix("\n")

    @property
    def size(self) -> int:
        with self._reading():
            return self.path.stat().st_size

    def _open(self) -> BinaryIO:
        if self.path.exists() and not self.path.is_file():  # a pipe would wait for ever
            raise CactusError(f"{self.path}: not a regular file")
        return self.path.open("rb")

    @contextmanager
    def _unpacked(self, most: int = MOST_BYTES) -> Iterator[BinaryIO | gzip.GzipFile]:
        self._check_size(self.size, most)
        with self._reading(), self._open() as file:
            yield gzip.GzipFile(fileobj=file) if self.name.endswith(".gz") else file

    def _check_size(self, size: int, most: int) -> None:
        if size > most:
            limit = f"{most >> 20} MB" if most >> 20 else f"{most >> 10} kB"
            raise CactusError(f"{self.path}: holds more than {limit}, which is the limit")

    def _reading(self) -> AbstractContextManager[None]:
        return reading(self.path, "folder" if self.is_folder else "file of boxes")

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except UnicodeDecodeError as error:
            raise CactusError(f"{self.path}: not UTF-8 text; save it as UTF-8") from error


@dataclass(frozen=True, slots=True)
class _Zipped(Entry):
    archive: Zip
    above: Entry
    member: str = ""
    """Its name in the zip. A folder has none."""
    below: dict[str, Entry] = field(default_factory=dict)

    @property
    def is_folder(self) -> bool:
        return not self.member

    @property
    def parent(self) -> Entry:
        return self.above

    @property
    def size(self) -> int:
        return self.archive.sizes.get(self.member, 0)

    def children(self) -> dict[str, Entry]:
        return self.below

    def _open(self) -> BinaryIO:
        return io.BytesIO(self.archive.read(self.member, MOST_BYTES))


@contextmanager
def unzipped(file: Entry) -> Iterator[Entry]:
    """A zip on disk, as a folder."""
    with reading(file.path, "zip"):
        archive = Zip(file.path, MOST_MEMBERS)
    with closing(archive):
        root = _Zipped(file.path, archive, file)
        for member in sorted(archive.sizes):
            *folders, name = parts = member.replace("\\", "/").removeprefix("./").split("/")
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

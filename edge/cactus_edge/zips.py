"""Reads a zip that a stranger may have made, in no more memory than the caller allows."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cactus_edge.errors import CactusError

LARGEST_DOCUMENT = 1 << 20
"""Bytes of JSON. Decoded, it can take fifty times as much."""


class Unsound(CactusError, ValueError):
    """The parts of a file do not fit together. `reading` adds the file's name."""


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turns each way in which a file can fail to be a `what` into one line."""
    try:
        yield
    except OSError as error:
        raise CactusError(f"{path}: cannot read the {what}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError) as error:
        cause = error.args[0] if isinstance(error, KeyError) else str(error) or "cut short"
        raise CactusError(f"{path}: is damaged, or is not a {what}: {cause:.300}") from error


class _Rationed(io.BufferedReader):
    """`ZipFile` takes its whole directory in one read, and makes an object of each entry."""

    ration: int | None = None

    def read(self, size: int | None = -1) -> bytes:
        if self.ration is not None and (size or 0) > self.ration:
            raise Unsound("it has too many members")
        return super().read(size)


class Zip:
    def __init__(self, file: Path | BinaryIO, most_members: int) -> None:
        if isinstance(file, Path) and file.exists() and not file.is_file():
            raise Unsound("it is not a regular file")
        raw: Any = io.FileIO(file) if isinstance(file, Path) else file
        self._file = _Rationed(raw)
        self._file.ration = max(100 * most_members, 1 << 17)  # an entry's bytes; the search for the directory's end
        try:
            self._archive = zipfile.ZipFile(self._file)
        except BaseException:
            self.close()
            raise
        self._file.ration = None
        self.sizes = {entry.filename: entry.file_size for entry in self._archive.infolist()}

    def read(self, name: str, largest: int) -> bytes:
        """Unpacks no more than the member's stated size, which may be false."""
        entry = self._archive.getinfo(name)
        if entry.file_size > largest:
            raise Unsound(f"{name} is larger than its limit of {largest:,} bytes")
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack all at once
            raise Unsound(f"{name} is compressed, but not by deflate")
        with self._archive.open(entry) as member:
            return member.read(entry.file_size)

    def array(self, name: str, largest: int) -> np.ndarray:
        """The member `name`.npy, which may hold no pickle."""
        content = io.BytesIO(self.read(f"{name}.npy", largest))
        try:
            return np.lib.format.read_array(content)
        except Exception as error:  # a header is Python, and its parser's errors have no narrower base
            raise Unsound("an array cannot be read") from error

    def close(self) -> None:
        self._file.close()

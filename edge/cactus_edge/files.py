"""Output files that appear whole or not at all, and never in place of an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cactus_edge.errors import CactusError


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield an empty file with `path`'s suffix. It becomes `path` if the block succeeds, and is removed if not."""
    path = Path(path)
    _check_writable(path)
    target = path.resolve()  # write through a symbolic link
    temporary = target.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise CactusError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input or another output."""
    taken = {_identity(path): f"the input {path}" for path in inputs if path}
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity in taken:
            raise CactusError(f"cannot write {path}: it would overwrite {taken[identity]}")
        _check_writable(path)
        taken[identity] = "another output"


def _identity(path: Path) -> tuple[int, int] | str:
    """Equal for two names of one file. Names not yet in use are compared as Windows and macOS would."""
    if path.exists():
        status = path.stat()
        return status.st_dev, status.st_ino
    return str(path.resolve()).casefold()


def _check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise CactusError(f"cannot write {path}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
    if not folder.is_dir():
        raise CactusError(f"cannot write {path}: there is no folder {folder}")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        raise CactusError(f"cannot write {path}: permission denied")

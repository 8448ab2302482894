"""The zip that every kind of bundle is: a manifest with a version and checksums, and the members that it lists."""

import hashlib
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from cactus_edge.errors import CactusError
from cactus_edge.manifest import check_version

MANIFEST = "manifest.json"
LARGEST = 256 << 20
"""Bytes, unpacked."""
TRACKING, GAZE = "tracking", "gaze"
COMMANDS = {TRACKING: "`cactus track`", GAZE: "`cactus follow`"}


class _Kind(msgspec.Struct):
    kind: str = TRACKING


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST:
                raise CactusError(f"{path}: unpacks to more than {LARGEST >> 20} MB, the limit for a bundle")
            yield archive
    except OSError as error:
        raise CactusError(f"{path}: cannot read the bundle: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError, msgspec.DecodeError) as error:
        raise CactusError(
            f"{path}: is damaged, or is not a bundle: {error.args[0] if error.args else 'cut short'}"
        ) from error


def bundle_kind(path: Path) -> str:
    with _opened(path) as archive:
        return msgspec.json.decode(archive.read(MANIFEST), type=_Kind).kind


@contextmanager
def unpacked(
    path: Path, kind: str, version: int, form: type, names: Iterable[str]
) -> Iterator[tuple[Any, dict[str, bytes]]]:
    """Yield the manifest, as a `form`, and the checked members. A `ValueError` in the block counts as damage too."""
    if (found := bundle_kind(path)) != kind:
        use = f"give it to {COMMANDS[found]}" if found in COMMANDS else "upgrade cactus-edge"
        raise CactusError(f"{path}: is a {found:.40} bundle, not a {kind} bundle; {use}")
    with _opened(path) as archive:
        document = archive.read(MANIFEST)
        check_version(document, version, path)
        manifest: Any = msgspec.json.decode(document, type=form)
        members = {name: archive.read(name) for name in names}
        for name, digest in checksums(members).items():
            if digest != manifest.sha256.get(name):
                raise ValueError(f"{name} does not match its checksum")
        yield manifest, members


def checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}

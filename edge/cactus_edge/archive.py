"""The zip that every kind of bundle is: a manifest with a version and checksums, and the members that it lists."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from cactus_edge.errors import CactusError
from cactus_edge.manifest import check_version
from cactus_edge.zips import LARGEST_DOCUMENT, Zip, reading

MANIFEST = "manifest.json"
LARGEST = 256 << 20
"""Bytes, packed or unpacked."""
MOST_MEMBERS = 1000
TRACKING, GAZE = "tracking", "gaze"
COMMANDS = {TRACKING: "`cactus track`", GAZE: "`cactus follow`"}


class _Kind(msgspec.Struct):
    kind: str = TRACKING


@contextmanager
def _opened(path: Path) -> Iterator[Zip]:
    with reading(path, "bundle"), closing(Zip(path, MOST_MEMBERS)) as archive:
        if max(sum(archive.sizes.values()), path.stat().st_size) > LARGEST:
            raise CactusError(f"{path}: holds more than {LARGEST >> 20} MB, the limit for a bundle")
        yield archive


def bundle_kind(path: Path) -> str:
    with _opened(path) as archive:
        return msgspec.json.decode(archive.read(MANIFEST, LARGEST_DOCUMENT), type=_Kind).kind


@contextmanager
def unpacked(
    path: Path, kind: str, version: int, form: type, names: Iterable[str]
) -> Iterator[tuple[Any, dict[str, bytes]]]:
    """Yield the manifest, as a `form`, and the checked members. A `ValueError` in the block counts as damage too."""
    if (found := bundle_kind(path)) != kind:
        use = f"give it to {COMMANDS[found]}" if found in COMMANDS else "upgrade cactus-edge"
        raise CactusError(f"{path}: is a {found:.40} bundle, not a {kind} bundle; {use}")
    with _opened(path) as archive:
        document = archive.read(MANIFEST, LARGEST_DOCUMENT)
        check_version(document, version, path)
        manifest: Any = msgspec.json.decode(document, type=form)
        members = {name: archive.read(name, LARGEST) for name in names}
        for name, digest in checksums(members).items():
            if digest != manifest.sha256.get(name):
                raise ValueError(f"{name} does not match its checksum")
        yield manifest, members


def checksums(members: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in members.items()}

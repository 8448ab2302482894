"""Which videos the user's paths stand for, and whether one has changed."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from cactus_edge.batch.ledger import SUFFIXES
from cactus_edge.media.sources import source_files
from cactus_edge.media.video_file import is_video

HEAD_BYTES = 1 << 14
"""Of a video, read for its stamp: a camera with no clock can give two clips one size and one date."""


def find_videos(sources: Sequence[Path]) -> list[Path]:
    """Absolute, and each once. A folder stands for the videos anywhere below it, or else for its own images."""
    found: dict[str, Path] = {}
    for source in sources:
        for path in list(_videos_below(source)) or [source]:
            # Links are not followed, so that outputs are named as the user knows the videos.
            found.setdefault(os.path.realpath(path), Path(os.path.abspath(path)))  # noqa: PTH100
    return list(found.values())


def _videos_below(source: Path) -> Iterator[Path]:
    """A folder that cannot be listed is given too, and so is reported."""
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(source, onerror=unreadable.append) if os.path.isdir(source) else ():  # noqa: PTH112
        folders[:] = sorted(name for name in folders if not name.startswith((".", "$", "System Volume Information")))
        files = (Path(folder, name) for name in sorted(names) if not name.endswith(SUFFIXES["mp4"]))
        yield from filter(is_video, files)
    yield from (Path(error.filename) for error in unreadable)


def stamp(video: Path) -> str:
    """It changes when the footage does, and costs no reading of all of it. Empty if the footage cannot be read."""
    digest = hashlib.sha256()
    try:
        for file in source_files(video):
            status = file.stat()
            digest.update(ascii((file.name, status.st_size, status.st_mtime_ns)).encode())
        if video.is_file():
            with video.open("rb") as stream:
                digest.update(stream.read(HEAD_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()[:32]

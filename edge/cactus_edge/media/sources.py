"""Open a video file or a folder of images."""

import re
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Frame, Source
from cactus_edge.media.image_folder import ImageFolder, folder_files
from cactus_edge.media.recording import SUFFIX, Recording
from cactus_edge.media.video_file import VideoFile

__all__ = ["Frame", "Source", "open_source", "refuse_url", "source_files"]


@contextmanager
def open_source(path: str | Path, frames: range | None = None, fps: float | None = None) -> Iterator[Source]:
    """Open a local video or folder of images, or raise `CactusError`.

    `frames` is a run of frame numbers, from 1. `fps` replaces the source's own rate and timestamps.
    Iterating raises `EndedEarly`, after the last good frame, if the source breaks off.
    """
    path = Path(path)
    frames = range(1, sys.maxsize) if frames is None else frames
    if not frames or frames.start < 1 or frames.step != 1:
        raise ValueError(f"{frames} is not a run of frame numbers from 1")
    if path.is_dir():
        yield ImageFolder(path, frames, fps)
    elif path.is_file() and path.suffix.lower() == SUFFIX:
        if fps:
            raise CactusError(f"{path}: a recording keeps its own times, so --fps cannot be used with it")
        with closing(Recording(path, path, frames)) as recording:
            yield recording
    elif path.is_file():
        with closing(VideoFile(path, frames, fps)) as video:
            yield video
    elif path.exists():
        raise CactusError(f"{path} is a pipe or a device, not a file; `cactus run` tracks cameras")
    else:
        refuse_url(path)
        raise CactusError(f"{path}: no such video file or folder of images")


def refuse_url(path: Path) -> None:
    """Without repeating it, since it may hold a password."""
    if re.match(r"\w\w+:[/\\]", str(path)) and not path.exists():
        raise CactusError("the source is a URL, not a file; `cactus run` tracks streams")


def source_files(path: Path) -> list[Path]:
    """The files that a source is read from."""
    return folder_files(path) if path.is_dir() else [path]

"""The footage, as far as reading labels needs to know it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from cactus_edge.media.frames import ASSUMED_FPS
from cactus_edge.media.image_folder import ImageFolder
from cactus_edge.media.sources import open_source
from cactus_edge.media.video_file import VideoFile, holds_frames


@dataclass(frozen=True, slots=True)
class Extent:
    path: Path
    size: tuple[int, int]
    length: int | None
    """A video's header can be wrong, or silent."""
    images: tuple[Path, ...] = ()
    """Of a folder, in the order of its frames."""
    is_video: bool = False

    @classmethod
    def of(cls, path: Path) -> Self:
        with open_source(path, fps=ASSUMED_FPS if path.is_dir() else None) as source:  # no warning of a missing rate
            images = tuple(source.files) if isinstance(source, ImageFolder) else ()
            return cls(path, source.size, source.count, images, isinstance(source, VideoFile))

    def lacks(self, frame: int) -> bool:
        if self.length is not None and frame <= self.length:
            return False
        return not holds_frames(self.path, frame) if self.is_video else self.length is not None

    @property
    def ending(self) -> str:
        """For a message about a frame that it lacks."""
        return f"{self.path} ends " + (f"at frame {self.length}" if self.length else "sooner")

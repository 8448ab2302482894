"""Following in a file, for `cactus follow`. Boxes and messages go by the file's own frame numbers."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from cactus_edge.errors import CactusError
from cactus_edge.gaze.boxes import Box, check_inside
from cactus_edge.media.frames import Frame, Image, Source
from cactus_edge.media.recording import Recording
from cactus_edge.progress import say
from cactus_edge.tracks import Tracks

if TYPE_CHECKING:
    from cactus_edge.gaze.follower import Follower


def check_boxes(boxes: Iterable[tuple[Box, int | None]], source: Source, frames: range | None) -> None:
    """Refuse a box outside the picture, or in a frame that will not be read."""
    first = frames.start if frames else 1
    last = first + source.count - 1 if source.count else frames[-1] if frames else sys.maxsize
    if isinstance(source, Recording):
        first, last = source.entries[0].number, source.entries[-1].number
    for box, frame in boxes:
        check_inside(box, *source.size)
        if frame and not first <= frame <= last:
            limit = f"first frame read is {first}" if frame < first else f"last frame read is {last}"
            raise CactusError(f"the box {box} is in frame {frame}, but the {limit}")


class Following:
    """Both source and tracker, so that it knows each frame's number. It says when a target is lost and found."""

    def __init__(self, source: Source, follower: "Follower") -> None:
        self.fps, self.size, self.count, self.labels = source.fps, source.size, source.count, follower.labels
        self.frame = 0
        """The last that was followed."""
        self._source, self._follower = source, follower
        self._read, self._lost = deque[int](), set[int]()

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._source:
            self._read.append(frame.number)
            yield frame

    def update(self, image: Image, /, *, timestamp: float) -> Tracks:
        self.frame = self._read.popleft()
        tracks, lost = self._follower.update(image, timestamp, number=self.frame), set(self._follower.lost)
        for number in sorted(lost ^ self._lost):
            say(f"Frame {self.frame}: target {number} is {'lost' if number in lost else 'found again'}.")
        self._lost = lost
        return tracks

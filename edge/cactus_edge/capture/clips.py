"""`cactus record`: short clips to train on, one in each equal part of a day."""

import itertools
import logging
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2

from cactus_edge.capture.feed import Feed
from cactus_edge.config import Camera
from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Frame
from cactus_edge.media.pipeline import counted
from cactus_edge.media.video import VideoWriter
from cactus_edge.progress import say
from cactus_edge.uptime import uptime

log = logging.getLogger(__name__)

RATE_FRAMES = 15
"""The frame rate is measured over this many, since cameras state theirs wrongly."""
MOTION_WIDTH, MOTION_LEVEL, MOTION_PIXELS = 160, 20, 3
LONGEST_GAP = 2.0
"""Seconds without a frame that end a clip."""


@dataclass(frozen=True)
class Plan:
    clips: int
    seconds: float
    """Of each clip."""
    hours: float
    """0 for one clip after another."""
    quota_mb: float


def record_clips(camera: Camera, folder: Path, plan: Plan) -> Iterator[Path]:
    """Each clip starts when something moves, or as late in its part as it can. Nothing in `folder` is ever deleted."""
    with closing(Feed(camera)) as feed:
        feed.first()  # a wrong source is an error now; later, an outage only costs the clips that fall in it
        folder.mkdir(parents=True, exist_ok=True)
        say(
            f"Recording up to {counted(plan.clips, 'clip')} of {plan.seconds:g} s"
            + f" over {plan.hours:g} h" * (plan.hours > 0)
            + ". Ctrl-C keeps what there is."
        )
        start, part = uptime(), plan.hours * 3600 / plan.clips
        for index in range(plan.clips):
            _idle(feed, camera, until=start + index * part)
            room = plan.quota_mb * 1e6 - _bytes_in(folder)
            if room <= 0:
                log.warning("%s has reached its quota of %g MB", folder, plan.quota_mb)
                return
            end = start + (index + 1) * part if part else uptime() + plan.seconds
            frames = _frames(feed, give_up=end + plan.seconds + 2 * LONGEST_GAP)
            if opening := _await_motion(frames, latest=end - plan.seconds):
                clip = _new_clip(folder)
                try:
                    _write(clip, *opening, frames, plan.seconds, room / (plan.clips - index))
                    if _bytes_in(folder) > plan.quota_mb * 1e6:
                        clip.unlink()
                        log.warning("%s has reached its quota of %g MB", folder, plan.quota_mb)
                        return
                finally:
                    with suppress(OSError):
                        clip.parent.rmdir()
                yield clip
            elif not feed.ended:
                log.warning("clip %d is left out: %s", index + 1, feed.fault or "too few frames came")
            if feed.ended and feed.fault:
                raise CactusError(feed.fault)
            if feed.ended:
                return


def _idle(feed: Feed, camera: Camera, until: float) -> None:
    """A camera is closed for a long wait. A file plays on, and may end."""
    if camera.kind == "file":
        for _ in _frames(feed, until):
            pass
    elif (wait := until - uptime()) > 0:
        if wait > LONGEST_GAP:
            feed.close()
        time.sleep(wait)


def _frames(feed: Feed, give_up: float) -> Iterator[Frame | None]:
    """None stands for a moment without a frame."""
    while not feed.ended and uptime() < give_up:
        yield feed.take(0.2)


def _await_motion(frames: Iterator[Frame | None], latest: float) -> tuple[Frame, float] | None:
    """The first frame of the clip, and the frame rate."""
    times: list[float] = []
    before: Any = None
    for frame in filter(None, frames):
        times = [*times[-RATE_FRAMES:], frame.seconds]
        height, width = frame.image.shape[:2]
        small = cv2.resize(
            frame.image, (MOTION_WIDTH, max(MOTION_WIDTH * height // width, 1)), None, 0, 0, cv2.INTER_AREA
        )
        same_size = before is not None and before.shape == small.shape
        moved = same_size and (cv2.absdiff(small, before) > MOTION_LEVEL).sum() >= MOTION_PIXELS
        before = small
        if (len(times) > RATE_FRAMES or times[-1] - times[0] > LONGEST_GAP) and (moved or frame.seconds >= latest):
            gaps = sorted(later - earlier for earlier, later in itertools.pairwise(times))
            usual = [gap for gap in gaps if gap < 3 * gaps[len(gaps) // 2]]
            return frame, len(usual) / sum(usual)
    return None


def _write(clip: Path, first: Frame, fps: float, frames: Iterator[Frame | None], seconds: float, room: float) -> None:
    """Ctrl-C, an outage or the end of its `room` in bytes cuts the clip short, and leaves it whole."""
    last, interrupted = first, False
    with VideoWriter(clip, fps, (first.image.shape[1], first.image.shape[0])) as video:
        try:
            video.write(first.image)
            for frame in filter(None, frames):
                broken = frame.seconds - last.seconds > LONGEST_GAP + 1 / fps or frame.image.shape != first.image.shape
                if broken or frame.seconds - first.seconds >= seconds or _bytes_in(clip.parent) >= 0.9 * room:
                    break
                video.write(frame.image)
                last = frame
        except KeyboardInterrupt:
            interrupted = True
    if interrupted:
        raise KeyboardInterrupt


def _new_clip(folder: Path) -> Path:
    """In a folder of its own, where its labels will go."""
    name, number = time.strftime("%Y%m%d-%H%M%S"), 1
    while (place := folder / (f"{name}-{number}" if number > 1 else name)).exists():
        number += 1
    place.mkdir()
    return place / "video.mp4"


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())

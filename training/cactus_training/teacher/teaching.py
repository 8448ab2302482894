"""Has a teacher label videos."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Frame
from cactus_edge.media.sources import open_source
from cactus_edge.progress import progress
from cactus_edge.state import Array
from cactus_training.clips import Clip, clip_name
from cactus_training.footage import IGNORED
from cactus_training.geometry import cornered
from cactus_training.teacher.classes import OPTION, Classes, choose_classes
from cactus_training.teacher.detector import Detections, Detector
from cactus_training.teacher.linking import link, tempered
from cactus_training.trails import as_boxes, complete, gather

LOOKS_A_SECOND = 5
"""At most. The boxes of the frames between are interpolated."""
MOST_LOOKS, RUN, SHORTEST_RUN = 1500, 100, 10
"""Footage that would take more looks is labelled in runs of about RUN looks, spread evenly over it."""
MOST_THREADS = 8


def teach(videos: Sequence[Path], model: Path, choice: str | None = None, frames: range | None = None) -> list[Clip]:
    """A clip for each video. `choice` is the text of `--teacher-classes`."""
    detector = Detector(model)
    classes = choose_classes(choice, detector.names)
    looks = [_count_looks(video, frames) for video in videos]
    share = min(MOST_LOOKS / sum(looks), 1)
    clips = [
        _teach_video(video, frames, detector, classes, _plan(count, share))
        for video, count in zip(videos, looks, strict=True)
    ]
    seen = {classes.labels[label] for clip in clips for label in np.unique(clip.truth.class_id)}
    if not seen:
        wanted = ", ".join(classes.labels[:10])
        raise CactusError(f"{model}: is sure of no object of these classes in the footage: {wanted}; see {OPTION}")
    if choice and (unseen := [label for label in classes.labels if label not in seen]):
        logging.getLogger("cactus_edge").warning("the teacher found no %s, so none is learned", " and no ".join(unseen))
    return clips


def _step(fps: float) -> int:
    return math.ceil(round(fps / LOOKS_A_SECOND, 1)) or 1


def _count_looks(video: Path, frames: range | None) -> int:
    with open_source(video, frames) as source:
        return math.ceil((source.count or sum(1 for _ in source)) / _step(source.fps))


def _plan(looks: int, share: float) -> Callable[[int], bool]:
    """Whether to take each of a video's possible looks."""
    if share == 1:
        return lambda at: True
    period = math.ceil(looks / math.ceil(looks * share / RUN))
    return lambda at: at % period < max(int(period * share), SHORTEST_RUN)


def _teach_video(
    video: Path, frames: range | None, detector: Detector, classes: Classes, wanted: Callable[[int], bool]
) -> Clip:
    parts: list[Array] = []
    labelled, verdicts = [], []
    with open_source(video, frames) as source:
        step = _step(source.fps)
        shown = progress(source, f"Labelling {video.name}", source.count)
        chosen = (frame for at, frame in enumerate(shown) if at % step == 0 and wanted(at // step))
        looks = dict(_detect(chosen, detector, classes))
    looks = dict(zip(looks, tempered(list(looks.values())), strict=True))
    for run in np.split(list(looks), np.flatnonzero(np.diff(list(looks)) > 2 * step) + 1):
        stretch = [(number, looks[number]) for number in run.tolist()]
        labelled.append(span := range(stretch[0][0], stretch[-1][0] + 1))
        for chain in link(stretch, source.fps, step):
            verdicts.append(verdict := chain.verdict(classes.riding.values()))
            numbers, xyxy = np.array(chain.frames), cornered(np.array(chain.boxes))
            # A rider's box without its mount would be too small.
            whole = np.equal(chain.classes, verdict) | (verdict not in classes.riding.values())
            parts.append(complete(len(verdicts), numbers[whole], xyxy[whole], source.fps, span, step))
            if not whole.all():
                doubts = complete(len(verdicts), numbers, xyxy, source.fps, span, step)
                doubts["sure"] = False
                parts.append(doubts[~np.isin(doubts["frame"], parts[-1]["frame"])])
    rows = gather(parts, source.size)
    truth, ignored = as_boxes(rows, np.array([IGNORED, *verdicts])[rows["id"]], classes.labels)
    fps = source.fps if video.is_dir() else None
    return Clip(clip_name(video), video, truth, ignored, np.concatenate(labelled), detector.path.name, fps)


def _detect(frames: Iterable[Frame], detector: Detector, classes: Classes) -> Iterator[tuple[int, Detections]]:
    """A frame to a thread, so that the boxes are the same for any number of cores."""

    def look(frame: Frame) -> tuple[int, Detections]:
        return frame.number, classes.apply(detector(frame.image))

    threads = min(os.cpu_count() or 1, MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[tuple[int, Detections]]] = deque()
        for frame in frames:
            pending.append(pool.submit(look, frame))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)

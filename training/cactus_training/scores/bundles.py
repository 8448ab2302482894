"""Tracks clips with several bundles, to score them on the same frames."""

import sys
from collections.abc import Sequence

from cactus_edge.bundle import Bundle
from cactus_edge.media.background import read_ahead
from cactus_edge.media.sources import open_source
from cactus_edge.progress import progress
from cactus_edge.tracker import Tracker
from cactus_edge.tracks import Tracks
from cactus_training.clips import Clip
from cactus_training.labels import Boxes


def track_clip(clip: Clip, bundles: Sequence[Bundle], frames: range | None = None) -> list[Boxes]:
    """What each bundle finds. The clip is decoded once.

    Tracking starts at frame 1, as it would have on a device, and ends with the last frame that is scored.
    """
    last = frames[-1] if frames else sys.maxsize - 1
    if clip.labelled is not None:
        last = int(clip.labelled[clip.labelled <= last].max(initial=1))
    runs: list[list[tuple[int, Tracks]]] = [[] for _ in bundles]
    with open_source(clip.video, range(1, last + 1), clip.fps) as source, read_ahead(source) as decoded:
        trackers = [Tracker(bundle, source.fps) for bundle in bundles]
        for frame in progress(decoded, clip.name, source.count):
            for tracker, run in zip(trackers, runs, strict=True):
                if len(tracks := tracker.update(frame.image, frame.seconds)):
                    run.append((frame.number, tracks))
    clip.check_end(frame.number, range(1, last + 1))
    return [Boxes.from_tracks(run, tracker.labels) for tracker, run in zip(trackers, runs, strict=True)]

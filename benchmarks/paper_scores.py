"""The paper preset's scores on a run of frames, in fixed point and over the float reference."""

from dataclasses import replace
from functools import partial

from cactus_edge import Tracker
from cactus_edge.media.sources import open_source
from cactus_sim.reference.stages import float_stages
from cactus_training.labels import Boxes
from cactus_training.scores import score

READINGS = "every SEF", "S-CNN", "S-CNN and SLFNs"
"""Which boxes count: all, or those that the S-CNN or the ensemble does not call clutter."""


def paper_scores(bundle, clip, frames, weights=None):
    """By reading, all from one run, since no class feeds back. The SEFs start at the first of the frames.

    With `weights` the arithmetic is the float reference's.
    """
    stages, run = weights and partial(float_stages(weights), weights), []
    with open_source(clip.video, frames) as source:
        tracker = Tracker(bundle, source.fps, everything=True, stages=stages)
        for frame in source:
            tracks = tracker.update(frame.image, frame.seconds)
            run.append((frame.number, tracks, tracker.engine.state.questions.scores.argmax(1)))
    whole = Boxes.from_tracks([(number, tracks) for number, tracks, _ in run], tracker.labels)
    alone = Boxes.from_tracks([(number, replace(tracks, class_id=own)) for number, tracks, own in run], tracker.labels)
    found = whole, *(boxes.select(boxes.class_id < len(bundle.manifest.labels)) for boxes in (alone, whole))
    return {name: score(clip.truth.within(frames), boxes) for name, boxes in zip(READINGS, found, strict=True)}

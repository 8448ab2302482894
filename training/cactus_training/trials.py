"""For tests and benchmarks: tracks altered or generated footage for scoring, and withholds labels."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cactus_edge.tracker import Tracker
from cactus_sim.scenes import Scene
from cactus_sim.scenes.alterations import Frame
from cactus_training.clips import Clip
from cactus_training.labels import NO_ID, Boxes


def track_frames(tracker: Tracker, frames: Iterable[Frame]) -> Boxes:
    """The boxes are in the pixels and frame numbers of the footage before it was altered."""
    run = []
    for frame in frames:
        tracks = tracker.update(frame.image, frame.seconds)
        run.append((frame.number, replace(tracks, xyxy=frame.source_boxes(tracks.xyxy))))
    return Boxes.from_tracks(run, tracker.labels)


def track_scene(tracker: Tracker, scene: Scene) -> tuple[Boxes, Boxes]:
    """The scene's labels, and what the tracker found."""
    rows, run = [], []
    for number, shot in enumerate(scene, start=1):
        rows.append((np.full(len(shot.ids), number), shot.ids, shot.xyxy, shot.class_ids))
        run.append((number, tracker.update(shot.image, (number - 1) / scene.fps)))
    frame, ids, xyxy, classes = map(np.concatenate, zip(*rows, strict=True))
    truth = Boxes(frame=frame, id=ids, xyxy=xyxy, class_id=classes, labels=scene.labels)
    return truth, Boxes.from_tracks(run, tracker.labels)


def thinned(clip: Clip, frames: ArrayLike) -> Clip:
    """With only these frames labelled, and no ids."""
    labelled = np.asarray(frames, np.int64)
    truth = clip.truth.among(labelled)
    truth = replace(truth, id=np.full(len(truth), NO_ID))
    return replace(clip, truth=truth, ignored=clip.ignored.among(labelled), labelled=labelled)

"""One self-contained page that tells whether a training worked."""

import base64
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import cv2
import jinja2
import numpy as np

from cactus_edge.bench import measure
from cactus_edge.bundle import Bundle
from cactus_edge.kernels.fixed import ONE
from cactus_edge.media.frames import EndedEarly, Frame, Source
from cactus_edge.media.sources import open_source
from cactus_edge.state import Array
from cactus_sim.reference.naming import scnn_scores
from cactus_training.clips import Clip
from cactus_training.footage import IGNORED, Reel, classes_in
from cactus_training.holdout import Mistake, try_out
from cactus_training.recipe import Learned

FEW_TRACKS = 10
"""Of one class. With fewer, the S-CNN learns those very objects, and the scores rest on one or two."""
TIMED_FRAMES, TIMED_PIXELS = 100, 50_000_000
MOST_PICTURES, PICTURE_SIDE = 8, 192


def count_tracks(reels: list[Reel], labels: Sequence[str]) -> dict[str, int]:
    """An object that is in fewer than three frames does not count."""
    sightings = Counter(
        (reel.clip, identity, class_id)
        for reel in reels
        for still in reel.stills
        for identity, class_id in zip(still.ids.tolist(), still.classes.tolist(), strict=True)
        if class_id != IGNORED
    )
    tracks = Counter(class_id for (_, _, class_id), frames in sightings.items() if frames >= 3)
    return {label: tracks[index] for index, label in enumerate(labels)}


def _data_url(image: Array, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(cv2.imencode(f'.{kind}', image)[1].tobytes()).decode()}"


def _picture(mistake: Mistake) -> str:
    centre, size = mistake.box[:2], mistake.box[2:]
    zoom = PICTURE_SIDE / max(2 * size.max(), 48)
    luma, chroma = mistake.still.canvas
    whole = cv2.cvtColor(np.r_[luma, chroma.reshape(-1, luma.shape[1])], cv2.COLOR_YUV2BGR_I420)
    matrix = np.c_[zoom * np.eye(2), PICTURE_SIDE / 2 - zoom * (centre - 0.5)]
    crop = cv2.warpAffine(whole, matrix, (PICTURE_SIDE, PICTURE_SIDE), flags=cv2.INTER_CUBIC)
    near, far = (np.rint(PICTURE_SIDE / 2 + way * zoom * size / 2).astype(int).tolist() for way in (-1, 1))
    return _data_url(cv2.rectangle(crop, near, far, (0, 210, 255), 2), "jpeg")


def _filter_picture(weights: Array) -> str:
    return _data_url(np.rint(128 + 127 * weights / abs(weights).max()).astype(np.uint8), "png")


def _quantising(learned: Learned, bundle: Bundle) -> dict[str, float]:
    """The bundle's integer S-CNN beside the float one, on the same patches."""
    exact, rounded = scnn_scores(learned.weights, learned.patches), bundle.model.scnn(learned.patches) / ONE
    clutter = len(learned.weights.labels)
    wanted, given = (scores[:, : clutter + 1].argmax(1) for scores in (exact, rounded))
    shifts = abs(exact - rounded)[:, clutter + 1 : clutter + 3]
    return {"patches": len(exact), "changed": (wanted != given).mean(), "shift": shifts.mean()}


def _cost(bundle: Bundle, clip: Clip, frames: range | None) -> dict[str, float]:
    with open_source(clip.video, frames, clip.fps) as source:
        return measure(bundle, _first_frames(source), source.fps, 1)


def _first_frames(source: Source) -> Iterator[Frame]:
    """Fewer if they are large. The video may break off after the frames that were learned from."""
    with suppress(EndedEarly):
        yield from islice(source, min(TIMED_PIXELS // (source.size[0] * source.size[1]) + 10, TIMED_FRAMES))


def render_report(
    name: str,
    learned: Learned,
    bundle: Bundle,
    clips: Sequence[Clip],
    frames: range | None,
    reels: list[Reel],
    tracks: dict[str, int],
) -> str:
    """`reels` have the labels as they were given. It also logs its warnings."""
    warnings = [
        f"{label!r} has only {count} track{'s' * (count != 1)}; with fewer than {FEW_TRACKS}, "
        "other objects of that class may be missed, and its scores are not to be trusted"
        for label, count in tracks.items()
        if count < FEW_TRACKS
    ]
    stills = [still for reel in reels for still in reel.stills]
    warnings += [
        f"{learned.weights.labels[index]!r} is only in the held-out frames, so its scores are of a model that had "
        "not yet seen it"
        for index in sorted(classes_in(stills) - classes_in(still for still in stills if not still.held))
    ]
    for warning in warnings:
        logging.getLogger("cactus_edge").warning(warning)
    template = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, undefined=jinja2.StrictUndefined).render(
        name=name,
        weights=learned.weights,
        labels=learned.weights.labels,
        clips=len(clips),
        labelled=sum(still.labelled for still in stills),
        labellers=sorted({clip.labeller for clip in clips if clip.labeller}),
        tracks=tracks,
        warnings=warnings,
        trial=try_out(learned.trial, reels),
        most_pictures=MOST_PICTURES,
        picture=_picture,
        filters=map(_filter_picture, learned.weights.filters),
        cost=_cost(bundle, clips[0], frames),  # before any matrix product, whose idle threads spin for a while
        quantising=_quantising(learned, bundle),
    )

"""From labelled clips to a bundle, with its float weights beside it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from cactus_edge.bundle import read_bundle
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.manifest import MOST_CLASSES, Sizing
from cactus_edge.paper.preset import CANVAS_PIXELS, PAPER
from cactus_edge.parameters import Parameters
from cactus_edge.progress import progress, say
from cactus_export.bundle import export_bundle
from cactus_export.weights import Weights, save_weights
from cactus_sim.verify import require_conformance
from cactus_training.clips import Clip
from cactus_training.excerpts import Footage, plan_excerpts
from cactus_training.footage import IGNORED, Reel, classes_in, count_stills, load_reels
from cactus_training.gaps import with_ids
from cactus_training.geometry import cornered
from cactus_training.holdout import hold_out
from cactus_training.labels import Boxes
from cactus_training.outputs import report_path, weights_path
from cactus_training.paper.recipe import Sizes, learn_as_published
from cactus_training.recipe import Effort, fill_gaps, learn
from cactus_training.report import count_tracks, render_report
from cactus_training.sizing import choose_sizing

FEWEST_FRAMES = 10
"""With fewer there is no background to learn, and no time for a track to start."""


def class_names(truths: Sequence[Boxes]) -> tuple[str, ...]:
    """Those that have boxes, in the order of the labels. Letter case does not make two classes."""
    names: dict[str, str] = {}
    used = {truth.labels[index].casefold() for truth in truths for index in np.unique(truth.class_id)}
    for name in (name for truth in truths for name in truth.labels if name.casefold() in used):
        names.setdefault(name.casefold(), name)
    if not names:
        raise CactusError("there is no labelled box in the frames to train on")
    if len(names) > MOST_CLASSES:
        raise CactusError(f"the labels have {len(names)} classes; the limit is {MOST_CLASSES}")
    return tuple(names.values())


def read_footage(
    clips: Sequence[Clip], frames: range | None, canvas_pixels: int | None = None
) -> tuple[list[Reel], tuple[str, ...], Sizing]:
    truths = [clip.truth.within(frames).among(clip.labelled) for clip in clips]
    labels, footage = class_names(truths), [Footage.of(clip, frames) for clip in clips]
    corners = np.concatenate([truth.xyxy for truth in truths])
    pixels = np.repeat([each.pixels for each in footage], list(map(len, truths)))
    sizing = choose_sizing(corners[:, 2:] - corners[:, :2], pixels, canvas_pixels)
    excerpts, share = plan_excerpts(footage, 1.5 * sizing.canvas_pixels)
    if share < 1:
        say(f"Learning from {100 * share:.2g}% of this footage, spread over it, which is what fits in memory.")
    with progress(None, "Reading", sum(each.length or each.last for each in footage)) as bar:
        reels = hold_out(
            [
                load_reels(clip, frames, labels, sizing.canvas_pixels, pieces, bar.update)
                for clip, pieces in zip(clips, excerpts, strict=True)
            ]
        )
    if not any(classes_in(reel.stills) for reel in reels):
        raise CactusError("only a part of this footage fits in memory, and it has no box; choose some with --frames")
    if (count := count_stills(reels)) < FEWEST_FRAMES:
        raise CactusError(f"training needs at least {FEWEST_FRAMES} frames of footage, and has {count}")
    return list(map(with_ids, reels)), labels, sizing


def stop_at_the_edge(reels: list[Reel]) -> bool:
    """Whether the labeller drew only what is in the picture."""
    stills = [still for reel in reels for still in reel.stills]
    corners = np.concatenate([cornered(still.boxes) / np.tile(still.canvas.luma.shape[::-1], 2) for still in stills])
    return bool((abs(corners - 0.5) > 0.51).any(1).mean() < 0.002)


def all_travel(reels: list[Reel]) -> bool:
    """Whether nearly every labelled object has gone half its size by the time that it has been seen for a second."""
    journeys: list[bool] = []
    for reel in reels:
        starts: dict[int, tuple[int, np.ndarray]] = {}
        gone: dict[int, bool] = {}
        for still in reel.stills:
            for identity, box, kind in zip(still.ids.tolist(), still.boxes, still.classes, strict=True):
                since, start = starts.setdefault(identity, (still.microseconds, box))
                if kind != IGNORED and still.microseconds - since >= 1_000_000:
                    gone.setdefault(identity, bool((abs(box[:2] - start[:2]) > box[2:] / 2).any()))
        journeys += gone.values()
    return len(journeys) >= 8 and sum(journeys) >= 0.9 * len(journeys)


def save(weights: Weights, output: Path, weights_file: Path | None = None) -> None:
    """Both files, or neither. An earlier bundle's report must not outlive it."""
    with atomic(weights_file or weights_path(output)) as temporary:
        save_weights(weights, temporary)
        export_bundle(temporary, output, require_conformance)
    report_path(output).unlink(missing_ok=True)


def train_bundle(clips: Sequence[Clip], output: Path, frames: range | None = None, seed: int = 0) -> Weights:
    """It writes the report too."""
    given, labels, sizing = read_footage(clips, frames)
    clipped = stop_at_the_edge(given)
    reels = fill_gaps(given, labels, sizing, Parameters(clipped=clipped), seed, Effort())
    learned = learn(reels, labels, sizing, Parameters(clipped=clipped, travellers=all_travel(reels)), seed, Effort())
    save(learned.weights, output)
    page = render_report(output.name, learned, read_bundle(output), clips, frames, given, count_tracks(reels, labels))
    with atomic(report_path(output)) as temporary:
        temporary.write_text(page, encoding="utf-8")
    return learned.weights


def train_paper_bundle(clips: Sequence[Clip], output: Path, frames: range | None = None, seed: int = 0) -> Weights:
    reels, labels, sizing = read_footage(clips, frames, CANVAS_PIXELS)
    parameters = msgspec.structs.replace(PAPER, clipped=stop_at_the_edge(reels))
    reels = fill_gaps(reels, labels, sizing, Parameters(clipped=parameters.clipped), seed, Effort())
    weights = learn_as_published(reels, labels, sizing, parameters, seed, Sizes())
    save(weights, output)
    return weights

"""What the published networks learn from: jittered patches (Section VI-A), and the tracker's states (VI-B)."""

import numpy as np

from cactus_edge.kernels.compiler import bind
from cactus_edge.kernels.fixed import PIXEL
from cactus_edge.model import Model
from cactus_edge.paper.engine import PaperEngine
from cactus_edge.paper.patches import cut_patches
from cactus_edge.paper.state import scratch_for
from cactus_edge.progress import progress
from cactus_edge.state import QUESTION, Array
from cactus_training.footage import IGNORED, Reel, Still
from cactus_training.geometry import overlaps
from cactus_training.rehearsal import boxes_of
from cactus_training.scores.detection import MIN_IOU
from cactus_training.scores.matching import assign
from cactus_training.states import States

JITTER = 10
"""Pixels: the sigma along each axis."""
STRETCH = 32
"""Frames that are tracked in a row."""
CLUTTER_EACH = 5
"""States of clutter that are kept for each of an object. Given them all, the SLFNs call most objects clutter too."""


def new_engine(model: Model, reel: Reel) -> PaperEngine:
    height, width = reel.stills[0].canvas.luma.shape
    return PaperEngine(model, width, height, reel.period)


def pooled_features(engine: PaperEngine, centres: Array) -> Array:
    """The device's own stage 1 of the S-CNN, round (n, 2) pixels of the frame that the engine whitened last."""
    rows, state = np.zeros(len(centres), QUESTION), engine.state
    rows["x"], rows["y"] = (centres * PIXEL).T
    patches = np.zeros((len(rows), state.questions.patches.shape[1]), np.uint8)
    bind(cut_patches, state.features, rows, patches, engine.p, scratch_for(state, engine.parameters), 0, 1)()
    return patches


def _background(still: Still, rng: np.random.Generator) -> Array | None:
    """A random place, if it is not in a labelled box or within a jitter of one."""
    place = rng.random(2) * still.canvas.luma.shape[::-1]
    return None if (abs(place - still.boxes[:, :2]) < still.boxes[:, 2:] / 2 + JITTER).all(1).any() else place


def plan_patches(stills: list[Still], classes: int, count: int, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Each patch's still, centre and class: `count` of them, shared equally by the classes shown and by clutter."""
    owners = np.concatenate([np.full(len(still.boxes), index) for index, still in enumerate(stills)])
    centres, named = (np.concatenate(part) for part in zip(*((s.boxes[:, :2], s.classes) for s in stills), strict=True))
    shown = np.setdiff1d(named, IGNORED)
    each = count // (len(shown) + 1)
    rows = np.array([np.resize(rng.permutation(np.flatnonzero(named == own)), each) for own in shown], int).ravel()
    plan = list(zip(owners[rows], centres[rows] + rng.normal(0, JITTER, (len(rows), 2)), named[rows], strict=True))
    for index in rng.integers(len(stills), size=50 * each):
        if len(plan) < len(rows) + each and (place := _background(stills[index], rng)) is not None:
            plan.append((index, place, classes))
    owners, centres, named = map(np.array, zip(*plan, strict=True))
    return owners, centres, named


def jittered_patches(
    model: Model, reels: list[Reel], count: int, frames: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Pooled features and classes from about `frames` stills, among which is every class."""
    footage = [(reel, still) for reel in reels for still in reel.stills]
    chosen: set[int] = set()
    for own in range(len(model.labels)):
        showing = [index for index, (_, still) in enumerate(footage) if own in still.classes]
        chosen.update(rng.permutation(showing)[: frames // len(model.labels) + 1].tolist())
    footage = [footage[index] for index in sorted(chosen or {0})]
    owners, centres, classes = plan_patches([still for _, still in footage], len(model.labels), count, rng)
    engine, patches = new_engine(model, footage[0][0]), []
    for index, (reel, still) in enumerate(progress(footage, "Cutting patches", len(footage))):
        if still.canvas.luma.shape != engine.state.features.whitened.shape:
            engine = new_engine(model, reel)
        engine.stages.whiten(still.canvas)
        patches.append(pooled_features(engine, centres[owners == index]))
    return np.concatenate(patches), classes[np.argsort(owners, kind="stable")]


def true_classes(sefs: Array, still: Still, clutter: int) -> Array:
    """The class of the labelled box that the Munkres assignment gives each SEF; else clutter."""
    iou = overlaps(boxes_of(sefs), still.boxes)
    classes, (rows, columns) = np.full(len(sefs), clutter), np.nonzero(iou >= MIN_IOU)
    if len(rows):
        chosen = assign(rows, columns, iou[rows, columns])
        classes[rows[chosen]] = still.classes[columns[chosen]]
    return classes


def tracked_states(model: Model, reels: list[Reel], frames: int, rng: np.random.Generator) -> States:
    """Track stretches that start at even intervals among the labelled frames, about `frames` in all."""
    starts = [
        (reel, max(min(at, len(reel.stills) - STRETCH), 0))
        for reel in reels
        for at, still in enumerate(reel.stills)
        if len(still.boxes)
    ] or [(reels[0], 0)]
    count, parts = -(-frames // STRETCH), []
    for index in progress(range(count), "Tracking for the SLFNs", count, "stretch"):
        reel, first = starts[(2 * index + 1) * len(starts) // (2 * count)]
        engine, stills = new_engine(model, reel), reel.stills[first : first + min(STRETCH, frames)]
        for still in stills:
            engine.step(still.canvas, reel.period)
            questions = engine.state.questions
            classes = true_classes(engine.state.sefs.rows, still, len(model.labels))
            parts.append((questions.traits.copy(), questions.shapes.copy(), classes))
    traits, shapes, classes = map(np.concatenate, zip(*parts, strict=True))
    objects = np.flatnonzero((classes != IGNORED) & (classes != len(model.labels)))
    clutter = rng.permutation(np.flatnonzero(classes == len(model.labels)))[: CLUTTER_EACH * max(len(objects), 100)]
    kept = np.r_[objects, clutter]
    return States(traits[kept], shapes[kept].astype(np.float32), classes[kept])

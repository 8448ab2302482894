"""The S-CNN's examples: patches that the device's own kernels cut, and the answer that the labels give to each."""

from typing import NamedTuple

import numpy as np

from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.model import Model
from cactus_edge.parameters import Parameters
from cactus_edge.stages import Stages
from cactus_edge.state import BACKWARDS, BORDER, CONFIRMED, IDLE, MIRRORED, Array, State
from cactus_training.footage import IGNORED, Still
from cactus_training.geometry import centred, cornered, covers, overlaps
from cactus_training.rehearsal import boxes_of, join, new_engine, set_boxes, steadied, timed
from cactus_training.states import CLUTTER_BELOW, States, label_states
from cactus_training.takes import Take

OBJECT_FROM = 0.45
"""From an overlap of CLUTTER_BELOW with an unclaimed object to this, the belief to be learned rises from 0 to 1."""
SPREADS = 0.06, 0.12, 0.2, 0.4
"""Of the jitter, in boxes."""
PAIRS, PARTS = 0.1, 0.05
"""The shares of an object's questions that take in a neighbour too, and that hold only a part of it."""
UNCHANGED = 12
"""Levels of the change map."""
HIDDEN = 0.85
"""An object is not asked of the S-CNN when a nearer one covers this much of it."""


class Examples(NamedTuple):
    patches: Array
    classes: Array
    beliefs: Array
    corrections: Array
    """(n, 4): offsets in boxes, and log2 of the sizes' ratios. They mean nothing where the belief is 0."""
    held: Array


def change_under(state: State, still: Still) -> Array:
    """The highest and the mean value of the change map in each labelled box."""
    corners = (np.rint(cornered(steadied(state, still)) / 2).astype(int) + BORDER).clip(0).tolist()
    parts = [state.scene.change[top:bottom, left:right] for left, top, right, bottom in corners]
    return np.reshape([(part.max(initial=0), part.sum() / max(part.size, 1)) for part in parts], (-1, 2)).T


def label_questions(state: State, still: Still, parameters: Parameters) -> tuple[Examples, Array]:
    """The right answer to an open question is the nearest object that no other SEF claims.

    Also gives which of the questions have one.
    """
    facts, sefs = state.scene.facts, state.sefs.rows
    rows = state.questions.rows[facts["answered"] : facts["asked"]]
    patches, asked = state.questions.patches[facts["answered"] : facts["asked"]], boxes_of(rows)
    # Shadows and labellers lean one way. Told when it sees a mirror, the S-CNN can learn that.
    patches = patches.copy()
    patches[:, -facts["channels"] :][:, [MIRRORED, BACKWARDS]] = 128 * still.mirrored, 128 * still.backwards
    truth = np.r_[steadied(state, still), [(-1e4, -1e4, 1, 1)]]
    classes = np.r_[still.classes, 0]
    near = overlaps(asked, truth)
    claimants = np.flatnonzero((sefs["status"] == CONFIRMED) & (sefs["unseen"] == 0) & parameters.competition)
    fit = overlaps(boxes_of(sefs[claimants]), truth)
    for claimant, claimed in zip(claimants[fit.max(1) > 0.4], fit.argmax(1)[fit.max(1) > 0.4], strict=True):
        near[rows["sef"] != claimant, claimed] = 0
    highest, mean = change_under(state, still)
    if parameters.moving_only:
        near[:, :-1][:, (still.travelled < 1) & (mean < UNCHANGED / 3)] = 0
    best = near.argmax(1)
    beliefs = ((near.max(1) - CLUTTER_BELOW) / (OBJECT_FROM - CLUTTER_BELOW)).clip(0, 1)
    bottoms = truth[:, 1] + truth[:, 3] / 2
    hidden = (covers(truth, truth) * (bottoms > bottoms[:, None])).max(1) > HIDDEN
    hidden[:-1] |= (still.travelled > 1) & (highest < UNCHANGED)  # behind the scenery
    usable = ~((hidden | (classes == IGNORED))[best] & (beliefs > 0))
    usable &= (beliefs > 0) | ~(covers(asked, truth[classes == IGNORED]) > 0.5).any(1)
    corrections = np.hstack([(truth[best, :2] - asked[:, :2]) / asked[:, 2:], np.log2(truth[best, 2:] / asked[:, 2:])])
    return Examples(
        patches[usable],
        classes[best][usable],
        beliefs[usable].astype(np.float32),
        corrections[usable].astype(np.float32),
        np.full(usable.sum(), still.held),
    ), usable


def jitter(boxes: Array, spread: Array | float, rng: np.random.Generator) -> Array:
    noise = rng.normal(0, 1, boxes.shape) * np.reshape(spread, (-1, 1))
    sizes = boxes[:, 2:] * np.exp(
        0.6 * noise[:, 2:] + rng.normal(0, 0.5, (len(boxes), 1)) * np.reshape(spread, (-1, 1))
    )
    return np.hstack([boxes[:, :2] + noise[:, :2] * boxes[:, 2:], sizes.clip(3)])


def mistaken(boxes: Array, own: Array, rough: float, rng: np.random.Generator) -> Array:
    """Some objects' boxes, of which a few take in a neighbour too, and a few hold only a part."""
    corners, luck = cornered(boxes), rng.random((len(own), 1))
    distance = (abs(boxes[own, None, :2] - boxes[:, :2]) / boxes[own, None, 2:]).max(-1) * rng.uniform(1, 2, len(boxes))
    mine = corners[own]
    theirs = corners[np.where((distance > 0) & (distance < 4), distance, 9).argmin(1)] if len(own) else mine
    pairs = np.hstack([np.minimum(mine, theirs)[:, :2], np.maximum(mine, theirs)[:, 2:]])
    near = (centred(pairs)[:, 2:] < 3.5 * boxes[own, 2:]).all(1, keepdims=True)
    parts = mine + np.tile(boxes[own, 2:], 2) * (0.6, 0.6, -0.6, -0.6) * np.eye(4)[rng.integers(4, size=len(own))]
    return centred(
        np.where((luck < PAIRS + rough / 3) & near, pairs, np.where(luck > 1 - PARTS - rough / 6, parts, mine))
    )


def rough_claims(boxes: Array, rough: float, rng: np.random.Generator) -> Array:
    """SEFs as a strange scene would leave them: some too small for their object, and then some on its leavings."""
    claims, small = jitter(boxes, 0.06, rng), rng.random(len(boxes)) < rough
    shrink = rng.uniform(0, 0.35, (small.sum(), 2))
    claims[small, :2] += claims[small, 2:] * shrink * rng.choice([-0.5, 0.5], shrink.shape)
    claims[small, 2:] *= 1 - shrink
    wholes = boxes[rng.random(len(boxes)) < rough / 2]
    shares = rng.permuted(rng.uniform((0.15, 0.3), (0.35, 0.9), (len(wholes), 2)), axis=1)
    centres = wholes[:, :2] + wholes[:, 2:] * (1.1 - shares) * rng.choice([-0.5, 0.5], shares.shape)
    return np.r_[claims, np.hstack([centres, (wholes[:, 2:] * shares).clip(3)])]


def jittered_examples(model: Model, take: Take, per_frame: float, rough: float) -> Examples:
    """With the labels standing in for the SEFs: boxes round each object, salient clutter, and places at random."""
    rng, engine = np.random.default_rng(take.seed + 1), new_engine(model, take.reel.stills, take.period)
    sefs, questions, facts = engine.state.sefs, engine.state.questions, engine.facts
    size = np.array([facts["width"], facts["height"]])
    parts = []
    for count, (still, elapsed) in enumerate(timed(take)):
        known = np.flatnonzero(still.classes != IGNORED)[: len(sefs.rows)]
        boxes = steadied(engine.state, still)[known]
        claims = rough_claims(boxes, rough, rng)[: len(sefs.rows)]
        sefs.rows["status"], rows = IDLE, sefs.rows[: len(claims)]
        set_boxes(rows, claims)
        rows["status"], rows["unseen"] = CONFIRMED, (rng.random(len(rows)) < 0.15) | (count < 2)
        rows["travelled"] = 0
        rows["travelled"][: len(known)] = ONE * still.travelled[known]
        engine.see(still.canvas, elapsed)
        if not still.labelled:
            continue

        facts["awake"] = 0
        engine.ask()
        wanted = min(rng.poisson(per_frame), len(questions.rows))
        glances = rng.permutation(boxes_of(questions.rows[: facts["asked"]]))[: wanted // 4]
        own = rng.integers(len(boxes), size=wanted * 2 // 3) if len(boxes) else np.empty(0, int)
        around = jitter(mistaken(boxes, own, rough, rng), rng.choice(SPREADS, len(own)), rng)
        anchors = model.anchors[rng.integers(len(model.anchors), size=wanted // 12)] / PIXEL
        clutter = jitter(np.r_[glances, np.hstack([rng.random(anchors.shape) * size, anchors])], 0.12, rng)
        facts["asked"] = len(around) + len(clutter)
        set_boxes(questions.rows[: facts["asked"]], np.r_[around, clutter])
        questions.rows["sef"][: facts["asked"]] = np.r_[
            np.where(rng.random(len(own)) < 0.8, own, -1), np.full(len(clutter), -1)
        ]
        engine.stages.cut_patches()
        parts.append(label_questions(engine.state, still, model.parameters)[0])
    return join(parts)


def tracked_examples(model: Model, take: Take, share: float, with_states: bool) -> tuple[Examples, list[States]]:
    """What the tracker itself asks: every question that it gets wrong, and a share of the rest.

    `with_states` also gives its states in the frames that are not held out, which saves tracking the take again.
    """
    rng = np.random.default_rng(take.seed + 1)

    class Watched(Stages):
        def answer(self) -> None:
            first = int(self.facts["answered"])
            right, usable = label_questions(self.state, still, model.parameters)
            super().answer()
            wrong = abs(self.state.questions.rows["belief"][first : self.facts["asked"]][usable] / ONE - right.beliefs)
            kept = rng.random(len(wrong)) < 2 * wrong + share * np.where(right.beliefs > 0, 1, 0.3)
            parts.append(Examples(*(column[kept] for column in right)))

    engine, nothing = new_engine(model, take.reel.stills, take.period, Watched), np.empty((0, 4), np.float32)
    parts = [Examples(engine.state.questions.patches[:0], np.empty(0, int), nothing[:, 0], nothing, nothing[:, 0] > 0)]
    states = []
    for still, elapsed in timed(take):
        engine.step(still.canvas, elapsed)
        if with_states and not still.held:
            states.append(label_states(engine, still))
    return join(parts), states

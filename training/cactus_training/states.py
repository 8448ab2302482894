"""The SLFNs' examples: what the tracker tells the ensemble, and the class that the labels give to each SEF."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from cactus_edge.engine import Engine
from cactus_edge.kernels.fixed import ONE
from cactus_edge.model import Model
from cactus_edge.state import Array
from cactus_training.footage import IGNORED, Still
from cactus_training.geometry import covers, overlaps
from cactus_training.rehearsal import boxes_of, join, new_engine, steadied, timed
from cactus_training.takes import Take

CLUTTER_BELOW = 0.2
"""A box that overlaps no object by more than this is on clutter."""


class States(NamedTuple):
    traits: Array
    shapes: Array
    classes: Array
    """Clutter is the last."""


def tracked_states(model: Model, take: Take) -> States:
    engine, parts = new_engine(model, take.reel.stills, take.period), []
    for still, elapsed in timed(take):
        engine.step(still.canvas, elapsed)
        parts.append(label_states(engine, still))
    return join(parts)


def label_states(engine: Engine, still: Still) -> States:
    """Each awake SEF's inputs to the ensemble, with the class of the object that Munkres' algorithm matches it to."""
    sefs, questions = engine.state.sefs, engine.state.questions
    awake, clutter = engine.facts["awake"], engine.facts["classes"]
    rows, truth = sefs.rows[sefs.awake[:awake]], steadied(engine.state, still)
    near = overlaps(boxes_of(rows), truth)
    matched, objects = linear_sum_assignment((near + (rows["id"] > 0)[:, None]) * (near > CLUTTER_BELOW), maximize=True)
    classes, close = np.full(awake, clutter), near[matched, objects] > CLUTTER_BELOW
    classes[matched[close]] = still.classes[objects[close]]
    # A SEF that has part of a box to itself may be on one of several objects that the labels lump together.
    inside = covers(boxes_of(rows), truth).max(1, initial=0) > 0.5
    known = (classes != IGNORED) & ~((classes == clutter) & inside & (rows["covered"] < ONE // 3))
    return States(questions.traits[:awake][known], questions.shapes[:awake][known], classes[known])

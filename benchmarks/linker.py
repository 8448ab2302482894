"""The same S-CNN as a detector, with plain constant-velocity linking in place of the SEFs. For the ablations only."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from cactus_edge.canvas import to_canvas
from cactus_edge.engine import Engine
from cactus_edge.kernels.fixed import ONE
from cactus_edge.scale import WorkingScale
from cactus_edge.state import CONFIRMED, IDLE
from cactus_training.geometry import cornered, overlaps
from cactus_training.labels import Boxes
from cactus_training.rehearsal import boxes_of, set_boxes

LEAST_OVERLAP, HITS = 0.2, 2


@dataclass
class Link:
    id: int
    box: np.ndarray
    velocity: np.ndarray
    hits: int = 1
    missed: int = 0


def detect(engine, predicted):
    """Ask twice at each predicted box and each glance, and keep the best of the answers that overlap."""
    facts, rows = engine.facts, engine.state.questions.rows
    facts["awake"] = 0
    engine.ask()
    boxes = np.r_[predicted, boxes_of(rows[: facts["asked"]])][: len(rows)]
    for least in (0.15, engine.parameters.seen_at):
        if not len(boxes):
            return boxes, np.empty(0)
        asked = rows[: len(boxes)]
        set_boxes(asked, boxes)
        facts["answered"], facts["asked"], asked["sef"] = 0, len(boxes), -1
        engine.stages.cut_patches()
        engine.stages.answer()
        believed = asked[asked["belief"] > least * ONE]
        boxes, beliefs = boxes_of(believed), believed["belief"] / ONE
    kept = np.array(
        cv2.dnn.NMSBoxes(np.c_[cornered(boxes)[:, :2], boxes[:, 2:]].tolist(), beliefs.tolist(), 0, 0.3), int
    )
    return boxes[kept], beliefs[kept]


def link(bundle, source):
    """`bundle` was trained without competition, so its S-CNN expects no claims."""
    size = WorkingScale(bundle.manifest.sizing, None).canvas_size(*source.size)
    engine = Engine(bundle.model, *size, round(1e6 / source.fps))
    links, rows, ids, guards = [], [], 0, engine.state.sefs.rows
    for frame in source:
        held = [each.box for each in links if each.hits > 3 and not each.missed][: len(guards)]
        guards["status"], guards["travelled"] = IDLE, ONE  # the background does not learn under tracks, as with SEFs
        guards["status"][: len(held)] = CONFIRMED
        set_boxes(guards[: len(held)], np.reshape(held, (-1, 4)))
        engine.see(to_canvas(frame.image, *size), engine.period)
        for each in links:
            each.box[:2] += each.velocity
            each.missed += 1
        predicted = np.reshape([each.box for each in links], (-1, 4))
        boxes, beliefs = detect(engine, predicted)
        near = overlaps(predicted, boxes)
        pairs = {
            b: a for a, b in zip(*linear_sum_assignment(near, maximize=True), strict=True) if near[a, b] > LEAST_OVERLAP
        }
        for at, box in enumerate(boxes):
            if at in pairs:
                each = links[pairs[at]]
                each.velocity += (box - each.box)[:2] * max(0.25, 1 / each.hits) / each.missed
                each.box += (box - each.box) * (0.8, 0.8, 0.4, 0.4)
                each.hits, each.missed = each.hits + 1, 0
            elif beliefs[at] > engine.parameters.recruit_at:
                links.append(Link(ids := ids + 1, box.copy(), np.zeros(2)))
        patience = engine.parameters.hidden_ms / 1000 * source.fps
        links = [each for each in links if each.missed <= (min(patience, 4 * each.hits) if each.hits >= HITS else 0)]
        rows += [(frame.number, each.id, *each.box) for each in links if each.hits >= HITS and not each.missed]
    table = np.reshape(rows, (-1, 6))
    frames, ids = table[:, :2].T.astype(int)
    xyxy = cornered(table[:, 2:]) * np.tile(np.divide(source.size, size), 2)
    return Boxes(frame=frames, id=ids, xyxy=xyxy, class_id=0 * ids)

"""The reference's stages at the two ends of the networks."""

import numpy as np
from scipy.special import softmax

from cactus_edge.state import SLFNS, Array
from cactus_export.weights import Weights
from cactus_sim.reference import bounds, what
from cactus_sim.reference.bounds import EXP2, Q8, Q12
from cactus_sim.reference.following import SMALLEST
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.seeing import box_of
from cactus_sim.reference.sef import Sef

NATS = np.log(2)
"""In a bit. The state holds class scores in bits."""


def scnn_scores(weights: Weights, patches: Array) -> Array:
    scores = what.network(weights.scnn, patches)
    scores[:, : len(weights.labels) + 1] /= NATS
    return scores


def ensemble_scores(weights: Weights, traits: Array, shapes: Array) -> Array:
    members = [what.network(net, traits) for net in weights.trait_slfns]
    return np.hstack([*members, what.network(weights.shape_slfn, shapes)]) / NATS


def read_opinion(book: Ledger, index: int, scores: Array) -> Array:
    chances = softmax(NATS * scores)
    return book.put("questions.opinions", index, chances, bounds.of_softmax(chances))


def read_answer(book: Ledger, index: int) -> None:
    facts, row = book.state.scene.facts, book.state.questions.rows[index]
    scores, offset, ratio, errors = np.split(
        book.get("questions.scores", index), facts["classes"] + np.array([1, 3, 5])
    )
    chances = read_opinion(book, index, scores)
    (centre, size), canvas = box_of(book, "questions.rows", index), np.array([facts["width"], facts["height"]])
    centre, extent = (centre + size * offset.clip(-1, 1)).clip(-size, canvas + size), size * 2 ** ratio.clip(-2, 2)
    errors = 2 ** errors.clip(max=0)
    results = (
        (("asked_x", "asked_y", "asked_width", "asked_height"), Q8 * np.array(row.item()[:4]), np.zeros(4)),
        (("x", "y", "belief"), (*centre, 1 - chances[-1]), (Q8 / 2, Q8 / 2, 0)),
        (("width", "height"), extent.clip(SMALLEST, 2 * canvas), EXP2 * extent + Q12 / 2 * size + Q8 / 2),
        (("centre_error", "size_error"), errors, EXP2 * errors + Q12 / 2),
    )
    for names, values, limits in results:
        for name, value, bound in zip(names, values, limits, strict=True):
            book.put(f"questions.rows.{name}", index, value, bound)


def state_variables(sef: Sef) -> Array:
    def field(name: str) -> float:
        return sef.get(f"rows.{name}")

    speed = np.floor(abs(sef.pair("course")).sum() / (field("width") + field("height")) / Q12)
    outline = [32 * np.log2(max(field(name), Q8)) for name in ("breadth", "length")] + [abs(field("angle")) * 256 / 90]
    motion = [512 * field("energy"), np.log2(speed + 1) * 64 / 3, 64 * field("travelled")]
    history = [256 * field("record"), field("unseen") / 4096, 256 * field("covered"), 256 * field("peak")]
    look = [256 * field("match"), 512 * field("flutter"), field("changed"), 512 * (1 - field("in_view"))]
    return np.array(outline + motion + history + look)


def describe(sef: Sef, index: int, variables: Array) -> None:
    book = sef.book
    values = np.r_[256 * book.get("questions.opinions", sef.row["question"]), variables].clip(1, 255)
    values = book.put("questions.traits", np.s_[index, : len(values)], values, 1.05) - 128
    book.put("questions.traits", np.s_[index, len(values) :], what.pairwise_features(values) / 128 + 128, 0.5)
    book.put("questions.shapes", index, 256 * sef.get("shape"), 1)


def read_verdict(sef: Sef, index: int) -> None:
    scores = NATS * sef.book.get("questions.verdicts", index).reshape(SLFNS, -1)
    verdict, error = what.ensemble(scores), bounds.of_softmax(softmax(scores, 1)).mean(0)
    sef.book.put("questions.opinions", sef.row["question"], verdict, bounds.of_normalised(verdict, error, Q12))

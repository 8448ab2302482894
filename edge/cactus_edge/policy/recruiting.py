"""Who has seen what: each answer goes to one SEF, and an object that none holds gets an idle one."""

import numpy as np

from cactus_edge.kernels.boxes import copy_box, cover, overlap
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, rounded_product
from cactus_edge.kernels.pmf import fill
from cactus_edge.state import CLUTTER, CONFIRMED, IDLE, TENTATIVE, Array, Questions, Record, Sefs

SALIENT = ONE // 8
"""The saliency at which a SEF is sent to something that the S-CNN does not know."""
TOUCHING, KNOWN = ONE // 16, 10
"""A share of a box, and the sightings in which a SEF learns its object's look."""
FAINTEST = ONE // 8
"""The least peak of X_m by which such a SEF has seen its thing."""


@inner
def tracks_anything(facts: Record, p: Record) -> bool:
    return bool(facts.everything or not p.feedback)


@inner
def standing(sef: Record, answer: Record) -> int:
    """Of two SEFs that were led to one object, the one with more keeps it."""
    return 4 * ONE * (sef.status == CONFIRMED) + ONE // 4 * (sef.unseen == 0) + overlap(sef, answer)


@inner
def jostled(sef: Record, p: Record) -> bool:
    """Whether a track that touches another still finds its own look. The S-CNN may take the two for one."""
    touching = sef.status == CONFIRMED and sef.unseen == 0 and TOUCHING < sef.covered < 3 * ONE // 4
    return touching and sef.sightings > KNOWN and sef.peak > rounded_product(sef.usual_peak, p.hold_at)


@inner
def take_answers(facts: Record, sefs: Sefs, answers: Array, p: Record) -> None:
    for index in range(facts.awake):
        sef = sefs.rows[sefs.awake[index]]
        answer = answers[sef.question]
        sef.belief = answer.belief
        sure = answer.belief >= (p.seen_at if sef.unseen == 0 else p.recruit_at)
        sef.guided = p.feedback and sure and overlap(sef, answer) > ONE // 6
        sef.seen = sef.guided or (
            tracks_anything(facts, p) and (sef.status != CONFIRMED or not p.feedback) and sef.peak > FAINTEST
        )
        sef.seen = sef.seen or jostled(sef, p)
        if not sef.guided:
            copy_box(answer, sef)
    for index in range(facts.awake):
        sef = sefs.rows[sefs.awake[index]]
        answer = answers[sef.question]
        for k in range(len(sefs.rows)):
            rival = sefs.rows[k]
            if rival.status == IDLE or k == sefs.awake[index] or not (sef.seen and rival.seen):
                continue
            if rival.asleep:
                beaten = overlap(answer, rival) > p.same_at and (rival.status == CONFIRMED or sef.status != CONFIRMED)
            else:
                theirs = answers[rival.question]
                beaten = overlap(answer, theirs) > p.same_at and standing(rival, theirs) >= standing(sef, answer)
            if beaten:
                sef.seen, sef.guided, sef.belief = 0, 0, 0


@inner
def held(sefs: Sefs, answers: Array, box: Record, known: bool, p: Record) -> bool:
    """Whether a SEF is on this thing already."""
    for sef in sefs.rows:
        if sef.status == IDLE or not sef.seen or (known and sef.status == CLUTTER and not sef.guided):
            continue
        shared = overlap(sef, box) if sef.asleep else overlap(answers[sef.question], box)
        part = not known and cover(box, sef) > ONE // 3 and (sef.guided or cover(sef, box) > ONE // 6)
        if part or shared > (p.same_at if sef.status == CONFIRMED else ONE // 4):
            return True
    return False


@inner
def free_sef(rows: Array, known: bool) -> int:
    """An idle SEF; failing that, for a known object, the oldest on clutter. Never one on a track."""
    oldest = -1
    for k in range(len(rows)):
        if rows[k].status == IDLE:
            return k
        if known and rows[k].status == CLUTTER and rows[k].asleep and (oldest < 0 or rows[k].age > rows[oldest].age):
            oldest = k
    return oldest


@inner
def enlist(facts: Record, sefs: Sefs, k: int, question: int, box: Record, known: bool) -> None:
    sef = sefs.rows[k]
    fill(sefs.votes[k], 0)
    fill(sefs.rows[k : k + 1].view(np.int64), 0)
    copy_box(sef, box)
    sef.status, sef.question, sef.seen, sef.guided, sef.belief = TENTATIVE, question, 1, known, box.belief
    sef.start_x, sef.start_y, sef.seen_x, sef.seen_y = box.x, box.y, box.x, box.y
    sefs.awake[facts.awake] = k
    facts.awake += 1


@kernel
def recruit(facts: Record, sefs: Sefs, questions: Questions, p: Record) -> None:
    answers = questions.rows
    if not p.feedback:
        for index in range(facts.awake, facts.asked):
            answers[index].belief = 0
    take_answers(facts, sefs, answers, p)
    while True:
        best = -1
        for index in range(facts.asked):
            row = answers[index]
            wanted = row.belief >= p.recruit_at or (tracks_anything(facts, p) and row.saliency >= SALIENT)
            if row.sef == -1 and wanted and (best < 0 or row.belief > answers[best].belief):
                best = index
        if best < 0:
            return
        box, known = answers[best], answers[best].belief >= p.recruit_at
        box.sef = -2
        if not known:
            box.x, box.y, box.width, box.height = box.asked_x, box.asked_y, box.asked_width, box.asked_height
        if not held(sefs, answers, box, known, p):
            k = free_sef(sefs.rows, known)
            if k >= 0:
                enlist(facts, sefs, k, best, box, known)
            facts.unserved += k < 0 and known

"""A SEF's life: tentative, then confirmed or clutter, hidden for a while, and idle again."""

from cactus_edge.kernels.boxes import cover, shared_length
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, rounded_product
from cactus_edge.kernels.pmf import summit
from cactus_edge.policy.identity import give_id
from cactus_edge.policy.recruiting import tracks_anything
from cactus_edge.state import CLUTTER, CONFIRMED, IDLE, TENTATIVE, Array, Questions, Record, Sefs

PROBATION = 60_000
"""Microseconds that a recruit must last, however high the frame rate."""
MOST_FREEDOM = 4_000_000
"""Microseconds for which an object that has shown itself to be one can pass for part of another."""
WIDEST_CLUTTER = 12
"""The picture holds this many of the largest thing that is followed without being known."""
LONGEST_MEMORY = 256
"""Sightings over which class votes are averaged."""


@inner
def towards(old: int, new: int, rate: int) -> int:
    return old + rounded_product(new - old, rate)


@inner
def covered(rows: Array, k: int) -> int:
    share = 0
    for other in range(len(rows)):
        if other != k and rows[other].status == CONFIRMED and rows[other].seen:
            share += cover(rows[k], rows[other])
    return min(share, ONE)


@inner
def nested(rows: Array, k: int, p: Record) -> bool:
    sef = rows[k]
    for other in rows if sef.covered > p.part_at else rows[:0]:
        whole = other.status == CONFIRMED and other.seen and other.label == sef.label
        if (
            whole
            and other.width * other.height * p.part_below > sef.width * sef.height * ONE
            and cover(sef, other) > p.part_at
        ):
            return True
    return False


@inner
def in_view(facts: Record, sef: Record) -> int:
    """Q12: the share of the box that is in the picture."""
    width, height = facts.width * PIXEL, facts.height * PIXEL
    area = shared_length(sef.x, sef.width, width // 2, width) * shared_length(sef.y, sef.height, height // 2, height)
    return area * ONE // (sef.width * sef.height)


@kernel
def keep_records(facts: Record, sefs: Sefs, p: Record) -> None:
    """The running means that the ensemble and the verdicts go by."""
    for index in range(facts.awake):
        k = sefs.awake[index]
        sef = sefs.rows[k]
        sef.covered, sef.in_view = covered(sefs.rows, k), in_view(facts, sef)
        young = ONE // (sef.sightings + 1)
        rate = max(ONE * facts.elapsed // (1000 * p.course_ms + facts.elapsed), young)
        sef.record = towards(sef.record, sef.belief, rate)
        sef.evidence = clamp(sef.evidence + sef.belief - ONE // 2, 0, 8 * ONE)
        if not sef.seen:
            sef.unseen += facts.elapsed
            continue
        if sef.sightings:
            frames = facts.gap * (sef.unseen + facts.elapsed) // facts.elapsed
            weight = min(max(rate * (sef.unseen + facts.elapsed) // facts.elapsed, ONE // sef.sightings), ONE)
            sef.course_x = towards(sef.course_x, (sef.x - sef.seen_x) * ONE // frames, weight)
            sef.course_y = towards(sef.course_y, (sef.y - sef.seen_y) * ONE // frames, weight)
            sef.usual_peak, sef.flutter = (
                towards(sef.usual_peak, sef.peak, weight),
                towards(sef.flutter, ONE - sef.match, weight),
            )
        for at in range(sefs.template.shape[2] if sef.covered < ONE // 8 or sef.sightings < 3 else 0):
            sefs.template[k, 1, at] = towards(sefs.template[k, 1, at], sefs.template[k, 0, at], max(rate // 2, young))
        sef.unseen, sef.seen_x, sef.seen_y, sef.sightings = 0, sef.x, sef.y, sef.sightings + 1
        sef.travelled = max(
            sef.travelled, abs(sef.x - sef.start_x) * ONE // sef.width, abs(sef.y - sef.start_y) * ONE // sef.height
        )


@inner
def has_strayed(facts: Record, sef: Record) -> bool:
    """With nothing to hold it, a SEF on clutter slides off the picture, or spreads over plain ground."""
    return sef.in_view < ONE // 2 or WIDEST_CLUTTER * (sef.width >> 8) * (sef.height >> 8) > facts.width * facts.height


@inner
def promote(facts: Record, sefs: Sefs, k: int, p: Record) -> None:
    sef = sefs.rows[k]
    swaying = (p.travellers or p.moving_only) and facts.settled < 1000 * p.sway_ms
    rooted = sef.travelled < (ONE if swaying else ONE // 4 * p.travellers)
    if not sef.guided and has_strayed(facts, sef):
        sef.status = IDLE
    elif not sef.seen:
        if sef.status == CLUTTER or sef.unseen > facts.elapsed:
            sef.status = IDLE
    elif sef.evidence >= p.confirm_at and sef.age >= PROBATION and sef.confidence >= p.report_at and sef.freedom > 0:
        if give_id(facts, sefs, k, not rooted):
            sef.status = CONFIRMED
    elif (
        sef.status == TENTATIVE
        and tracks_anything(facts, p)
        and sef.sightings >= 4
        and sef.evidence == 0
        and not facts.most_ids
    ):
        facts.last_id += 1
        sef.status, sef.id = CLUTTER, facts.last_id


@inner
def has_ended(facts: Record, sef: Record, p: Record) -> bool:
    if sef.seen or facts.most_ids:
        return sef.freedom < 0 and not facts.most_ids
    return sef.unseen > min(1000 * p.hidden_ms, 4 * sef.sightings * facts.elapsed) or sef.in_view < ONE // 2


@kernel
def judge(facts: Record, sefs: Sefs, questions: Questions, p: Record) -> None:
    for index in range(facts.awake):
        k = sefs.awake[index]
        sef, votes = sefs.rows[k], sefs.votes[k]
        if sef.status == IDLE:
            continue
        verdict = questions.opinions[sef.question]
        rate = max(ONE * facts.elapsed // (1000 * p.verdict_ms + facts.elapsed), ONE // sef.sightings)
        if sef.guided or not sef.seen or sef.status != CONFIRMED or not p.feedback:  # else the S-CNN has lost it
            sef.confidence = towards(sef.confidence, ONE - verdict[facts.classes], rate)
        if sef.seen:
            for at in range(len(votes)):
                votes[at] += (256 * verdict[at] - votes[at]) // min(sef.sightings, LONGEST_MEMORY)
            sef.label = summit(votes[: facts.classes])
            change = -facts.elapsed if nested(sefs.rows, k, p) else facts.elapsed
            sef.freedom = clamp(sef.freedom + change, -PROBATION, MOST_FREEDOM)
        if sef.status != CONFIRMED:
            promote(facts, sefs, k, p)
        elif has_ended(facts, sef, p):
            sef.status = IDLE
        if sef.status == CLUTTER:
            sef.label, sef.confidence, sef.reported = facts.classes, verdict[facts.classes], facts.everything
        elif sef.seen:
            sef.reported = sef.status == CONFIRMED and sef.confidence >= p.report_at
        else:
            patience = 1000 * p.coast_ms * (4 if sef.covered > ONE // 2 else 1)
            sef.reported = (
                sef.reported
                and sef.unseen <= min(patience, sef.sightings * facts.elapsed // 2)
                and sef.confidence >= p.report_at
            )

"""Ids: a recruit takes over from a hidden SEF that it resembles, or gets a number that no track has had."""

from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, floor_sqrt, log2
from cactus_edge.kernels.pmf import copy
from cactus_edge.state import CONFIRMED, IDLE, Array, Record, Sefs


@inner
def unlikeness(first: Array, second: Array) -> int:
    """The mean distance between two templates: Q12, where 1 is as far as two views of one object usually get."""
    summed = 0
    for at in range(len(first)):
        summed += abs(first[at] - second[at])
    return summed * ONE // (len(first) * 16 * PIXEL)


@inner
def remoteness(lost: Record, sef: Record) -> int:
    """Q12: how far a recruit is from where a hidden object should be, as a share of how far it could be."""
    size = floor_sqrt(lost.width * lost.height)
    gone = floor_sqrt((lost.x - lost.seen_x) ** 2 + (lost.y - lost.seen_y) ** 2)
    onward = floor_sqrt((sef.x - lost.x) ** 2 + (sef.y - lost.y) ** 2)
    stopped = floor_sqrt((sef.x - lost.seen_x) ** 2 + (sef.y - lost.seen_y) ** 2)
    resized = abs(log2(sef.width * sef.height) - log2(lost.width * lost.height)) // 4
    return min(onward, stopped + gone // 4) * ONE // (size + gone // 2 + size * lost.unseen // 1_500_000) + resized


@inner
def give_id(facts: Record, sefs: Sefs, k: int, may_be_new: bool) -> bool:
    """False when it resembles no hidden SEF, and may not be new or every id of a closed arena is in use."""
    sef, best, least = sefs.rows[k], -1, 2 * ONE
    closed = 0 < facts.most_ids <= facts.last_id
    for other in range(len(sefs.rows)):
        lost = sefs.rows[other]
        if lost.status == CONFIRMED and not lost.seen and (closed or lost.unseen >= sef.age // 2):
            far = remoteness(lost, sef)
            cost = far + unlikeness(sefs.template[k, 0], sefs.template[other, 1]) // 2
            if (closed and best < 0) or (cost < least and (closed or far < 5 * ONE // 4)):
                best, least = other, cost
    if best >= 0:
        lost = sefs.rows[best]
        sef.id, sef.sightings, sef.travelled = lost.id, lost.sightings, lost.travelled
        sef.freedom += max(lost.freedom, 0)
        copy(sefs.template[k, 1], sefs.template[best, 1])
        copy(sefs.votes[k], sefs.votes[best])
        lost.status = IDLE
    elif closed or not may_be_new:
        return False
    elif sef.id == 0:
        facts.last_id += 1
        sef.id = facts.last_id
    return True

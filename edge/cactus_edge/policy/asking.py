"""Which boxes the S-CNN is asked about: each awake SEF's, the most urgent sites', then the doubtful answers again."""

from cactus_edge.kernels.boxes import copy_box, overlap
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE
from cactus_edge.policy.search import site_box
from cactus_edge.state import Array, Questions, Record, Search, Sefs

WORTH_A_SECOND_LOOK = ONE // 6
SURE = 15 * ONE // 16
EAGER = 1_000_000
"""Microseconds after the background starts in which still places get every glance."""


@inner
def repeats(rows: Array, first: int, last: int, box: Record, limit: int) -> bool:
    while first < last and overlap(rows[first], box) <= limit:
        first += 1
    return first < last


@kernel
def ask(facts: Record, sefs: Sefs, search: Search, questions: Questions, p: Record) -> None:
    rows = questions.rows
    for index in range(facts.awake):
        copy_box(rows[index], sefs.rows[sefs.awake[index]])
        rows[index].sef, sefs.rows[sefs.awake[index]].question = sefs.awake[index], index
    facts.answered, facts.asked = 0, facts.awake
    still_glances = p.glances if facts.settled < EAGER else p.still_glances
    still_glances *= facts.everything or not p.moving_only
    for place in range(facts.ranked):
        if facts.asked == facts.awake + p.glances:
            break
        site, box = search.sites[search.ranked[place]], rows[facts.asked]
        changed = site_box(box, search, site, p)
        if changed or still_glances > 0 or box.saliency == 0:
            site.urge = 0
            if box.saliency and not repeats(rows, 0, facts.asked, box, ONE // 2):
                facts.asked += 1
                still_glances -= not changed


@kernel
def ask_again(facts: Record, sefs: Sefs, questions: Questions, p: Record) -> None:
    """From its own answer the S-CNN sees the object better centred. The new question replaces the old."""
    rows = questions.rows
    for index in range(facts.answered if p.feedback else 0):
        row = rows[index]
        if row.belief < WORTH_A_SECOND_LOOK:
            continue
        if row.sef >= 0:
            if row.belief > SURE and overlap(row, sefs.rows[row.sef]) > 3 * ONE // 4:
                continue
            sefs.rows[row.sef].question = facts.asked
        elif repeats(rows, facts.answered, facts.asked, row, 3 * ONE // 4):
            row.belief = 0
            continue
        copy_box(rows[facts.asked], row)
        rows[facts.asked].sef, rows[facts.asked].saliency = row.sef, row.saliency
        row.belief, row.saliency = 0, 0
        facts.asked += 1

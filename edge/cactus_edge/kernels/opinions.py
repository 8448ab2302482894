"""The two ends of the networks of Eqns. 24-26: what their outputs mean, and what the SLFN ensemble is told."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, exp2, log2, rounded_product
from cactus_edge.kernels.learn import SMALLEST
from cactus_edge.kernels.pmf import fill, normalise
from cactus_edge.state import SLFNS, TRAITS, Array, Questions, Record, Scratch, Sefs


@inner
def softmax(out: Array, scores: Array) -> None:
    """Q12. The scores are in bits: the exporter has folded log2(e) into them."""
    top = scores[0]
    for at in range(len(out)):
        top = max(top, scores[at])
    for at in range(len(out)):
        out[at] = exp2(scores[at] - top + 3 * ONE)
    normalise(out, ONE)


@kernel
def read_answers(facts: Record, questions: Questions) -> None:
    """Each open question's box becomes the S-CNN's. Outputs are Q12: offsets in boxes, sizes and errors as log2."""
    for index in range(facts.answered, facts.asked):
        row, scores = questions.rows[index], questions.scores[index]
        softmax(questions.opinions[index], scores)
        row.belief = ONE - questions.opinions[index, facts.classes]
        box = scores[facts.classes + 1 :]
        row.asked_x, row.asked_y, row.asked_width, row.asked_height = row.x, row.y, row.width, row.height
        row.x = clamp(
            row.x + rounded_product(row.width, clamp(box[0], -ONE, ONE)), -row.width, facts.width * PIXEL + row.width
        )
        row.y = clamp(
            row.y + rounded_product(row.height, clamp(box[1], -ONE, ONE)),
            -row.height,
            facts.height * PIXEL + row.height,
        )
        row.width = clamp(
            rounded_product(row.width, exp2(clamp(box[2], -2 * ONE, 2 * ONE))), SMALLEST, 2 * facts.width * PIXEL
        )
        row.height = clamp(
            rounded_product(row.height, exp2(clamp(box[3], -2 * ONE, 2 * ONE))), SMALLEST, 2 * facts.height * PIXEL
        )
        row.centre_error, row.size_error = exp2(min(box[4], 0)), exp2(min(box[5], 0))
    facts.answered = facts.asked


@inner
def state_variables(out: Array, sef: Record) -> None:
    """TRAITS values, each spread over about 0 to 255. The first four are the paper's."""
    speed = (abs(sef.course_x) + abs(sef.course_y)) * ONE // (sef.width + sef.height)
    out[0], out[1] = (log2(sef.breadth) - 8 * ONE) >> 7, (log2(sef.length) - 8 * ONE) >> 7
    out[2], out[3] = abs(sef.angle) // 90, sef.energy >> 3
    out[4], out[5] = log2(speed + 1) // 192, sef.travelled >> 6
    out[6], out[7] = sef.record >> 4, sef.unseen >> 12
    out[8], out[9] = sef.covered >> 4, sef.peak >> 4
    out[10], out[11], out[12] = sef.match >> 4, sef.flutter >> 3, sef.changed
    out[13] = (ONE - sef.in_view) >> 3


@inner
def pair_up(traits: Array, values: Array) -> None:
    """Each value alone, then each pair's product, with 128 for zero."""
    for at in range(len(values)):
        values[at] = clamp(values[at], 1, 255) - 128
        traits[at] = values[at] + 128
    pair = len(values)
    for first in range(len(values)):
        for second in range(first, len(values)):
            traits[pair] = ((values[first] * values[second] + 64) >> 7) + 128
            pair += 1


@kernel
def describe(facts: Record, sefs: Sefs, questions: Questions, scratch: Scratch) -> None:
    """The ensemble's inputs: each value alone, each pair's product, and the shape."""
    opinions = facts.classes + 1
    values = scratch.first[: opinions + TRAITS]
    for index in range(facts.awake):
        k, traits = sefs.awake[index], questions.traits[index]
        for at in range(opinions):
            values[at] = questions.opinions[sefs.rows[k].question, at] >> 4
        state_variables(values[opinions:], sefs.rows[k])
        pair_up(traits, values)
        for at in range(questions.shapes.shape[1]):
            questions.shapes[index, at] = min(sefs.shape[k, at] >> 4, 255)


@kernel
def read_verdicts(facts: Record, sefs: Sefs, questions: Questions, scratch: Scratch) -> None:
    """Eqn. 26, divided by the number of SLFNs. It replaces the S-CNN's opinion of each awake SEF."""
    vote = scratch.first[: facts.classes + 1]
    for index in range(facts.awake):
        verdict = questions.opinions[sefs.rows[sefs.awake[index]].question]
        fill(verdict, 0)
        for member in range(SLFNS):
            softmax(vote, questions.verdicts[index, member * len(vote) :])
            for at in range(len(vote)):
                verdict[at] += vote[at]
        normalise(verdict, ONE)

"""Section VI: what the S-CNN's scores mean, and what the SLFN ensemble is told."""

from cactus_edge.kernels.compiler import kernel
from cactus_edge.kernels.opinions import pair_up, softmax
from cactus_edge.paper.state import TRAITS
from cactus_edge.state import Questions, Record, Scratch, Sefs


@kernel
def read_answers(facts: Record, questions: Questions) -> None:
    for k in range(len(questions.rows)):
        softmax(questions.opinions[k], questions.scores[k])
    facts.answered = facts.asked


@kernel
def describe(facts: Record, sefs: Sefs, questions: Questions, scratch: Scratch) -> None:
    """The softmax and four state variables, each spread over about 0 to 255; their products; and the shape."""
    opinions = facts.classes + 1
    values = scratch.first[: opinions + TRAITS]
    for k in range(len(sefs.rows)):
        sef, variables = sefs.rows[k], values[opinions:]
        for at in range(opinions):
            values[at] = questions.opinions[k, at] >> 4
        energy = 0
        for mass in sefs.position[k]:
            energy += mass * mass
        variables[0], variables[1] = sef.breadth >> 7, sef.length >> 7
        variables[2], variables[3] = abs(sef.angle) // 90, energy >> 15
        pair_up(questions.traits[k], values)
        for at in range(questions.shapes.shape[1]):
            questions.shapes[k, at] = min(sefs.shape[k, at] >> 4, 255)

"""The reported SEFs as rows of a table."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import PIXEL, clamp
from cactus_edge.state import IDLE, Array, Record

ID, CLASS, SEEN, CONFIDENCE = range(4)
EDGES, ORIENTED, VELOCITY, COLUMNS = slice(4, 8), slice(8, 13), slice(13, 15), 15


@inner
def edges(centre: int, length: int, pixels: int, p: Record) -> tuple[int, int]:
    first, last = centre - length // 2, centre + length // 2
    if p.clipped:
        return clamp(first, 0, (pixels - 1) * PIXEL), clamp(last, PIXEL, pixels * PIXEL)
    return first, last


@kernel
def report(facts: Record, sefs: Array, p: Record, table: Array) -> int:
    """Fill a row per track, in order of id and with the camera's shake put back. Gives their number."""
    count = 0
    for sef in sefs:
        if sef.status == IDLE or not sef.reported:
            continue
        place = 0
        for other in sefs:
            place += other.status != IDLE and other.reported != 0 and other.id < sef.id
        row, x, y = table[place], sef.x + facts.shift_x, sef.y + facts.shift_y
        row[ID], row[CLASS], row[SEEN], row[CONFIDENCE] = sef.id, sef.label, sef.seen, sef.confidence
        row[4], row[6] = edges(x, sef.width, facts.width, p)
        row[5], row[7] = edges(y, sef.height, facts.height, p)
        row[8], row[9], row[10], row[11], row[12] = x, y, sef.length, sef.breadth, sef.angle
        row[13], row[14] = sef.course_x, sef.course_y
        count += 1
    return count

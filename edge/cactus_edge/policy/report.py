"""The reported SEFs as rows of a table."""

from cactus_edge.kernels.compiler import kernel
from cactus_edge.state import IDLE, Array, Record

COLUMNS = 15


@kernel
def report(facts: Record, sefs: Array, table: Array) -> int:
    """Fill a row per track, in order of id and with the camera's shake put back. Gives their number.

    The columns are id, class, seen and confidence; the box's edges; the oriented box; and the velocity.
    """
    count = 0
    for sef in sefs:
        if sef.status == IDLE or not sef.reported:
            continue
        place = 0
        for other in sefs:
            place += other.status != IDLE and other.reported != 0 and other.id < sef.id
        row, x, y = table[place], sef.x + facts.shift_x, sef.y + facts.shift_y
        row[0], row[1], row[2], row[3] = sef.id, sef.label, sef.seen, sef.confidence
        row[4], row[5], row[6], row[7] = (
            x - sef.width // 2,
            y - sef.height // 2,
            x + sef.width // 2,
            y + sef.height // 2,
        )
        row[8], row[9], row[10], row[11], row[12] = x, y, sef.length, sef.breadth, sef.angle
        row[13], row[14] = sef.course_x, sef.course_y
        count += 1
    return count

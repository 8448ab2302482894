"""A SEF's oriented box, from the second moments of its shape."""

from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, floor_sqrt
from cactus_edge.state import Array, Record

SHAPE_FLOOR = ONE // 32
"""No cell of a shape falls below this in Eqn. 22, so any can grow again. The moments leave it out."""


@inner
def second_moments(shape: Array, side: int, sef: Record) -> tuple[int, int, int]:
    """xx, yy and xy about the shape's centroid, in Q16 square pixels. A cell counts as filled evenly."""
    mass = sum_x = sum_y = xx = yy = xy = 0
    for y in range(side):
        row = shape[y * side :]
        for x in range(side):
            weight = max(row[x] - 2 * SHAPE_FLOOR, 0)
            mass, sum_x, sum_y = mass + weight, sum_x + weight * x, sum_y + weight * y
            xx, yy, xy = xx + weight * x * x, yy + weight * y * y, xy + weight * x * y
    mass = max(mass, 1)
    mean_x, mean_y = (sum_x << 16) // mass, (sum_y << 16) // mass
    xx = max((xx << 12) // mass - (mean_x * mean_x >> 20), 0) + ONE // 12
    yy = max((yy << 12) // mass - (mean_y * mean_y >> 20), 0) + ONE // 12
    xy = (xy << 12) // mass - (mean_x * mean_y >> 20)
    return xx * sef.cell_x * sef.cell_x >> 12, yy * sef.cell_y * sef.cell_y >> 12, xy * sef.cell_x * sef.cell_y >> 12


@inner
def arctangent(y: int, x: int) -> int:
    """Q8 degrees, -180 to 180, within a quarter of a degree."""
    ratio = min(abs(x), abs(y)) * ONE // max(abs(x), abs(y), 1)
    angle = (ratio * (45 * PIXEL + (4004 * (ONE - ratio) >> 12))) >> 12
    angle = 90 * PIXEL - angle if abs(y) > abs(x) else angle
    angle = 180 * PIXEL - angle if x < 0 else angle
    return -angle if y < 0 else angle


@inner
def orient(sef: Record, xx: int, yy: int, xy: int) -> None:
    """The box reaches two sigmas each way along the axes of the ellipse."""
    middle, half = (xx + yy) >> 1, (xx - yy) >> 1
    spread = floor_sqrt((half >> 8) ** 2 + (xy >> 8) ** 2) << 8
    sef.length, sef.breadth = 4 * floor_sqrt(middle + spread), 4 * floor_sqrt(max(middle - spread, 0))
    sef.angle = arctangent(xy, half) >> 1

"""What the classifier sees: 20x20 patches, foveated or not, and their 16 region properties (section 2.2 of the paper).

The region is held as one bit mask a row. The properties are floats, as the graph that takes them is.
"""

import math

from cactus_edge.gaze.kernels.layout import BOX, WINDOW, Array
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import signed

PROPERTIES = (
    "Euler number",
    "orientation",
    "extent",
    "perimeter",
    "area",
    "convex area",
    "solidity",
    "minor axis",
    "eccentricity",
    "major axis",
    "equivalent diameter",
    "least intensity",
    "weighted centroid x",
    "weighted centroid y",
    "mean intensity",
    "filled area",
)
SCRATCH_SHAPE = 4, 256
"""Of int64."""
ROW_BITS = (1 << BOX + 2) - 1
"""A row of the mask, which has an empty row and column on each side."""


@kernel
def gather_patches(minds: Array, patches: Array) -> None:
    """The luma in the box at each of the eye's first gazes."""
    lumas, gazes = minds[0].eye.lumas, minds[0].eye.gazes
    for index in range(len(patches)):
        left, top = (WINDOW - BOX) // 2 + gazes[index, 0], (WINDOW - BOX) // 2 + gazes[index, 1]
        for y in range(BOX):
            for x in range(BOX):
                patches[index, y, x] = lumas[(top + y + 1) * WINDOW + left + x]


@inner
def flatten_ring(patch: Array, first: int, side: int) -> None:
    """Give each square its mean, from the corner at `first` in to the next finer ring. Squares may overhang."""
    inside = first + 4
    for top in range(first, BOX - first, side):
        for left in range(first, BOX - first, side):
            if inside <= top < BOX - inside and inside <= left < BOX - inside:
                continue
            rows, columns = range(max(top, 0), min(top + side, BOX)), range(max(left, 0), min(left + side, BOX))
            total, count = 0, len(rows) * len(columns)
            for y in rows:
                for x in columns:
                    total += signed(patch[y, x])
            for y in rows:
                for x in columns:
                    patch[y, x] = (total + count // 2) // count


@kernel
def foveate(patches: Array) -> None:
    """In place. The central 8x8 stays sharp, with squares of 2 out to 16x16, and squares of 4 beyond."""
    for index in range(len(patches)):
        flatten_ring(patches[index], 2, 2)
        flatten_ring(patches[index], -2, 4)


@inner
def border_level(patch: Array, counts: Array) -> int:
    """The lower median of the outermost pixels."""
    for level in range(256):
        counts[level] = 0
    for step in range(BOX - 1):
        for level in (patch[0, step], patch[step, BOX - 1], patch[BOX - 1, step + 1], patch[step + 1, 0]):
            counts[level] += 1
    level, below = 0, counts[0]
    while below < 2 * (BOX - 1):
        level += 1
        below += counts[level]
    return level


@inner
def ones(bits: int) -> int:
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count


@inner
def euler_and_perimeter(mask: Array) -> tuple[int, int]:
    """Pieces (joined at corners too) less holes, from the 2x2 patterns; and the length of the pixels' open edges."""
    quarters, edges = 0, 0
    for y in range(BOX + 1):
        a, b, c, d = mask[y], mask[y] >> 1, mask[y + 1], mask[y + 1] >> 1
        odd, paired = a ^ b ^ c ^ d, (a & b) | (c & d)
        quarters += ones(odd & ~paired) - ones(odd & paired) - 2 * ones((a ^ b) & (a ^ c) & (c ^ d))
        edges += ones(a ^ b) + ones(a ^ c)
    return quarters // 4, edges


@inner
def filled_area(mask: Array, outside: Array) -> int:
    """All that a flood from the border cannot reach."""
    for y in range(BOX + 2):
        outside[y] = ROW_BITS if y == 0 or y == BOX + 1 else 1 | 1 << BOX + 1
    spreading = True
    while spreading:
        spreading = False
        for y in range(1, BOX + 1):
            wet = (outside[y] | outside[y] << 1 | outside[y] >> 1 | outside[y - 1] | outside[y + 1]) & ROW_BITS
            spreading |= wet & ~mask[y] != outside[y]
            outside[y] = wet & ~mask[y]
    area = 0
    for y in range(1, BOX + 1):
        area += ones(outside[y] ^ ROW_BITS)
    return area


@inner
def hull_side(reaches: Array, stack: Array) -> int:
    """Twice the area under the convex outline of how far each row edge reaches. A reach of 0 is no pixel."""
    count = 0
    for y in range(BOX + 1):
        if not reaches[y]:
            continue
        while count > 1:
            a, b = stack[count - 2], stack[count - 1]
            if (reaches[b] - reaches[a]) * (y - a) > (reaches[y] - reaches[a]) * (b - a):
                break
            count -= 1
        stack[count] = y
        count += 1
    area = 0
    for index in range(1, count):
        area += (reaches[stack[index]] + reaches[stack[index - 1]]) * (stack[index] - stack[index - 1])
    return area


@inner
def describe_patch(patch: Array, scratch: Array, out: Array) -> None:
    """The region is what differs from the border by over 2/5 of the largest difference, which is its intensity."""
    level, most = border_level(patch, scratch[0]), 0
    mask, rightward, leftward, spare = scratch[0], scratch[1], scratch[2], scratch[3]
    for y in range(BOX + 2):
        mask[y] = rightward[y] = leftward[y] = 0
    for y in range(BOX):
        for x in range(BOX):
            most = max(most, abs(signed(patch[y, x]) - level))
    area = xs = ys = xxs = yys = xys = mass = mass_x = mass_y = 0
    least, left, top, right, bottom = 255, BOX, BOX, 0, 0
    for y in range(BOX):
        for x in range(BOX):
            ink = abs(signed(patch[y, x]) - level)
            if 5 * ink > 2 * most:
                mask[y + 1] |= 2 << x
                area, xs, ys, xxs, yys, xys = area + 1, xs + x, ys + y, xxs + x * x, yys + y * y, xys + x * y
                mass, mass_x, mass_y, least = mass + ink, mass_x + ink * x, mass_y + ink * y, min(least, ink)
                left, top, right, bottom = min(left, x), min(top, y), max(right, x + 1), y + 1
                for edge in (y, y + 1):
                    rightward[edge], leftward[edge] = max(rightward[edge], x + 1), max(leftward[edge], BOX - x)
    if not area:
        for index in range(len(PROPERTIES)):
            out[index] = 0
        return
    euler, perimeter = euler_and_perimeter(mask)
    convex = (hull_side(rightward, spare) + hull_side(leftward, spare)) / 2 - BOX * (bottom - top)
    across, down, slant = area * xxs - xs * xs, area * yys - ys * ys, area * xys - xs * ys
    mean = (across + down) / (2 * area * area) + 1 / 12  # a pixel's own variance
    gap = math.sqrt((across - down) ** 2 + 4 * slant * slant) / (2 * area * area)
    out[0], out[1], out[2] = (
        euler,
        math.degrees(math.atan2(2 * slant, down - across)) / 2,
        area / ((right - left) * (bottom - top)),
    )
    out[3], out[4], out[5], out[6] = perimeter, area, convex, area / convex
    out[7], out[8], out[9] = 4 * math.sqrt(mean - gap), math.sqrt(2 * gap / (mean + gap)), 4 * math.sqrt(mean + gap)
    out[10], out[11], out[12], out[13] = math.sqrt(4 * area / math.pi), least, mass_x / mass, mass_y / mass
    out[14], out[15] = mass / area, filled_area(mask, spare)


@kernel
def describe(patches: Array, scratch: Array, properties: Array) -> None:
    for index in range(len(patches)):
        describe_patch(patches[index], scratch, properties[index])

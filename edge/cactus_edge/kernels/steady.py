"""Takes the camera's shake out of a frame."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import PIXEL, clamp
from cactus_edge.kernels.lanes import LANES, load, store
from cactus_edge.kernels.pmf import copy, fill
from cactus_edge.kernels.resizing import halve_plane
from cactus_edge.state import BORDER, Array, Scene


@inner
def shifted_copy(target: Array, border: int, source: Array, shift_x: int, shift_y: int) -> None:
    """Bilinear, with the source's edge repeated over the rest of the target."""
    height, width = source.shape
    right, down, across = shift_x & 255, shift_y & 255, (shift_x >> 8) - border
    first = clamp(-across, 0, target.shape[1])
    last = clamp(width - across - (right > 0), first, target.shape[1])
    for y in range(target.shape[0]):
        top = y - border + (shift_y >> 8)
        upper, lower, row = source[clamp(top, 0, height - 1)], source[clamp(top + 1, 0, height - 1)], target[y]
        x = first
        if right == 0 and down == 0:
            copy(row[first:last], upper[max(first + across, 0) :])
            x = last
        while x + LANES <= last and x + across + LANES < width:
            high = load(upper, x + across) * (PIXEL - right) + load(upper, x + across + 1) * right
            low = load(lower, x + across) * (PIXEL - right) + load(lower, x + across + 1) * right
            store(row, x, (high * (PIXEL - down) + low * down + (1 << 15)) >> 16)
            x += LANES
        for near in range(x + across, last + across):
            far = min(near + 1, width - 1)
            value = (PIXEL - down) * (upper[near] * (PIXEL - right) + upper[far] * right)
            value += down * (lower[near] * (PIXEL - right) + lower[far] * right)
            row[near - across] = (value + (1 << 15)) >> 16
        fill(row[:first], (upper[0] * (PIXEL - down) + lower[0] * down + PIXEL // 2) >> 8)
        fill(row[last:], (upper[width - 1] * (PIXEL - down) + lower[width - 1] * down + PIXEL // 2) >> 8)


@kernel
def steady(scene: Scene, luma: Array, chroma: Array) -> None:
    """Fill the scene's luma and cells from a canvas, shifted onto the background."""
    facts = scene.facts
    shifted_copy(scene.luma, 2 * BORDER, luma, facts.shift_x, facts.shift_y)
    for plane in range(2):
        shifted_copy(scene.cells[plane + 1], BORDER, chroma[plane], facts.shift_x >> 1, facts.shift_y >> 1)
    halve_plane(scene.cells[0], scene.luma)

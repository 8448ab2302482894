"""What makes the background start again: a first frame, a knock to the camera, or a sudden change of light."""

import numpy as np

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import PIXEL, clamp, signed
from cactus_edge.kernels.lanes import LANES, load, splat, store
from cactus_edge.state import BORDER, UNSETTLED, Scene, Scratch

FIRST_NOISE = 2 * PIXEL
TONES = 32
"""Knots of the curve that maps the old light to the new."""
SAMPLED = 37
"""The light is judged from one cell in this many. A prime, so that they do not line up."""


@inner
def start(scene: Scene) -> None:
    for at in range(0, scene.cells.size, LANES):
        store(scene.background, at, load(scene.cells, at) << 8)
    for at in range(0, scene.noise.size, LANES):
        store(scene.noise, at, splat(FIRST_NOISE))
        store(scene.moved_from, at, load(scene.cells, at))
    scene.facts.settled = 0


@inner
def follow_camera(scene: Scene) -> None:
    """Slide all that is known of the scene by the jolt. What has come into view is taken for background."""
    right, down, (rows, columns) = scene.facts.jolt_x >> 9, scene.facts.jolt_y >> 9, scene.noise.shape
    for row in range(rows):
        for column in range(columns):
            y, x = rows - 1 - row if down > 0 else row, columns - 1 - column if right > 0 else column
            from_y, from_x = y - down, x - right
            known = BORDER <= from_y < BORDER + scene.facts.height // 2
            known &= BORDER <= from_x < BORDER + scene.facts.width // 2
            for plane in range(3):
                now = scene.cells[plane, y, x] * PIXEL
                scene.background[plane, y, x] = scene.background[plane, from_y, from_x] if known else now
            scene.noise[y, x] = scene.noise[from_y, from_x] if known else FIRST_NOISE
            scene.guard[y, x] = scene.guard[from_y, from_x] if known else 0
            scene.history[y, x] = scene.history[from_y, from_x] if known else 0
            scene.moved_from[y, x] = scene.cells[0, y, x]


@inner
def light_changed(scene: Scene) -> bool:
    """Whether half of the unguarded view is off in grey, or its colour has come or gone."""
    count, off, colour, old_colour = 0, 0, 0, 0
    rows, columns = scene.noise.shape
    for at in range(0, rows * columns, SAMPLED):
        y, x = divmod(np.uint32(at), np.uint32(columns))
        if not scene.guard[y, x]:
            count += 1
            off += abs(scene.cells[0, y, x] * PIXEL - scene.background[0, y, x]) > 2 * scene.noise[y, x] + 3 * PIXEL
            for plane in range(1, 3):
                colour += abs(scene.cells[plane, y, x] - 128)
                old_colour += abs((scene.background[plane, y, x] >> 8) - 128)
    return 2 * off > count or 2 * min(colour, old_colour) + 2 * count < max(colour, old_colour)


@inner
def relight(scene: Scene, scratch: Scratch) -> None:
    """Unguarded cells start again. Each guarded one moves as the unguarded cells of its tone have."""
    sums, counts, knot = scratch.first, scratch.second, 256 * PIXEL // TONES
    for plane in range(3):
        now, old = scene.cells[plane], scene.background[plane]
        for tone in range(TONES + 1):
            sums[tone], counts[tone] = 0, 0
        for y in range(0, old.shape[0], 2):
            for x in range(0, old.shape[1], 2):
                if not scene.guard[y, x]:
                    tone = (old[y, x] + knot // 2) // knot
                    sums[tone] += now[y, x] - ((old[y, x] + 128) >> 8)
                    counts[tone] += 1
        for tone in range(TONES + 1):
            sums[tone] = sums[tone] * PIXEL // max(counts[tone], 1)
        for y in range(old.shape[0]):
            for x in range(old.shape[1]):
                tone, past = divmod(signed(old[y, x]), knot)
                near, far = (knot - past) * (counts[tone] > 0), past * (counts[tone + 1] > 0)
                moved = old[y, x] + (sums[tone] * near + sums[tone + 1] * far) // max(near + far, 1)
                old[y, x] = clamp(moved, 0, 255 * PIXEL) if scene.guard[y, x] else now[y, x] * PIXEL
    for at in range(0, scene.noise.size, LANES):
        store(scene.moved_from, at, load(scene.cells, at))
    scene.facts.relit += 1
    scene.facts.settled = min(scene.facts.settled, UNSETTLED)


@kernel
def meet_upsets(scene: Scene, scratch: Scratch) -> None:
    facts = scene.facts
    if facts.frames == 0 or facts.settled < 0:
        start(scene)
    elif facts.jolt_x or facts.jolt_y:
        follow_camera(scene)
    elif light_changed(scene):
        relight(scene, scratch)
    facts.settled += facts.elapsed
    facts.frames += 1

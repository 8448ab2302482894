"""Finds the camera's shake, by matching landmarks of the background."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import PIXEL, signed
from cactus_edge.state import BORDER, CAMERA_MOVES, TILE, UNSETTLED, Array, Scene

FAINT = 24
"""Levels of gradient below which a cell is no landmark."""
FEWEST = 12
"""Landmarks without which shake cannot be told from an object's motion."""
OUTLIER = 24 * PIXEL
"""A landmark's mismatch counts up to this, so that objects passing over some do not pull."""
FARTHEST = 12 * PIXEL
"""Beyond this shift the camera has moved rather than shaken."""
LOST = 17 * PIXEL
"""The mean mismatch at which the landmarks are not in the frame at all."""
KNOCK = 4 * CAMERA_MOVES // 5
SURVEYED = 16
"""Each frame looks for the landmark of one tile in this many."""
COMPARED = 384
"""On a large canvas, about this many of the landmarks are compared."""


@inner
def survey(scene: Scene) -> None:
    facts, grey = scene.facts, scene.background[0]
    stride = 1 if facts.settled <= facts.elapsed or facts.frames == 1 or facts.jolt_x or facts.jolt_y else SURVEYED
    for tile in range(facts.frames % stride, facts.rows * facts.columns, stride):
        top, left = tile // facts.columns * TILE + BORDER, tile % facts.columns * TILE + BORDER
        scene.landmarks[tile, 2] = 0
        for y in range(top, top + TILE):
            for x in range(left, left + TILE):
                across = abs(signed(grey[y, x + 1]) - signed(grey[y, x - 1]))
                down = abs(signed(grey[y + 1, x]) - signed(grey[y - 1, x]))
                # Neighbouring tiles favour different directions, so that both are pinned.
                strength = ((across if tile & 1 else down) >> 8) - (scene.noise[y, x] >> 7)
                if strength > scene.landmarks[tile, 2]:
                    scene.landmarks[tile, 0], scene.landmarks[tile, 1] = x, y
                    scene.landmarks[tile, 2] = strength


@inner
def mismatch(scene: Scene, canvas: Array, shift_x: int, shift_y: int) -> int:
    """The mean distance, Q8 levels, between the landmarks and the shifted frame; -1 if there are too few."""
    facts, right, down = scene.facts, shift_x & 255, shift_y & 255
    summed, count = 0, 0
    for tile in range(0, len(scene.landmarks), (len(scene.landmarks) // COMPARED) | 1):
        column, row = scene.landmarks[tile, 0], scene.landmarks[tile, 1]
        x, y = 2 * (column - BORDER) + (shift_x >> 8), 2 * (row - BORDER) + (shift_y >> 8)
        inside = 0 <= x < facts.width - 2 and 0 <= y < facts.height - 2
        if scene.landmarks[tile, 2] < FAINT or not inside or scene.guard[row, column]:
            continue
        value = 0
        for line, weight in ((y, PIXEL - down), (y + 1, PIXEL), (y + 2, down)):
            value += weight * (
                (PIXEL - right) * canvas[line, x] + PIXEL * canvas[line, x + 1] + right * canvas[line, x + 2]
            )
        summed += min(abs((value >> 10) - scene.background[0, row, column]), OUTLIER)
        count += 1
    return summed // count if count >= FEWEST else -1


@inner
def descend(scene: Scene, canvas: Array, x: int, y: int, best: int) -> tuple[int, int, int]:
    """A pattern search down to a quarter of a pixel, from a shift and its mismatch."""
    for step in (2 * PIXEL, PIXEL, PIXEL // 2, PIXEL // 4):
        for _ in range(4 if step > PIXEL else 1):
            from_x, from_y = x, y
            for around in range(9):
                trial_x, trial_y = from_x + (around % 3 - 1) * step, from_y + (around // 3 - 1) * step
                cost = mismatch(scene, canvas, trial_x, trial_y) if around != 4 else best
                if 0 <= cost < best:
                    best, x, y = cost, trial_x, trial_y
            if x == from_x and y == from_y:
                break
    return x, y, best


@inner
def sweep(scene: Scene, canvas: Array) -> tuple[int, int, int]:
    """Try every second pixel, as far as a knock may have moved the camera."""
    reach = min(scene.facts.width // 24, scene.facts.height // 12, 16) * 2 * PIXEL
    best, x, y = OUTLIER, 0, 0
    for trial_y in range(-reach, reach + 1, 2 * PIXEL):
        for trial_x in range(-reach, reach + 1, 2 * PIXEL):
            cost = mismatch(scene, canvas, trial_x, trial_y)
            if 0 <= cost < best:
                best, x, y = cost, trial_x, trial_y
    return descend(scene, canvas, x, y, best)


@inner
def find_shift(scene: Scene, canvas: Array) -> None:
    """Search only when the last shift has stopped fitting."""
    facts = scene.facts
    before = best = mismatch(scene, canvas, facts.shift_x, facts.shift_y)
    if before > 3 * PIXEL:
        x, y, best = descend(scene, canvas, facts.shift_x, facts.shift_y, before)
        if best > 3 * LOST // 4 and facts.fit <= LOST // 2:
            far_x, far_y, cost = sweep(scene, canvas)
            if 2 * cost < best:
                x, y, best = far_x, far_y, cost
        if 8 * best < 7 * before:
            facts.shift_x, facts.shift_y = x, y
    facts.fit, facts.misfits = best, facts.misfits + 1 if best > LOST else 0


@kernel
def find_shake(scene: Scene, luma: Array) -> None:
    """A shift that is too large for shake becomes a jolt, which moves the whole state."""
    facts = scene.facts
    if facts.frames > 0:
        survey(scene)
        find_shift(scene, luma)
    facts.jolt_x, facts.jolt_y, facts.moving = 0, 0, max(facts.moving - facts.elapsed, 0)
    if max(abs(facts.shift_x), abs(facts.shift_y)) > FARTHEST or facts.misfits >= 3:
        facts.jolt_x, facts.jolt_y = (facts.shift_x + PIXEL) >> 9 << 9, (facts.shift_y + PIXEL) >> 9 << 9  # whole cells
        facts.shift_x, facts.shift_y = facts.shift_x - facts.jolt_x, facts.shift_y - facts.jolt_y
        facts.moving = min(facts.moving + KNOCK, 2 * KNOCK)
        facts.misfits, facts.settled = 0, -1 if facts.misfits >= 3 else min(facts.settled, UNSETTLED)

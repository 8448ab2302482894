"""The start of a frame: who is awake, and where the background must not learn."""

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp
from cactus_edge.kernels.lanes import LANES, splat, store
from cactus_edge.kernels.pmf import fill
from cactus_edge.state import BORDER, CONFIRMED, IDLE, TILE, Array, Features, Record, Scene, Sefs

DROWSY = 1_000_000
"""Microseconds without motion after which a SEF sleeps."""
NAP = 500_000
"""A sleeper is refreshed this often."""


@inner
def cell_span(centre: int, length: int, pixels: int, margin: int) -> tuple[int, int]:
    """The cells, border included, that a box and a Q8 margin touch along one axis."""
    cells = (pixels + 1) // 2
    first, last = (centre - length // 2 - margin) >> 9, ((centre + length // 2 + margin) >> 9) + 1
    return clamp(first, 0, cells) + BORDER, clamp(last, 0, cells) + BORDER


@inner
def stirred(scene: Scene, sef: Record) -> bool:
    """Whether anything has just moved in the box."""
    left, right = cell_span(sef.x, sef.width, scene.facts.width, PIXEL)
    top, bottom = cell_span(sef.y, sef.height, scene.facts.height, PIXEL)
    moving = 0
    for y in range(top, bottom):
        row = scene.history[y, left:right]
        for x in range(len(row)):
            moving += row[x] == 255
    return 64 * moving > (right - left) * (bottom - top)


@kernel
def guard(scene: Scene, sefs: Array) -> None:
    """Guard where each object is and will be. One that has never moved is either background already, or a ghost."""
    for at in range(0, scene.guard.size, LANES):
        store(scene.guard, at, splat(0))
    for sef in sefs:
        if sef.status == CONFIRMED and sef.travelled > ONE // 2 and sef.unseen < DROWSY:
            left, right = cell_span(sef.x + sef.pace_x, sef.width, scene.facts.width, sef.width // 8 + abs(sef.pace_x))
            top, bottom = cell_span(
                sef.y + sef.pace_y, sef.height, scene.facts.height, sef.height // 8 + abs(sef.pace_y)
            )
            for y in range(top, bottom):
                fill(scene.guard[y, left:right], 1)


@kernel
def wake(scene: Scene, features: Features, sefs: Sefs) -> None:
    """List the SEFs that work in this frame, and have the tiles under them drawn afresh."""
    facts = scene.facts
    facts.awake = 0
    for k in range(len(sefs.rows)):
        sef = sefs.rows[k]
        if sef.status == IDLE:
            continue
        sef.age += facts.elapsed
        sef.x, sef.grid_x, sef.seen_x = sef.x + facts.jolt_x, sef.grid_x + facts.jolt_x, sef.seen_x + facts.jolt_x
        sef.y, sef.grid_y, sef.seen_y = sef.y + facts.jolt_y, sef.grid_y + facts.jolt_y, sef.seen_y + facts.jolt_y
        sef.start_x, sef.start_y = sef.start_x + facts.jolt_x, sef.start_y + facts.jolt_y
        travelling = 16 * (abs(sef.course_x) + abs(sef.course_y)) * DROWSY > (sef.width + sef.height) * facts.elapsed
        sef.still = 0 if travelling or not sef.seen or stirred(scene, sef) else sef.still + facts.elapsed
        sef.asleep = sef.still > DROWSY and (sef.age + k * NAP // 7) % NAP >= facts.elapsed
        if sef.asleep:
            continue
        sefs.awake[facts.awake] = k
        facts.awake += 1
        left, right = cell_span(sef.x + sef.pace_x, sef.width, facts.width, PIXEL)
        top, bottom = cell_span(sef.y + sef.pace_y, sef.height, facts.height, PIXEL)
        for row in range((top - BORDER) // TILE, (bottom - BORDER + TILE - 1) // TILE):
            for column in range((left - BORDER) // TILE, (right - BORDER + TILE - 1) // TILE):
                features.due[row, column] = max(features.due[row, column], 1)

"""The change map, the forward motion history image, and the background that they are measured against."""

from typing import Any

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp
from cactus_edge.kernels.lanes import LANES, above, load, magnitude, maximum, minimum, splat, store
from cactus_edge.state import Record, Scene


@inner
def compand(value: Any) -> Any:
    """Three straight pieces in place of a square root: faint things stay visible in 8 bits, and 255 stays 255."""
    return minimum(minimum(value * 6, value * 2 + 48), minimum((value >> 1) + 128, 255))


@inner
def rate(facts: Record, milliseconds: int) -> int:
    """Q12: this frame's weight in a running mean, which is a plain mean while the background is young."""
    return clamp(ONE * facts.elapsed // (min(1000 * milliseconds, facts.settled) + facts.elapsed + 1), 1, ONE)


@kernel
def subtract_background(scene: Scene, p: Record) -> None:
    facts, plane = scene.facts, scene.noise.size
    absorb, settle = rate(facts, p.absorb_ms), rate(facts, p.noise_ms)
    creep = max(p.creep * facts.elapsed // 16_000_000, 1)
    fade = clamp(255 * facts.elapsed // (1000 * p.history_ms), 1, 255)
    for at in range(0, plane, LANES):
        grey, noise, free = load(scene.cells, at), load(scene.noise, at), splat(1) - load(scene.guard, at)

        moved_from = load(scene.moved_from, at)
        moved = above(magnitude(grey - moved_from) << 8, noise * 3 + 4 * PIXEL)
        history = maximum(load(scene.history, at) - fade, moved * 255)
        store(scene.history, at, history)
        store(scene.moved_from, at, moved_from + (grey - moved_from) * moved)

        limit = (above(splat(1), history) * (255 * PIXEL) + creep) * free
        distance = splat(0)
        for index in range(at, 3 * plane, plane):
            old = load(scene.background, index)
            difference = (load(scene.cells, index) << 8) - old
            distance += magnitude(difference)
            step = (difference * absorb + ONE // 2) >> 12
            store(scene.background, index, old + maximum(minimum(step, limit), splat(0) - limit))

        store(scene.change, at, compand(maximum(distance - ((noise * 5) >> 1) - PIXEL, 0) >> 8))
        towards = minimum(minimum(distance, noise * 2 + PIXEL), 32 * PIXEL) - noise
        store(scene.noise, at, noise + ((towards * settle + ONE // 2) >> 12) * free)

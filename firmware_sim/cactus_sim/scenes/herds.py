"""Scenes that nothing enters or leaves."""

import math

import numpy as np

from cactus_sim.scenes import figures
from cactus_sim.scenes.motion import mingle, scatter
from cactus_sim.scenes.scene import Actor, Scene
from cactus_sim.scenes.scenery import dish, surface
from cactus_sim.scenes.sprites import View, scale_for


def arena(seed: int, animals: int = 4, seconds: float = 60) -> Scene:
    """Look-alike insects in a dish, from above, that wander, rest, touch and part. 256x256 at 10 frames a second."""
    rng, size, fps, length = np.random.default_rng(seed), (256, 256), 10.0, 22.0
    frames, starts = round(seconds * fps), scatter(rng, animals, size, 0.6)
    paths = mingle(rng, starts, frames, fps, 2.0, 0.6 * length, size, radius=104, rests=0.2, sociable=0.25)
    species = figures.insect(rng, lambda: np.array([45, 55, 70]))
    actors = [Actor(species, length * rng.uniform(0.96, 1.04), path) for path in paths]
    return Scene(seed, fps, frames, dish(rng, size, 123, (190, 198, 200)), actors, labels=("animal",))


def crowd(seed: int, objects: int = 100, seconds: float = 10, size: tuple[int, int] = (768, 576)) -> Scene:
    """People who keep moving, keep apart and stay in view, at 15 frames a second."""
    rng, fps, view = np.random.default_rng(seed), 15.0, View(math.radians(40))
    frames, spacing = round(seconds * fps), min(size[0] / 15.36, 0.75 * math.sqrt(size[0] * size[1] / objects))
    paths = mingle(rng, scatter(rng, objects, size, 0.95), frames, fps, 0.035 * spacing, spacing, size)
    paths[..., 1] += 0.3 * spacing  # from the middle of the body to the feet
    looks = [figures.walker(rng, lambda: rng.uniform(15, 130, 3)) for _ in range(6)]
    scale = scale_for(looks[0], view, 0.42 * spacing)
    actors = [Actor(looks[index % len(looks)], scale, path) for index, path in enumerate(paths)]
    return Scene(seed, fps, frames, surface(rng, size, (158, 165, 168), 0.06), actors, view=view)

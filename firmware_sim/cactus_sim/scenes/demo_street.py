"""The street of `cactus demo`."""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from cactus_sim.scenes import figures
from cactus_sim.scenes.camera import Camera
from cactus_sim.scenes.motion import drift, travel
from cactus_sim.scenes.scene import Actor, Scene
from cactus_sim.scenes.scenery import Prop, cover, facade, foliage, line, post, rectangle, surface
from cactus_sim.scenes.sprites import View

WIDTH, HEIGHT, FPS = 640, 360, 15.0
METRE = 23.0  # pixels, in the middle of the road
LABELS = ("car", "person", "cyclist")
MAKERS: tuple[figures.Maker, ...] = (partial(figures.vehicle, heavy=0), figures.walker, figures.cyclist)
# One palette for every class, so that colour tells nothing about class.
PAINTS = np.array(
    [(60, 65, 190), (180, 110, 50), (80, 140, 60), (60, 175, 215), (205, 205, 205), (130, 65, 110), (165, 155, 60)]
)
# Class, row, heading, metres a second, mean seconds between arrivals.
LANES = (
    (1, 112, math.pi, 1.4, 16),
    (1, 130, 0, 1.4, 16),
    (2, 156, math.pi, 4.0, 7),
    (0, 194, math.pi, 6.5, 6),
    (0, 241, 0, 6.0, 6),
    (2, 283, 0, 3.8, 7),
    (1, 314, math.pi, 1.4, 16),
    (1, 334, 0, 1.4, 16),
)


def street(
    seed: int, seconds: float = 40, *, site: int = 0, dusk: bool = False, wind: bool = False, traffic: bool = True
) -> Scene:
    """Cars, people and cyclists from a raised camera. `site` seeds the scenery and `seed` the traffic.

    At `dusk` the light fades by half over the video, shadows are long and headlights are on. `wind` waves the trees.
    """
    sun, softness, beams = ((2.2, 0.9), 2.0, 150) if dusk else ((0.35, 0.3), 0.8, 0)
    view = View(math.radians(27), -620, 215, sun, 0.35, softness, beams)
    camera = Camera(3, light=lambda now: 0.85 - 0.42 * now / seconds) if dusk else Camera(1.5)
    backdrop, props = _site(np.random.default_rng(site), sway=2.5 * wind)
    if dusk:
        backdrop = (backdrop * (0.84, 0.9, 1)).astype(np.uint8)
    frames = round(seconds * FPS)
    actors = _traffic(np.random.default_rng(seed), view, frames) if traffic else []
    return Scene(seed, FPS, frames, backdrop, actors, props, view, camera, LABELS)


def _site(rng: Generator, sway: float) -> tuple[np.ndarray, list[Prop]]:
    image = surface(rng, (WIDTH, HEIGHT), (112, 108, 106), 0.035, 0.15)
    for top, bottom in ((92, 138), (292, 342)):
        cover(image, rng, rectangle(0, top, WIDTH, bottom), (160, 168, 174), 0.025)
        for x in np.arange(-WIDTH, WIDTH, 28):
            ends = [(WIDTH / 2 + x * (y + 620) / 835, y) for y in (top, bottom)]
            line(image, ends[0], ends[1], (146, 153, 160))
        line(image, (0, (top + bottom) / 2), (WIDTH, (top + bottom) / 2), (146, 153, 160))
    for top, bottom in ((140, 163), (265, 290)):
        cover(image, rng, rectangle(0, top, WIDTH, bottom), (108, 112, 140), 0.03)
    cover(image, rng, rectangle(0, 342, WIDTH, HEIGHT), (66, 128, 92), 0.14)
    for y, width, dashes in ((139, 2, 0), (164, 1, 0), (213, 2, 9), (264, 1, 0), (291, 2, 0)):
        line(image, (0, y), (WIDTH, y), (205, 210, 212), width, dashes)
    walls = rng.permutation([(98, 116, 172), (165, 195, 212), (170, 160, 146), (112, 152, 190), (150, 172, 160)])
    edges = np.linspace(0, WIDTH, 6) + rng.uniform(-25, 25, 6) * (0, 1, 1, 1, 1, 0)
    for left, right, colour in zip(edges, edges[1:], walls, strict=False):
        facade(image, rng, (left, 0, right, 92), colour, 46)
    iron, leaf = (58, 60, 54), (50, 102, 70)
    lamp, sign, tree, second_lamp = rng.uniform(-25, 25, 4) + np.array([110, 250, 400, 545])
    props = [post(x, 296, 128, 4, iron, 14, (200, 235, 240)) for x in (lamp, second_lamp)]
    props += [post(sign, 138, 62, 3, (190, 190, 190), 24, (165, 95, 30)), post(tree, 138, 62, 7, (45, 62, 82))]
    props += [foliage(rng, tree, 52, 41, leaf, 139, sway)]
    return image, props + [foliage(rng, x, 362, 23, leaf, 362, sway) for x in (28, 62, 325, 600)]


def _traffic(rng: Generator, view: View, frames: int) -> list[Actor]:
    def paint(class_id: int) -> np.ndarray:
        gain = 1.08 if class_id == 0 else 1  # makes up for a car's dark glass and tyres
        return gain * rng.choice(PAINTS) * rng.uniform(0.8, 1.1)

    actors = []
    for class_id, row, heading, speed, gap in LANES:
        margin = (9 if class_id == 0 else 4) * METRE  # beams and shadows come into view before their owners
        step, entry = speed * METRE / FPS, (WIDTH + margin if heading else -margin, row)
        length = round(1.5 * (WIDTH + 2 * margin) / step)
        first = -length - round(rng.uniform(0, gap) * FPS)
        while (first := first + round(rng.uniform(0.5, 1.5) * gap * FPS)) < frames:
            variety = 0.14 if class_id == 1 else 0.04  # wheels keep their distance in a lane, and people overtake
            steps = step * (1 + variety * rng.uniform(-1, 1)) * (1 + variety / 2 * drift(rng, length, 3 * FPS))
            path = travel(view, entry, 0, np.full(length, heading), steps) + np.array([0, rng.uniform(-3, 3), 0])
            if len(path := path[max(0, -first) :]):
                scale = METRE * rng.uniform(0.94, 1.06)
                actors.append(
                    Actor(MAKERS[class_id](rng, partial(paint, class_id)), scale, path, max(0, first), class_id)
                )
    return sorted(actors, key=lambda actor: actor.first)

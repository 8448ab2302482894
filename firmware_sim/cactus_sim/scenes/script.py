"""Scenes in which a test says what happens."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cactus_sim.scenes import figures
from cactus_sim.scenes.camera import Camera
from cactus_sim.scenes.scene import Actor, Scene
from cactus_sim.scenes.scenery import surface, wall
from cactus_sim.scenes.sprites import View, draw_body, scale_for

KINDS: dict[str, figures.Maker] = {
    "car": figures.vehicle,
    "person": figures.walker,
    "cyclist": figures.cyclist,
    "animal": figures.quadruped,
    "insect": figures.insect,
    "bird": figures.flier,
    "blob": figures.blob,
}


class Role(NamedTuple):
    """An object that appears at its first waypoint, goes straight from each to the next, and stays at its last.

    Repeat a place to make it wait, and end outside the picture to make it leave.
    """

    waypoints: Sequence[tuple[float, float, float]]  # seconds, then x and y of the middle of its box
    size: float = 28  # the square root of its box's area, from the side
    kind: str = "person"  # a key of KINDS


def scripted(
    seed: int,
    roles: Sequence[Role] = (),
    seconds: float = 10,
    *,
    walls: Sequence[tuple[int, int, int, int]] = (),
    size: tuple[int, int] = (320, 240),
    fps: float = 10,
    noise: float = 2,
) -> Scene:
    """Play roles, with ids from 1 in their order, behind walls given as (left, top, right, bottom).

    The labels are the keys of KINDS, whichever of them appear. With no roles, only the sensor's noise changes.
    """
    rng, view, frames = np.random.default_rng(seed), View(math.radians(30)), round(seconds * fps)
    backdrop = surface(rng, size, rng.uniform(145, 175, 3), 0.08)
    props = [wall(rng, box, (95, 110, 150)) for box in walls]
    actors = []
    for role in roles:
        figure = KINDS[role.kind](rng, lambda: rng.uniform(15, 110, 3))
        scale = scale_for(figure, view, role.size, heading=0)
        times, *places = np.array(role.waypoints, float).T
        first = max(0, math.ceil(times[0] * fps))
        x, y = (np.interp(np.arange(first, frames + 1) / fps, times, place) for place in places)
        dx, dy = np.diff(x), np.diff(y) / math.sin(view.elevation)
        last_move = np.maximum.accumulate(np.arange(len(dx)) * (np.hypot(dx, dy) > 0))
        _, top, _, bottom = draw_body(figure, view, 0, 0, scale).box
        path = np.column_stack([x[:-1], y[:-1] - (top + bottom) / 2, np.arctan2(dy, dx)[last_move]])
        actors.append(Actor(figure, scale, path, first, list(KINDS).index(role.kind)))
    return Scene(seed, fps, frames, backdrop, actors, props, view, Camera(noise), tuple(KINDS))

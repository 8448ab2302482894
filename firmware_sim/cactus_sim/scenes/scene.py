"""A backdrop, actors and props, composed into labelled frames."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from cactus_sim.scenes.camera import Camera
from cactus_sim.scenes.scenery import Prop
from cactus_sim.scenes.sprites import Figure, Sprite, View, draw_body, draw_ground, stamp

LEAST_ALPHA = 24  # out of 255: fainter pixels neither count as an object's nor hide another's
CACHED_POSES = 2048


class Shot(NamedTuple):
    """One frame and its labels, in order of id."""

    image: np.ndarray  # (height, width, 3) BGR uint8
    ids: np.ndarray  # (n,) from 1
    class_ids: np.ndarray  # (n,) indices into the scene's labels
    xyxy: np.ndarray  # (n, 4) tight round the whole object, hidden or not, and clipped to the picture
    visible: np.ndarray  # (n,) the share of the object's pixels in the picture that nothing covers


@dataclass(frozen=True)
class Actor:
    figure: Figure
    scale: float  # pixels a unit, at the view's middle row
    path: np.ndarray  # (x, y, heading) for each frame from `first`
    first: int = 0
    class_id: int = 0


class _Placed(NamedTuple):
    """An actor or, with id 0, a prop, as it is in one frame."""

    depth: float
    id: int
    body: Sprite
    ground: Sprite | None
    x: float
    y: float
    zoom: float


@dataclass(frozen=True, eq=False)
class Scene:
    """A video that is drawn as it is read. Every pass over it gives the same shots."""

    seed: int
    fps: float
    frames: int
    backdrop: np.ndarray = field(repr=False)
    actors: Sequence[Actor] = field(default=(), repr=False)
    props: Sequence[Prop] = field(default=(), repr=False)
    view: View = field(default_factory=View)
    camera: Camera = field(default_factory=Camera)
    labels: tuple[str, ...] = ("object",)
    least_inside: float = 0.5  # an object is labelled while this share of its box is in the picture

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.backdrop.shape[1], self.backdrop.shape[0]

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[Shot]:
        record = self.camera.start(np.random.default_rng(self.seed), self.size)
        draw = functools.lru_cache(CACHED_POSES)(self._draw)
        performances = [self._perform(number, actor, draw) for number, actor in enumerate(self.actors, start=1)]
        for frame in range(self.frames):
            seconds = frame / self.fps
            placed = [_Placed(prop.depth, 0, prop.at(seconds), None, prop.x, prop.y, 1) for prop in self.props]
            for actor, performance in zip(self.actors, performances, strict=True):
                if 0 <= frame - actor.first < len(actor.path) and (item := next(performance)):
                    placed.append(item)
            shot = self._compose(placed)
            yield shot._replace(image=record(shot.image, seconds))

    def timed(self) -> Iterator[tuple[np.ndarray, float]]:
        """The images alone, each with its time in seconds."""
        return ((shot.image, frame / self.fps) for frame, shot in enumerate(self))

    def _draw(self, figure: Figure, heading: int, pose: int, scale: float) -> tuple[Sprite, Sprite | None]:
        stance = figure, self.view, 2 * math.pi * heading / figure.headings, 2 * math.pi * pose / figure.poses, scale
        return draw_body(*stance), draw_ground(*stance)

    def _perform(
        self, number: int, actor: Actor, draw: Callable[..., tuple[Sprite, Sprite | None]]
    ) -> Iterator[_Placed | None]:
        """An actor in each frame of its path, or None while it is far outside the picture."""
        figure, (x, y, heading) = actor.figure, actor.path.T
        scales = actor.scale * self.view.zoom(y)
        steps = np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0]) / math.sin(self.view.elevation)) / scales
        cycles = 0.37 * number + np.cumsum(steps / figure.stride + figure.beat / self.fps)
        poses = (cycles * figure.poses).astype(int) % figure.poses * ((steps > 1e-4) | (figure.beat > 0))
        turns = np.rint(heading * figure.headings / (2 * math.pi)).astype(int) % figure.headings
        # Sprites are drawn at a few scales and shrunk to fit, so that the cache serves an actor as it comes nearer.
        drawn = 2 ** (np.ceil(2 * np.log2(scales)) / 2)
        outside = np.abs(actor.path[:, :2] - np.divide(self.size, 2)) - np.divide(self.size, 2)
        near = outside.max(1) < np.minimum(scales, actor.scale * self.view.zoom(self.size[1])) * (
            9 if figure.headlights and self.view.beams else 4
        )
        for i in range(len(x)):
            if near[i]:
                body, ground = draw(figure, int(turns[i]), int(poses[i]), float(drawn[i]))
                yield _Placed(float(y[i]), number, body, ground, float(x[i]), float(y[i]), float(scales[i] / drawn[i]))
            else:
                yield None

    def _compose(self, placed: list[_Placed]) -> Shot:
        image, owner = self.backdrop.copy(), np.zeros(self.backdrop.shape[:2], np.int32)
        for item in placed:
            if item.ground:
                stamp(image, item.ground, item.x, item.y, item.zoom)
        bodies = []
        for item in sorted(placed, key=lambda item: item.depth):
            if touched := stamp(image, item.body, item.x, item.y, item.zoom):
                window, alpha = touched
                solid = alpha >= LEAST_ALPHA
                np.copyto(owner[window], item.id, where=solid)
                if item.id and (area := np.count_nonzero(solid)):
                    bodies.append((item, window, area))
        bodies.sort(key=lambda body: body[0].id)
        ids = np.array([item.id for item, _, _ in bodies], int)
        classes = np.array([self.actors[number - 1].class_id for number in ids], int)
        visible = np.array([np.count_nonzero(owner[window] == item.id) / area for item, window, area in bodies])
        stances = np.array([(*item.body.box, item.zoom, item.x, item.y) for item, _, _ in bodies]).reshape(-1, 7)
        whole = stances[:, :4] * stances[:, 4:5] + stances[:, [5, 6, 5, 6]]
        xyxy = whole.clip(0, self.size * 2)
        kept = (xyxy[:, 2:] - xyxy[:, :2]).prod(1) >= self.least_inside * (whole[:, 2:] - whole[:, :2]).prod(1)
        return Shot(image, ids[kept], classes[kept], xyxy[kept], visible[kept])

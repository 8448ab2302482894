"""Short scenes that differ in everything, for learning what "an object" is without any real footage."""

import colorsys
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from cactus_sim.scenes import figures
from cactus_sim.scenes.camera import Camera
from cactus_sim.scenes.motion import drift, mingle, ramp, scatter, travel
from cactus_sim.scenes.scene import Actor, Scene
from cactus_sim.scenes.scenery import Prop, cover, dish, facade, foliage, line, post, rectangle, surface, texture
from cactus_sim.scenes.sprites import View, scale_for, stamp

SIZE = WIDTH, HEIGHT = 320, 240
# Themes take turns, so that any ten seeds in a row have the same mixture.
THEMES = ("square", "road", "dish", "pavement", "sky", "square", "road", "field", "junction", "abstract")


def varied(seed: int, *, theme: str | None = None, object_size: float | None = None) -> Scene:
    """60 to 150 frames of 320x240 with the one class "object".

    The theme is one of THEMES. `object_size` is the square root of a typical box's area half way down the picture,
    from 12 to 60 pixels unless given.
    """
    stage = _Stage(np.random.default_rng(seed), object_size)
    _DIRECTORS[theme or THEMES[seed % len(THEMES)]](stage)
    return Scene(seed, stage.fps, stage.frames, stage.image, stage.actors, stage.props, stage.view, stage.camera())


class _Stage:
    """A scene while it is being made up."""

    def __init__(self, rng: np.random.Generator, object_size: float | None) -> None:
        self.rng = rng
        self.fps = float(rng.choice([7, 10, 12, 15, 20, 25, 30]))
        self.frames = int(rng.integers(60, 151))
        self.object_size = object_size or self.spread(12, 60)
        self.colourful = rng.uniform(0.2, 1)
        self.ground = self.colour(rng.triangular(50, 165, 215), 0.3)
        self.image = surface(rng, SIZE, self.ground, self.spread(0.015, 0.2), rng.uniform(0, 0.8))
        self.view, self.outdoors, self.grey = View(), False, self.chance(0.12)
        self.actors: list[Actor] = []
        self.props: list[Prop] = []

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def spread(self, low: float, high: float) -> float:
        """A number that is uniform in its logarithm."""
        return low * (high / low) ** self.rng.random()

    def place(self) -> np.ndarray:
        return self.rng.uniform(0, SIZE)

    def colour(self, value: float | None = None, saturation: float = 1) -> np.ndarray:
        hue, depth = self.rng.random(), saturation * self.colourful * self.rng.random()
        return np.array(colorsys.hsv_to_rgb(hue, depth, value or self.rng.uniform(25, 240)))

    def green(self) -> np.ndarray:
        return self.rng.uniform((0.25, 0.9, 0.55), (0.7, 1, 0.95)) * self.rng.uniform(35, 135)

    def paint(self) -> np.ndarray:
        """The colour of part of an object: often dark, and sometimes close to the ground's."""
        pick = self.rng.random()
        if pick < 0.1:
            return (self.ground + self.rng.normal(0, 18) + self.rng.normal(0, 6, 3)).clip(0, 255)
        dark = pick < (0.5 if self.ground.mean() > 75 else 0.25)
        return self.colour(self.rng.uniform(12, 65) if dark else None)

    def contrasting(self) -> figures.Palette:
        """A palette for look-alikes, lighter or darker than the ground."""
        level = float(self.ground.mean())
        lighter = self.chance(np.interp(level, (60, 190), (1, 0)))
        base = self.colour(level + self.rng.uniform(0.3, 1) * (255 - level if lighter else 5 - level), 0.3)
        return lambda: base * self.rng.uniform(0.8, 1)

    def look(self, elevation: tuple[float, float], perspective: float) -> None:
        """Place the camera, in degrees, and the sun. Things at the top are smaller by up to `perspective`."""
        rng, self.outdoors = self.rng, True
        bearing, length = rng.uniform(0, 2 * math.pi), self.spread(0.2, 2)
        self.view = View(
            elevation=math.radians(rng.uniform(*elevation)),
            horizon=HEIGHT / 2 * (1 - 1 / (perspective * rng.uniform(0.3, 1))),
            middle=HEIGHT / 2,
            sun=(length * math.cos(bearing), length * math.sin(bearing)),
            shadow=rng.uniform(0.12, 0.7) * self.chance(0.65),
            softness=self.spread(0.5, 3),
        )

    def patches(self, most: int) -> None:
        """Lawns, paths and paving, with hard edges."""
        for _ in range(self.rng.integers(most + 1)):
            start, along = self.place(), self.rng.normal(0, 1, 2) * (600, 250)
            across = self.rng.normal(0, 1, 2) * self.spread(15, 150)
            colour = self.green() if self.chance(0.4) else self.colour(saturation=0.4)
            outline = start + np.array([-along, along, along + across, 1.5 * across - along])
            cover(self.image, self.rng, outline, colour, self.spread(0.02, 0.25))
            if self.chance(0.5):
                line(self.image, outline[0], outline[1], self.colour(saturation=0.3), int(self.rng.integers(1, 4)))
        if self.chance(0.25):
            self.grid(np.zeros(2), np.array(SIZE), self.spread(7, 50), self.ground * self.rng.uniform(0.65, 1.25))

    def grid(self, corner: np.ndarray, extent: np.ndarray, pitch: float, colour: np.ndarray) -> None:
        skew = self.rng.normal(0, 0.15)
        for run in np.diag(extent):
            for offset in np.arange(0, (extent - run).max(), pitch):
                start = corner + offset * (run == 0)
                line(self.image, start, start + run + skew * run[::-1], colour)

    def litter(self, most: int) -> None:
        """Marks and scraps, some of them as large as an object."""
        for _ in range(self.rng.integers(most + 1)):
            start, reach = self.place(), self.spread(2, 25)
            if self.chance(0.5):
                cover(self.image, self.rng, start + self.rng.normal(0, reach / 2, (4, 2)), self.colour(), 0.2)
            else:
                end, width = start + self.rng.normal(0, 3 * reach, 2), int(self.rng.integers(1, 3))
                line(self.image, start, end, self.colour(saturation=0.5), width, self.rng.choice([0, 0, 4]))

    def buildings(self, base: float) -> None:
        left = self.rng.uniform(-60, 40)
        while left < WIDTH:
            right, foot = left + self.rng.uniform(50, 180), base + self.rng.normal(0, 6)
            facade(self.image, self.rng, (left, 0, right, foot), self.colour(saturation=0.6), self.spread(12, 70))
            left = right + self.rng.choice([0, 0, 50])

    def trees(self, places: Sequence[np.ndarray], hiding: float = 0.3) -> None:
        """Trees and bushes. The share `hiding` of them stands in front of what passes."""
        sway, colour = self.spread(0.5, 3.5) * self.chance(0.65), self.green()
        for index, (x, y) in enumerate(places):
            hides, radius = self.chance(hiding), self.spread(12, 30 if hiding else 48)
            tint, moves = colour * self.rng.uniform(0.7, 1.3), index < 4
            tree = foliage(self.rng, x, y, radius, tint, y + radius if hides else -math.inf, sway * moves)
            if hides or tree.wind is not None:
                self.props.append(tree)
            else:
                stamp(self.image, tree.sprite, tree.x, tree.y)

    def furniture(self) -> None:
        """Litter, poles, signs and bushes."""
        self.litter(14)
        for _ in range(self.rng.integers(4)):
            height, width = round(self.object_size * self.spread(1, 4)), round(self.spread(1, 6))
            board = round(self.spread(8, 26)) * self.chance(0.5)
            x, y = self.place()
            self.props.append(post(x, y, height, width, self.colour(saturation=0.2), board, self.colour()))
        self.trees([self.place() for _ in range(self.rng.integers(4))])

    def head_count(self, fullest: float) -> int:
        """How many objects to cast: more when they are small."""
        return max(2, round(fullest * self.rng.uniform(0.35, 1) * min(1.4, 28 / self.object_size)))

    def pace(self, slowest: float, fastest: float) -> float:
        """Pixels a frame, for a speed between two limits in object sizes a second."""
        return self.object_size * min(0.42, self.spread(slowest, fastest) / self.fps)

    def roam(
        self, makers: Sequence[figures.Maker], palette: figures.Palette, step: float, top: float = 0, turn: float = 1
    ) -> None:
        """Cast objects that cross the picture below the row `top`, turn, stop, meet and keep company."""
        rng, frames, size = self.rng, self.frames, self.object_size
        scale, flow = scale_for(makers[0](rng, palette), self.view, size), rng.uniform(0, 2 * math.pi)
        turnover = max(1, step * frames / WIDTH)
        through, at = (0.0, 0.0), 0
        for index in range(round(self.head_count(7) * turnover)):
            if not index or self.chance(0.82):  # otherwise it crosses the last one's path as that one passes
                through = rng.uniform(0.05, 0.95) * WIDTH, rng.uniform(max(top, 0.5 * size), HEIGHT)
                at = int(rng.integers(frames))
            heading = flow + math.pi * rng.integers(2) + rng.normal(0, 0.2 if self.chance(0.5) else 3)
            headings = heading + turn * self.spread(0.03, 0.5) * drift(rng, frames, 2 * self.fps)
            if self.chance(0.3):
                headings += turn * rng.normal(0, 1.5) * ramp(frames, rng.uniform(0, frames), self.fps)
            steps = step * self.spread(0.6, 1.2) * np.exp(0.12 * drift(rng, frames, self.fps))
            if self.chance(0.25):
                stop, ease = rng.uniform(0, frames), 0.5 * self.fps
                steps *= 1 - ramp(frames, stop, ease) + ramp(frames, stop + rng.uniform(0.15, 0.5) * frames, ease)
            path, maker = travel(self.view, through, at, headings, steps), makers[int(rng.integers(len(makers)))]
            apart = rng.uniform(0.6, 1.1) * scale if maker is figures.walker else rng.uniform(1.2, 2) * size
            for member in range(rng.choice([1, 2, 3], p=[0.78, 0.18, 0.04])):
                bearing = heading + math.pi / 2 + rng.normal(0, 0.7)
                gap = member * apart * self.view.zoom(path[:, 1]) * (1 + 0.15 * drift(rng, frames, 3 * self.fps))
                beside = np.outer(gap, (math.cos(bearing), math.sin(bearing) * math.sin(self.view.elevation), 0))
                self.actors.append(Actor(maker(rng, palette), scale * rng.uniform(0.85, 1.12), path + beside))

    def camera(self) -> Camera:
        swing, period = self.spread(0.01, 0.15) * self.chance(0.35), self.spread(0.5, 5)
        return Camera(
            noise=self.spread(0.6, 6),
            blur=self.rng.uniform(0.4, min(1.2, self.object_size / 15 + 0.4)) * self.chance(0.65),
            quality=int(self.rng.integers(30, 90)) * self.chance(0.5),
            grey=self.grey,
            clouds=self.rng.uniform(0.1, 0.4) * (self.outdoors and self.chance(0.3)),
            light=lambda seconds: 1 + swing * math.sin(seconds / period),
        )


def _square(stage: _Stage) -> None:
    """People from a raised camera."""
    stage.look((14, 55), 0.6)
    stage.patches(4)
    top = stage.rng.uniform(20, 70) * stage.chance(0.6)
    if top:
        stage.buildings(top)
    stage.furniture()
    others = [figures.cyclist, figures.quadruped, figures.vehicle] if stage.chance(0.3) else []
    stage.roam([figures.walker] * 12 + others, stage.paint, stage.pace(0.7, 2), top)


def _pavement(stage: _Stage) -> None:
    """People at eye level, against shop fronts."""
    stage.look((4, 14), 0.8)
    top = stage.rng.uniform(100, 160)
    stage.view = replace(stage.view, horizon=top - stage.rng.uniform(40, 110), middle=top + 35)
    stage.patches(2)
    stage.buildings(top)
    stage.litter(25)
    stage.furniture()
    stage.roam([figures.walker] * 10 + [figures.cyclist], stage.paint, stage.pace(0.6, 1.8), top + 10)


def _road(stage: _Stage) -> None:
    """Lanes of traffic, most often running into the distance."""
    rng, size, frames = stage.rng, stage.object_size, stage.frames
    stage.look((15, 60), 0.75)
    stage.view = view = replace(stage.view, beams=rng.uniform(40, 150) * stage.chance(0.2))
    stage.patches(4)
    lanes, up = int(rng.integers(2, 6)), math.sin(view.elevation)
    along = rng.normal(math.pi / 2, 0.45) if stage.chance(0.7) else rng.normal(0, 0.25)
    scale = scale_for(figures.vehicle(rng, stage.paint, 0), view, size, along)
    centre = np.array(SIZE) * rng.uniform(0.4, 0.6, 2)

    def course(lane: float) -> tuple[tuple[float, float], float]:
        """A point of a lane and its heading there, which aims all lanes at one vanishing point."""
        offset = 3.3 * scale * (lane - lanes / 2) * np.array([math.sin(along), -math.cos(along) * up])
        x, y = centre + offset * (1, 1 if offset[1] > 0 else 1 / (1 - offset[1] / HEIGHT * 2))
        ahead = np.array([math.cos(along), math.sin(along) * up]) * (centre[1] - view.horizon)
        dx, dy = ahead + np.subtract((x, y), centre) * math.sin(along) * up
        return (x, y), math.atan2(dy / up, dx)

    def kerb(lane: float) -> np.ndarray:
        through, heading = course(lane)
        return travel(view, through, 60, np.full(100, heading), np.full(100, 14.0))[:, :2].clip(-5e3, 5e3)

    stage.ground = stage.colour(rng.uniform(25, 70) if view.beams else rng.uniform(80, 185), 0.12)
    cover(stage.image, rng, np.vstack([kerb(-0.15), kerb(lanes + 0.15)[::-1]]), stage.ground, stage.spread(0.02, 0.08))
    for edge in range(lanes + 1):
        marks, white = kerb(edge), stage.ground + rng.uniform(40, 110)
        for start, end in marks.reshape(-1, 4, 2)[:, :2] if 0 < edge < lanes else [marks[[0, -1]]]:
            line(stage.image, start, end, white, 1 + (size > 35))
    verge = 0.5 + 8 / (scale * math.hypot(math.sin(along), math.cos(along) * up))  # in lanes
    verges = [point for side in (-verge, lanes + verge) for point in kerb(side) if (abs(point - centre) < centre).all()]
    stage.trees([verges[i] for i in rng.permutation(len(verges))[: rng.integers(10)]], hiding=0)
    if stage.chance(0.4):
        stage.furniture()
    step, oncoming, gap = stage.pace(0.6, 6), rng.integers(lanes + 1), stage.spread(70, 350)
    for lane in range(lanes):
        steps = np.full(frames, step * rng.uniform(0.75, 1.2))
        if stage.chance(0.2):  # the whole lane halts for a while
            stop = rng.uniform(0.1, 0.8) * frames
            steps *= 1 - ramp(frames, stop, stage.fps) + ramp(frames, stop + 0.3 * frames, stage.fps)
        distance = -steps.sum() - 400
        while (distance := distance + 7.5 * scale + rng.exponential(gap)) < 400:
            through, heading = course(lane + rng.normal(0.5, 0.07))
            headings = np.full(frames + 1, heading + math.pi * (lane < oncoming))
            path = travel(view, through, 0, headings, np.array([0, distance, *steps[1:]]))[1:]
            if abs(math.sin(heading)) > 0.01:  # one long first step strays from the line, so put the path back on it
                path[:, 0] = through[0] + (path[:, 1] - through[1]) / (math.tan(heading) * up)
            maker = figures.cyclist if stage.chance(0.06) else figures.vehicle
            stage.actors.append(Actor(maker(rng, stage.paint), scale, path))


def _junction(stage: _Stage) -> None:
    """Vehicles that turn, from a steep angle or from straight above."""
    stage.look((30, 90), 0.4)
    stage.patches(3)
    stage.furniture()
    makers: list[figures.Maker] = [figures.vehicle] * 4
    stage.roam(makers + [figures.cyclist] * (stage.object_size > 25), stage.paint, stage.pace(0.5, 3), turn=0.6)


def _field(stage: _Stage) -> None:
    """Animals on rough ground."""
    stage.look((10, 90), 0.5)
    stage.ground = stage.green() + stage.rng.uniform(15, 85)
    stage.image = surface(stage.rng, SIZE, stage.ground, stage.spread(0.06, 0.3), stage.rng.uniform(0, 0.5))
    stage.furniture()
    stage.roam([figures.quadruped], stage.contrasting() if stage.chance(0.6) else stage.paint, stage.pace(0.3, 3))


def _dish(stage: _Stage) -> None:
    """Look-alikes in a laboratory, pale on dark or dark on pale."""
    rng, size = stage.rng, stage.object_size
    stage.ground = stage.colour(stage.spread(8, 60) if stage.chance(0.55) else rng.uniform(140, 235), 0.25)
    stage.grey, radius = stage.chance(0.6), rng.uniform(115, 230)
    stage.image = dish(rng, SIZE, radius, stage.ground)
    for _ in range(rng.integers(6) * stage.chance(0.5)):
        stage.grid(stage.place(), rng.uniform(30, 70, 2), rng.uniform(4, 9), stage.ground + rng.normal(0, 18))
    maker = [figures.insect, figures.insect, figures.insect, figures.quadruped, figures.blob][rng.integers(5)]
    palette, starts = stage.contrasting(), scatter(rng, stage.head_count(9), SIZE, 0.6)
    step, spacing = stage.pace(0.4, 4), size * rng.uniform(0.6, 1)
    for path in mingle(rng, starts, stage.frames, stage.fps, step, spacing, SIZE, radius - 0.7 * size, 0.25, 0.4):
        figure = maker(rng, palette)
        stage.actors.append(Actor(figure, scale_for(figure, stage.view, size * rng.uniform(0.88, 1.12)), path))


def _sky(stage: _Stage) -> None:
    """Birds, aircraft and specks over a skyline, by daylight or in thermal grey."""
    rng, stage.grey = stage.rng, stage.chance(0.5)
    stage.view = View(math.radians(rng.uniform(15, 60)))
    blue = np.array([1, rng.uniform(0.7, 0.95), rng.uniform(0.45, 0.9)])
    stage.ground = blue * (rng.uniform(40, 150) if stage.grey else rng.uniform(150, 235))
    haze = np.linspace(-1, 1, HEIGHT)[:, None, None] * rng.normal(0, 25)
    cloud = (texture(rng, (WIDTH // 2, HEIGHT), rng.uniform(0.7, 1.2), 64) - rng.uniform(0, 2.5)).clip(0, 1)
    cloud = np.repeat(cloud, 2, axis=1)[..., None] * rng.uniform(0.3, 0.9)
    stage.image = ((stage.ground + haze) * (1 - cloud) + 230 * cloud).clip(0, 255).astype(np.uint8)
    if stage.chance(0.7):
        base = rng.uniform(170, 235)
        skyline = np.column_stack([np.linspace(0, WIDTH, 80), base + 5 * drift(rng, 80, 8) + rng.normal(0, 1.5, 80)])
        cover(stage.image, rng, np.vstack([skyline, rectangle(0, 0, *SIZE)[2:]]), stage.colour(saturation=0.3), 0.2)
        stage.trees([np.array([x, base]) for x in rng.uniform(0, WIDTH, rng.integers(5))], hiding=0)
    maker = figures.speck if stage.object_size < 20 and stage.chance(0.5) else figures.flier
    stage.roam([maker], stage.contrasting(), stage.pace(0.2, 5))


def _abstract(stage: _Stage) -> None:
    """Anything on anything."""
    stage.look((20, 90), 0.3)
    stage.patches(7)
    stage.litter(30)
    makers = [figures.blob] if stage.chance(0.7) else [figures.blob, figures.insect, figures.flier, figures.quadruped]
    stage.roam(makers, stage.colour if stage.chance(0.6) else stage.contrasting(), stage.pace(0.2, 5))


_DIRECTORS: dict[str, Callable[[_Stage], None]] = {
    "square": _square,
    "pavement": _pavement,
    "road": _road,
    "junction": _junction,
    "field": _field,
    "dish": _dish,
    "sky": _sky,
    "abstract": _abstract,
}

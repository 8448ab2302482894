"""Turns small solid figures into anti-aliased sprites, and puts sprites on a picture."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

Colour = Sequence[float] | np.ndarray  # blue, green, red; 0 to 255
Point = tuple[float, float, float]  # forward, sideways, up; in the figure's own units
Window = tuple[slice, slice]


class Part(NamedTuple):
    """The convex hull of some points, thickened by a radius. Parts are painted by layer, then from far to near."""

    points: Sequence[Point]
    colour: Colour
    radius: float = 0.0
    layer: int = 0
    facing: Point | None = None  # a flat face is seen from this side only
    opacity: float = 1.0  # 0 is light, which adds its colour to what is behind
    hollow: bool = False


@dataclass(frozen=True, eq=False)
class Figure:
    """A model that takes a pose for each angle of its gait's cycle."""

    pose: Callable[[float], list[Part]]
    stride: float = 1.0  # units travelled in one cycle
    beat: float = 0.0  # cycles a second that go on at rest, as wings do
    poses: int = 8  # how many poses of the cycle are drawn
    headings: int = 72  # how many directions are drawn
    mottle: np.ndarray | None = None  # a small map of gains, stretched over the sprite
    headlights: bool = False


@dataclass(frozen=True)
class View:
    """Where the camera and the sun are."""

    elevation: float = math.pi / 2  # radians; straight down by default
    horizon: float = -1e6  # the row at which things shrink to nothing
    middle: float = 0.0  # the row at which things have their stated size
    sun: tuple[float, float] = (0.0, 0.0)  # the shadow of a unit of height: rightwards, towards the camera
    shadow: float = 0.0  # the share of light that a shadow takes
    softness: float = 0.6  # blur of shadows, in pixels
    beams: float = 0.0  # grey levels that headlights add to the road

    def zoom(self, row: float | np.ndarray) -> np.ndarray:
        """How much perspective enlarges what stands on a row."""
        return np.asarray((row - self.horizon) / (self.middle - self.horizon))


class Sprite(NamedTuple):
    """Premultiplied BGRA pixels, so that one rule composes bodies, shadows (no colour) and beams (no alpha)."""

    pixels: np.ndarray
    corner: tuple[float, float]  # the top left corner, from the anchor
    box: tuple[float, ...] = ()  # the tight box, from the anchor


def draw_body(figure: Figure, view: View, heading: float, angle: float, scale: float) -> Sprite:
    """Draw a figure at `scale` pixels a unit. Heading 0 is to the right, and pi/2 is towards the camera."""
    up, flat = math.sin(view.elevation), math.cos(view.elevation)
    camera = _turn(heading) @ np.array([[1, 0, 0], [0, up, flat], [0, -flat, up]])
    x, y, z = camera[:, 2].tolist()
    parts = [p for p in figure.pose(angle) if not p.facing or p.facing[0] * x + p.facing[1] * y + p.facing[2] * z > 0]
    sprite = _rasterise(parts, camera, scale, margin=1, oversampling=3 if scale < 15 else 2)
    if figure.mottle is not None:
        gains = cv2.resize(figure.mottle, sprite.pixels.shape[1::-1])
        sprite.pixels[..., :3] = np.minimum(sprite.pixels[..., :3] * gains[..., None], sprite.pixels[..., 3:])
    return sprite


def draw_ground(figure: Figure, view: View, heading: float, angle: float, scale: float) -> Sprite | None:
    """Draw what a figure throws on the ground: its shadow, and the beams of its headlights."""
    parts = [Part(p.points, (0, 0, 0), p.radius, 1, None, view.shadow) for p in figure.pose(angle) if view.shadow]
    if figure.headlights and view.beams:
        for layer, reach in enumerate(np.linspace(1, 0.1, 10), start=2):
            far, spread = 2.3 + 6 * reach, 0.8 + 1.1 * reach
            fan = [(2.2, -0.7, 0.0), (2.2, 0.7, 0.0), (far, spread, 0.0), (far, -spread, 0.0)]
            parts.append(Part(fan, np.array([0.7, 0.92, 1]) * view.beams * (1.1 - reach), 0.2, layer, None, 0))
    if not parts:
        return None
    up = math.sin(view.elevation)
    sun = _turn(heading) @ np.array([[1, 0, 0], [0, up, 0], [view.sun[0], view.sun[1] * up, 0]])
    sprite = _rasterise(parts, sun, scale, margin=1 + round(2 * view.softness), oversampling=1)
    return sprite._replace(pixels=cv2.GaussianBlur(sprite.pixels, (0, 0), view.softness))


def scale_for(figure: Figure, view: View, size: float, heading: float = 0.7) -> float:
    """The pixels a unit at which the square root of the area of a figure's box is `size`."""
    left, top, right, bottom = draw_body(figure, view, heading, 0.7, 16).box
    return 16 * size / math.sqrt((right - left) * (bottom - top))


def stamp(image: np.ndarray, sprite: Sprite, x: float, y: float, zoom: float = 1) -> tuple[Window, np.ndarray] | None:
    """Compose a sprite with its anchor at (x, y). Returns the window that it touched and its alpha there."""
    left, top = x + sprite.corner[0] * zoom, y + sprite.corner[1] * zoom
    x0, y0 = max(0, math.floor(left)), max(0, math.floor(top))
    x1 = min(image.shape[1], math.ceil(left + sprite.pixels.shape[1] * zoom))
    y1 = min(image.shape[0], math.ceil(top + sprite.pixels.shape[0] * zoom))
    if x1 <= x0 or y1 <= y0:
        return None
    centring = (zoom - 1) / 2  # OpenCV maps pixel centres, and boxes are measured from pixel edges
    warp = np.array([[zoom, 0, left - x0 + centring], [0, zoom, top - y0 + centring]])
    pixels = cv2.warpAffine(sprite.pixels, warp, (x1 - x0, y1 - y0))
    alpha, window = cv2.extractChannel(pixels, 3), (slice(y0, y1), slice(x0, x1))
    behind = cv2.multiply(image[window], cv2.cvtColor(cv2.bitwise_not(alpha), cv2.COLOR_GRAY2BGR), scale=1 / 255)
    image[window] = cv2.add(behind, cv2.cvtColor(pixels, cv2.COLOR_BGRA2BGR))
    return window, alpha


def _turn(heading: float) -> np.ndarray:
    cos, sin = math.cos(heading), math.sin(heading)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _rasterise(parts: list[Part], projection: np.ndarray, scale: float, margin: int, oversampling: int) -> Sprite:
    """Paint parts through a projection to (column, row, nearness)."""
    points = np.array([point for part in parts for point in part.points]) @ (projection * scale)
    counts = [len(part.points) for part in parts]
    starts = np.cumsum([0, *counts])
    nearness = (np.add.reduceat(points[:, 2], starts[:-1]) / counts).tolist()
    reach = np.repeat([part.radius * scale + 1 for part in parts], counts)[:, None]
    corner = np.floor((points[:, :2] - reach).min(0)) - margin
    width, height = (np.ceil((points[:, :2] + reach).max(0)) + margin - corner).astype(int).tolist()
    fine = ((points[:, :2] - corner) * oversampling).astype(np.int32)
    canvas = np.zeros((height * oversampling, width * oversampling, 4), np.uint8)
    for index in sorted(range(len(parts)), key=lambda index: (parts[index].layer, nearness[index])):
        part, hull = parts[index], cv2.convexHull(fine[starts[index] : starts[index + 1]])
        paint = [float(level) * (part.opacity or 1) for level in part.colour] + [255 * part.opacity]
        if len(hull) > 2 and not part.hollow:
            cv2.fillConvexPoly(canvas, hull, paint)
        cv2.polylines(canvas, [hull], True, paint, max(1, round(2 * part.radius * scale * oversampling)))
    x, y, w, h = cv2.boundingRect(cv2.extractChannel(canvas, 3))
    box = np.array([x, y, x + w, y + h]) / oversampling + np.tile(corner, 2)
    pixels = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    return Sprite(pixels, (float(corner[0]), float(corner[1])), tuple(box.tolist()))

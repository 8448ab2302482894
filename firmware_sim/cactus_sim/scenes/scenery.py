"""Things that stay where they are: surfaces and marks for a backdrop, and props that hide what passes behind them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from cactus_sim.scenes.sprites import Colour, Sprite


@dataclass(frozen=True)
class Prop:
    """A sprite anchored at (x, y). It hides whatever stands on a row above `depth`."""

    sprite: Sprite
    x: int
    y: int
    depth: float
    wind: np.ndarray | None = None  # each pixel at rest, then two fields of displacement that swing about it
    gusts: float = 0.0  # swings a second

    def at(self, seconds: float) -> Sprite:
        if self.wind is None:
            return self.sprite
        angle, (rest, first, second) = 2 * math.pi * self.gusts * seconds, self.wind
        columns, rows = rest + math.sin(angle) * first + math.sin(1.7 * angle + 1) * second
        return self.sprite._replace(pixels=cv2.remap(self.sprite.pixels, columns, rows, cv2.INTER_LINEAR))


def texture(rng: Generator, size: tuple[int, int], slope: float = 0.4, coarsest: float = 128) -> np.ndarray:
    """Noise of unit variance at all scales up to `coarsest` pixels. A steeper slope is smoother; 0 is like gravel."""
    field = np.zeros((2, 2), np.float32)
    for octave in range(int(math.log2(coarsest)), -1, -1):
        width, height = (max(2, math.ceil(side / 2**octave)) for side in size)
        detail = rng.standard_normal((height, width), np.float32) * 2 ** (slope * octave)
        field = cv2.resize(field, (width, height), interpolation=cv2.INTER_CUBIC) + detail
    return (field - field.mean()) / field.std()


def surface(rng: Generator, size: tuple[int, int], colour: Colour, contrast: float, slope: float = 0.3) -> np.ndarray:
    """A picture of one material. `contrast` is its texture's share of its brightness."""
    hue = 1 + 0.2 * rng.standard_normal(3)
    levels = np.arange(256)[:, None] / 32 - 4
    table = (np.asarray(colour) * np.exp(contrast * levels * hue)).clip(0, 255).astype(np.uint8)
    return table[(128 + 32 * texture(rng, size, slope)).clip(0, 255).astype(np.uint8)]


def cover(image: np.ndarray, rng: Generator, outline: ArrayLike, colour: Colour, contrast: float = 0.04) -> None:
    """Fill a polygon with a material."""
    mask = np.zeros(image.shape[:2], np.uint8)
    cv2.fillPoly(mask, [np.rint(outline).astype(np.int32)], 255, cv2.LINE_AA)
    x, y, width, height = cv2.boundingRect(mask)
    if min(width, height) > 1:
        window = np.s_[y : y + height, x : x + width]
        share = mask[window].astype(np.float32) / 255
        material = surface(rng, (width, height), colour, contrast, rng.uniform(0, 0.5))
        image[window] = cv2.blendLinear(material, image[window], share, 1 - share)


def rectangle(left: float, top: float, right: float, bottom: float) -> np.ndarray:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def line(image: np.ndarray, start: ArrayLike, end: ArrayLike, colour: Colour, width: int = 1, dashes: int = 0) -> None:
    """Draw a line, whole or in so many dashes."""
    stops = np.linspace(np.asarray(start), np.asarray(end), 2 * dashes or 2).reshape(-1, 2, 2)
    cv2.polylines(
        image, list(np.rint(16 * stops).astype(np.int32)), False, [*map(float, colour)], width, cv2.LINE_AA, 4
    )


def facade(image: np.ndarray, rng: Generator, box: tuple[float, ...], colour: Colour, storey: float) -> None:
    """Draw a wall with rows of windows, `storey` pixels apart."""
    left, top, right, bottom = box
    cover(image, rng, rectangle(*box), colour)
    columns = max(1, int((right - left) / (storey * rng.uniform(0.6, 0.9))))
    half, frame = storey * rng.uniform(0.12, 0.22), np.minimum(np.asarray(colour) + 55, 240).tolist()
    for y in np.arange(bottom - 0.8 * storey, top - 0.3 * storey, -storey):
        for x in left + (np.arange(columns) + 0.5) * (right - left) / columns:
            corners = (round(x - half), round(y)), (round(x + half), round(y + 0.5 * storey))
            if y > top or top <= 0:
                cv2.rectangle(image, *corners, (np.array([1.25, 1, 0.8]) * rng.uniform(35, 95)).tolist(), -1)
                cv2.rectangle(image, *corners, frame)
    line(image, (left, bottom), (right, bottom), np.asarray(colour) * 0.55, 2)


def foliage(rng: Generator, x: float, y: float, radius: float, colour: Colour, depth: float, sway: float = 0) -> Prop:
    """A ragged crown of leaves centred at (x, y), which the wind moves by about `sway` pixels."""
    half = math.ceil(1.35 * radius + 2 * sway)
    size, grid = (2 * half, 2 * half), np.mgrid[: 2 * half, : 2 * half][::-1]
    across, down = (grid - half) / radius
    leaves = texture(rng, size, 0.15, 16)
    alpha = (8 * (1 - np.hypot(across, down) + 0.13 * leaves.clip(-4, 2.5))).clip(0, 1)[..., None]
    lit = np.asarray(colour) * np.exp(0.26 * leaves - 0.22 * down - 0.1 * across)[..., None]
    pixels = (np.dstack([lit.clip(0, 255), np.full(size, 255)]) * alpha).astype(np.uint8)
    wind = None
    if sway:
        fields = [[share * sway * texture(rng, size, 2, 16) for share in (0.7, 0.4)] for _ in range(2)]
        wind = np.array([grid, *fields], np.float32)
    return Prop(Sprite(pixels, (-half, -half)), round(x), round(y), depth, wind, rng.uniform(0.3, 1.1))


def post(x: float, y: float, height: int, width: int, colour: Colour, board: int = 0, face: Colour = ()) -> Prop:
    """A pole that stands at (x, y), topped by a board `board` pixels wide in the colour `face`."""
    half = max(width, board) // 2 + 1
    pixels = np.zeros((height, 2 * half, 4), np.uint8)
    pixels[:, half - width // 2 : half + (width + 1) // 2] = (*colour, 255)
    pixels[:, half - width // 2, :3] = np.minimum(np.asarray(colour) + 35, 255)
    if board:
        pixels[: 2 * board // 3 + 2, 1:-1] = (*colour, 255)
        pixels[2 : 2 * board // 3, 3:-3] = (*face, 255)
    return Prop(Sprite(pixels, (-half, -height)), round(x), round(y), y)


def wall(rng: Generator, box: tuple[int, int, int, int], colour: Colour) -> Prop:
    """A slab that hides everything inside a box."""
    left, top, right, bottom = box
    pixels = cv2.cvtColor(surface(rng, (right - left, bottom - top), colour, 0.08), cv2.COLOR_BGR2BGRA)
    return Prop(Sprite(pixels, (0, 0)), left, top, math.inf)


def dish(rng: Generator, size: tuple[int, int], radius: float, colour: Colour) -> np.ndarray:
    """A round dish from above, with a rim and some dust."""
    image, centre = surface(rng, size, colour, 0.05, 0.6), (size[0] // 2, size[1] // 2)
    rim = np.asarray(colour) * 0.55 + 35
    cv2.circle(image, centre, round(radius) + 200, (rim * 0.5).tolist(), 400, cv2.LINE_AA)
    cv2.circle(image, centre, round(radius), rim.tolist(), 3, cv2.LINE_AA)
    for spot in rng.uniform(0, size, (rng.integers(10, 50), 2)):
        line(image, spot, spot + rng.normal(0, 1.5, 2), np.asarray(colour) + rng.normal(0, 20))
    return image

"""Paths: arrays with one row of (x, y, heading) a frame."""

import math

import numpy as np
from numpy.random import Generator

from cactus_sim.scenes.sprites import View


def travel(view: View, through: tuple[float, float], at: int, headings: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Cross the ground in perspective, passing a point in frame `at`. Steps are in pixels at the view's middle row."""
    away = np.cumsum(steps * np.sin(headings)) * math.sin(view.elevation) / (view.middle - view.horizon)
    y = view.horizon + (through[1] - view.horizon) * np.exp(away - away[at])
    x = np.cumsum(steps * np.cos(headings) * view.zoom(y))
    return np.column_stack([x - x[at] + through[0], y, headings])


def drift(rng: Generator, frames: int, period: float) -> np.ndarray:
    """A smooth random signal of about unit size that changes over `period` frames."""
    knots = rng.standard_normal(int(frames / period) + 2)
    return np.interp(np.arange(frames) / period, np.arange(len(knots)), knots)


def ramp(frames: int, centre: float, length: float) -> np.ndarray:
    """A rise from 0 to 1 that takes `length` frames."""
    return ((np.arange(frames) - centre) / length + 0.5).clip(0, 1)


def mingle(
    rng: Generator,
    starts: np.ndarray,
    frames: int,
    fps: float,
    step: float,
    spacing: float,
    size: tuple[int, int],
    radius: float = math.inf,
    rests: float = 0.0,
    sociable: float = 0.0,
) -> np.ndarray:
    """One path for each start, of animals that wander inside the picture and within `radius` of its centre.

    They cover about `step` pixels a frame, and keep their centres `spacing` apart. They spend the share `rests` of
    their time at rest, and the share `sociable` making for their nearest neighbour.
    """
    count, centre = len(starts), complex(*size) / 2
    place = starts[:, 0] + 1j * starts[:, 1] - centre
    heading, paths = rng.uniform(0, 2 * math.pi, count), np.empty((count, frames, 3), np.float32)
    whim, pace, rest, mood = (np.array([drift(rng, frames, s * fps) for _ in starts]).T for s in (0.7, 1.5, 3, 4))
    speed = step * np.exp(0.25 * pace) * (4 * (rest - np.quantile(rest, rests)) + 4 * (not rests)).clip(0, 1)
    drawn, agility = mood < np.quantile(mood, sociable), min(0.5, 4 / fps) * np.minimum(speed / step, 1)
    reach, itself = (np.array(size) / 2 - 0.6 * spacing).tolist(), np.diag(np.full(count, 1e9))
    for frame in range(frames):
        apart = place[:, None] - place + itself
        distance = np.abs(apart) + 1e-6
        push = (apart * (np.maximum(spacing - distance, 0) / distance)).sum(1)
        nearest = apart[np.arange(count), distance.argmin(1)]
        wanted = np.exp(1j * (heading + 0.35 * whim[frame])) - 0.6 * drawn[frame] * nearest / (np.abs(nearest) + 1e-6)
        free = place + speed[frame] * np.exp(1j * heading) + 0.5 * push
        place = free.real.clip(-reach[0], reach[0]) + 1j * free.imag.clip(-reach[1], reach[1])
        place *= np.minimum(1, radius / (np.abs(place) + 1e-6))
        wanted += 2 * (place - free + push) / step
        heading = heading + agility[frame] * np.angle(wanted * np.exp(-1j * heading))
        paths[:, frame] = np.array([place.real + centre.real, place.imag + centre.imag, heading]).T
    return paths


def scatter(rng: Generator, count: int, size: tuple[int, int], share: float = 1.0) -> np.ndarray:
    """Starting points on distinct cells of a grid over the central `share` of the picture's width and height."""
    columns = math.ceil(math.sqrt(count * size[0] / size[1]))
    rows = math.ceil(count / columns)
    cells = np.column_stack(np.divmod(rng.permutation(columns * rows)[:count], rows))
    return (0.5 + share * ((cells + 0.5) / (columns, rows) - 0.5)) * size

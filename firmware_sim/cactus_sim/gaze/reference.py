"""The gaze tracker's arithmetic in float64, one function a step. Sections are the paper's. It imports no kernel.

Levels are 0 to 255, lengths are in pixels or cells, and a glimpse is (sample, lane).
"""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import ndimage, spatial

from cactus_edge.gaze.settings import Settings

BOX, WINDOW, REACH, MOST_ROUNDS = 20, 64, 14, 10
LUMA, CHANGE, COLOUR = 0, 5, 6
PLACES = 64
"""Samples and corners are placed to this fraction of a pixel or a cell."""


class Look(NamedTuple):
    template: np.ndarray
    weights: np.ndarray
    own: np.ndarray
    trust: np.ndarray


def _taps(start: float, cell: float, pixels: int) -> np.ndarray:
    """(cell, pixel) weights along one axis."""
    centres, weights = start + (np.arange(WINDOW) + 0.5) * cell, np.zeros((WINDOW, pixels))
    centres = np.floor(centres * 256) / 256
    if cell > 2:
        quarter = math.floor(cell / 4 * 256) / 256
        near, far, lean = np.floor(centres - quarter), np.floor(centres + quarter), np.full(WINDOW, 0.5)
    else:
        near = np.floor(centres - 0.5)
        far, lean = near + 1, np.floor((centres - 0.5 - near) * PLACES) / PLACES
    for place, weight in ((near, 1 - lean), (far, lean)):
        weights[np.arange(WINDOW), place.astype(int).clip(0, pixels - 1)] += weight
    return weights


def window(frame: np.ndarray, left: float, top: float, cell_x: float, cell_y: float) -> np.ndarray:
    """The frame's colours at each cell: interpolated if the cells are small, or else from their quarter points."""
    down, across = _taps(top, cell_y, frame.shape[0]), _taps(left, cell_x, frame.shape[1])
    rows = down.any(0)
    return np.einsum("yr,rcb,xc->yxb", down[:, rows], np.atleast_3d(frame)[rows], across, optimize=True)


def colour_bins(luma: np.ndarray, blueness: np.ndarray, redness: np.ndarray) -> np.ndarray:
    blue, red = (((chroma - 72) // 16).clip(0, 7) for chroma in (blueness, redness))
    return (luma // 16 * 64 + blue * 8 + red).astype(int)


def lanes(colours: np.ndarray, change: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """The eight values of each cell, but for the outermost cells."""
    blue, green, red = np.moveaxis(np.broadcast_to(colours, (WINDOW, WINDOW, 3)).astype(float), 2, 0)
    luma, chromas = (blue + 2 * green + red) / 4, [(128 + channel - green).clip(0, 255) for channel in (blue, red)]
    down, across = np.abs(np.gradient(2 * luma))
    colour = likeness[colour_bins(luma + 0.5, *chromas)]
    return np.dstack([luma, *chromas, across, down, change, colour, luma * change / 256])[1:-1, 1:-1]


def glimpse(cells: np.ndarray, x: float, y: float, zoom_x: float = 1, zoom_y: float = 1) -> np.ndarray:
    """Foveation: the means of 8x8 squares of 1, 2 and 4 cells, about (x, y) cells from the window's centre."""

    def shares(centre: float, zoom: float) -> np.ndarray:
        edges = WINDOW / 2 + centre + np.outer([1, 2, 4], np.arange(-4, 5)) * zoom
        edges = (np.floor(edges * PLACES + 0.5) / PLACES).clip(0, WINDOW)
        covered = np.diff((edges[..., None] - np.arange(WINDOW)).clip(0, 1), axis=1)
        return covered / np.maximum(covered.sum(2, keepdims=True), 1e-9)

    rows = (shares(y, zoom_y) @ cells.reshape(WINDOW, -1)).reshape(3, 8, WINDOW, -1)
    return (shares(x, zoom_x)[:, None] @ rows).reshape(3 * 64, -1)


def correlations(seen: np.ndarray, look: Look, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Section 3: each lane's correlation with the template, and what the template would get itself.

    `paper` has Pearson's. `edge` has Lin's concordance, which also minds a change of contrast or level.
    """
    total = np.maximum(look.weights.sum(0), 1)
    shares = look.weights / total
    mean, known_mean = (shares * seen).sum(0), (shares * look.template).sum(0)
    apart, known_apart = seen - mean, look.template - known_mean
    covariance, variance, known = ((shares * pair).sum(0) for pair in (apart * known_apart, apart**2, known_apart**2))
    floor = settings.noise**2 + 1 / (4 * total) ** 2
    concordant = (variance + known + settings.level * (mean - known_mean) ** 2) / 2
    scale = concordant if settings.contrast else np.sqrt(variance * known)
    return covariance / (scale + floor), known / (known + floor)


def template_score(seen: np.ndarray, look: Look, settings: Settings) -> float:
    """The lanes' weighted mean correlation, and a part for the share of the target's own samples that agree."""
    matches, most = correlations(seen, look, settings)
    weights = np.array(settings.lanes) * look.trust
    misses = (look.own * np.minimum(np.abs(seen - look.template), settings.tolerance)).sum(0)[:3].max()
    strange = misses / (look.own[:, LUMA].sum() * settings.tolerance + 1 / 4)
    return np.clip(weights @ matches / (weights @ most + 1e-9), -1, 1) + settings.agreement * (0.5 - strange)


def presence(cells: np.ndarray, column: int, row: int, lane: int) -> float:
    """How far a lane stands higher in the box and its core than in a rim round it, from -1 to 1."""
    x, y = WINDOW // 2 + column, WINDOW // 2 + row
    core, box, whole = (cells[y - half : y + half, x - half : x + half, lane] for half in (6, BOX // 2, 14))
    return ((core.mean() + box.mean()) / 2 - (whole.sum() - box.sum()) / (whole.size - box.size)) / 256


def motion(cells: np.ndarray, column: int, row: int, settings: Settings) -> float:
    """The presence of change, saturating, so that a thin target counts nearly as much as a solid one."""
    moving = presence(cells, column, row, CHANGE)
    return moving / (abs(moving) + settings.half_motion)


def gaze_score(seen: np.ndarray, cells: np.ndarray, column: int, row: int, look: Look, settings: Settings) -> float:
    standing = settings.motion * motion(cells, column, row, settings)
    return template_score(seen, look, settings) + standing + settings.colour * presence(cells, column, row, COLOUR)


def joint_score(template: np.ndarray, opinion: np.ndarray, settings: Settings) -> np.ndarray:
    """Section 3.2: the template and the classifier, weighted."""
    return (1 - settings.opinion) * template + settings.opinion * opinion


def random_shifts(state: int) -> Iterator[float]:
    """Uniform from -1 to 1, by Park and Miller's generator."""
    while True:
        state = state * 48271 % (2**31 - 1)
        yield 2 * state / (2**31 - 1) - 1


def diamond(shifts: Iterator[float], radius: float, jitter: float) -> list[tuple[int, int]]:
    """Section 3.2: the centre and eight points of a diamond, twice over, each shifted at random."""
    points = np.array([(0, 0), (2, 0), (1, 1), (0, 2), (-1, 1), (-2, 0), (-1, -1), (0, -2), (1, -1)] * 2) * radius / 2
    places = np.floor(points + jitter * np.fromiter(shifts, float, points.size).reshape(-1, 2) + 0.5)
    return [(int(x), int(y)) for x, y in places.clip(-REACH, REACH)]


def search(merit: Callable[[int, int], float], shifts: Iterator[float], settings: Settings) -> tuple[int, int]:
    """Section 3.2: rounds of growing diamonds until the best merit is steady. `edge` then climbs to the peak."""
    best, value = (0, 0), -math.inf
    for index in range(MOST_ROUNDS):
        growth, before = settings.growth**index, value
        gazes = diamond(shifts, settings.diamond * growth, settings.jitter * growth)
        best = max([best] * bool(index) + gazes, key=lambda gaze: merit(*gaze))
        value = merit(*best)
        if index + 1 >= settings.least_rounds and value - before <= settings.steady:
            break
    while settings.climb:
        near = [(best[0] + x, best[1] + y) for y in (-1, 0, 1) for x in (-1, 0, 1)]
        peak = max((gaze for gaze in near if max(map(abs, gaze)) <= REACH), key=lambda gaze: merit(*gaze))
        if merit(*peak) <= merit(*best):
            break
        best = peak
    return best


def vertex(before: float, middle: float, after: float) -> float:
    """The top of the parabola through three scores, in steps from the middle one."""
    return float(np.clip((after - before) / (2 * max(2 * middle - before - after, 2**-12)), -1, 1))


def kalman_predict(
    state: np.ndarray, covariance: np.ndarray, step: float, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Section 3.1: x = Ax + w. The state is (place and pace, axis); the axes share one covariance."""
    transition = np.array([[1, step], [0, 1]])
    noise = settings.acceleration**2 * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
    return transition @ state, transition @ covariance @ transition.T + noise


def kalman_correct(
    state: np.ndarray, covariance: np.ndarray, gaze: np.ndarray, deviation: float
) -> tuple[np.ndarray, np.ndarray]:
    """Section 3.1: z = Hx + v, where the gaze measures the place."""
    gain = covariance[:, 0] / (covariance[0, 0] + deviation**2)
    return state + np.outer(gain, gaze - state[0]), covariance - np.outer(gain, covariance[0])


def learned_template(
    first: np.ndarray, recent: np.ndarray, seen: np.ndarray, share: float, settings: Settings
) -> np.ndarray:
    return settings.anchor * first + (1 - settings.anchor) * (recent + share * (seen - recent))


def colour_likeness(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """From each colour's share of the box, and of its surroundings."""
    return 255 * inside / (inside + outside + 2**-12)


def change(now: np.ndarray, background: np.ndarray, unsteady: bool, settings: Settings) -> np.ndarray:
    """Frame differencing, which section 5 leaves for later, on (colour, row, column). Omits the outermost cells."""
    gap = np.abs(now - background).max(0)
    edge = np.max([np.abs(np.roll(now[1], step, axis) - now[1]) for step in (-1, 1) for axis in (0, 1)], axis=0)
    return ((gap - unsteady * (edge // 2) - settings.threshold) * settings.change_gain).clip(0, 255)[1:-1, 1:-1]


def foveated(patch: np.ndarray) -> np.ndarray:
    """Section 2: a 20x20 patch, sharp in its central 8x8, in squares of 2 out to 16x16, and of 4 beyond."""
    rows, columns = np.indices(patch.shape) + 2
    ring = np.maximum(np.abs(rows - 11.5), np.abs(columns - 11.5))
    side = 2 ** (ring // 4).astype(int)
    squares = rows // side * side * 24 + columns // side * side
    return (np.bincount(squares.ravel(), patch.ravel())[squares]) / np.bincount(squares.ravel())[squares]


def region_properties(patch: np.ndarray) -> np.ndarray:
    """Section 2.2, in its order, of the pixels that differ most from the patch's border."""
    border = np.sort(np.r_[patch[0], patch[-1], patch[1:-1, 0], patch[1:-1, -1]])
    ink = np.abs(patch.astype(float) - border[len(border) // 2 - 1])
    region = 5 * ink > 2 * ink.max()
    if not region.any():
        return np.zeros(16)
    points, area, padded = np.argwhere(region)[:, ::-1], region.sum(), np.pad(region, 1)
    euler = ndimage.label(padded, np.ones((3, 3)))[1] - (ndimage.label(~padded)[1] - 1)
    perimeter = sum(np.diff(padded, axis=axis).sum() for axis in (0, 1))
    convex = spatial.ConvexHull(np.vstack([points + corner for corner in np.ndindex(2, 2)])).volume
    moments = area * points.T @ points - np.outer(points.sum(0), points.sum(0))
    minor, major = 4 * np.sqrt(np.linalg.eigvalsh(moments / area**2 + np.eye(2) / 12))
    orientation = math.degrees(math.atan2(2 * moments[0, 1], moments[1, 1] - moments[0, 0])) / 2
    outline = [euler, orientation, area / (np.ptp(points, axis=0) + 1).prod(), perimeter, area, convex, area / convex]
    ellipse = [minor, math.sqrt(max(1 - (minor / major) ** 2, 0)), major, math.sqrt(4 * area / math.pi)]
    shading = [ink[region].min(), *np.average(points, axis=0, weights=ink[region]), ink[region].mean()]
    return np.array([*outline, *ellipse, *shading, ndimage.binary_fill_holes(region).sum()])

"""Things that move, each with random proportions. People, cyclists and vehicles are measured in metres."""

from collections.abc import Callable
from math import cos, pi, sin

import numpy as np
from numpy.random import Generator

from cactus_sim.scenes.sprites import Colour, Figure, Part, Point

Palette = Callable[[], np.ndarray]  # each call picks a colour
Maker = Callable[[Generator, Palette], Figure]

SIDES = (-1, 1)
RUBBER = (26, 25, 25)
CIRCLE = [(cos(step * pi / 6), sin(step * pi / 6)) for step in range(12)]


def walker(rng: Generator, palette: Palette) -> Figure:
    """A person with hair, a top and trousers, and sometimes a long coat or a bag."""
    top, trousers, bag = palette(), palette() * rng.uniform(0.6, 1), palette()
    skin, hair = _complexion(rng)
    girth, swing, hem = rng.uniform(0.9, 1.3), rng.uniform(0.28, 0.42), rng.choice([0.98, 0.95, 0.9, 0.7])
    shins, carries = skin if rng.random() < 0.1 else trousers, rng.random() < 0.25

    def pose(angle: float) -> list[Part]:
        bob = 0.02 * cos(2 * angle)
        trunk = [(0.0, 0.07 * side, z + bob) for side in SIDES for z in (hem, 1.36)]
        parts = [Part(trunk, top, 0.135 * girth, 1), *_head(0.02, 1.63 + bob, skin, hair)]
        for side in SIDES:
            reach, lift, y = side * swing * sin(angle), 0.12 * max(0, side * cos(angle)) * abs(sin(angle)), 0.1 * side
            knee, ankle = (0.55 * reach + 0.04 + lift, y, 0.5), (reach, y, 0.08 + lift)
            hand, shade = (-0.65 * reach + 0.04, 2.7 * y, 0.86), 0.93 + 0.07 * side
            parts += [
                Part([(0, y, 0.9), knee], trousers * shade, 0.088 * girth),
                Part([knee, ankle], shins * shade, 0.066 * girth),
                Part([ankle, (reach + 0.13, y, 0.05 + lift)], hair, 0.05),
                Part([(0, 2.2 * y, 1.38), hand], top * 0.82, 0.056 * girth, 1),
                Part([hand, (hand[0], hand[1], 0.8)], skin, 0.04, 1),
            ]
        return [*parts, Part([(-0.2, 0, 1.05), (-0.2, 0, 1.3)], bag, 0.13, 1)] if carries else parts

    return Figure(pose, stride=4 * swing, poses=10, headings=16, mottle=_mottle(rng))


def cyclist(rng: Generator, palette: Palette) -> Figure:
    """A rider who pedals a bicycle with turning spokes."""
    top, trousers, frame = palette(), palette() * rng.uniform(0.6, 1), palette()
    (skin, hair), lean = _complexion(rng), rng.uniform(0, 0.3)
    hip, neck, bar = (-0.22, 0.0, 1.0), (lean - 0.08, 0.0, 1.42 - 0.3 * lean), (0.42, 0.0, 1.0)

    def pose(angle: float) -> list[Part]:
        parts = [Part([hip, neck], top, 0.16, 1), *_head(neck[0] + 0.08, neck[2] + 0.25, skin, hair)]
        parts += [Part([(-0.55, 0, 0.34), (-0.05, 0, 0.3), bar, (-0.22, 0, 0.85)], frame, 0.03, hollow=True)]
        parts += [Part([bar, (0.55, 0, 0.34)], frame, 0.03)]
        for side in SIDES:
            x, dx, dz = 0.55 * side, 0.3 * cos(angle), -0.3 * sin(angle)
            parts += [Part(_wheel(x, 0, 0.34), RUBBER, 0.026, -1, hollow=True)]
            parts += [Part([(x - dx, 0, 0.34 - dz), (x + dx, 0, 0.34 + dz)], (170, 170, 170), 0.008, -1)]
            foot = (-0.05 + 0.55 * side * dx, 0.13 * side, 0.33 + 0.55 * side * dz)
            knee = (0.14 + 0.2 * side * dx, 0.14 * side, foot[2] + 0.42)
            parts += [Part([hip, knee], trousers, 0.085), Part([knee, foot], trousers * 0.9, 0.065)]
            parts += [Part([(neck[0], 0.2 * side, neck[2]), (0.42, 0.27 * side, 1.02)], top * 0.82, 0.055, 1)]
        return parts

    return Figure(pose, stride=3.5, headings=36, mottle=_mottle(rng))


def vehicle(rng: Generator, palette: Palette, heavy: float = 0.2) -> Figure:
    """A saloon or a hatchback or, with the chance `heavy`, a van or a lorry."""
    paint, glass = palette(), np.array([1.08, 1, 0.95]) * rng.uniform(22, 110)
    half, wide, belt, roof = rng.uniform(1.85, 2.25), rng.uniform(0.82, 0.93), rng.uniform(0.82, 0.98), 1.45
    back, front, rake = -half * rng.choice([0.62, 0.95]), half * 0.5, rng.uniform(0.45, 0.7)
    glazed = True
    if rng.random() < heavy:
        half, wide, belt, roof = rng.uniform(2.3, 3.8), rng.uniform(0.95, 1.2), 1.2, rng.uniform(1.9, 2.9)
        back, front, rake, glazed = -half, half - rng.uniform(0.1, 0.8), 0.2, rng.random() < 0.4
    shell = _block((-half, half, wide, 0.14), (-half, half, wide, 0.34), np.array(RUBBER), 0)
    shell += _block((-half, half, wide, 0.32), (0.06 - half, half - 0.14, wide - 0.03, belt), paint, 1)
    cabin = _block((back, front, wide - 0.05, belt), (back + 0.7 * rake, front - rake, wide - 0.2, roof), paint, 4)
    for face in cabin[: 4 if glazed else 1]:
        corners = np.array(face.points)
        shell.append(face._replace(points=(0.82 * corners + 0.18 * corners.mean(0)).tolist(), colour=glass, layer=5))
    for side, lamp in zip(SIDES, [(45, 40, 170), (225, 238, 240)], strict=True):
        x, z, facing = side * (half - 0.07), belt - 0.22, (side, 0.0, 0.1)
        shell += [Part([(x, y * 0.55, z), (x, y * 0.8, z)], lamp, 0.07, 2, facing) for y in (-wide, wide)]
        shell += [Part([(x, -0.28, z - 0.08), (x, 0.28, z - 0.08)], glass * 0.7, 0.08, 2, facing)]

    def pose(angle: float) -> list[Part]:
        parts, dx, dz = shell + cabin, 0.13 * cos(angle / 2), -0.13 * sin(angle / 2)
        for x in (-0.62 * half, 0.62 * half):
            for side in SIDES:
                y, facing = side * wide, (0.0, side, 0.0)
                parts += [Part(_wheel(x, 0.9 * y, 0.27), RUBBER, 0.08, -1)]
                parts += [Part(_wheel(x, y, 0.32), RUBBER, 0, 2, facing)]
                parts += [Part([(x - dx, y, 0.32 - dz), (x + dx, y, 0.32 + dz)], (165, 165, 165), 0.06, 3, facing)]
        return parts

    return Figure(pose, stride=2.0, poses=3, mottle=_mottle(rng), headlights=True)


def quadruped(rng: Generator, palette: Palette) -> Figure:
    """Anything from a mouse to a horse."""
    coat, patch = palette(), palette()
    legs, girth, neck, tail = rng.uniform([0.2, 0.14, -0.05, 0.15], [0.7, 0.27, 0.4, 0.5])

    def pose(angle: float) -> list[Part]:
        nape = (0.62, 0.06 * sin(angle), legs + neck + 0.1)
        parts = [
            Part([(-0.35, 0, legs + 0.1), (0.35, 0, legs + 0.1)], coat, girth, 1),
            Part([(0.4, 0, legs + 0.15), nape], coat, 0.55 * girth, 1),
            Part([nape, (0.8, nape[1], nape[2] - 0.06)], (coat + patch) / 2, 0.5 * girth, 1),
            Part([(-0.5, 0, legs + 0.15), (-0.55 - tail, 0.12 * sin(angle), legs)], coat * 0.8, 0.03),
        ]
        for x, y in [(0.35, 0.1), (0.35, -0.1), (-0.35, 0.1), (-0.35, -0.1)]:
            parts.append(Part([(x, y, legs), (x + 12 * x * y * legs * sin(angle), y, 0.03)], coat * 0.75, 0.05))
        return parts

    return Figure(pose, stride=0.5 + 1.6 * legs, headings=36, mottle=_mottle(rng))


def insect(rng: Generator, palette: Palette) -> Figure:
    """Head, thorax and abdomen, with faint legs and wings that count as part of it."""
    shell = palette()
    girth, legs, faint, spread = rng.uniform([0.11, 0.24, 0.22, 0.05], [0.18, 0.44, 0.55, 0.45])
    belly, wing = rng.uniform(0.6, 1), rng.uniform(0.3, 0.48) * (rng.random() < 0.75)

    def pose(angle: float) -> list[Part]:
        parts = [
            Part([(-0.36, 0, 0.1), (-0.12, 0, 0.1)], shell * belly, girth, 2),
            Part([(0.08, 0, 0.12), (0.2, 0, 0.12)], shell, girth, 2),
            Part([(0.41, -0.03, 0.1), (0.41, 0.03, 0.1)], shell * 0.85, 0.65 * girth, 2),
        ]
        for side in SIDES:
            for pair in (-1, 0, 1):
                foot = (0.1 + 0.42 * pair + 0.09 * side * sin(angle + pi * pair), side * legs * (1 - 0.25 * pair**2), 0)
                parts.append(Part([(0.12 + 0.08 * pair, 0, 0.1), foot], shell, 0.02, opacity=faint))
            vane = [(wing * (u - 1), 0.3 * wing * v) for u, v in CIRCLE]
            c, s = cos(spread), -side * sin(spread)
            parts.append(Part([(0.1 + c * u - s * v, s * u + c * v, 0.15) for u, v in vane], shell, 0, 1, None, faint))
        return parts

    return Figure(pose, stride=0.7, poses=4, mottle=_mottle(rng))


def flier(rng: Generator, palette: Palette) -> Figure:
    """A bird that flaps, or an aircraft that does not."""
    colour, flap = palette(), rng.uniform(0.25, 0.6) * (rng.random() < 0.6)
    span, chord, girth, fin = rng.uniform([0.45, 0.12, 0.07, 0], [0.9, 0.28, 0.17, 0.25])

    def pose(angle: float) -> list[Part]:
        parts = [Part([(-0.1, 0, 0), (0.3, 0, 0)], colour, girth, 1)]
        parts += [Part([(0, 0, 0), (-0.55, 0, 0), (-0.6, 0, fin)], colour * 0.9, 0.04)]
        tips = [(-0.1, side * span, flap * cos(angle)) for side in SIDES]
        return parts + [Part([(chord, 0, 0), (-chord, 0, 0), tip], colour * 0.9, 0.035) for tip in tips]

    return Figure(pose, stride=1e9, beat=rng.uniform(1.5, 4.5), poses=6 if flap else 1, headings=36)


def blob(rng: Generator, palette: Palette) -> Figure:
    """A few lumps, round or long, plain or patched, that may wriggle."""
    base, patched, wriggle = palette(), rng.random() < 0.5, rng.choice([0, 0.08])
    reach = rng.uniform([0.05, 0.02, 0.02], [0.8, 0.25, 0.35])
    lumps = [
        (rng.uniform(-reach, reach, (3, 3)), palette() if patched else base, rng.uniform(0.12, 0.3))
        for _ in range(rng.integers(1, 5))
    ]

    def pose(angle: float) -> list[Part]:
        return [
            Part([(x, y + wriggle * sin(angle + 4 * x), z + 0.4) for x, y, z in points], colour, radius, layer)
            for layer, (points, colour, radius) in enumerate(lumps)
        ]

    return Figure(pose, poses=6 if wriggle else 1, headings=36, mottle=_mottle(rng))


def speck(rng: Generator, palette: Palette) -> Figure:
    """Something too far away to have more shape than a smudge."""
    colour, length, opacity = palette(), rng.uniform(0.02, 0.5), rng.uniform(0.6, 1)
    core = Part([(-length, 0, 0), (length, 0, 0)], colour, 0.24, 1, None, opacity)
    return Figure(lambda _: [core, core._replace(radius=0.36, layer=0, opacity=0.4 * opacity)], poses=1, headings=16)


def _complexion(rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """The colours of skin and hair."""
    skin = np.array([155, 172, 205]) * rng.uniform(0.45, 1)
    return skin, np.array([0.7, 0.85, 1]) * rng.choice([22, 30, 45, 70, 150])


def _head(x: float, z: float, skin: Colour, hair: Colour) -> list[Part]:
    face, crown = [(x + 0.02, 0, z - 0.05), (x + 0.02, 0, z)], [(x - 0.03, 0, z), (x - 0.01, 0, z + 0.04)]
    return [Part(face, skin, 0.095, 2), Part(crown, hair, 0.1, 2)]


def _wheel(x: float, y: float, radius: float) -> list[Point]:
    return [(x + radius * u, y, radius * (1 + v)) for u, v in CIRCLE]


def _block(low: tuple[float, ...], high: tuple[float, ...], paint: np.ndarray, layer: int) -> list[Part]:
    """The front, sides, back and top of a solid between two rectangles, each (back, front, half width, height)."""
    base, top = ([(f, -w, z), (f, w, z), (b, w, z), (b, -w, z)] for b, f, w, z in (low, high))
    faces = []
    for edge, shade in enumerate((0.82, 0.95, 0.78, 0.95)):
        corners = [base[edge], base[(edge + 1) % 4], top[(edge + 1) % 4], top[edge]]
        normal = np.cross(np.subtract(corners[1], corners[0]), np.subtract(corners[3], corners[0]))
        faces.append(Part(corners, paint * shade, 0.04, layer, tuple(normal.tolist())))
    return [*faces, Part(top, np.minimum(paint * 1.05 + 10, 255), 0.04, layer)]


def _mottle(rng: Generator) -> np.ndarray:
    """Folds and glints, lit from above."""
    return (rng.normal(1, rng.uniform(0.03, 0.16), (9, 7)) * np.linspace(1.1, 0.88, 9)[:, None]).astype(np.float32)

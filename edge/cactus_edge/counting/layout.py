"""The lines, zones, masks and ground points that a user draws on a view, and what makes each of them sound.

Points are shares of the picture's width and height, from its top left corner. A fault raises `ValueError`, to which
msgspec adds the place in the file.
"""

import itertools
import math
from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

Point = tuple[float, float]
Name = Annotated[str, Meta(min_length=1, max_length=64)]

MOST_CORNERS = 64
SHORTEST = 0.005
"""Of the picture: two points nearer than this are one click made twice."""
FLATTEST = 0.01
"""A triangle lower than this share of its longest side is three points in a row."""
SPEED_UNITS = {"m": ("km/h", 3.6), "ft": ("mph", 3600 / 5280), "cm": ("cm/s", 1.0), "mm": ("mm/s", 1.0)}
"""For each unit of length, the unit of speed and how many of them one length a second makes."""
_SPELLING = dict.fromkeys(map(ord, "\u00a0\u202f\u200c\u200d"))
"""No-break spaces and joiners, which French, Persian and emoji need, and Python does not count as printable."""


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the config."""


def check_name(name: str) -> None:
    if not name.translate(_SPELLING).isprintable() or name != name.strip():
        raise ValueError(f"the name {name!r} has a control character, or a space at one end")


def turn(first: Point, second: Point, third: Point) -> float:
    """Twice the triangle's area, positive if its corners run clockwise on the screen."""
    return (second[0] - first[0]) * (third[1] - first[1]) - (second[1] - first[1]) * (third[0] - first[0])


class Line(Table, frozen=True):
    name: Name
    points: tuple[Point, ...]
    directions: dict[str, Name] = {}
    """The user's words in place of `headings`."""
    camera: Name | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        title = f"line {self.name!r}"
        _check_points(title, self.points, 2, 2)
        if math.dist(*self.points) < SHORTEST:
            raise ValueError(f"{title} has no length")
        if wrong := sorted(self.directions.keys() - set(self.headings)):
            raise ValueError(f"{title} is crossed {' or '.join(self.headings)}, so it has no direction {wrong[0]!r}")
        for name in self.directions.values():
            check_name(name)
        if len(set(self.direction_names)) < 2:
            raise ValueError(f"{title} gives both directions one name")

    @property
    def headings(self) -> tuple[str, str]:
        """The two ways across on the screen, whichever end was clicked first."""
        (x1, y1), (x2, y2) = self.points
        return ("left", "right") if abs(y2 - y1) >= abs(x2 - x1) else ("up", "down")

    @property
    def direction_names(self) -> tuple[str, ...]:
        return tuple(self.directions.get(heading, heading) for heading in self.headings)


class Zone(Table, frozen=True):
    name: Name
    points: tuple[Point, ...]
    camera: Name | None = None

    def __post_init__(self) -> None:
        check_name(self.name)
        _check_polygon(f"zone {self.name!r}", self.points)


class Mask(Table, frozen=True):
    points: tuple[Point, ...]
    name: Name | None = None
    camera: Name | None = None

    def __post_init__(self) -> None:
        _check_polygon(f"mask {self.name!r}" if self.name else "the mask", self.points)


class Ground(Table, frozen=True):
    """Four points with their `positions` on the ground, or two with the `length` between them."""

    points: tuple[Point, ...]
    positions: tuple[Point, ...] = ()
    length: Annotated[float, Meta(ge=1e-6, le=1e9)] | None = None
    unit: Literal["m", "ft", "cm", "mm"] = "m"
    camera: Name | None = None

    def __post_init__(self) -> None:
        shape = len(self.points), len(self.positions), self.length is not None
        if shape not in ((4, 4, False), (2, 0, True)):
            raise ValueError("the ground needs four `points` and four `positions`, or two `points` and a `length`")
        _check_points("the ground", self.points, 2, 4)
        if self.length:
            if math.dist(*self.points) < SHORTEST:
                raise ValueError("the ground's two points are at one place")
            return
        if not all(abs(value) < 1e9 for position in self.positions for value in position):
            raise ValueError("the ground's positions must be numbers below a billion")
        handedness = set()
        for trio in itertools.combinations(range(4), 3):
            clockwise = []
            for word, points in (("points", self.points), ("positions", self.positions)):
                corners = [points[index] for index in trio]
                longest = max(math.dist(*pair) for pair in itertools.combinations(corners, 2))
                if abs(turn(*corners)) <= FLATTEST * longest**2:
                    first, second, third = (index + 1 for index in trio)
                    raise ValueError(f"the ground's {word} {first}, {second} and {third} are in a row")
                clockwise.append(turn(*corners) > 0)
            handedness.add(clockwise[0] == clockwise[1])
        if len(handedness) > 1:  # the horizon would run between them
            raise ValueError("the ground's positions are not in the order of its points")


class Layout(NamedTuple):
    """All that is drawn on one camera's view."""

    lines: tuple[Line, ...] = ()
    zones: tuple[Zone, ...] = ()
    masks: tuple[Mask, ...] = ()
    ground: Ground | None = None

    @property
    def speed_unit(self) -> str | None:
        return SPEED_UNITS[self.ground.unit][0] if self.ground else None


def _check_points(title: str, points: tuple[Point, ...], least: int, most: int) -> None:
    if not least <= len(points) <= most:
        wanted = least if least == most else f"{least} to {most}"
        raise ValueError(f"{title} needs {wanted} points, not {len(points)}")
    for number, (x, y) in enumerate(points, start=1):
        if not (0 <= x <= 1 and 0 <= y <= 1):
            raise ValueError(
                f"{title} is off the picture at point {number}, [{x:g}, {y:g}]: points run from 0 to 1, not in pixels"
            )


def _check_polygon(title: str, points: tuple[Point, ...]) -> None:
    _check_points(title, points, 3, MOST_CORNERS)
    sides = list(zip(points, points[1:] + points[:1], strict=True))
    for (first, (a, b)), (second, (c, d)) in itertools.combinations(enumerate(sides, start=1), 2):
        if turn(a, b, c) * turn(a, b, d) < 0 and turn(c, d, a) * turn(c, d, b) < 0:
            raise ValueError(f"{title} crosses itself: side {first} meets side {second}")
    if abs(sum(turn(points[0], *side) for side in sides)) < 2 * SHORTEST**2:
        raise ValueError(f"{title} has no area")

"""Boxes that are not upright, as `Boxes.xyxy` and `Boxes.oriented`."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def turned(xyxy: Floats, degrees: Floats) -> tuple[Floats, Floats | None]:
    """Upright boxes, each turned clockwise about its centre. No oriented boxes if none is turned."""
    if not degrees.any():
        return xyxy, None
    centre, sides = (xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]
    return upright_bounds(centre, sides, degrees), _oriented(centre, sides, degrees)


def upright_bounds(centre: Floats, sides: Floats, degrees: Floats) -> Floats:
    angle = np.radians(degrees)[:, None]
    reach = (sides * abs(np.cos(angle)) + sides[:, ::-1] * abs(np.sin(angle))) / 2
    return np.hstack([centre - reach, centre + reach])


def from_corners(corners: Floats) -> tuple[Floats, Floats]:
    """(n, 4, 2) corners, in any order. Where they are no rectangle, opposite sides are averaged."""
    centre = corners.mean(1)
    spokes = (corners - centre[:, None]) @ np.array([1, 1j])
    a, b, c, d = np.take_along_axis(spokes, np.angle(spokes).argsort(1), 1).T
    along, across = (b - a + c - d) / 2, (d - a + c - b) / 2
    oriented = _oriented(centre, abs(np.column_stack([along, across])), np.degrees(np.angle(along)))
    return np.hstack([corners.min(1), corners.max(1)]), oriented


def _oriented(centre: Floats, sides: Floats, degrees: Floats) -> Floats:
    long_axis = degrees + 90 * (sides[:, 1] > sides[:, 0])
    return np.column_stack([centre, sides.max(1), sides.min(1), (long_axis + 90) % 180 - 90])

"""One SEF's part of the state, as the reference sees it."""

from math import isqrt
from typing import Any

import numpy as np

from cactus_edge.parameters import Parameters
from cactus_edge.state import Array
from cactus_sim.reference.bounds import Q12
from cactus_sim.reference.ledger import Ledger


def _square(flat: Array) -> Array:
    return flat.reshape(isqrt(len(flat)), -1, *flat.shape[1:])


def _axes(name: str) -> list[str]:
    return [f"rows.{name}_{axis}" if name else f"rows.{axis}" for axis in "xy"]


class Sef:
    def __init__(self, book: Ledger, p: Parameters, k: int) -> None:
        self.book, self.p, self.k = book, p, k
        self.facts, self.row = book.state.scene.facts, book.state.sefs.rows[k]
        self.canvas = np.array([self.facts["width"], self.facts["height"]])
        self.window_side = 2 * (p.reach + p.shape_reach) + 1
        self.stretch = self.facts["velocity_cell"] * Q12 * self.facts["gap"] * Q12
        """Position cells that one velocity cell leads to in this gap."""

    def get(self, name: str) -> Any:
        return self.book.get(f"sefs.{name}", self.k)

    def put(self, name: str, value: Any, bound: Any) -> Any:
        return self.book.put(f"sefs.{name}", self.k, value, bound)

    def grid(self, name: str) -> Array:
        return _square(self.get(name))

    def prior(self, name: str) -> Array:
        return _square(self.book.get(f"priors.{name}"))

    def pair(self, name: str) -> Array:
        """Two fields such as grid_x and grid_y; for no name, x and y."""
        return np.array([self.get(field) for field in _axes(name)])

    def put_pair(self, name: str, values: Array, bound: Array | float) -> None:
        for field, value, each in zip(_axes(name), values, np.broadcast_to(bound, 2), strict=True):
            self.put(field, value, each)

    def bins(self) -> Array:
        """(row, column, feature): the window's values as bins of a histogram."""
        return np.rint(self.grid("window")).astype(int) >> (8 - self.p.bin_bits)

"""How the reference reads and writes the tracker's integer state, in natural units."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from cactus_edge.state import Array, State

_Q8 = """background noise template x y width height grid_x grid_y cell_x cell_y pace_x pace_y course_x course_y length
    breadth angle shift_x shift_y seen_x seen_y asked_x asked_y asked_width asked_height"""
_Q12 = """measured_position share shape predicted_image measured_image attention look detector scores opinions verdicts
    gap velocity_cell belief record travelled covered in_view peak usual_peak match energy flutter centre_error
    size_error histograms"""
_Q15 = "position predicted_position velocity acceleration deformation"
STEPS = {
    name: 1 << bits for bits, names in ((7, "whitened"), (8, _Q8), (12, _Q12), (15, _Q15)) for name in names.split()
}
"""Integers to one unit. What is not listed counts in whole levels or microseconds."""

Index = Any


class Ledger:
    """A name is a path such as "sefs.position", or "sefs.rows.x" for a field of a record.

    The policy sees results rounded. What rounding took from an array is kept here, so the arithmetic stays float.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self._remainders: dict[str, Array] = {}

    def array(self, name: str) -> Array:
        part, member, *field = name.split(".")
        array = getattr(getattr(self.state, part), member)
        return array[field[0]] if field else array

    def get(self, name: str, index: Index = ...) -> Any:
        stored = self.array(name)[index]
        if name in self._remainders:
            stored = stored.astype(float) + self._remainders[name][index]
        return stored / steps(name)

    def put(self, name: str, index: Index, value: Any, bound: Any, turn: float = 0) -> Any:
        """Store a result, and give what the next equation is to use. Values a whole `turn` apart are equal."""
        array = self.array(name)
        limits = np.iinfo(np.int32 if array.dtype == np.int64 else array.dtype)
        exact = np.reshape(np.clip(np.multiply(value, steps(name)), limits.min, limits.max), array[index].shape)
        array[index] = np.rint(exact)
        if name.count(".") == 1:
            if name not in self._remainders:
                self._remainders[name] = np.zeros(array.shape, np.float32)
            self._remainders[name][index] = exact - array[index]
        return np.reshape(self.get(name, index), np.shape(value))

    def choose(self, name: str, mine: Any, theirs: Callable[["Ledger"], Any], regret: Callable[[Any], Any]) -> Any:
        """A discrete choice. `theirs` reads the kernel's from its state; a `regret` up to 1 is within rounding."""
        return mine


@cache
def steps(name: str) -> int:
    return STEPS.get(name.rpartition(".")[2], 1)

"""What training learned, ready to run."""

from collections.abc import Callable
from dataclasses import dataclass

from cactus_edge.parameters import Parameters
from cactus_edge.state import Array


@dataclass(frozen=True)
class Model:
    labels: tuple[str, ...]
    parameters: Parameters
    filters: Array
    """int16 Q8 (filter, row, column), with the whitening folded in. For the paper preset Q11, and it comes last."""
    anchors: Array
    """int32 Q8 (anchor, 2): the widths and heights, on the canvas, that glances start from."""
    scnn: Callable[[Array], Array]
    ensemble: Callable[[Array, Array], Array]

"""Geometry of records with a centre (x, y), a width and a height."""

from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE
from cactus_edge.state import Record


@inner
def shared_length(centre: int, length: int, other_centre: int, other_length: int) -> int:
    return max(min((length + other_length) // 2 - abs(centre - other_centre), length, other_length), 0)


@inner
def shared_area(a: Record, b: Record) -> int:
    return shared_length(a.x, a.width, b.x, b.width) * shared_length(a.y, a.height, b.y, b.height)


@inner
def overlap(a: Record, b: Record) -> int:
    """Q12 intersection over union."""
    shared = shared_area(a, b)
    return shared * ONE // (a.width * a.height + b.width * b.height - shared) if shared else 0


@inner
def cover(a: Record, b: Record) -> int:
    """Q12: the share of `a` that lies in `b`."""
    shared = shared_area(a, b)
    return shared * ONE // (a.width * a.height) if shared else 0


@inner
def copy_box(target: Record, source: Record) -> None:
    target.x, target.y, target.width, target.height = source.x, source.y, source.width, source.height

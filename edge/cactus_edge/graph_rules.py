"""What a tracking bundle's graphs may do. One that passes cannot fail on any input, and its cost is known.

Each value has a block for each row of the input, so its shape is worked out for one row. No operator mixes rows.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cactus_edge.onnx_file import read_model
from cactus_edge.zips import Unsound

OPSET = 17
UINT8, INT8, INT32, INT64 = 2, 3, 6, 7
ELEMENTS = {UINT8: "u1", INT8: "i1", INT32: "<i4", INT64: "<i8"}
MOST_NODES = 256
MOST_VALUES, MOST_WORK = 1 << 25, 1 << 34
"""In one call: the numbers that all the nodes give, and the multiply-adds. The paper's sizes take under half."""


class Rows(NamedTuple):
    shape: tuple[int, ...]
    span: tuple[int, ...] = ()
    """The least and the most that it can hold, once it is clipped."""


def check_graph(content: bytes, widths: list[int], rows: int) -> int:
    """The width of the output, for uint8 inputs of these widths and at most this many rows."""
    model = read_model(content)
    graph = model.graph
    if [(opset.domain, opset.version) for opset in model.opsets] != [("", OPSET)]:
        raise Unsound(f"a graph is not of opset {OPSET}")
    if max(len(graph.nodes), len(graph.constants)) > MOST_NODES:
        raise Unsound(f"a graph has more than {MOST_NODES} nodes or constants")
    if [_declared(entry) for entry in graph.inputs] != [(UINT8, 0, width) for width in widths]:
        raise Unsound("a graph does not fit the parameters")
    named: list[tuple[str, Any]]
    named = [(entry.name, Rows((1, width))) for entry, width in zip(graph.inputs, widths, strict=True)]
    named += [(constant.name, _array(constant)) for constant in graph.constants]
    names = [name for name, _ in named] + [name for node in graph.nodes for name in node.outputs]
    if len({"", *names}) <= len(names):
        raise Unsound("a graph's values do not each have a name of their own")
    values: dict[str, Any] = dict(named)
    size = work = 0
    for node in graph.nodes:
        operands = [values.get(name) for name in node.inputs]
        result = None if node.domain or len(node.outputs) != 1 else _result(node, operands)
        if result is None:
            raise Unsound(f"a graph has a {node.operator!r:.40} that is not of a form that bundles may use")
        values[node.outputs[0]], size = result, size + math.prod(result.shape)
        work += math.prod(result.shape) * len(values[node.inputs[1]]) if node.operator.startswith("MatMul") else 0
        if rows * size > MOST_VALUES or rows * work > MOST_WORK:
            raise Unsound(f"a graph takes more than {MOST_VALUES:,} values or {MOST_WORK:,} multiply-adds a call")
    match [(_declared(entry), values.get(entry.name)) for entry in graph.outputs]:
        case [(declared, Rows((1, width)))] if declared == (INT32, 0, width):
            return width
    raise Unsound("a graph does not give rows of int32")


def _declared(entry: Any) -> tuple[int, ...]:
    """The type of its elements, then its shape, with 0 for an axis that has a name in place of a size."""
    return entry.type.tensor.element, *(
        -1 if axis.size and axis.name else axis.size for axis in entry.type.tensor.shape.axes
    )


def _array(constant: Any) -> np.ndarray:
    if constant.element not in ELEMENTS or len(constant.shape) > 2 or not all(constant.shape):
        raise Unsound("a graph has a constant that is not a table of integers")
    return np.frombuffer(constant.content, ELEMENTS[constant.element]).reshape(constant.shape)


def _result(node: Any, operands: list[Any]) -> Rows | None:
    """onnxruntime checks the types. It leaves sizes, indices and divisors until it meets them."""
    attributes = [(attribute.name, attribute.number) for attribute in node.attributes]
    match node.operator, operands, attributes:
        case "MatMulInteger" | "MatMul", [Rows((places, depth)), np.ndarray(shape=(inputs, units))], []:
            return Rows((places, units)) if depth == inputs else None
        case "Add" | "Mul", [Rows(shape), Rows(other)], [] if shape == other:
            return Rows(shape)
        case "Add" | "Mul" | "Div", [Rows(shape), np.ndarray() as constant], [] if constant.shape in ((), shape[-1:]):
            return Rows(shape) if node.operator != "Div" or constant.min() > 0 else None
        case "Clip", [Rows(shape), np.ndarray(shape=()) as least, np.ndarray(shape=()) as most], [] if least <= most:
            return Rows(shape, (int(least), int(most)))
        case "Cast", [Rows(shape)], [("to", element)] if element in ELEMENTS:
            return Rows(shape)
        case "Gather", [np.ndarray(shape=(length,)), Rows(shape, (least, most))], [] if least >= 0 and most < length:
            return Rows(shape)
        case "Gather", [Rows((blocks, places, depth)), np.ndarray(ndim=1) as taps], [("axis", 1)]:
            return Rows((blocks, len(taps), depth)) if taps.min() >= 0 and taps.max() < places else None
        case "Reshape", [Rows(shape), np.ndarray(shape=(2 | 3,)) as new], [] if new[0] == -1 and new[1:].min() > 0:
            blocks, rest = divmod(math.prod(shape), math.prod(new[1:].tolist()))
            return None if rest else Rows((blocks, *new[1:].tolist()))
        case "Concat", [Rows((blocks, width)), Rows((others, more))], [("axis", 1)] if blocks == others:
            return Rows((blocks, width + more))
    return None

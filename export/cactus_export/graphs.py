"""Float networks as ONNX graphs of integer operators, which give the same bytes on every processor.

Weights have 7 bits, because uint8 x int8 products can saturate on AVX2 and do not on Arm. Output layers get two such
digits. Hidden activations are uint8, and scores are int32 in Q12.
"""

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import block_diag
from scipy.special import expit

from cactus_export.weights import Layer, Net

IR_VERSION, OPSET = 8, 17
DIGIT, LARGEST_DIVISOR = 63, 1 << 14
LOGISTIC_STEPS, LOGISTIC_REACH = 64, 8
"""The logistic's table has this many entries per unit, out to this input each way."""
SCORE_UNITS = 4096
ROOT_STEPS, ROOT_LIMIT = 1 << 13, 1 << 15
"""Of a squared unit's input: the steps from zero to its ceiling, and where it is clipped."""


def _fold(net: Net) -> Layer:
    """The first layer, on raw inputs."""
    first = net.layers[0]
    weight = first.weight / net.spread[:, None]
    return Layer(weight, first.bias - net.mean @ weight, first.activation, first.ceiling, first.taps)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list = []
        self.constants: list = []
        self.inputs: list = []
        self.layers: list[tuple[str, str]] = []

    def input(self, name: str, width: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, TensorProto.UINT8, ["rows", width]))
        return name

    def add(self, operator: str, *operands: str | np.ndarray, **attributes: int) -> str:
        names = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        self.nodes.append(helper.make_node(operator, names, [name := f"v{len(self.nodes)}"], **attributes))  # type: ignore[arg-type]
        return name

    def _constant(self, array: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(array, name := f"c{len(self.constants)}"))
        return name

    def affine(self, value: str, weight: np.ndarray, bias: np.ndarray, usual: np.ndarray, digits: int) -> str:
        """round(value @ weight + bias). Each unit's weights are whole multiples of 1 / divisor.

        The bias makes up for the rounding of the weights at the `usual` input.
        """
        largest = DIGIT if digits == 1 else DIGIT * (2 * DIGIT + 1)
        size = np.abs(weight)
        finest = largest / np.maximum(size.max(0), 1e-9)
        safest = ((1 << 31) - 255 * len(weight)) / (255 * size.sum(0) + np.abs(bias) + 1)
        divisor = np.floor(np.minimum(finest, safest)).clip(1, LARGEST_DIVISOR)
        whole = np.rint(weight * divisor).clip(-largest, largest)
        offset = np.rint((bias + usual @ (weight - whole / divisor) + 0.5) * divisor)
        if (255 * np.abs(whole).sum(0) + np.abs(offset)).max() >= 1 << 31:
            raise OverflowError("a layer's sums do not fit 32 bits")
        high = np.rint(whole / (2 * DIGIT + 1)) if digits == 2 else 0
        summed = self.add("MatMulInteger", value, (whole - high * (2 * DIGIT + 1)).astype(np.int8))
        if digits == 2:
            upper = self.add("Mul", self.add("MatMulInteger", value, np.asarray(high, np.int8)), _int32(2 * DIGIT + 1))
            summed = self.add("Add", summed, upper)
        self.layers.append((value, self.add("Div", self.add("Add", summed, _int32(offset)), _int32(divisor))))
        return self.layers[-1][1]

    def hidden(
        self, value: str, layer: Layer, units: np.ndarray, usual: np.ndarray, digits: int
    ) -> tuple[str, np.ndarray]:
        """The layer's uint8 activations, and what one step of each is worth. `units` is the same of its input."""
        weight = layer.weight * units[:, None]
        if layer.activation == "logistic":
            reach = LOGISTIC_STEPS * LOGISTIC_REACH
            index = self.affine(value, weight * LOGISTIC_STEPS, layer.bias * LOGISTIC_STEPS + reach, usual, digits)
            table = np.rint(255 * expit(np.arange(-reach, reach + 1) / LOGISTIC_STEPS)).astype(np.uint8)
            return self.add("Gather", table, self.add("Clip", index, _int32(0), _int32(2 * reach))), np.full(
                len(layer.bias), 1 / 255
            )
        step = np.maximum(layer.ceiling, 1e-3) / 255
        clipped = self.add(
            "Clip", self.affine(value, weight / step, layer.bias / step, usual, digits), _int32(0), _int32(255)
        )
        return self.add("Cast", clipped, to=TensorProto.UINT8), step

    def scores(self, value: str, weight: np.ndarray, bias: np.ndarray) -> str:
        return self.affine(value, weight * SCORE_UNITS, bias * SCORE_UNITS, np.zeros(len(weight)), digits=2)

    def finish(self, name: str, width: int) -> bytes:
        self.nodes[-1].output[0] = "scores"
        output = helper.make_tensor_value_info("scores", TensorProto.INT32, ["rows", width])
        graph = helper.make_graph(self.nodes, name, self.inputs, [output], self.constants)
        model = helper.make_model(graph, ir_version=IR_VERSION, opset_imports=[helper.make_opsetid("", OPSET)])
        # What goes into each layer and what it sums to, for `cactus verify` to look at.
        ends = [*self.layers[:-1], (self.layers[-1][0], "scores")]
        helper.set_model_props(model, {"layers": " ".join(name for pair in ends for name in pair)})
        return model.SerializeToString()


def _int32(value: int | np.ndarray) -> np.ndarray:
    return np.asarray(value).astype(np.int32)


def scnn_graph(net: Net, classes: int) -> bytes:
    """The S-CNN's second stage: patches to scores, with the class scores in bits."""
    graph = _Graph()
    first = _fold(net)
    places = np.max(first.taps) + 1 if first.taps else 1
    units = np.ones(len(net.mean) // len(first.taps[0]) if first.taps else len(net.mean))
    value = graph.input("patches", int(places) * len(units))
    for layer in (first, *net.layers[1:-1]):
        width = len(layer.weight)
        if layer.taps:
            value = graph.add("Reshape", value, np.array([-1, places, len(units)]))
            value = graph.add("Gather", value, np.ravel(layer.taps), axis=1)
        if places > 1:
            value = graph.add("Reshape", value, np.array([-1, width]))
        usual = net.mean if layer is first else np.zeros(width)
        value, units = graph.hidden(value, layer, np.resize(units, width), usual, digits=1)
        places = len(layer.taps)
    last = net.layers[-1]
    to_bits = np.where(np.arange(len(last.bias)) <= classes, np.log2(np.e), 1)
    graph.scores(value, last.weight * units[:, None] * to_bits, last.bias * to_bits)
    return graph.finish("S-CNN", len(last.bias))


def squared_graph(net: Net) -> bytes:
    """The published S-CNN's second stage, with scores in bits.

    Least squares gives large weights that nearly cancel, which 8-bit squares would drown, so both are 64-bit.
    """
    graph, first, last = _Graph(), _fold(net), net.layers[-1]
    step, limit = np.sqrt(np.maximum(first.ceiling, 1e-6), dtype=float) / ROOT_STEPS, ROOT_LIMIT
    value = graph.affine(graph.input("patches", len(net.mean)), first.weight / step, first.bias / step, net.mean, 2)
    roots = graph.add("Clip", value, _int32(-limit), _int32(limit))
    value = graph.add("Cast", roots, to=TensorProto.INT64)
    weight, bias = (part * SCORE_UNITS * np.log2(np.e) for part in (last.weight * step[:, None] ** 2, last.bias))
    largest = (np.abs(weight).sum(0) * limit**2 + np.abs(bias)).max()
    if not largest < 1 << 42:
        raise OverflowError("a layer's sums do not fit 64 bits")
    divisor = 1 << 61 - int(largest).bit_length()
    summed = graph.add("MatMul", graph.add("Mul", value, value), np.rint(weight * divisor).astype(np.int64))
    summed = graph.add("Add", summed, np.rint((bias + 0.5) * divisor).astype(np.int64))
    scores = graph.add("Clip", graph.add("Div", summed, np.array(divisor)), np.array(-1 << 30), np.array(1 << 30))
    graph.layers.append((roots, graph.add("Cast", scores, to=TensorProto.INT32)))
    return graph.finish("S-CNN", len(bias))


def ensemble_graph(trait_slfns: list[Net], shape_slfn: Net) -> bytes:
    """Eqn. 25 for all the SLFNs at once: each one's scores in bits, side by side."""
    graph, hidden = _Graph(), []
    for name, nets in (("traits", trait_slfns), ("shapes", [shape_slfn])):
        firsts = [_fold(net) for net in nets]
        weight, bias = np.hstack([first.weight for first in firsts]), np.hstack([first.bias for first in firsts])
        layer = Layer(weight, bias, "logistic", np.ones(len(bias)))
        hidden.append(graph.hidden(graph.input(name, len(weight)), layer, np.ones(len(weight)), nets[0].mean, 1)[0])
    lasts = [net.layers[-1] for net in (*trait_slfns, shape_slfn)]
    weight, bias = block_diag(*(last.weight for last in lasts)), np.hstack([last.bias for last in lasts])
    graph.scores(graph.add("Concat", *hidden, axis=1), weight * np.log2(np.e) / 255, bias * np.log2(np.e))
    return graph.finish("SLFN ensemble", len(bias))

"""Holds each layer of an ONNX graph to the float weights, from the input that the graph itself gave it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import onnx
from onnx.utils import Extractor

from cactus_edge.errors import CactusError
from cactus_edge.network import Network
from cactus_edge.state import Array
from cactus_export.graphs import (
    DIGIT,
    LARGEST_DIVISOR,
    LOGISTIC_REACH,
    LOGISTIC_STEPS,
    ROOT_LIMIT,
    ROOT_STEPS,
    SCORE_UNITS,
)
from cactus_export.weights import Net, Weights
from cactus_sim.conformance.findings import Findings
from cactus_sim.reference import what
from cactus_sim.reference.naming import NATS

MOST_PROBES = 1024


@dataclass
class Affine:
    """A layer of the reference, from uint8 inputs to sums in the graph's units."""

    sums: Callable[[Array], Array]
    usual: Array
    """The input at which the bias makes up for rounded weights."""
    largest: int
    """Of a weight, in the graph."""
    slopes: Callable[[], Array] | None = None
    """(input, unit). A wide layer gives them, since finding them from `sums` takes a row for each input."""

    top, bits = 255, 31
    """Of an input, and of a sum."""

    @cached_property
    def divisor(self) -> Array:
        """The format: each unit's weights are whole multiples of one over this."""
        width, origin = len(self.usual), self.sums(np.zeros((1, len(self.usual))))
        blocks = (np.eye(min(MOST_PROBES, width - at), width, at) for at in range(0, width, MOST_PROBES))
        slopes = abs(self.slopes() if self.slopes else np.vstack([self.sums(block) - origin for block in blocks]))
        finest = self.largest / np.maximum(slopes.max(0), 1e-9)
        safest = (2**31 - 255 * width) / (255 * slopes.sum(0, float) + abs(origin[0]) + 1)
        return np.floor(np.minimum(finest, safest) * (1 - 1e-6) - 1e-3).clip(1, LARGEST_DIVISOR)

    def bound(self, rows: Array, exact: Array) -> Array:
        """Half a step for each weight and for the bias, and a division that cuts negative sums towards zero."""
        return (abs(rows - self.usual).sum(1, keepdims=True) + 1) / 2 / self.divisor + 0.51 + (exact < 0)

    def probes(self) -> Array:
        """Rows that are usual but for one input, so that each weight is seen alone."""
        rows = np.tile(np.rint(self.usual), (min(len(self.usual), MOST_PROBES), 1))
        for at, value in enumerate(self.usual):
            rows[at % len(rows), at] = 255 * (value < 128)
        return rows.astype(np.uint8)


class Squares(Affine):
    """The published S-CNN's output layer. It squares its inputs, and sums in 64 bits."""

    top, bits = ROOT_LIMIT, 63

    @cached_property
    def divisor(self) -> Array:
        """The largest sum fills 61 bits, and is at most this."""
        assert self.slopes
        origin = abs(self.sums(self.usual[None])[0])
        return np.array(2.0**60 / ((abs(self.slopes()).sum(0) * ROOT_LIMIT**2 + origin).max() + 1))

    def bound(self, rows: Array, exact: Array) -> Array:
        return super().bound(rows.astype(float) ** 2, exact)

    def probes(self) -> Array:
        return (super().probes() > 0).astype(np.int32) * ROOT_STEPS


Feed = Callable[[list[Array], list[Array]], Array]
"""A layer's input, from the graph's inputs and the sums of the layers before."""


def _scnn_layers(net: Net, classes: int) -> list[tuple[Affine, Feed]]:
    steps = [np.maximum(layer.ceiling.astype(float), 1e-3) / 255 for layer in net.layers[:-1]]
    steps.append(np.where(np.arange(len(net.layers[-1].bias)) <= classes, NATS, 1) / SCORE_UNITS)

    def sums(at: int, rows: Array) -> Array:
        return what.layer_sums(net, at, rows * np.resize(steps[at - 1], rows.shape[1]) if at else rows) / steps[at]

    def feed(at: int, inputs: list[Array], before: list[Array]) -> Array:
        return what.windows(before[-1].clip(0, 255) if at else inputs[0], len(inputs[0]), net.layers[at])

    layers: list[tuple[Affine, Feed]] = []
    for at, layer in enumerate(net.layers):
        largest = DIGIT * (2 * DIGIT + 1) if layer is net.layers[-1] else DIGIT
        usual = np.zeros(len(layer.weight)) if at else net.mean
        layers.append((Affine(partial(sums, at), usual, largest), partial(feed, at)))
    return layers


def _first_slopes(nets: list[Net], scale: Array | float) -> Array:
    return np.hstack([net.layers[0].weight / net.spread[:, None] for net in nets]) * scale


def _squared_layers(net: Net) -> list[tuple[Affine, Feed]]:
    step, units = np.sqrt(np.maximum(net.layers[0].ceiling, 1e-6), dtype=float) / ROOT_STEPS, SCORE_UNITS / NATS
    hidden = Affine(
        lambda rows: what.layer_sums(net, 0, rows) / step,
        net.mean,
        DIGIT * (2 * DIGIT + 1),
        partial(_first_slopes, [net], 1 / step),
    )
    output = Squares(
        lambda rows: what.layer_sums(net, 1, (rows * step) ** 2) * units,
        np.zeros(len(step)),
        0,
        lambda: net.layers[1].weight * step[:, None] ** 2 * units,
    )
    return [(hidden, lambda inputs, _: inputs[0]), (output, lambda _, before: before[0].clip(-ROOT_LIMIT, ROOT_LIMIT))]


def _ensemble_layers(weights: Weights) -> list[tuple[Affine, Feed]]:
    nets, reach = [*weights.trait_slfns, weights.shape_slfn], LOGISTIC_STEPS * LOGISTIC_REACH
    ends = np.cumsum([len(net.layers[0].bias) for net in nets])

    def hidden(members: list[Net], rows: Array) -> Array:
        return np.hstack([what.layer_sums(net, 0, rows) for net in members]) * LOGISTIC_STEPS + reach

    def scores(rows: Array) -> Array:
        parts = zip(nets, np.split(rows / 255, ends[:-1], axis=1), strict=True)
        return np.hstack([what.layer_sums(net, 1, part) for net, part in parts]) * SCORE_UNITS / NATS

    def activations(_: list[Array], before: list[Array]) -> Array:
        return 255 * what.ACTIVATIONS["logistic"]((np.hstack(before).clip(0, 2 * reach) - reach) / LOGISTIC_STEPS)

    return [
        (Affine(partial(hidden, nets[:-1]), nets[0].mean, DIGIT), lambda inputs, _: inputs[0]),
        (
            Affine(partial(hidden, nets[-1:]), nets[-1].mean, DIGIT, partial(_first_slopes, nets[-1:], LOGISTIC_STEPS)),
            lambda inputs, _: inputs[1],
        ),
        (Affine(scores, np.zeros(ends[-1]), DIGIT * (2 * DIGIT + 1)), activations),
    ]


class GraphCheck:
    def __init__(self, name: str, graph: bytes, layers: list[tuple[Affine, Feed]], findings: Findings) -> None:
        self.name, self.layers, self.findings = name, layers, findings
        model = onnx.shape_inference.infer_shapes(onnx.load_from_string(graph))
        names = {entry.key: entry.value for entry in model.metadata_props}.get("layers", "").split()
        known = {value.name for value in (*model.graph.input, *model.graph.value_info, *model.graph.output)}
        if len(names) != 2 * len(layers) or not known.issuperset(names):
            raise CactusError(f"the bundle's {name} does not have the layers of its float weights")
        cutter, inputs = Extractor(model), [entry.name for entry in model.graph.input]
        self._opened = Network(cutter.extract_model(inputs, names).SerializeToString())
        for at, (layer, _) in enumerate(layers):
            alone = Network(cutter.extract_model(names[2 * at :][:1], names[2 * at + 1 :][:1]).SerializeToString())
            self._compare(at, "a weight", layer.probes(), alone.run(layer.probes())[0])

    def _compare(self, at: int, name: str, rows: Array, sums: Array, places: list[str] | None = None) -> None:
        layer = self.layers[at][0]
        exact = layer.sums(rows.astype(float))
        error, bound = sums - exact, layer.bound(rows, exact)
        place = places[(abs(error) / bound).max(1).argmax() * len(places) // len(rows)] if places else ""
        self.findings.compare(self.name, f"{name} of layer {at + 1}", error, bound, place)

    def check(self, inputs: list[Array], scores: Array, places: list[str]) -> None:
        """`scores` is what the tracker's own session gave."""
        values = self._opened.run(*inputs)
        for at, (layer, feed) in enumerate(self.layers):
            rows, sums = values[2 * at : 2 * at + 2]
            self.findings.compare(
                self.name, f"the input of layer {at + 1}", rows - feed(inputs, values[1 : 2 * at : 2]), 0.5
            )
            self._compare(at, "a sum", rows, sums, places)
            self.findings.note_range(
                self.name,
                int((abs(rows) == layer.top).sum()) if at else 0,
                (abs(sums) * layer.divisor).max(),
                layer.bits,
            )
        self.findings.compare(self.name, "its scores", scores - values[-1], 0)


def graph_checks(weights: Weights, scnn: bytes, ensemble: bytes, findings: Findings) -> tuple[GraphCheck, GraphCheck]:
    layers = (
        _squared_layers(weights.scnn) if weights.parameters.paper else _scnn_layers(weights.scnn, len(weights.labels))
    )
    return (
        GraphCheck("S-CNN", scnn, layers, findings),
        GraphCheck("SLFN ensemble", ensemble, _ensemble_layers(weights), findings),
    )

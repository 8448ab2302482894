"""Reads a bundle: one zip of a manifest, the integer filters and two ONNX graphs. Nothing in it is code."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cactus_edge.archive import TRACKING, unpacked
from cactus_edge.graph_rules import check_graph
from cactus_edge.manifest import FORMAT_VERSION, Manifest
from cactus_edge.model import Model
from cactus_edge.network import CPU, Network
from cactus_edge.parameters import Parameters
from cactus_edge.state import BOX_OUTPUTS, FILTERS, SLFNS, grid_cells, patch_inputs, trait_inputs
from cactus_edge.zips import Unsound

FILTER_BANK, SCNN, ENSEMBLE = "filters.int16", "scnn.onnx", "ensemble.onnx"
SELF_TEST = "self-test.rec"
BUILT_IN = Path(__file__).with_name("built-in.cactus")
MOST_WINDOW_CELLS = 1 << 21
"""Of all the SEFs together. It bounds the state, and the paper's sizes take half."""


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    model: Model
    graphs: tuple[Network, Network]
    self_test: bytes
    member_bytes: dict[str, int]


def read_bundle(path: str | Path, provider: str = CPU) -> Bundle:
    """Check a bundle whole, and load it on one of onnxruntime's providers. Raises `CactusError` if it is unsound."""
    names = FILTER_BANK, SCNN, ENSEMBLE, SELF_TEST
    with unpacked(Path(path), TRACKING, FORMAT_VERSION, Manifest, names) as (manifest, members):
        return load_bundle(manifest, members, provider)


class Widths(NamedTuple):
    """Of the graphs' inputs and outputs."""

    patch: int
    scores: int
    traits: int
    shape: int
    verdicts: int


def check_sizes(parameters: Parameters, filter_count: int, filter_side: int, classes: int) -> Widths:
    """The kernels trust the sizes that they are given, so each is checked against the others here."""
    _, shape, window = grid_cells(parameters)
    if (FILTERS + filter_count) % 16:
        raise Unsound("the number of filters must be 8, 24, 40 or 56")
    if parameters.sefs * window > MOST_WINDOW_CELLS:
        raise Unsound(f"its SEFs' windows have more than {MOST_WINDOW_CELLS:,} cells in all")
    own = patch_inputs(parameters, FILTERS + filter_count), classes + 1 + BOX_OUTPUTS, trait_inputs(classes)
    if parameters.paper:
        from cactus_edge.paper.state import network_widths

        own = network_widths(parameters, filter_count, filter_side, classes)
    return Widths(*own, shape, SLFNS * (classes + 1))


def load_bundle(manifest: Manifest, members: dict[str, bytes], provider: str = CPU) -> Bundle:
    parameters, count, side = manifest.parameters, manifest.filter_count, manifest.filter_side
    widths = check_sizes(parameters, count, side, len(manifest.labels))
    filters = np.frombuffer(members[FILTER_BANK], "<i2").reshape(count + parameters.paper, side, side)
    rows = max(parameters.sefs + parameters.glances * (not parameters.paper), 16)  # the self-test asks about 16
    if check_graph(members[SCNN], [widths.patch], rows) != widths.scores:
        raise Unsound("the S-CNN does not fit the labels")
    if check_graph(members[ENSEMBLE], [widths.traits, widths.shape], rows) != widths.verdicts:
        raise Unsound("the SLFN ensemble does not fit the labels")
    scnn, ensemble = Network(members[SCNN], provider), Network(members[ENSEMBLE], provider)
    model = Model(manifest.labels, parameters, filters, manifest.sizing.anchor_array(), scnn, ensemble)
    sizes = {name: len(content) for name, content in members.items()}
    return Bundle(manifest, model, (scnn, ensemble), members[SELF_TEST], sizes)

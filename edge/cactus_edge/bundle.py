"""Reads a bundle: one zip of a manifest, the integer filters and two ONNX graphs. Nothing in it is code."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cactus_edge.archive import TRACKING, unpacked
from cactus_edge.manifest import FORMAT_VERSION, Manifest
from cactus_edge.model import Model
from cactus_edge.network import CPU, Network
from cactus_edge.state import BOX_OUTPUTS, FILTERS, SLFNS, grid_cells, patch_inputs, trait_inputs

FILTER_BANK, SCNN, ENSEMBLE = "filters.int16", "scnn.onnx", "ensemble.onnx"
SELF_TEST = "self-test.rec"
BUILT_IN = Path(__file__).with_name("built-in.cactus")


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


def load_bundle(manifest: Manifest, members: dict[str, bytes], provider: str = CPU) -> Bundle:
    """The kernels trust the sizes that they are given, so each is checked against the others here."""
    parameters, classes = manifest.parameters, len(manifest.labels)
    count, side = manifest.filter_count, manifest.filter_side
    if (FILTERS + count) % 16:
        raise ValueError("the number of filters must be 8, 24, 40 or 56")
    patch, scores, traits = patch_inputs(parameters, FILTERS + count), classes + 1 + BOX_OUTPUTS, trait_inputs(classes)
    if parameters.paper:
        from cactus_edge.paper.state import network_widths

        patch, scores, traits = network_widths(parameters, count, side, classes)
    filters = np.frombuffer(members[FILTER_BANK], "<i2").reshape(count + parameters.paper, side, side)
    scnn, ensemble = Network(members[SCNN], provider), Network(members[ENSEMBLE], provider)
    if scnn.outputs(patch) != scores:
        raise ValueError("the S-CNN does not fit the labels")
    if ensemble.outputs(traits, grid_cells(parameters)[1]) != SLFNS * (classes + 1):
        raise ValueError("the SLFN ensemble does not fit the labels")
    model = Model(manifest.labels, parameters, filters, manifest.sizing.anchor_array(), scnn, ensemble)
    sizes = {name: len(content) for name, content in members.items()}
    return Bundle(manifest, model, (scnn, ensemble), members[SELF_TEST], sizes)

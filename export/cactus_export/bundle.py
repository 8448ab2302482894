"""Writes a bundle from float weights."""

import hashlib
import zipfile
from collections.abc import Callable
from pathlib import Path

import msgspec

from cactus_edge.archive import MANIFEST, checksums
from cactus_edge.bundle import ENSEMBLE, FILTER_BANK, SCNN, SELF_TEST, Bundle, load_bundle, read_bundle
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic
from cactus_edge.manifest import FORMAT_VERSION, Manifest
from cactus_edge.self_test import run_self_test
from cactus_export.filters import fold_filters, paper_filters
from cactus_export.graphs import ensemble_graph, scnn_graph, squared_graph
from cactus_export.self_test import make_self_test
from cactus_export.weights import Weights, load_weights


def write_zip(path: Path, members: dict[str, bytes]) -> None:
    """With no dates, so that the same members give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def export_bundle(weights_file: Path, output: Path, check: Callable[[Bundle, Weights], None]) -> None:
    """The bundle appears only once the device's own reader, its self-test and `check` have accepted it."""
    weights = load_weights(weights_file)
    try:
        paper = weights.parameters.paper
        filters = (paper_filters if paper else fold_filters)(weights.whitening, weights.filters, weights.gain)
        members = {
            FILTER_BANK: filters.astype("<i2").tobytes(),
            SCNN: squared_graph(weights.scnn) if paper else scnn_graph(weights.scnn, len(weights.labels)),
            ENSEMBLE: ensemble_graph(weights.trait_slfns, weights.shape_slfn),
        }
    except (ValueError, IndexError, OverflowError) as error:
        raise CactusError(f"{weights_file}: cannot be exported: {error}") from error
    manifest = Manifest(
        format_version=FORMAT_VERSION,
        labels=weights.labels,
        parameters=weights.parameters,
        sizing=weights.sizing,
        filter_count=len(weights.filters),
        filter_side=filters.shape[1],
        origin=weights.origin,
        weights_sha256=hashlib.sha256(weights_file.read_bytes()).hexdigest(),
        sha256={},
    )
    members[SELF_TEST] = make_self_test(load_bundle(manifest, {**members, SELF_TEST: b""}))
    manifest.sha256.update(checksums(members))
    with atomic(output) as temporary:
        write_zip(temporary, {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **members})
        bundle = read_bundle(temporary)
        run_self_test(bundle)
        check(bundle, weights)

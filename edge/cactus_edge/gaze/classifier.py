"""A gaze bundle: AdaBoost on region properties, as an ONNX graph. Nothing in it is code."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from cactus_edge.archive import GAZE, unpacked
from cactus_edge.gaze.forest_rules import check_forest
from cactus_edge.gaze.kernels.layout import BOX, Array
from cactus_edge.gaze.kernels.regions import PROPERTIES, SCRATCH_SHAPE, describe, foveate, gather_patches
from cactus_edge.kernels.fixed import ONE
from cactus_edge.manifest import Label
from cactus_edge.network import open_session

FORMAT_VERSION = 1
GRAPH, SELF_TEST = "adaboost.onnx", "self-test.float32"
INPUT, OUTPUT = "properties", "probabilities"
MOST_PROBES = 4096
LEAST_AGREEMENT = 0.99
"""Of the graph's opinions with scikit-learn's, in each class."""
SAME_OPINION = 0.005
"""float32 rounds each of 200 votes by 2**-24; the sharpness, at most 200 times a tree's weight, magnifies that."""


class GazeManifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    kind: Literal["gaze"]
    format_version: int
    labels: tuple[Label]
    foveated: bool
    sharpness: Annotated[float, Meta(gt=0, le=1e6)]
    """Log odds for each unit of the graph's output above one half."""
    origin: dict[str, str | int]
    """How it was trained, for people to read."""
    sha256: dict[str, str]


def region_properties(patches: Array, foveated: bool) -> Array:
    """float32 (n, 16) from uint8 (n, 20, 20)."""
    patches = np.array(patches, np.uint8, order="C").reshape(-1, BOX, BOX)
    if foveated:
        foveate(patches)
    properties = np.empty((len(patches), len(PROPERTIES)), np.float32)
    describe(patches, np.empty(SCRATCH_SHAPE, np.int64), properties)
    return properties


def gazed_patches(minds: Array, count: int) -> Array:
    patches = np.empty((count, BOX, BOX), np.uint8)
    gather_patches(minds, patches)
    return patches


class Classifier:
    """Says how like its class a patch is. Raises `CactusError` for a bundle that is unsound or fails its self-test."""

    def __init__(self, path: str | Path) -> None:
        with unpacked(Path(path), GAZE, FORMAT_VERSION, GazeManifest, (GRAPH, SELF_TEST)) as (manifest, members):
            self.manifest: GazeManifest = manifest
            check_forest(members[GRAPH], len(PROPERTIES))
            self._session = open_session(members[GRAPH])
            self.self_test = np.frombuffer(members[SELF_TEST], "<f4").reshape(-1, len(PROPERTIES) + 1)
            """Rows of properties, each followed by the probability that scikit-learn gave it."""
            if not 0 < len(self.self_test) <= MOST_PROBES or not np.isfinite(self.self_test).all():
                raise ValueError(f"its self-test is not 1 to {MOST_PROBES:,} rows of numbers")
            try:
                agreed = min(self.agreement())
            except Exception as error:  # onnxruntime's errors have no narrower base
                raise ValueError("its graph does not fit the region properties") from error
            if agreed < LEAST_AGREEMENT:
                raise ValueError(f"its graph gives only {agreed:.0%} of its self-test's answers")

    def probabilities(self, properties: Array) -> Array:
        votes = self._session.run([OUTPUT], {INPUT: properties})[0].reshape(len(properties), 2)[:, 1]
        return 0.5 + 0.5 * np.tanh((votes.astype(float) - 0.5) * (self.manifest.sharpness / 2))

    def opinions(self, minds: Array, count: int) -> Array:
        """Q12, for the first gazes of a mind's eye."""
        properties = region_properties(gazed_patches(minds, count), self.manifest.foveated)
        return np.rint(self.probabilities(properties) * ONE).astype(np.int64)

    def agreement(self) -> list[float]:
        """The share of the self-test's answers that the graph repeats: those against the class, and those for it."""
        expected = self.self_test[:, -1]
        same = np.abs(self.probabilities(self.self_test[:, :-1].copy()) - expected) <= SAME_OPINION
        return [float(same[side].mean()) for side in (expected <= 0.5, expected > 0.5) if side.any()]

"""Writes a gaze bundle from scikit-learn's AdaBoost."""

import copy
from pathlib import Path

import msgspec
import numpy as np
from scipy.special import expit
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

from cactus_edge.archive import MANIFEST, checksums
from cactus_edge.files import atomic
from cactus_edge.gaze.classifier import FORMAT_VERSION, GRAPH, INPUT, SELF_TEST, Classifier, GazeManifest
from cactus_export.bundle import write_zip
from cactus_export.graphs import IR_VERSION, OPSET

PROBES = 256
"""Rows of each class in the self-test."""


def log_odds(boosted: AdaBoostClassifier, properties: np.ndarray) -> np.ndarray:
    """The weighted vote, which scikit-learn divides by half the sum of the weights."""
    return boosted.decision_function(properties) * boosted.estimator_weights_.sum() / 2


def _as_forest(boosted: AdaBoostClassifier) -> tuple[RandomForestClassifier, float]:
    """The same trees with their weights in their leaves, and the log odds for each unit of their mean above a half.

    skl2onnx gives AdaBoost a subgraph for each tree, and a forest one operator, which is far quicker to run.
    """
    forest = RandomForestClassifier(len(boosted.estimators_))
    forest.estimators_, heaviest = copy.deepcopy(boosted.estimators_), boosted.estimator_weights_.max()
    forest.classes_, forest.n_classes_, forest.n_outputs_ = np.arange(2), 2, 1
    for tree, weight in zip(forest.estimators_, boosted.estimator_weights_, strict=False):  # boosting may stop early
        leaves = tree.tree_.value[:, 0]
        lean = (leaves.argmax(1) - 0.5) * weight / heaviest
        leaves[:] = np.column_stack([0.5 - lean, 0.5 + lean])
    return forest, float(2 * len(forest.estimators_) * heaviest)


def export_gaze_bundle(
    boosted: AdaBoostClassifier,
    properties: np.ndarray,
    output: Path,
    *,
    label: str,
    foveated: bool,
    origin: dict[str, str | int],
) -> None:
    """The bundle appears only once the device's reader finds that it answers some `properties` as `boosted` does."""
    forest, sharpness = _as_forest(boosted)
    inputs = [(INPUT, FloatTensorType([None, properties.shape[1]]))]
    opsets = {"": OPSET, "ai.onnx.ml": 1}
    model = convert_sklearn(forest, "adaboost", inputs, target_opset=opsets, options={"zipmap": False})
    model.ir_version = IR_VERSION
    rows = np.column_stack([properties, expit(log_odds(boosted, properties))]).astype("<f4")
    probes = np.vstack([rows[rows[:, -1] <= 0.5][:PROBES], rows[rows[:, -1] > 0.5][:PROBES]])
    members = {GRAPH: model.SerializeToString(), SELF_TEST: probes.tobytes()}
    manifest = GazeManifest("gaze", FORMAT_VERSION, (label,), foveated, sharpness, origin, checksums(members))
    with atomic(output) as temporary:
        write_zip(temporary, {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **members})
        Classifier(temporary)

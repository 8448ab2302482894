"""AdaBoost on a patch's region properties (the paper's section 2): the classifier that joins the tracking."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from cactus_edge.errors import CactusError
from cactus_edge.gaze.classifier import Classifier, region_properties
from cactus_export.gaze import export_gaze_bundle
from cactus_training.gaze.examples import Patches

ROUNDS = 200
"""As published."""
DEPTH, TRIED = 4, 4
"""Of each round's tree, which the paper leaves open: its depth, and the properties that a split may choose from."""


class Marks(NamedTuple):
    accuracy: float
    recall: float

    def __str__(self) -> str:
        return f"{self.accuracy:.1%} right, recall {self.recall:.1%}"


def mark(said: np.ndarray, truth: np.ndarray) -> Marks:
    return Marks(float((said == truth).mean()), float(said[truth].mean()))


def train_gaze_bundle(
    train: Patches, test: Patches, output: Path, *, label: str, foveated: bool, seed: int, source: str
) -> Marks:
    """Boost, export, and mark the exported graph on `test`."""
    if train.labels.all() or not train.labels.any() or not test.labels.any():
        raise CactusError(f"{source}: has no examples of {label}, or nothing else")
    properties, unseen = (region_properties(patches.pixels, foveated) for patches in (train, test))
    if not np.ptp(properties, axis=0).any():
        raise CactusError(f"{source}: every patch looks the same, so there is nothing to learn")
    boosted = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=DEPTH, max_features=TRIED), n_estimators=ROUNDS, random_state=seed % 2**32
    )
    boosted.fit(properties, train.labels.astype(int))
    origin: dict[str, str | int] = {"from": source, "patches": len(properties), "rounds": len(boosted), "seed": seed}
    export_gaze_bundle(boosted, unseen, output, label=label, foveated=foveated, origin=origin)
    return mark(Classifier(output).probabilities(unseen) > 0.5, test.labels)

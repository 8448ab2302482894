"""The paper's three classifiers (its section 2). AdaBoost joins the tracking; KNN and the SVM are its baselines."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cactus_edge.errors import CactusError
from cactus_edge.gaze.classifier import Classifier, region_properties
from cactus_edge.gaze.kernels.regions import foveate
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


def pixel_rows(patches: np.ndarray, foveated: bool, centred: bool = False) -> np.ndarray:
    """What KNN and the SVM take. Centring rolls each patch, as published, until its centroid is in the middle."""
    count, side = patches.shape[:2]
    if centred:
        steps, mass = np.arange(side), np.maximum(patches.sum((1, 2)), 1)
        rows, columns = (
            (steps + np.rint(patches.sum(axis) @ steps / mass - (side - 1) / 2).astype(int)[:, None]) % side
            for axis in (2, 1)
        )
        patches = patches[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]
    patches = patches.copy()
    if foveated:
        foveate(patches)
    return patches.reshape(count, -1).astype(np.float32) / 255


def nearest_digits(known: np.ndarray, digits: np.ndarray, asked: np.ndarray, counts: tuple[int, ...]) -> np.ndarray:
    """The majority among each count of neighbours, as (count, row). The nearer neighbours break a tie."""
    nearest = digits[NearestNeighbors(n_neighbors=max(counts)).fit(known).kneighbors(asked, return_distance=False)]
    votes = np.eye(10)[nearest] * (1 + 0.5 ** np.arange(2, max(counts) + 2))[:, None]
    return np.array([votes[:, :count].sum(1).argmax(1) for count in counts])


def mark_svm(train: Patches, test: Patches, foveated: bool) -> Marks:
    machine = SVC(C=10).fit(pixel_rows(train.pixels, foveated), train.labels)
    return mark(machine.predict(pixel_rows(test.pixels, foveated)), test.labels)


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

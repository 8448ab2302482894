"""The two classifiers that the paper compares AdaBoost with (its section 2): nearest neighbours, and an SVM."""

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from cactus_edge.gaze.kernels.regions import foveate
from cactus_training.gaze.classifiers import Marks, mark
from cactus_training.gaze.examples import Patches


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

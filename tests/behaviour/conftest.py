import numpy as np
import pytest

from cactus_training.scores.overlap import upright_iou


@pytest.fixture(scope="session")
def on_objects():
    """For each found box, whether it overlaps a true one of its frame."""

    def check(truth, found):
        best = [
            upright_iou(truth.xyxy[truth.frame == n], box).max(initial=0)
            for n, box in zip(found.frame, found.xyxy, strict=True)
        ]
        return np.array(best) > 0.2

    return check

import cv2
import numpy as np
import pytest

from cactus_training.scores.overlap import oriented_iou, upright_iou


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        ([0, 0, 8, 2, 0], 1),
        ([0, 0, 2, 8, 90], 1),
        ([0, 0, 8, 2, 90], 4 / 28),
        ([4, 0, 8, 2, 0], 8 / 24),
        ([8, 0, 8, 2, 0], 0),
        ([0, 0, 1, 1, 45], 1 / 16),
        ([0, 0, 20, 20, 30], 16 / 400),
        ([0, 0, 0, 0, 0], 0),
    ],
)
def test_oriented_overlaps_worked_by_hand(other, expected):
    a, b = np.array([0.0, 0, 8, 2, 0]), np.array(other, float)
    assert [oriented_iou(a, b), oriented_iou(b, a)] == pytest.approx([expected, expected])


def test_oriented_overlaps_agree_with_opencv():
    a, b = np.random.default_rng(0).uniform([0, 0, 5, 2, -90], [30, 30, 40, 20, 90], (2, 15, 5))
    expected = np.zeros((15, 15))
    for i, j in np.ndindex(expected.shape):
        first, second = (cv2.boxPoints((box[:2], box[2:4], box[4])) for box in (a[i], b[j]))
        area = cv2.intersectConvexConvex(first, second)[0]
        expected[i, j] = area / (a[i, 2:4].prod() + b[j, 2:4].prod() - area)
    assert 50 < np.count_nonzero(expected) < expected.size
    assert oriented_iou(a[:, None], b[None]) == pytest.approx(expected, abs=1e-4)


def test_upright_overlaps():
    others = np.array([[5.0, 0, 15, 10], [20, 20, 30, 30], [3, 3, 3, 3]])
    assert upright_iou(np.array([0.0, 0, 10, 10]), others) == pytest.approx([1 / 3, 0, 0])

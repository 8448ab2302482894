import numpy as np

from cactus_training.trails import complete, gather


def walker(frames):
    return np.array([100, 50, 120, 100]) + np.outer(frames, [3, 0, 3, 0])


def test_short_gaps_are_filled_and_long_ones_and_the_fringes_are_doubted():
    frames = np.r_[20:30, 34:50, 70:80]
    rows = complete(7, frames, walker(frames), 10, range(15, 1000))
    assert rows["frame"].tolist() == list(range(15, 90)) and set(rows["id"]) == {7}
    assert rows["frame"][rows["sure"]].tolist() == [*range(20, 50), *range(70, 80)]
    assert abs(rows["xyxy"] - walker(rows["frame"]))[:-5].max() < 0.01


def test_a_box_that_takes_in_a_neighbour_is_replaced():
    frames = np.arange(1, 41)
    boxes = walker(frames)
    boxes[20:23, 2] += 25
    rows = complete(1, frames, boxes, 10, range(1, 41))
    assert rows["sure"].all() and abs(rows["xyxy"] - walker(frames)).max() < 0.01


def test_one_sighting_is_enough_and_boxes_stop_at_the_edge():
    rows = gather([complete(1, np.array([5]), np.array([[-4, 2, 9, 30]]), 2, range(1, 99))], (64, 20))
    assert rows["sure"].tolist() == [False, False, True, False, False]
    assert np.allclose(rows["xyxy"], [0, 2, 9, 20])

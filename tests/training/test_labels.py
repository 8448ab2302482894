import numpy as np

from cactus_edge.tracks import Tracks
from cactus_training.labels import Boxes


def tracks(*ids):
    ids = np.array(ids, np.int64)
    ones = np.ones(len(ids))
    return Tracks(
        xyxy=np.outer(ids, [1.0, 1, 2, 2]),
        tracker_id=ids,
        class_id=ids % 2,
        confidence=ones,
        oriented=np.outer(ids, np.ones(5)),
        velocity=np.zeros((len(ids), 2)),
        seen=ones > 0,
    )


def run():
    return Boxes.from_tracks(enumerate([tracks(1, 2), tracks(), tracks(3)], 1), ["car", "Person"])


def test_tracks_become_one_row_each():
    boxes = run()
    assert boxes.frame.tolist() == [1, 1, 3]
    assert boxes.frame.dtype == np.int64
    assert boxes.id.tolist() == [1, 2, 3]
    assert boxes.xyxy[2].tolist() == [3, 3, 6, 6]
    assert boxes.labels == ("car", "Person")


def test_a_run_of_no_frames_keeps_its_shapes():
    boxes = Boxes.from_tracks([], ["car"])
    assert (len(boxes), boxes.xyxy.shape, boxes.oriented.shape) == (0, (0, 4), (0, 5))


def test_selections_keep_rows_together():
    assert run().within(range(2, 10**18)).oriented.tolist() == [[3] * 5]
    assert run().within(range(1, 3)).id.tolist() == [1, 2]
    assert run().named("person").id.tolist() == [1, 3]
    assert len(run().named("bus")) == 0

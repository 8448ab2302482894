import numpy as np
import pytest

from cactus_training.clips import load_labels
from cactus_training.formats.coverage import infer_labelled
from cactus_training.labels import Boxes

ALL = list(range(1, 1001))


def crossing(first, last=None, identity=1):
    """A 10-pixel object that crosses a 100-pixel picture in 91 frames, unless its labels stop at `last`."""
    return [(frame, identity, frame - first) for frame in range(first, (last or first + 90) + 1)]


def labelled(rows):
    frame, ids, left = np.array(rows).T
    xyxy = np.column_stack([left, 0 * left + 45, left + 10, 0 * left + 55]).astype(float)
    return infer_labelled(Boxes(frame=frame, id=ids, xyxy=xyxy, class_id=0 * ids), range(1, 1001), (100, 100)).tolist()


def test_a_scene_is_empty_while_objects_come_and_go_by_its_edges():
    assert labelled(crossing(200) + crossing(600, identity=2)) == ALL


def test_a_crowd_may_arrive_together_only_at_the_edge():
    assert labelled([row for n in range(3) for row in crossing(200, identity=n)]) == ALL
    assert labelled([row for n in range(3) for row in crossing(200, identity=n)[5:]]) == ALL[204:]


def test_a_short_gap_is_empty():
    assert labelled([row for row in crossing(1) if not 40 < row[0] < 45]) == ALL


@pytest.mark.parametrize("frames", [range(1, 1001, 20), [7], [3, 90, 91, 400, 720]])
def test_single_frames_are_all_that_is_labelled(frames):
    assert labelled([(frame, -1, 0) for frame in frames]) == list(frames)


def test_labels_that_stop_in_mid_picture_leave_the_rest_unknown():
    assert labelled(crossing(100) + crossing(350, 400, 2)) == list(range(1, 401))


def test_bursts_of_labels():
    frames = [frame for start in (100, 300) for frame in range(start, start + 5)]
    assert labelled([(frame, 1, 45) for frame in frames]) == frames


def test_a_busy_scene_does_not_fall_still_for_good():
    assert labelled([row for n in range(8) for row in crossing(1 + 20 * n, identity=n)]) == list(range(1, 232))


@pytest.mark.parametrize(("text", "expected"), [("1-\n", None), ("2-4, 9 # checked\n29-\n", [2, 3, 4, 9, 29, 30])])
def test_a_list_of_frames_overrules_the_guess(tmp_path, text, expected):
    (tmp_path / "gt.txt").write_text("2,-1,0,0,5,5\n")
    (tmp_path / "labelled.txt").write_text(text)
    frames = load_labels(tmp_path, last_frame=30).labelled
    assert (None if frames is None else frames.tolist()) == expected

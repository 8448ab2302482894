import json
from dataclasses import replace

import numpy as np
import pytest

from cactus_training.box_files import read_tracks
from cactus_training.clips import load_labels
from cactus_training.labels import Boxes
from cactus_training.scores import matching, score, score_clips


def squares(*rows, labels=("car",)):
    """Boxes 12 px square, from rows of frame, id, left and, optionally, class."""
    frame, ids, left, class_id = np.array([(*row, 0)[:4] for row in rows], np.int64).reshape(-1, 4).T
    xyxy = np.outer(left, [1.0, 0, 1, 0]) + np.array([0, 0, 12, 12])
    return Boxes(frame=frame, id=ids, xyxy=xyxy, class_id=class_id, labels=labels)


def pick(scores, *keys):
    return [scores[key] for key in keys]


WALK = squares(*((frame, 1, 0) for frame in (1, 2, 3, 4)))


def test_a_change_of_id_half_way():
    scores = score(WALK, squares((1, 5, 0), (2, 5, 0), (3, 6, 0), (4, 6, 0)))
    assert pick(scores, "NMOTDA", "MOTA", "IDF1", "HOTA", "id_switches") == pytest.approx([1, 0.75, 0.5, 0.5**0.5, 1])


def test_a_match_lasts_although_a_closer_box_appears():
    scores = score(WALK, squares((1, 5, 2), (2, 5, 2), (2, 6, 0), (3, 5, 2), (4, 5, 2)))
    assert pick(scores, "id_switches", "false_positives", "MOTA", "precision") == [0, 1, 0.75, 0.8]


def test_a_switch_is_remembered_across_a_gap():
    assert score(WALK, squares((1, 5, 0), (4, 6, 0)))["id_switches"] == 1


@pytest.mark.parametrize(("shift", "nmotda", "mota"), [(4, 1, 1), (5, 1, -1), (8, 1, -1), (9, -1, -1)])
def test_an_overlap_on_the_threshold_counts(shift, nmotda, mota):
    assert pick(score(squares((1, 1, 0)), squares((1, 1, shift))), "NMOTDA", "MOTA") == [nmotda, mota]


def test_detection_takes_the_most_matches_not_the_best_one():
    assert score(squares((1, 1, 0), (1, 2, 8)), squares((1, 1, 0), (1, 2, -8)))["NMOTDA"] == 1


def test_nothing_found_scores_zero():
    assert pick(score(WALK, squares()), "NMOTDA", "MOTA", "IDF1", "HOTA", "misses") == [0, 0, 0, 0, 4]


def test_scores_that_cannot_be_had_are_none():
    assert pick(score(squares(), WALK), "NMOTDA", "MOTA", "false_positives") == [None, None, 4]
    assert pick(score(WALK, squares((1, -1, 0))), "NMOTDA", "MOTA", "IDF1", "HOTA") == [0.25, None, None, None]


def test_huge_frame_numbers_and_ids_size_no_array():
    far = squares((1, 1, 0), (10**15, 10**15, 0))
    assert pick(score(far, far), "NMOTDA", "MOTA", "IDF1", "HOTA") == [1, 1, 1, 1]


def test_clips_are_weighted_by_their_true_boxes():
    scores = score_clips([("a", WALK, WALK), ("b", squares((1, 1, 0)), squares())])
    assert [clip["NMOTDA"] for clip in scores["clips"]] == [1, 0]
    assert pick(scores, "WNMOTDA", "NMOTDA") == [0.8, 0.8]


def test_classes_are_matched_by_name_and_false_boxes_count_in_every_clip():
    truth = squares((1, 1, 0, 0), (1, 2, 50, 1), labels=("car", "person", "tram"))
    found = squares((1, 1, 0, 1), (1, 2, 50, 0), (1, 3, 99, 2), labels=("Person", "CAR", "bus"))
    person_taken_for_car = ("b", squares((1, 1, 0), labels=("person",)), squares((1, 1, 0)))
    classes = score_clips([("a", truth, found), person_taken_for_car])["classes"]
    assert {name: row["NMOTDA"] for name, row in classes.items()} == {"car": 0, "person": 0.5, "bus": None}


def test_the_oriented_score_uses_the_oriented_box():
    found = replace(WALK, oriented=np.array([[6.0, 6, 12, 12, 45]] * 3 + [[6, 6, 12, 1, 45]]))
    scores = score_clips([("a", WALK, found)])
    assert pick(scores, "NMOTDA", "oriented_NMOTDA") == [1, 0.5]
    assert scores["classes"]["car"]["oriented_NMOTDA"] == 0.5
    assert score_clips([("a", WALK, found), ("b", WALK, WALK)])["oriented_NMOTDA"] is None


def test_agrees_with_trackeval_in_any_row_order(shared):
    folder = shared / "data/formats/metrics"
    expected = json.loads((folder / "expected.json").read_text())["TrackEval (PyPI trackeval 1.3.0)"]
    clips = []
    for name in ("TUD-Campus", "TUD-Stadtmitte"):
        found = read_tracks(folder / name / "test.txt")
        shuffled = found.select(np.random.default_rng(0).permutation(len(found)))
        clips.append((name, load_labels(folder / name)[0], shuffled))
    together = score_clips(clips)
    results = {name: score(truth, found) for name, truth, found in clips} | {"COMBINED_SEQ": together}
    for name, scores in results.items():
        reference = pick(expected[name], "MOTA", "IDF1", "HOTA", "IDSW")
        assert pick(scores, "MOTA", "IDF1", "HOTA", "id_switches") == pytest.approx(reference, abs=1e-7)


def test_a_large_group_is_matched_as_well_as_a_small_one(monkeypatch):
    rng = np.random.default_rng(0)
    rows, columns = np.nonzero(rng.random((60, 50)) < 0.05)
    weights = rng.integers(1, 30, len(rows)).astype(float)
    best = weights[matching.assign(rows, columns, weights)].sum()
    monkeypatch.setattr(matching, "LARGEST_TABLE", 0)
    chosen = matching.assign(rows, columns, weights)
    assert weights[chosen].sum() == best
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == chosen.sum()

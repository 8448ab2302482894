from dataclasses import replace

import numpy as np
import pytest

from cactus_edge.bundle import read_bundle
from cactus_sim.scenes import street, write_clip
from cactus_training.clips import load_clip
from cactus_training.excerpts import labelled_runs
from cactus_training.footage import IGNORED, Reel, Still, load_reels
from cactus_training.gaps import filled_in, with_ids
from cactus_training.rehearsal import UNMATCHED, Found, judge
from cactus_training.report import count_tracks
from cactus_training.train import read_footage
from cactus_training.trials import thinned


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return load_clip(write_clip(street(2, 8), tmp_path_factory.mktemp("street")))


@pytest.mark.parametrize(
    ("keys", "frames", "runs"),
    [
        (range(1, 41), None, [range(1, 41)]),
        ([100, 120, 500], None, [range(70, 151), range(470, 531)]),
        ([100, 120, 500], range(90, 130), [range(90, 130)]),
        ([*range(80, 99), 100], None, [range(70, 131)]),
        ([100], range(1, 50), []),
    ],
)
def test_only_labelled_frames_and_the_surroundings_of_lone_ones_are_read(clip, keys, frames, runs):
    assert labelled_runs(replace(clip, labelled=np.array(keys)), frames, 10) == runs


def test_an_unlabelled_frame_is_not_an_empty_one(clip):
    (reel,), _, _ = read_footage([thinned(clip, [20, 40])], None)
    assert [still.number for still in reel.stills if still.labelled] == [20, 40]
    assert len(reel.stills) == 40 + 3 * 15


def test_boxes_with_no_id_follow_their_objects():
    def still(at):
        boxes = np.array([(10 + 4 * at, 20, 8, 8), (90 - 4 * at, 50, 8, 8), (50, 90, 8, 8)], float)
        return Still(None, at * 100_000, boxes[:: (-1) ** at], np.zeros(3, int), np.array([-1, -1, 7])[:: (-1) ** at])

    stills = with_ids(Reel([still(at) for at in range(9)], 100_000)).stills
    assert {tuple(each.ids[:: (-1) ** at]) for at, each in enumerate(stills)} == {(8, 9, 7)}


def test_objects_with_no_id_in_different_reels_count_apart():
    lone = Still(None, 0, np.array([(10.0, 20, 8, 8)]), np.zeros(1, int), np.array([-1]))
    reels = [Reel([lone._replace(number=first + at) for at in range(3)], 100_000, "yard") for first in (1, 200, 400)]
    assert count_tracks(list(map(with_ids, reels)), ["fox"]) == {"fox": 3}


def test_the_frames_between_labelled_ones_get_the_right_boxes(clip, street_bundle):
    bundle = read_bundle(street_bundle)
    sparse = thinned(clip, list(range(10, 120, 20)))
    (whole,), (gappy,) = (
        load_reels(each, None, bundle.manifest.labels, bundle.manifest.sizing.canvas_pixels, iter([range(1, 121)]))
        for each in (clip, sparse)
    )
    right = guessed = true = 0
    for truth, still in zip(whole.stills, filled_in(bundle.model, gappy).stills, strict=True):
        sure = still.classes != IGNORED
        matches, excused = judge(Found(still.boxes[sure], still.classes[sure], still.ids[sure]), truth)
        right += (truth.classes[matches] == still.classes[sure])[matches != UNMATCHED].sum()
        guessed, true = guessed + (~excused).sum(), true + (truth.classes != IGNORED).sum()
    assert right > 0.97 * guessed and right > 0.75 * true

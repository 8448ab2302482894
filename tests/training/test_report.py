import logging
import re
from dataclasses import replace

import numpy as np
import pytest

from cactus_edge.bundle import read_bundle
from cactus_sim.scenes import street, write_clip
from cactus_training import recipe, scnn, train
from cactus_training.clips import load_clip
from cactus_training.footage import IGNORED, load_reels
from cactus_training.holdout import hold_out, try_out


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return load_clip(write_clip(street(2, 6), tmp_path_factory.mktemp("street")))


@pytest.fixture(scope="module")
def model_and_reels(clip, street_bundle):
    bundle = read_bundle(street_bundle)
    return bundle.model, load_reels(
        clip, None, bundle.manifest.labels, bundle.manifest.sizing.canvas_pixels, iter([range(1, 91)])
    )


def test_the_end_of_a_clip_is_held_out_or_one_clip_in_five(model_and_reels):
    _, reels = model_and_reels
    held = [still.held for still in hold_out([reels])[0].stills]
    assert held == sorted(held) and 0.1 < np.mean(held) < 0.3
    assert [{still.held for still in reel.stills} for reel in hold_out([reels] * 10)] == ([{False}] * 4 + [{True}]) * 2


def test_the_only_clip_with_boxes_is_not_held_out_whole(model_and_reels):
    _, (reel,) = model_and_reels
    empty = replace(reel, stills=[still._replace(classes=still.classes[:0]) for still in reel.stills])
    marked = hold_out([[empty]] * 9 + [[reel]])
    assert {still.held for still in marked[-1].stills} == {False, True}


def test_a_trial_finds_misses_false_tracks_and_wrong_classes(model_and_reels):
    model, (reel,) = model_and_reels[0], hold_out([model_and_reels[1]])

    def tried(change):
        return try_out(model, [replace(reel, stills=[change(still) for still in reel.stills])])

    fair = tried(lambda still: still)
    assert fair.confusion.trace() > 0.8 * fair.confusion.sum()
    assert fair.confusion[:, -1].sum() == fair.scores["misses"]
    renamed = tried(lambda still: still._replace(classes=np.where(still.classes == IGNORED, IGNORED, 0)))
    assert renamed.confusion[0, 1:3].sum() > 0 and renamed.scores["NMOTDA"] == fair.scores["NMOTDA"]
    moved = tried(lambda still: still._replace(boxes=still.boxes + np.array([0, 2000, 0, 0])))
    assert moved.misses[0].frames == moved.false_tracks[0].frames == moved.frames
    assert tried(lambda still: still._replace(held=False)) is None


def test_training_on_few_labels_writes_a_report(clip, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(train, "Effort", lambda: recipe.Effort(frames=150, examples=3000, steps=300))
    seen, gradient = [], scnn.Learner._gradient

    def watched(learner, examples, rows, disturbance):
        seen.append(examples.held[rows].any())
        return gradient(learner, examples, rows, disturbance)

    monkeypatch.setattr(scnn.Learner, "_gradient", watched)
    keys = np.arange(5, 90, 7)
    truth = clip.truth.select(np.isin(clip.truth.frame, keys))
    truth = replace(truth, id=0 * truth.id - 1, labels=("<script>car", "person", "cyclist", "latecomer"))
    truth.class_id[-1] = 3
    sparse = replace(clip, truth=truth, labelled=keys, labeller="a detector")
    with caplog.at_level(logging.WARNING, "cactus_edge"):
        train.train_bundle([sparse], tmp_path / "site.cactus")
    last_round = 2 * 150
    assert not any(seen[:-last_round]) and any(seen[-last_round:])
    page = (tmp_path / "site.report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;car" in page and "<script" not in page
    assert "model-labelled" in page and "<h2>Confusion" in page and "13 labelled frames" in page
    assert "not to be trusted" in page and "not to be trusted" in caplog.text
    assert "'latecomer' is only in the held-out frames" in caplog.text
    sources = re.findall(r'(?:src|href)="(.*?)[:"]', page)
    assert len(sources) >= 8 and set(sources) == {"data"}

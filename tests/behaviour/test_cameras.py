"""What real cameras and real light do, on altered footage and on generated scenes."""

import logging
from functools import partial

import numpy as np
import pytest

from cactus_edge import Tracker
from cactus_edge.media.sources import open_source
from cactus_sim.scenes import alterations, street
from cactus_sim.scenes.alterations import Frame
from cactus_training.clips import load_clip
from cactus_training.scores import score
from cactus_training.trials import track_frames, track_scene

SCORED = range(401, 796)


def frames_of(video, frames=None):
    with open_source(video, frames) as source:
        yield from (Frame(frame.image, frame.seconds, frame.number) for frame in source)


@pytest.fixture(scope="module")
def run_pets(pets, pets_bundle):
    truth = load_clip(pets).truth

    def run(alter):
        numbers = []
        frames = (numbers.append(frame.number) or frame for frame in alter(frames_of(pets / "video.mp4")))
        found = track_frames(Tracker(pets_bundle, fps=7), frames)
        return truth.select(np.isin(truth.frame, numbers)).within(SCORED), found.within(SCORED)

    return run


@pytest.fixture(scope="module")
def unaltered(run_pets):
    return run_pets(iter)


FAULTS = {
    "shake": alterations.shake,
    "noise": alterations.add_noise,
    "dropped frames": alterations.drop_frames,
    "smaller": partial(alterations.resize, size=(480, 360)),
    "larger": partial(alterations.resize, size=(1280, 960)),
    "nudged before": alterations.nudge,
    "nudged meanwhile": partial(alterations.nudge, at=65),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_costs_little(fault, run_pets, unaltered):
    truth, found = run_pets(FAULTS[fault])
    if fault.startswith("nudged"):  # some people have left the picture
        truth, found = (boxes.select(boxes.xyxy[:, 2] < 0.95 * 768) for boxes in (truth, found))
    assert score(truth, found)["NMOTDA"] >= score(*unaltered)["NMOTDA"] - 0.05


CHANGES = {
    "darker": partial(alterations.change_light, gain=0.6),
    "brighter": partial(alterations.change_light, gain=1.4),
    "grey": alterations.switch_to_grey,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("bundle", ["trained", "built-in"])
def test_tracks_survive_a_sudden_change_of_light(change, bundle, pets, pets_bundle, on_objects):
    tracker, at = Tracker(pets_bundle if bundle == "trained" else None, fps=7), 450
    found = track_frames(tracker, CHANGES[change](frames_of(pets / "video.mp4", range(380, 491)), at=(at - 1.5) / 7))
    assert tracker.relit >= 1
    before, after = found.within(range(at - 1, at)), found.within(range(at, 491))
    assert len(before) >= 3 and set(before.id) <= set(found.id[found.frame == at + 7])
    assert np.bincount(after.id[~on_objects(load_clip(pets).truth, after)], minlength=1).max() <= 7


def test_no_shadow_or_beam_becomes_a_track(street_bundle, on_objects):
    truth, found = track_scene(Tracker(street_bundle), street(5, 25, dusk=True))
    astray = np.bincount(found.id, ~on_objects(truth, found))
    assert not ((astray > np.bincount(found.id) / 2) & (astray >= 5)).any()
    assert score(truth, found)["recall"] > 0.7


def test_the_built_in_bundle_takes_few_shadows_for_objects():
    scores = score(*track_scene(Tracker(), street(5, 25, dusk=True)))
    assert scores["precision"] > 0.9 and scores["recall"] > 0.9


@pytest.mark.parametrize("bundle", ["trained", "built-in"])
def test_waving_trees_give_no_track(bundle, street_bundle):
    tracker = Tracker(street_bundle if bundle == "trained" else None)
    assert len(track_scene(tracker, street(6, 20, wind=True, traffic=False))[1]) == 0


def test_a_moving_camera_is_named(pets, caplog):
    tracker = Tracker(fps=7)
    with caplog.at_level(logging.WARNING, "cactus_edge"):
        track_frames(tracker, alterations.pan(frames_of(pets / "video.mp4", range(1, 60))))
    assert tracker.camera_moving
    assert caplog.text.count("the camera is moving") == 1


@pytest.mark.parametrize("name", ["junction-960x540", "street-960x540", "pets2001-lightchange-320x240"])
def test_shake_wind_and_clouds_are_not_taken_for_a_moving_camera(name, shared):
    tracker = Tracker()
    for frame in frames_of(shared / f"data/unlabelled/{name}.mp4"):
        tracker.update(frame.image, frame.seconds)
        assert not tracker.camera_moving

"""What objects do in front of a camera, on generated scenes."""

import logging
from dataclasses import replace

import msgspec
import numpy as np
import pytest

from cactus_edge import Tracker
from cactus_edge.bundle import BUILT_IN, read_bundle
from cactus_sim.scenes import Role, arena, crowd, scripted, street
from cactus_training.scores import score
from cactus_training.trials import track_scene

SEEDS = pytest.mark.parametrize("seed", range(3))


@SEEDS
def test_an_object_in_the_first_frame_is_tracked_and_leaves_no_ghost(seed, on_objects):
    scene = scripted(seed, [Role([(0, 80, 120), (2, 80, 120), (8, 360, 130)])], seconds=16)
    truth, found = track_scene(Tracker(), scene)
    assert score(truth.within(range(30, 70)), found.within(range(30, 70)))["recall"] > 0.9
    assert (~on_objects(truth, found)).sum() <= 5
    assert len(found.within(range(85, 161))) == 0


@SEEDS
def test_a_hidden_object_gets_its_id_back(seed):
    scene = scripted(seed, [Role([(0.5, -15, 120), (10, 335, 120)])], seconds=10, walls=[(115, 60, 212, 180)])
    assert sum(shot.visible.sum() == 0 and len(shot.ids) for shot in scene) >= 2 * scene.fps
    _, found = track_scene(Tracker(), scene)
    assert len(found.within(range(15, 30))) > 12 and len(found.within(range(75, 90))) > 12
    assert set(found.id) == {1}


@pytest.mark.parametrize("kind", ["car", "person"])
def test_an_object_that_stops_keeps_its_id(kind, full):
    wait = 600 if full else 45
    passer = Role([(wait / 2, 335, 135), (wait / 2 + 8, -15, 135)])
    parker = Role([(0.5, -25, 120), (4, 150, 120), (4 + wait, 150, 120), (8 + wait, 350, 120)], 36, kind)
    truth, found = track_scene(Tracker(), scripted(1, [parker, passer], seconds=wait + 8))
    frames = set(found.frame[found.id == 1])
    assert len(set(range(20, 10 * wait + 65)) - frames) <= 10
    assert set(found.id) == {1, 2}
    assert score(truth, found)["NMOTDA"] > 0.9


def test_a_car_that_parks_keeps_its_class(street_bundle, full):
    scene, wait = street(3, 12), (600 if full else 30) * 15
    car = next(actor for actor in scene.actors if actor.class_id == 0 and actor.first > 0)
    at = int(abs(car.path[:, 0] - 330).argmin())
    car = replace(car, first=5, path=np.insert(car.path, [at] * wait, car.path[at], axis=0))
    tracker = Tracker(street_bundle)
    truth, found = track_scene(tracker, replace(scene, actors=[car], frames=len(car.path)))
    assert set(found.id) == {1}
    assert {tracker.labels[index] for index in found.class_id[5:]} == {"car"}
    assert score(truth, found)["recall"] > 0.97


@SEEDS
def test_everything_finds_an_object_that_never_moves(seed, on_objects):
    scene = scripted(seed, [Role([(0, 200, 100)])], seconds=6)
    assert len(track_scene(Tracker(), scene)[1]) == 0
    tracker = Tracker(everything=True)
    truth, found = track_scene(tracker, scene)
    assert len(set(found.frame[on_objects(truth, found)])) >= 40
    assert tracker.labels == ("object", "clutter")


def test_a_closed_arena_has_no_more_ids_than_animals(full):
    truth, found = track_scene(Tracker(max_objects=4), arena(0, 4, 1800 if full else 120))
    assert set(found.id) == {1, 2, 3, 4}
    assert score(truth, found)["recall"] > 0.8


def test_with_more_objects_than_sefs_the_first_keep_theirs_and_the_user_is_told(caplog):
    bundle = read_bundle(BUILT_IN)
    few = msgspec.structs.replace(bundle.manifest.parameters, sefs=8)
    manifest, model = msgspec.structs.replace(bundle.manifest, parameters=few), replace(bundle.model, parameters=few)
    with caplog.at_level(logging.WARNING, "cactus_edge"):
        _, found = track_scene(Tracker(replace(bundle, manifest=manifest, model=model)), crowd(0, 30, 5))
    assert np.bincount(found.frame).max() == 8
    assert len(set(found.id[found.frame == 35]) & set(found.id[found.frame == 75])) >= 7
    assert caplog.text.count("more objects than the bundle's 8 SEFs") == 1


@pytest.mark.parametrize(
    ("size", "frame"), [(10, (1280, 720)), (28, (640, 480)), (150, (640, 480)), (200, (1280, 720))]
)
def test_the_built_in_bundle_finds_the_scale(size, frame):
    width, height = frame
    lanes = [(0.3 * height, 0.2 * width, 0.8 * width), (0.7 * height, 0.8 * width, 0.2 * width)]
    seconds = 0.6 * width / size / 1.5
    roles = [Role([(0.3 + lap * seconds, ends[lap % 2], y) for lap in range(6)], size, "car") for y, *ends in lanes]
    truth, found = track_scene(Tracker(), scripted(2, roles, seconds=8, size=frame))
    assert score(truth.within(range(45, 81)), found.within(range(45, 81)))["NMOTDA"] > 0.8

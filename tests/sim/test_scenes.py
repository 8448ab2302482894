from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from cactus_sim.scenes import THEMES, Role, alterations, arena, crowd, scripted, street, varied, write_clip
from cactus_sim.scenes.camera import Camera
from cactus_sim.scenes.script import KINDS

SCENES = {
    "street": lambda seed: street(seed, 1, dusk=True, wind=True),
    "arena": lambda seed: arena(seed, seconds=1),
    "crowd": lambda seed: crowd(seed, 20, seconds=1),
    "scripted": lambda seed: scripted(seed, [Role([(0, 50, 50), (1, 90, 60)])], 1),
    **{theme: lambda seed, theme=theme: varied(seed, theme=theme) for theme in dict.fromkeys(THEMES)},
}


def noiseless(scene, **changes):
    return replace(scene, camera=Camera(noise=0), **changes)


def difference(image, other):
    return cv2.absdiff(image, other).max(axis=2)


def bounds(mask):
    x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return np.array([x, y, x + width, y + height])


def centres(xyxy):
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def overlapping(xyxy):
    """Which pairs of different boxes share some area."""
    shared = np.minimum(xyxy[:, None, 2:], xyxy[:, 2:]) - np.maximum(xyxy[:, None, :2], xyxy[:, :2])
    return (shared > 0).all(axis=2) & ~np.eye(len(xyxy), dtype=bool)


@pytest.mark.parametrize("make", SCENES.values(), ids=SCENES)
def test_a_seed_fixes_the_scene(make):
    scene = make(1)
    first, again, rebuilt, other = (list(islice(each, 3)) for each in (scene, scene, make(1), make(2)))
    np.testing.assert_equal(first, again)
    np.testing.assert_equal(first, rebuilt)
    assert not np.array_equal(first[-1].image, other[-1].image)


@pytest.mark.parametrize("seed", range(len(THEMES)))
def test_varied_scenes_are_well_formed(seed):
    scene = varied(seed)
    shots = list(scene)
    assert 60 <= len(shots) == len(scene) <= 150
    assert 7 <= scene.fps <= 30
    assert all(shot.image.shape == (240, 320, 3) and shot.image.dtype == np.uint8 for shot in shots)
    assert all((np.diff(shot.ids) > 0).all() and not shot.class_ids.any() for shot in shots)
    xyxy, visible = np.vstack([shot.xyxy for shot in shots]), np.hstack([shot.visible for shot in shots])
    assert len(xyxy) > len(scene)
    assert (xyxy >= 0).all() and (xyxy[:, 2:] <= scene.size).all() and (xyxy[:, 2:] > xyxy[:, :2]).all()
    assert visible.min() >= 0 and visible.max() == 1


@pytest.mark.parametrize("kind", KINDS)
def test_boxes_are_tight_round_the_drawn_pixels(kind):
    route = [(0, 60, 60), (1, 250.3, 70), (2, 160, 180.6), (3, 160, 60)]
    scene = noiseless(scripted(3, [Role(route, 36, kind)], 3))
    for shot in scene:
        assert scene.labels[shot.class_ids[0]] == kind
        assert shot.xyxy[0] == pytest.approx(bounds(difference(shot.image, scene.backdrop) > 4), abs=1.6)


def test_a_role_has_its_size_and_place():
    (box,) = next(iter(scripted(0, [Role([(0, 100, 80)], 40, "car")]))).xyxy
    assert centres(box) == pytest.approx([100, 80], abs=1)
    assert np.sqrt(np.prod(box[2:] - box[:2])) == pytest.approx(40, rel=0.08)


def test_an_object_is_labelled_from_its_first_waypoint_until_it_is_half_out():
    shots = list(scripted(0, [Role([(1, 280, 100), (5, 360, 100)], 30, "car")], 6))
    labelled = [frame for frame, shot in enumerate(shots) if len(shot.ids)]
    assert labelled == list(range(10, labelled[-1] + 1))
    assert labelled[-1] == pytest.approx(30, abs=1)
    assert shots[labelled[-1]].xyxy[0, 2] == 320


def test_a_wall_hides_pixels_and_leaves_the_box():
    roles = [Role([(0, 60, 100), (4, 260, 100)])]
    open_air, walled = (list(noiseless(scripted(0, roles, 4, walls=walls))) for walls in ([], [(120, 0, 200, 240)]))
    assert [walled[frame].visible[0] for frame in (0, 20, 39)] == [1, 0, 1]
    assert 0.1 < walled[12].visible[0] < 0.9
    np.testing.assert_array_equal(walled[19].image, walled[21].image)
    assert centres(walled[20].xyxy) == pytest.approx(centres(open_air[20].xyxy), abs=2)


def test_a_waiting_object_is_perfectly_still():
    shots = list(noiseless(scripted(0, [Role([(0, 50, 50), (1, 90, 90), (3, 90, 90), (4, 150, 90)])], 4)))
    np.testing.assert_array_equal(shots[12].image, shots[28].image)
    assert difference(shots[28].image, shots[35].image).any()


def test_an_empty_scene_is_its_backdrop_and_fresh_noise():
    scene = scripted(0, seconds=0.2, noise=3)
    first, second = (shot.image - scene.backdrop.astype(float) for shot in scene)
    assert (first.mean(), first.std()) == pytest.approx((0, 3), abs=0.1)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.02


def test_the_site_is_independent_of_the_traffic():
    np.testing.assert_array_equal(street(1, 1).backdrop, street(2, 1).backdrop)
    assert not np.array_equal(street(1, 1).backdrop, street(1, 1, site=1).backdrop)


def test_every_class_uses_the_street_often_and_both_ways():
    for seed in range(5):
        actors = street(seed).actors
        for class_id in range(3):
            headings = [actor.path[0, 2] for actor in actors if actor.class_id == class_id]
            assert min(headings.count(0), headings.count(np.pi)) >= 4


def test_street_classes_are_alike_in_colour_and_brightness():
    scene = street(0, 400)
    means = []
    for class_id in range(3):
        colours = []
        for actor in (actor for actor in scene.actors if actor.class_id == class_id):
            posed = [replace(actor, path=np.array([[70.0, 90, 0]]), first=0)]
            on_black, on_white = (
                next(iter(noiseless(scene, actors=posed, props=(), backdrop=np.full((120, 140, 3), level, np.uint8))))
                for level in (0, 255)
            )
            colours.append(on_black.image[difference(on_black.image, on_white.image) < 3].mean(axis=0))
        means.append(np.mean(colours, axis=0))
    assert np.ptp(means, axis=0).max() < 15


def test_dusk_fades_and_its_shadows_and_beams_are_outside_the_boxes():
    scene = street(0, 2, dusk=True)
    brightness = [shot.image.mean() for shot in scene]
    assert brightness[-1] < 0.6 * brightness[0]
    car = next(actor for actor in scene.actors if actor.class_id == 0)
    alone = noiseless(scene, actors=[replace(car, path=np.array([[400.0, 200, np.pi]]), first=0)], props=())
    shot = next(iter(alone))
    left, _, right, _ = shot.xyxy[0].astype(int)
    change = shot.image.mean(axis=2) - scene.backdrop.mean(axis=2)
    assert change[:, : left - 20].max() > 40
    assert change[:, right + 20 :].min() < -20


@pytest.mark.parametrize("wind", [False, True])
def test_only_wind_moves_an_empty_street(wind):
    first, *_, last = noiseless(street(0, 0.5, wind=wind, traffic=False))
    changed = difference(first.image, last.image) > 20
    assert len(first.ids) == len(last.ids) == 0
    assert changed.sum() > 1000 if wind else not changed.any()
    assert not changed[120:320].any()
    assert first.image.mean() == pytest.approx(last.image.mean(), abs=0.3)


def test_animals_stay_in_the_dish_and_rest_touch_and_part():
    shots = list(arena(0, animals=4, seconds=90))
    assert all(shot.ids.tolist() == [1, 2, 3, 4] for shot in shots)
    xyxy = np.array([shot.xyxy for shot in shots])
    assert np.linalg.norm(centres(xyxy) - 128, axis=2).max() < 112
    assert 0.1 < (np.diff(xyxy, axis=0) == 0).all(axis=2).mean() < 0.4
    touching = np.array([overlapping(boxes).any() for boxes in xyxy])
    assert 0.1 < touching.mean() < 0.8
    assert np.count_nonzero(np.diff(touching)) > 10


def test_a_crowd_is_all_in_view_apart_and_moving():
    xyxy = np.array([shot.xyxy for shot in crowd(0, 100, seconds=3)])
    assert xyxy.shape == (45, 100, 4)
    assert not any(overlapping(boxes).any() for boxes in xyxy)
    assert np.ptp(centres(xyxy), axis=0).max(axis=1).min() > 5


def test_a_clip_holds_the_scene(tmp_path):
    scene = street(0, 0.4)
    shots, folder = list(scene), write_clip(scene, tmp_path / "new" / "clip")
    assert (folder / "labels.txt").read_text().split() == ["car", "person", "cyclist"]
    rows, last = np.loadtxt(folder / "gt.txt", delimiter=","), shots[-1]
    boxes = np.hstack([last.xyxy[:, :2], last.xyxy[:, 2:] - last.xyxy[:, :2]])
    expected = np.column_stack([last.ids, boxes, np.ones(len(boxes)), last.class_ids + 1, last.visible])
    assert rows[rows[:, 0] == len(scene), 1:] == pytest.approx(expected, abs=0.006)
    video = cv2.VideoCapture(str(folder / "video.mp4"))
    assert (video.get(cv2.CAP_PROP_FPS), video.get(cv2.CAP_PROP_FRAME_COUNT)) == (15, len(scene))
    assert all(cv2.absdiff(video.read()[1], shot.image).mean() < 6 for shot in shots)


MARK = np.array([70, 50, 90, 64])
GEOMETRIC = {
    "shake": alterations.shake,
    "nudge": lambda stream: alterations.nudge(stream, at=0.5),
    "pan": lambda stream: alterations.pan(stream, speed=0.7),
    "resize": lambda stream: alterations.resize(stream, (100, 90)),
    "chained": lambda stream: alterations.shake(alterations.resize(alterations.nudge(stream), (320, 180))),
}


def marked(frames=12):
    image = np.full((120, 160, 3), (40, 60, 90), np.uint8)
    image[MARK[1] : MARK[3], MARK[0] : MARK[2]] = 240
    return [(image, frame / 10) for frame in range(frames)]


@pytest.mark.parametrize("alter", GEOMETRIC.values(), ids=GEOMETRIC)
def test_boxes_follow_altered_pixels(alter):
    frames = list(alter(marked()))
    for frame in frames:
        assert frame.boxes(MARK) == pytest.approx(bounds(frame.image[..., 0] > 140), abs=0.6)
        assert frame.source_boxes(frame.boxes(MARK)) == pytest.approx(MARK)
    assert np.abs(frames[-1].boxes(MARK) - MARK).max() > 0.5


def test_shake_and_nudge_move_as_far_as_asked():
    assert 2.8 < np.abs([frame.shift for frame in alterations.shake(marked(60), 3)]).max() <= 3
    assert [frame.shift for frame in alterations.nudge(marked(2), 0.05, at=0.1)] == [(0, 0), (8, 6)]


def test_frames_that_are_not_dropped_keep_their_times_and_numbers():
    frames = list(alterations.add_noise(alterations.drop_frames(marked(300))))
    assert len(frames) == pytest.approx(200, abs=25)
    assert all(frame.seconds == (frame.number - 1) / 10 for frame in frames)


def test_noise_light_and_grey_change_the_levels_as_asked():
    source = marked(2)
    image = source[0][0].copy()
    assert (next(alterations.add_noise(source, 5)).image - image.astype(float)).std() == pytest.approx(5, abs=0.2)
    before, after = alterations.change_light(source, at=0.1, gain=0.5)
    np.testing.assert_equal([before.image, after.image], [image, image // 2])
    before, after = alterations.switch_to_grey(source, at=0.1)
    np.testing.assert_array_equal(before.image, image)
    assert after.image.shape == image.shape and not np.ptp(after.image, axis=2).any()


def test_a_scene_is_a_stream_that_can_be_altered():
    scene = scripted(0, seconds=0.3)
    assert [frame.seconds for frame in alterations.shake(scene.timed())] == [0, 0.1, 0.2]

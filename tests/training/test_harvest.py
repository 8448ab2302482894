import json
import shutil
import zipfile
from collections import Counter

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_sim.scenes import street, write_clip
from cactus_training import train
from cactus_training.clips import load_clip
from cactus_training.harvest.index import read_entry, read_records
from cactus_training.harvest.labelling import load_harvest
from cactus_training.harvest.likeness import group
from cactus_training.harvest.parts import doubt_parts
from cactus_training.harvest.strips import CROPS, Crops
from cactus_training.scores import score
from cactus_training.scores.overlap import find_overlaps
from cactus_training.trails import complete
from no_labels import sort_as_a_user


def cactus(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


def harvest(*arguments):
    result = cactus("harvest", *arguments)
    assert result.exit_code == 0, result.output
    return result


def pictures(folder):
    return sorted(folder.rglob("*.jpg"))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in pictures(folder)}


def move(path, home):
    home.mkdir(parents=True, exist_ok=True)
    return path.rename(home / path.name)


def worst_class(truth, found):
    """Near -1 if two classes are swapped. The first second has no tracks, and one slides from a cyclist to a car."""
    return min(score(truth.named(name), found.named(name))["NMOTDA"] for name in truth.labels)


def same(first, second):
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in ("frame", "xyxy", "class_id"))


@pytest.fixture(scope="module")
def original(tmp_path_factory, street_video):
    place = tmp_path_factory.mktemp("harvested")
    harvest(shutil.copy(street_video, place / "street.mp4"), "-o", place / "site")
    return place


@pytest.fixture
def site(original, tmp_path):
    return shutil.copytree(original, tmp_path / "work") / "site"


@pytest.fixture(scope="module")
def truth(street_video):
    return load_clip(street_video.parent).truth


def test_sorted_tracks_label_the_footage(site, truth):
    sort_as_a_user(site, truth)
    (clip,) = load_harvest(site)
    assert clip.truth.labels == ("car", "cyclist", "person") and clip.labeller
    assert score(truth, clip.truth)["NMOTDA"] > 0.8 and worst_class(truth, clip.truth) > 0.5
    assert clip.labelled.tolist() == list(range(1, 121))
    boxed = [find_overlaps(truth, boxes).at_least(0.2).truth for boxes in (clip.truth, clip.ignored)]
    assert len(np.union1d(*boxed)) > 0.96 * len(truth)  # the rest would be learned as clutter


def test_most_pictures_share_a_group_with_their_own_class(site, truth):
    groups = {path.name: path.parent.name for path in pictures(site)}
    sort_as_a_user(site, truth)
    classes = [
        Counter(path.parent.name for path in pictures(site) if groups[path.name] == at) for at in {*groups.values()}
    ]
    assert len(classes) <= len(groups) / 3
    assert sum(max(counts.values()) for counts in classes) >= 0.75 * len(groups)


def test_unsorted_tracks_are_ignored_and_clutter_has_no_box(site):
    first, second, deleted, *_ = pictures(site)
    ids = {track.key: track.id for track in read_records(site)["street"].tracks}
    move(first, site / "thing"), move(second, site / "Clutter"), deleted.unlink()
    (clip,) = load_harvest(site)
    assert set(clip.truth.id) == {ids[first.stem[-12:]]}
    assert set(ids.values()) - set(clip.ignored.id) <= {ids[first.stem[-12:]], ids[second.stem[-12:]]}
    assert ids[second.stem[-12:]] not in clip.ignored.id


def test_file_managers_do_not_change_the_labels(site, tmp_path):
    tidy = shutil.copytree(site, site.with_name("tidy"))
    for path in pictures(tidy):
        move(path, tidy / ("caf\xe9" if path.parent.name == "group-01" else "van"))
    (site / "unsorted/group-01").rename(site / "unsorted/cafe\u0301")  # as macOS spells it
    for folder in (site / "unsorted").glob("group-*"):
        shutil.copytree(folder, site / "van" / f"{folder.name} - Copy")
    renamed, saved_again, *_ = pictures(site / "van")
    renamed.rename(site / "van/IMG 1.JPEG")
    cv2.imwrite(str(saved_again), cv2.imread(str(saved_again)))
    for junk in ".DS_Store", "Thumbs.db", "desktop.ini", f"._{saved_again.name}":
        (site / "clutter" / junk).write_bytes(b"\0\5\26\7")
    (mine,), (theirs,) = load_harvest(site), load_harvest(tidy)
    assert mine.truth.labels == ("caf\xe9", "van") and same(mine.truth, theirs.truth)


def test_a_picture_from_elsewhere_gets_a_warning(site, caplog):
    move(pictures(site)[0], site / "car")
    cv2.imwrite(str(site / "car/holiday.png"), np.zeros((4, 4), np.uint8))
    assert len(load_harvest(site)) == 1 and "holiday.png" in caplog.text


def test_a_track_in_two_classes_is_refused(site):
    shutil.copy(move(pictures(site)[0], site / "car"), site / "clutter")
    with pytest.raises(CactusError, match=r"car.*clutter.*two classes"):
        load_harvest(site)


def test_a_name_that_no_bundle_can_hold_is_refused(site):
    move(pictures(site)[0], site / ("a" * 201))
    with pytest.raises(CactusError, match="1 to 200 characters"):
        load_harvest(site)


def test_training_before_sorting_says_what_to_do(site):
    result = cactus("train", site, "-o", site.parent / "site.cactus")
    assert result.exit_code == 1 and "no picture has a class yet" in result.stderr


def test_train_takes_a_harvest_beside_a_clip(site, street_video, monkeypatch):
    def stop(clips, *_):
        raise CactusError(" ".join(str(clip.labeller) for clip in clips))

    monkeypatch.setattr(train, "train_bundle", stop)
    move(pictures(site)[0], site / "car")
    said = cactus("train", site, street_video.parent, "-o", site.parent / "a.cactus").stderr
    assert "cactus harvest None" in said and f"1 car, {len(pictures(site)) - 1} unsorted" in said


def test_the_video_may_move(tmp_path, street_video):
    (tmp_path / "old/videos").mkdir(parents=True)
    harvest(shutil.copy(street_video, tmp_path / "old/videos/a.mp4"), "--frames", "1-40", "-o", tmp_path / "old/site")
    new = (tmp_path / "old").rename(tmp_path / "new")
    move(pictures(new / "site")[0], new / "site/car")
    (clip,) = load_harvest(new / "site")
    assert clip.video.samefile(new / "videos/a.mp4") and clip.labelled[-1] == 40

    (new / "videos/a.mp4").rename(tmp_path / "b.mp4")
    (new / "videos/a.mp4").write_bytes(b"another video")
    with pytest.raises(CactusError, match="has gone or changed"):
        load_harvest(new / "site")
    harvest(tmp_path / "b.mp4", "--frames", "1-40", "-o", new / "site")
    assert load_harvest(new / "site")[0].video.samefile(tmp_path / "b.mp4")


def test_harvesting_again_changes_nothing(site):
    move(pictures(site)[0], site / "car")
    before = contents(site)
    harvest(site.parent / "street.mp4", "-o", site)
    assert contents(site) == before


@pytest.mark.parametrize("other", ["bundle", "frames"])
def test_other_settings_keep_the_sorting_and_repeat_no_track(site, truth, street_bundle, other):
    count = len(pictures(site))
    for path in pictures(site)[::2]:
        move(path, site / "thing")
    before, (old,) = contents(site / "thing"), load_harvest(site)
    options = ("--bundle", street_bundle) if other == "bundle" else ("--frames", "1-999")
    harvest(site.parent / "street.mp4", "-o", site, *options)
    assert contents(site / "thing") == before and same(load_harvest(site)[0].truth, old.truth)
    assert len(pictures(site)) == len(read_records(site)["street"].tracks) == pytest.approx(count, abs=3)
    for path in pictures(site / "unsorted"):
        move(path, site / "thing")
    assert score(truth, load_harvest(site)[0].truth)["NMOTDA"] > 0.8


def test_more_frames_and_a_video_of_the_same_name_are_added(tmp_path, street_video):
    site = tmp_path / "site"
    (tmp_path / "a").mkdir()
    harvest(first := shutil.copy(street_video, tmp_path / "a/day.mp4"), "--frames", "1-40", "-o", site)
    before = contents(site)
    second = (write_clip(street(6, 3), tmp_path / "b") / "video.mp4").rename(tmp_path / "b/DAY.mp4")
    harvest(first, "--frames", "81-", "-o", site), harvest(second, second, "-o", site)
    assert before.items() < contents(site).items()
    (site / "unsorted").rename(site / "thing")
    lengths = {clip.name: len(clip.labelled) for clip in load_harvest(site)}
    assert lengths == {"day": 80, "DAY-2": 45}


def test_the_zip_for_cvat_follows_the_sorting(site, truth, tmp_path):
    with zipfile.ZipFile(site / "cvat/street.zip") as archive:
        assert archive.read("gt/labels.txt") == b"object\n"
    sort_as_a_user(site, truth)
    harvest(site.parent / "street.mp4", "-o", site)
    with zipfile.ZipFile(site / "cvat/street.zip") as archive:
        assert sorted(archive.namelist()) == ["gt/gt.txt", "gt/labels.txt"]
        archive.extractall(tmp_path / "clip")
    table = np.loadtxt(tmp_path / "clip/gt/gt.txt", delimiter=",")
    assert table.shape[1] == 9 and table[:, [1, 6, 7]].min(0).tolist() == [1, 1, 1] and table[-1, 0] == 120
    shutil.copy(site.parent / "street.mp4", tmp_path / "clip/video.mp4")
    assert worst_class(truth, load_clip(tmp_path / "clip").truth) > 0.5


def test_a_folder_of_recorded_clips_stands_for_its_videos(tmp_path):
    for seed in 1, 2:
        write_clip(street(seed, 0.4), tmp_path / f"clips/day {seed}")
    harvest(tmp_path / "clips", "-o", tmp_path / "site")
    assert list(read_records(tmp_path / "site")) == ["day_1", "day_2"]


def test_a_still_grey_video_gives_an_empty_harvest(tmp_path):
    (tmp_path / "images").mkdir()
    for number in range(3):
        cv2.imwrite(str(tmp_path / f"images/{number}.png"), np.full((48, 64), 90, np.uint8))
    assert "Nothing was seen to move" in harvest(tmp_path / "images", "--fps", "5", "-o", tmp_path / "site").stderr


def test_bad_arguments_write_nothing(tmp_path, street_video):
    (tmp_path / "notes.txt").write_text("mine")
    assert "neither empty nor a harvest" in cactus("harvest", street_video, "-o", tmp_path).stderr
    assert "no such video" in cactus("harvest", street_video, tmp_path / "none.mp4", "-o", tmp_path / "site").stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_an_interrupted_harvest_loses_nothing(site, street_bundle, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = {path: path.read_bytes() for path in site.rglob("*") if path.is_file()}
    monkeypatch.setattr("cactus_training.harvest.harvesting.gather", interrupt)
    assert cactus("harvest", site.parent / "street.mp4", "--bundle", street_bundle, "-o", site).exit_code == 130
    assert {path: path.read_bytes() for path in site.rglob("*") if path.is_file()} == before


def test_a_later_or_damaged_index_is_refused(site):
    with zipfile.ZipFile(site / "index/street.harvest", "w") as archive:
        archive.writestr("record.json", json.dumps({"format_version": 2}))
    with pytest.raises(CactusError, match="format version 2"):
        load_harvest(site)
    (site / "index/street.harvest").write_bytes(b"PK")
    with pytest.raises(CactusError, match=r"street\.harvest: is damaged"):
        load_harvest(site)


@pytest.mark.parametrize(
    "change", [{"spans": [[1, 10**15]]}, {"spans": [[1, 2]]}, {"spans": []}, {"places": []}, {"fps": 1e300}], ids=str
)
def test_an_index_with_impossible_numbers_is_refused(site, change):
    with zipfile.ZipFile(site / "index/street.harvest") as archive:
        record, boxes = json.loads(archive.read("record.json")), archive.read("boxes.npy")
    with zipfile.ZipFile(site / "index/street.harvest", "w") as archive:
        archive.writestr("record.json", json.dumps(record | change))
        archive.writestr("boxes.npy", boxes)
    with pytest.raises(CactusError, match="is damaged"):
        read_entry(site, "street")


def test_crops_span_a_long_track_in_bounded_memory():
    crops = Crops()
    for level in range(250):
        crops.offer(np.full((20, 20), level, np.uint8), np.array([-5.0, 12, 4, 30]))
    levels = [int(crop.max()) for crop, _ in crops.chosen()]
    assert len(levels) == CROPS and levels[0] < 40 and levels[-1] > 210 and np.diff(levels).min() > 20


def test_many_tracks_are_grouped_by_a_sample():
    rng = np.random.default_rng(0)
    kinds = rng.integers(3, size=5000)
    groups = group(10 * np.eye(3)[kinds] + rng.normal(size=(5000, 3)))
    assert len(set(zip(groups, kinds, strict=True))) == groups.max() + 1 <= 24
    assert (np.diff(np.bincount(groups)) <= 0).all()


def test_a_part_is_doubted_and_a_small_object_is_not():
    def walk(identity, heights):
        x = 20.0 + np.arange(len(heights))
        rows = complete(identity, np.arange(len(x)) + 1, np.c_[x, 0 * x + 50, x + 20, 0 * x + 110], 10, range(1, 101))
        rows["xyxy"][:, 1] = 110 - np.array(heights)
        return rows

    rows = np.concatenate([*(walk(at, [60] * 100) for at in range(5)), walk(5, [15] * 40 + [60] * 60)])
    rows = np.r_[rows, walk(6, [15] * 100)]
    rows["xyxy"][:, 1::2] += rows["id"][:, None] % 5 * 60
    doubted = doubt_parts(rows, (640, 480))
    assert np.flatnonzero(~doubted["sure"]).tolist() == list(range(500, 540))
    assert (doubted["xyxy"][500:540, 1] < 55).all()

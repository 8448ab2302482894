import pytest

from cactus_edge.errors import CactusError
from cactus_training.clips import load_clip, load_labels


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "gate"
    folder.mkdir()
    (folder / "gt.txt").write_text("1,1,10,20,30,40,1,2,1\n1,2,0,0,5,5,0,9,1\n")
    (folder / "Video.MP4").touch()
    return folder


def test_a_full_clip(folder):
    (folder / "labels.txt").write_text("car\nperson\n")
    clip = load_clip(folder)
    assert (clip.name, clip.video) == ("gate", folder / "Video.MP4")
    assert (clip.truth.labels, clip.truth.class_id.tolist()) == (("car", "person"), [1])
    assert clip.ignored.frame.tolist() == [1]
    assert clip.ignored.xyxy.tolist() == [[0, 0, 5, 5]]


def test_without_class_names_there_is_one_class(folder):
    truth = load_clip(folder).truth
    assert (truth.labels, truth.class_id.tolist()) == (("object",), [0])


def test_the_motchallenge_layout(folder):
    (folder / "Video.MP4").unlink()
    (folder / "img1").mkdir()
    (folder / "gt").mkdir()
    (folder / "gt.txt").rename(folder / "gt" / "gt.txt")
    clip = load_clip(folder)
    assert (clip.name, clip.video, len(clip.truth)) == ("gate", folder / "img1", 1)


@pytest.mark.parametrize(
    ("old", "new", "cause"), [("gt.txt", "notes.txt", "has no gt.txt"), ("Video.MP4", "a.mp4", "has no footage")]
)
def test_a_missing_part_is_named(folder, old, new, cause):
    (folder / old).rename(folder / new)
    with pytest.raises(CactusError, match=cause):
        load_clip(folder)


def test_two_videos_are_ambiguous(folder):
    (folder / "video.avi").touch()
    with pytest.raises(CactusError, match="has both"):
        load_clip(folder)


def test_a_video_is_not_a_clip(folder):
    for load in (load_clip, load_labels):
        with pytest.raises(CactusError, match="give the clip's folder"):
            load(folder / "Video.MP4")


@pytest.mark.parametrize(
    ("path", "counted", "ignored"),
    [("clips/kitti-0017", 883, 616), ("formats/mot15/PETS09-S2L1", 4476, 174), ("formats/mot16/MOT16-09", 5257, 3573)],
)
def test_published_labels(shared, path, counted, ignored):
    assert [len(boxes) for boxes in load_labels(shared / "data" / path)] == [counted, ignored]

import cv2
import numpy as np
import pytest

from cactus_edge.errors import CactusError
from cactus_edge.media.video import VideoWriter
from cactus_training.clips import load_clip, load_clips, load_labels

BLANK = np.zeros((96, 128, 3), np.uint8)
SEQINFO = "[Sequence]\nname=gate\nimDir=stills\nframeRate=7\nseqLength=3\nimWidth=128\nimHeight=96\n"


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "gate"
    folder.mkdir()
    (folder / "gt.txt").write_text("1,1,10,20,30,40,1,2,1\n1,2,0,0,5,5,0,9,1\n")
    with VideoWriter(folder / "Video.MP4", 10, (128, 96)) as video:
        for _ in range(3):
            video.write(BLANK)
    return folder


def write_images(folder):
    folder.mkdir(parents=True)
    for number in range(3):
        cv2.imwrite(str(folder / f"{number}.png"), BLANK)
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
    write_images(folder / "stills")
    (folder / "Video.MP4").unlink()
    (folder / "seqinfo.ini").write_text(SEQINFO)
    (folder / "gt").mkdir()
    (folder / "gt.txt").rename(folder / "gt" / "gt.txt")
    clip = load_clip(folder)
    assert (clip.name, clip.video, clip.fps, len(clip.truth)) == ("gate", folder / "stills", 7, 1)


def test_labels_pair_with_images_that_are_elsewhere(folder, tmp_path):
    (folder / "seqinfo.ini").write_text(SEQINFO)
    (clip,) = load_clips([write_images(tmp_path / "far" / "yard")], folder / "gt.txt")
    assert (clip.name, clip.fps, len(clip.truth)) == ("yard", 7, 1)
    assert load_clip(folder / "Video.MP4", folder / "gt.txt").fps is None
    with pytest.raises(CactusError, match="only one video"):
        load_clips([folder, folder], folder / "gt.txt")


def test_a_folder_of_clips_stands_for_them(folder):
    (folder / "Video.MP4").rename(folder / "any name.mp4")
    (folder.parent / "backup.zip").touch()
    assert [clip.video.name for clip in load_clips([folder.parent])] == ["any name.mp4"]


@pytest.mark.parametrize(("part", "cause"), [("gt.txt", "has no labels"), ("Video.MP4", "has no footage")])
def test_a_missing_part_is_named(folder, part, cause):
    (folder / part).unlink()
    (folder / "notes.txt").write_text("filmed on Monday")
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
    ("name", "text", "cause"),
    [
        ("gt.txt", "1,1,0,0,5,5\n4,1,0,0,5,5\n", "gt.txt, line 2: this box is in frame 4, but .* ends at frame 3"),
        ("gt.txt", "1,1,0,0,5,5\n2,1,300,0,5,5\n", "gt.txt, line 2: this box lies outside the 128x96 frames"),
        ("gt.txt", "1,1,0.2,0.2,0.1,0.1\n", "gt.txt, line 1: .* not fractions"),
        ("gt.txt", "1,1,0,0,5,5\n2,1,0,0,5,0\n", "gt.txt, line 2: the box's width and height must be more than 0"),
        ("gt.txt", "1,1,0,0,5,5\n1,1,9,9,5,5\n", "gt.txt, line 2: id 1 appears twice in frame 1"),
        ("seqinfo.ini", SEQINFO.replace("128", "256"), "seqinfo.ini, line 6: the labels are for 256x96 frames"),
        ("seqinfo.ini", SEQINFO.replace("=3", "=30"), "seqinfo.ini, line 5: the labels are for 30 frames"),
        ("seqinfo.ini", SEQINFO.replace("=7", "=fast"), "seqinfo.ini, line 4: frameRate is 'fast'"),
        ("seqinfo.ini", SEQINFO + "nonsense\n", "seqinfo.ini, line 8: expected"),
        ("labelled.txt", "1\n3-2\n", "labelled.txt, line 2: '3-2' is no frame or range"),
    ],
    ids=range(10),
)
def test_labels_that_do_not_fit_are_named_with_their_line(folder, name, text, cause):
    (folder / name).write_text(text)
    with pytest.raises(CactusError, match=cause):
        load_clip(folder)


@pytest.mark.parametrize(
    ("path", "counted", "ignored", "first_class"),
    [
        ("mot15/PETS09-S2L1", 4476, 174, "object"),
        ("mot16/MOT16-09", 5257, 3573, "pedestrian"),
        ("mot17/MOT17-09-FRCNN-valhalf/gt/gt.txt", 2879, 2882, "pedestrian"),
        ("cvat-mot", 1854, 0, "person"),
        ("cvat-video/heads.xml", 136, 0, "head"),
        ("cvat-video/aicity-s03-c010-full.xml.gz", 22030, 0, "car"),
        ("neovision2/header.csv", 0, 0, None),
    ],
)
def test_published_labels(shared, path, counted, ignored, first_class):
    labels = load_labels(shared / "data/formats" / path)
    assert (len(labels.truth), len(labels.ignored)) == (counted, ignored)
    assert next(iter(labels.truth.labels), None) == first_class


def test_the_public_clips_are_labelled_throughout(shared):
    clips = load_clips(shared / "data" / name for name in ("clips", "thermal-sky/train", "thermal-sky/test"))
    assert [clip.labelled for clip in clips] == [None] * 97

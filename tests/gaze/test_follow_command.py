import csv
import io
from pathlib import Path

import numpy as np
import pytest

from cactus_edge.bundle import BUILT_IN
from cactus_edge.media.recording import Options, RecordingWriter
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import VideoWriter

FIRST, SECOND = "20,40,30,44", "200,150,30,44"


@pytest.fixture(autouse=True)
def yard(stage, tmp_path, monkeypatch):
    """40 frames, in which one thing walks and vanishes after frame 10, and another stands."""
    monkeypatch.chdir(tmp_path)
    with VideoWriter("yard.avi", 10, (320, 240)) as video:
        for index in range(40):
            video.write(stage((20 + 2 * index, 40, 30, 44) if index < 10 else None, (200, 150, 30, 44)))


def test_every_output_has_the_targets_from_their_own_frames(cactus):
    outputs = ["-o", "t.txt", "-o", "t.csv", "-o", "t.jsonl", "--video", "t.mp4"]
    result = cactus("follow", "yard.avi", "--box", f"{SECOND}@5", "--box", FIRST, *outputs)
    assert result.exit_code == 0
    rows = np.loadtxt("t.txt", delimiter=",")
    assert rows[rows[:, 1] == 1, 0].tolist() == list(range(5, 41))
    assert rows[(rows[:, 1] == 2) & (rows[:, 0] == 10), 2:6][0] == pytest.approx([38, 40, 30, 44], abs=2)
    assert f"Frame {rows[rows[:, 1] == 2, 0].max() + 1:.0f}: target 2 is lost." in result.stderr
    assert len(Path("t.jsonl").read_text().splitlines()) == len(rows) == len(Path("t.csv").read_text().splitlines()) - 1
    with open_source("t.mp4") as annotated:
        assert len(list(annotated)) == 40


def test_a_box_is_in_the_first_frame_read_and_a_bundle_names_the_class(cactus, gaze_bundle):
    boxes = "--box", "30,40,30,44", "--box", f"{SECOND}@8"
    result = cactus("follow", "yard.avi", *boxes, "--frames", "6-8", "--bundle", gaze_bundle, "--preset", "paper")
    rows = [(row["frame"], row["id"], row["class"]) for row in csv.DictReader(io.StringIO(result.stdout))]
    assert rows == [("6", "1", "person"), ("7", "1", "person"), ("8", "1", "person"), ("8", "2", "person")]


def test_a_box_goes_by_the_frames_own_numbers(cactus):
    writer = RecordingWriter(Path("yard.rec"), 100)
    with open_source("yard.avi", range(21, 31)) as source:
        for frame in (frame for frame in source if frame.number not in (23, 24)):
            writer.write(frame, 0)
    writer.close(1, 0, Options(10))
    result = cactus("follow", "yard.rec", "--box", f"{SECOND}@27", "--box", f"{FIRST}@23")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert {row["id"]: row["frame"] for row in reversed(rows)} == {"1": "27", "2": "25"}
    assert "first frame read is 21" in cactus("follow", "yard.rec", "--box", f"{FIRST}@3").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Missing option '--box'"),
        (["--box", "1,2,3"], "is not a box"),
        (["--box", "a,b,c,d"], "four numbers"),
        (["--box", "1,2,0,4"], "is empty"),
        (["--box", "1,2,inf,4"], "finite"),
        (["--box", "330,2,10,10"], "outside the 320x240 frame"),
        (["--box", f"{FIRST}@0"], "count from 1"),
        (["--box", f"{FIRST}@41"], "last frame read is 40"),
        (["--box", f"{FIRST}@2", "--frames", "5-9"], "first frame read is 5"),
        (["--box", FIRST, "--video", "yard.avi"], "would overwrite"),
        (["--box", FIRST, "--bundle", BUILT_IN], "give it to `cactus track`"),
        (["--box", FIRST, "--bundle", "yard.avi"], "is not a bundle"),
    ],
)
def test_a_mistake_gets_one_message_and_no_output(cactus, arguments, message):
    result = cactus("follow", "yard.avi", "-o", "t.txt", *arguments)
    assert result.exit_code in (1, 2)
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["yard.avi"]


def test_track_sends_a_gaze_bundle_here(cactus, gaze_bundle):
    result = cactus("track", "yard.avi", "--bundle", gaze_bundle)
    assert result.exit_code == 1
    assert "give it to `cactus follow`" in result.stderr

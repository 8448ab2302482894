import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from cactus_edge.errors import CactusError
from cactus_training.commands.evaluate import evaluate


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gate").mkdir()
    Path("gate/gt.txt").write_text("1,1,0,0,10,10,1,1,1\n2,1,0,0,10,10,1,1,1\n2,2,50,0,10,10,1,2,1\n")
    Path("gate/labels.txt").write_text("car\nperson\n")
    Path("tracks.txt").write_text("2,4,0,0,10,10,1,-1,-1,-1\n2,5,50,0,10,10,1,-1,-1,-1\n")
    Path("tracks.csv").write_text("frame,id,class,left,top,width,height\n2,4,car,0,0,10,10\n2,5,car,50,0,10,10\n")


def run(arguments):
    return CliRunner().invoke(evaluate, arguments, catch_exceptions=False)


@pytest.mark.parametrize("clip", ["gate", "gate/gt.txt"])
def test_only_the_frames_asked_for_are_scored(clip):
    scores = json.loads(run(f"{clip} tracks.txt --frames 2- --json").output)
    assert [scores[key] for key in ("NMOTDA", "WNMOTDA", "MOTA", "IDF1", "HOTA")] == [1] * 5
    assert (scores["clips"][0]["name"], scores["classes"]) == ("gate", {})


def test_the_table_has_a_row_for_each_clip_and_class():
    rows = [line.split() for line in run("gate tracks.csv gate tracks.csv").output.splitlines()]
    assert [row[:2] for row in rows] == [
        ["clip", "NMOTDA"],
        ["gate", "0.667"],
        ["gate", "0.667"],
        ["all", "(WNMOTDA)"],
        [],
        ["class", "(WNMOTDA)"],
        ["car", "0.000"],
        ["person", "0.000"],
    ]


def test_missing_identity_scores_are_explained():
    Path("tracks.txt").write_text("1,-1,0,0,10,10,1,-1,-1,-1\n")
    assert "need an id on every box" in run("gate tracks.txt").output


def test_a_clip_needs_its_track_file():
    result = run("gate")
    assert result.exit_code == 2
    assert "needs a track file" in result.output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("gate tracks.txt --frames 9-20", "gate: no labelled boxes to score against in the frames"),
        ("gate absent.txt", "absent.txt: "),
        ("absent tracks.txt", "absent: "),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises(CactusError, match=cause):
        run(arguments)

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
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


def test_frames_with_no_labels_are_not_scored():
    Path("sparse.txt").write_text("1,-1,0,0,10,10\n21,-1,0,0,10,10\n")
    Path("tracks.txt").write_text("".join(f"{frame},1,0,0,10,10\n" for frame in range(1, 31)))
    scores = json.loads(run("sparse.txt tracks.txt --json").output)
    assert (scores["NMOTDA"], scores["MOTA"], scores["clips"][0]["labelled_frames"]) == (1, None, 2)
    assert "sparse is partly labelled. Labelled frames scored: 1." in run("sparse.txt tracks.txt --frames 2-").output


def test_an_ignored_region_excuses_only_unmatched_boxes_within_it():
    Path("gate/gt.txt").write_text("1,1,0,0,10,10,1,1,1\n1,2,0,0,100,100,0,1,1\n")
    Path("tracks.txt").write_text("1,1,0,0,10,10\n1,2,50,50,10,10\n1,3,96,50,10,10\n")
    scores = json.loads(run("gate tracks.txt --json").output)
    assert (scores["misses"], scores["false_positives"]) == (0, 1)


def test_motchallenge_excuses_its_distractors_but_not_its_occluders():
    Path("MOT17-02/gt").mkdir(parents=True)
    Path("MOT17-02/gt/gt.txt").write_text("1,1,0,0,10,10,1,1,1\n1,2,20,0,10,10,0,7,1\n1,3,40,0,10,10,0,9,1\n")
    Path("tracks.txt").write_text("1,1,0,0,10,10\n1,2,20,0,10,10\n1,3,40,0,10,10\n")
    assert json.loads(run("MOT17-02 tracks.txt --json").output)["false_positives"] == 1


def test_two_bundles_score_as_their_track_files_do(street_video, street_bundle):
    clip, frames = str(street_video.parent), ["--frames", "20-60"]
    both = ["--bundle", "built-in", "--bundle", str(street_bundle), *frames]
    built_in, trained = json.loads(run([clip, *both, "--json"]).stdout)["bundles"]
    tracking = ["track", str(street_video), "--bundle", str(street_bundle), "--frames", "1-60", "-o", "street.csv"]
    assert CliRunner().invoke(main, tracking).exit_code == 0
    paired = [str(street_video), "street.csv", "--labels", f"{clip}/gt.txt", *frames, "--json"]
    from_file = json.loads(run(paired).stdout)
    assert trained["NMOTDA"] == from_file["NMOTDA"] > 0
    assert trained["classes"].keys() == from_file["classes"].keys()
    assert (built_in["bundle"], built_in["classes"]) == ("built-in", {})
    heading, nmotda, *_ = run([clip, *both]).stdout.splitlines()
    assert heading.split()[1:] == ["built-in", str(street_bundle), "change"]
    before, after = built_in["NMOTDA"], trained["NMOTDA"]
    assert nmotda.split() == ["NMOTDA", f"{before:.3f}", f"{after:.3f}", f"{after - before:+.3f}"]

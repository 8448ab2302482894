"""`cactus track --config`, with the real tracker."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_sim.scenes import Role, scripted, write_clip
from counting import score_clip, street_speeds
from rig import GATE


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def track(config, options=""):
    Path("site.toml").write_text(config)
    words = f"track clip/video.mp4 --config site.toml --events events.jsonl {options}"
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert (result.exit_code, result.stdout) == (0, "")
    return [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()], result.stderr


def test_a_car_that_parks_on_the_line_counts_once_even_over_a_restart():
    parks = Role([(1, -30, 70), (4, 160, 70), (14, 160, 70), (17, 350, 70)], 40, "car")
    write_clip(scripted(1, [parks, Role([(2, 340, 180), (9, -20, 180)])], 18), "clip")
    events, summary = track(GATE)
    crossings = {event["direction"]: event["frame"] for event in events if event["type"] == "crossing"}
    assert "Crossings of gate: 1 left, 1 right." in summary and abs(crossings["left"] - 56) <= 2
    halves = track(GATE, "--frames 1-100")[0] + track(GATE, "--frames 101-")[0]
    assert sorted(e["direction"] for e in halves if e["type"] == "crossing") in (["left"], ["left", "right"])


def test_masks_reach_the_track_files_and_snapshots_need_asking_for():
    write_clip(scripted(1, [Role([(1, -20, y), (5, 340, y)]) for y in (50, 180)], 6), "clip")
    mask = "[[masks]]\npoints = [[0, 0], [1, 0], [1, 0.5], [0, 0.5]]\n"
    for config, pictures in (
        ("", False),
        ("privacy = true\nsnapshots.enabled = true\n", False),
        ("snapshots.enabled = true\n", True),
    ):
        events, summary = track(config + GATE + mask, "-o tracks.csv")
        assert "0 left, 1 right" in summary
        assert {path.name for path in Path().rglob("*.jpg")} == {e["snapshot"] for e in events if "snapshot" in e}
        assert any("snapshot" in event for event in events) == pictures
    rows = list(csv.DictReader(Path("tracks.csv").read_text().splitlines()))
    assert min(float(row["top"]) for row in rows) > 120
    assert {event["track"] for event in events} <= {int(row["id"]) for row in rows}


def test_speeds_on_a_generated_street(tmp_path):
    crossings, errors = street_speeds(tmp_path, 12)
    assert len(errors) >= 0.9 * len(crossings) > 5 and np.median(errors) < 0.1


def test_counts_and_speeds_of_real_people(tmp_path, pets_bundle):
    """The bundle differs from one processor to the next, so the count may be one further out than in the benchmark."""
    assert score_clip(tmp_path, "pets09-s2l1", pets_bundle, slack=2)

import csv
import json
import re
from pathlib import Path

import pytest

from cactus_edge.media.track_files import COLUMNS, open_track_file

HEADER = (
    "frame,seconds,id,class,confidence,left,top,width,height,"
    "oriented_x,oriented_y,oriented_length,oriented_width,oriented_angle,velocity_x,velocity_y,state"
)


def written(path, tracks, labels=("car", "person")):
    with open_track_file(path, labels) as writer:
        writer.write(4, 0.12, tracks)
    return path.read_bytes().decode()


def test_mot(tmp_path, tracks):
    assert written(tmp_path / "t.txt", tracks) == (
        "4,3,10.25,40.00,49.75,50.50,0.875,-1,-1,-1\n4,12,100.00,41.00,51.00,52.00,0.500,-1,-1,-1\n"
    )


def test_csv(tmp_path, tracks):
    assert written(tmp_path / "t.CSV", tracks).splitlines() == [
        HEADER,
        "4,0.120000,3,person,0.875,10.25,40.00,49.75,50.50,35.00,65.00,52.00,48.00,-45.50,-1.50,2.00,seen",
        "4,0.120000,12,car,0.500,100.00,41.00,51.00,52.00,125.00,67.00,53.00,47.00,80.00,7.00,8.00,coasted",
    ]


def test_json_lines_hold_the_same_as_csv(tmp_path, tracks):
    rows = csv.DictReader(written(tmp_path / "t.csv", tracks).splitlines())
    expected = [{key: text if key in ("class", "state") else float(text) for key, text in row.items()} for row in rows]
    assert [json.loads(line) for line in written(tmp_path / "t.jsonl", tracks).splitlines()] == expected


@pytest.mark.parametrize(("suffix", "text"), [(".txt", ""), (".csv", HEADER + "\n"), (".jsonl", "")])
def test_a_frame_without_tracks_has_no_rows(tmp_path, no_tracks, suffix, text):
    assert written(tmp_path / f"t{suffix}", no_tracks) == text


@pytest.mark.parametrize(
    ("name", "cell"),
    [(name, "'" + name) for name in ("=SUM(A1,B1)", "+1", "-1", "@a")]
    + [(name, name) for name in ('a "b", c', "two\nlines", "vélo", "100%s", "a\\b")],
)
def test_class_names_stay_text(tmp_path, tracks, name, cell):
    rows = csv.DictReader(written(tmp_path / "t.csv", tracks, [name, name]).splitlines(keepends=True))
    assert [row["class"] for row in rows] == [cell, cell]
    lines = written(tmp_path / "t.jsonl", tracks, [name, name]).splitlines()
    assert [json.loads(line)["class"] for line in lines] == [name, name]


def test_the_manual_lists_every_column_in_order():
    manual = (Path(__file__).parents[3] / "docs/tracking.md").read_text(encoding="utf-8").split("## Track files")[1]
    table = manual.split("| Column |")[1].split("\n\n")[0]
    first_cells = "".join(re.findall(r"^\|(.*?)\|", table, re.MULTILINE))
    assert re.findall(r"`(\w+)`", first_cells) == list(COLUMNS)

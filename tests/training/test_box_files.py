import json

import pytest

from cactus_edge.errors import CactusError
from cactus_training.box_files import read_class_names, read_tracks
from cactus_training.entries import Entry
from cactus_training.formats.mot import read_mot

LABELS = ("car", "person")
TRUTH = "1,7,10.5,20,30,40,1,2,1\n2,8,11,21,31,41,0,1,1\n"
HEADER = (
    "frame,seconds,id,class,confidence,left,top,width,height,"
    "oriented_x,oriented_y,oriented_length,oriented_width,oriented_angle,velocity_x,velocity_y,state"
)
ROW = [3, 0.2, 5, "-big van", 0.9, 10, 20, 30, 40, 25, 40, 42, 28, -80.5, 1, 2, "seen"]
CSV_ROW = ",".join(map(str, ROW)).replace("-big", "'-big")
JSON_ROW = json.dumps(dict(zip(HEADER.split(","), ROW, strict=True)))


def read_truth(path, labels):
    path.with_name("labels.txt").write_text("\n".join(labels))
    read = read_mot(Entry(path))
    return read.boxes, read.counts


@pytest.fixture
def saved(tmp_path):
    def save(name, text):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return save


TRUTH_AS_SAVED = {
    "plain": TRUTH,
    "semicolons and decimal commas": TRUTH.replace(",", ";").replace(".", ","),
    "tabs": TRUTH.replace(",", "\t"),
    "spaces": TRUTH.replace(",", "   "),
    "padded": TRUTH.replace(",", ", "),
    "windows": "\ufeff" + TRUTH.replace("\n", "\r\n"),
    "blank rows": "\n" + TRUTH.replace("\n", "\n,,,,,,,,\n\n"),
    "from a chat": f"```csv\n{TRUTH}```\n",
    "spare columns": TRUTH.replace("\n", ",\n"),
    "title and header": "Gate camera, 2 May\nFrame,ID,X,Y,W,H,Conf,Class,Visibility\n" + TRUTH,
    "comments": "# by hand\n" + TRUTH + "# 1,2,3,4,5,6\n",
    "other order": "class,flag,id,frame,left,top,width,height\nPERSON,1,7,1,10.5,20,30,40\ncar,0,8,2,11,21,31,41",
    "all floats": "\n".join(",".join(f"{float(cell):.6e}" for cell in row.split(",")) for row in TRUTH.split()),
}


@pytest.mark.parametrize("form", TRUTH_AS_SAVED)
def test_truth_reads_the_same_however_it_was_saved(saved, form):
    boxes, counts = read_truth(saved("gt.txt", TRUTH_AS_SAVED[form]), LABELS)
    assert boxes.frame.tolist() == [1, 2]
    assert boxes.id.tolist() == [7, 8]
    assert boxes.xyxy.tolist() == [[10.5, 20, 40.5, 60], [11, 21, 42, 62]]
    assert boxes.class_id.tolist() == [1, 0]
    assert counts.tolist() == [True, False]


@pytest.mark.parametrize("header", ["", "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"])
def test_world_coordinates_are_neither_class_nor_box(saved, header):
    path = saved("gt.txt", header + "1,1,10,20,30,40,1,2,5.5,0\n")
    boxes, _ = read_truth(path, ("person",))
    assert (boxes.class_id.tolist(), boxes.xyxy.tolist()) == ([0], [[10, 20, 40, 60]])
    with pytest.raises(CactusError, match="need nine columns"):
        read_truth(path, LABELS)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,1,nan,0,5,5,1,1,1", "left is 'nan', but must be a number"),
        ("3,1,0,inf,5,5,1,1,1", "top is 'inf'"),
        ("3,1,0,0,-5,5,1,1,1", "width is '-5'"),
        ("0,1,0,0,5,5,1,1,1", "frame is '0', but must be 1 or more"),
        ("1e30,1,0,0,5,5,1,1,1", "frame is '1e30'"),
        ("2.5,1,0,0,5,5,1,1,1", "frame is '2.5', but must be a whole number"),
        ("3,1,0,0,5,5,1,3,1", "class is '3', but must be a name in labels.txt"),
        ("3,1,0,0,5,5,1,0,1", "class is '0'"),
        ("3,1,0,0,5", "expected 9 columns as on line 1, found 5"),
    ],
)
def test_a_bad_row_is_named_with_its_line(saved, row, cause):
    path = saved("gt.txt", f"{TRUTH}\n{row}\n")
    with pytest.raises(CactusError) as error:
        read_truth(path, LABELS)
    assert str(error.value).startswith(f"{path}, line 4: {cause}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n" + TRUTH, "line 1: too few columns"),
        ("one,7,10,20,30,40,1,2,1\n" + TRUTH, "line 1: frame is 'one'"),
        ("nothing like a table\n", "line 1: expected rows of frame, id"),
        ("frame,id,left,top,width,height\nnot yet\n", "line 2: expected rows of frame, id"),
        ("frame,id,x1,y1,x2,y2,flag,class,visibility\n" + TRUTH, "no left column"),
        ("frame,id,x,y,w,h,use,class,visibility\n" + TRUTH, "seventh column is unknown"),
        (TRUTH.encode("utf-16"), "save it as UTF-8"),
        ("x" * 200_000, "line 1: longer than 20000 characters"),
    ],
    ids=range(8),
)
def test_damage_is_not_taken_for_a_title(saved, text, cause):
    with pytest.raises(CactusError, match=cause):
        read_truth(saved("gt.txt", text), LABELS)


def test_class_names(saved):
    assert read_class_names(Entry(saved("labels.txt", "cafe\u0301\xa0van"))) == ("caf\xe9 van",)
    assert read_class_names(Entry(saved("labels.txt", "\ufeffcar\r\n\r\n big van \r\n"))) == ("car", "big van")
    with pytest.raises(CactusError, match="line 2: the class 'Car' is listed twice"):
        read_class_names(Entry(saved("labels.txt", "car\nCar\n")))
    with pytest.raises(CactusError, match="names no classes"):
        read_class_names(Entry(saved("labels.txt", "\n")))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("tracks.csv", f"{HEADER}\n{CSV_ROW}\n"),
        ("TRACKS.CSV", f"Tracks\n{HEADER.upper()}\n{CSV_ROW}\n".replace(",", ";").replace(".", ",")),
        ("tracks.jsonl", f"{JSON_ROW}\r\n\r\n"),
    ],
)
def test_tracks_with_classes_and_oriented_boxes(saved, name, text):
    boxes = read_tracks(saved(name, text))
    assert (boxes.frame.tolist(), boxes.id.tolist(), boxes.labels) == ([3], [5], ("-big van",))
    assert boxes.xyxy.tolist() == [[10, 20, 40, 60]]
    assert boxes.oriented.tolist() == [[25, 40, 42, 28, -80.5]]


def test_a_result_with_no_confidence_is_still_a_result(saved):
    boxes = read_tracks(saved("tracks.txt", "3,5,10,20,30,40,0,-1,-1,-1\n"))
    assert (boxes.xyxy.tolist(), boxes.oriented) == ([[10, 20, 40, 60]], None)


@pytest.mark.parametrize(("name", "text"), [("a.txt", ""), ("a.csv", ""), ("a.csv", HEADER), ("a.jsonl", "\n")])
def test_an_empty_track_file_is_nothing_found(saved, name, text):
    assert read_tracks(saved(name, text)).xyxy.shape == (0, 4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", CSV_ROW, "needs its header row"),
        ("a.jsonl", f"{JSON_ROW}\n{JSON_ROW[:40]}", "line 2: expected one whole JSON object"),
        ("a.jsonl", JSON_ROW.replace('"left": 10', '"left": null'), "line 1: left is ''"),
        ("a.jsonl", '{"colour": "red"}', "line 1: there is no id column"),
        ("a.csv", f"{HEADER}\n{CSV_ROW}\n{CSV_ROW}", "line 3: id 5 appears twice in frame 3"),
        ("a.jsonl", JSON_ROW.replace("big", "\\u001b[2J"), "line 1: class is .* control character"),
        ("a.txt", "1,-1,0,0,5,5\n" * 1001, "line 1001: frame 1 has more than 1000 boxes"),
        ("a.xml", "", "must end in .txt, .csv or .jsonl"),
    ],
    ids=range(8),
)
def test_bad_track_files(saved, name, text, cause):
    with pytest.raises(CactusError, match=cause):
        read_tracks(saved(name, text))

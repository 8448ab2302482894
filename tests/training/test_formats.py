"""Each writer here follows its format's own description, and shares nothing with the readers."""

import gzip
import json
import random
import shutil
import zipfile
from xml.sax.saxutils import escape, quoteattr

import cv2
import numpy as np
import pytest

from cactus_edge.errors import CactusError
from cactus_edge.media.track_files import FORMATS, open_track_file
from cactus_edge.media.video import VideoWriter
from cactus_edge.tracks import Tracks
from cactus_training.box_files import read_tracks
from cactus_training.clips import load_clip, load_clips, load_labels
from cactus_training.entries import MOST_BYTES
from cactus_training.formats.extent import Extent
from cactus_training.formats.reading import read_labels
from cactus_training.scores import score_clips

SIZE, LENGTH = (128, 96), 6
NAMES = ["no", "=Lkw, <groß>"]
ROWS = [(1, 1, 10.5, 20, 30, 40, 1), (2, 1, 12, 21, 30, 41, 1), (2, 2, 70, 5, 16, 8, 0), (6, 3, 0, 0, 9, 9, 0)]
"""Frame from 1, id, left, top, width, height, class from 0."""
NEOVISION = (
    "Frame," + ",".join(f"BoundingBox_{a}{n}" for n in "1234" for a in "XY") + ",ObjectType,Occlusion,Ambiguous\n"
)


def mot(rows, names, size, length):
    text = "".join(f"{f},{i},{x},{y},{w},{h},1,{c + 1},1.0\n" for f, i, x, y, w, h, c in rows)
    return {"gt/gt.txt": text, "gt/labels.txt": "\n".join(names)}


def mot17(rows, names, size, length):
    info = f"[Sequence]\nframeRate=7\nseqLength={length}\nimWidth={size[0]}\nimHeight={size[1]}\n"
    return mot(rows, names, size, length) | {"seqinfo.ini": info}


def cvat(rows, names, size, length):
    labels = "".join(f"<label><name>{escape(name)}</name></label>" for name in names)
    text = f"<annotations>\n<meta><task><size>{length}</size><labels>{labels}</labels>\n<original_size>"
    text += f"<width>{size[0]}</width><height>{size[1]}</height></original_size></task></meta>\n"
    for identity, kind in sorted({(row[1], row[6]) for row in rows}):
        text += f'<track id="{identity}" label={quoteattr(names[kind])}>\n'
        for f, _, x, y, w, h, _ in (row for row in rows if row[1] == identity):
            corners = f'xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"'
            text += f'<box frame="{f - 1}" {corners} outside="0"/>\n'
        text += f'<box frame="{f}" {corners} outside="1"/>\n</track>\n'
    return {"annotations.xml": text + "</annotations>\n"}


def cvat_gz(*clip):
    return {"task.xml.gz": gzip.compress(cvat(*clip)["annotations.xml"].encode(), mtime=0)}


def cvat_images(rows, names, size, length):
    text = "<annotations>\n"
    for n in range(length):
        text += f'<image id="{n}" name="frame_{n:06}" width="{size[0]}" height="{size[1]}">\n'
        for _, _, x, y, w, h, c in (row for row in rows if row[0] == n + 1):
            text += f'<box label={quoteattr(names[c])} xtl="{x}" ytl="{y}" xbr="{x + w}" ybr="{y + h}"/>\n'
        text += "</image>\n"
    return {"annotations.xml": text + "</annotations>\n"}


def coco(rows, names, size, length):
    document = {
        "categories": [{"id": 10 * c + 3, "name": name} for c, name in enumerate(names)],
        "images": [
            {"id": 900 - n, "file_name": f"frame_{n:06}.PNG", "width": size[0], "height": size[1]}
            for n in range(length)
        ],
        "annotations": [
            {"image_id": 901 - f, "category_id": 10 * c + 3, "bbox": box, "iscrowd": 0, "attributes": {"track_id": i}}
            for f, i, *box, c in rows
        ],
    }
    return {"annotations/instances_default.json": json.dumps(document, indent=1)}


def yolo_files(rows, size, pattern, first, with_ids):
    files = {}
    for f, i, x, y, w, h, c in rows:
        box = np.divide([x + w / 2, y + h / 2, w, h], size * 2)
        name = pattern.format(f - 1 + first)
        files[name] = files.get(name, "") + f"{c} {' '.join(f'{v:.6f}' for v in box)}{f' {i}' * with_ids}\n"
    return files


def darknet(rows, names, size, length):
    pattern = "obj_train_data/frame_{:06}.txt"
    empty = {pattern.format(n): "" for n in range(length)}
    return {"obj.names": "\n".join(names)} | empty | yolo_files(rows, size, pattern, 0, False)


def ultralytics(rows, names, size, length):
    return {
        "data.yaml": "names:\n" + "".join(f"  {c}: {name}\n" for c, name in enumerate(names)),
        "train.txt": "".join(f"images/train/gate_{n}.jpg\n" for n in range(1, length + 1)),
    } | yolo_files(rows, size, "labels/train/gate_{}.txt", 1, True)


def neovision(rows, names, size, length):
    lines = (
        f'{f - 1},{x},{y},{x + w},{y},{x + w},{y + h},{x},{y + h},"{names[c]}",FALSE,FALSE\n'
        for f, _, x, y, w, h, c in rows
    )
    return {"001.csv": NEOVISION + "".join(lines)}


WRITERS = [mot, mot17, cvat, cvat_gz, cvat_images, coco, darknet, ultralytics, neovision]
WITHOUT_IDS = cvat_images, darknet, neovision


def save(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return path


def assert_same(clip, rows, names, write):
    truth, rows = clip.truth, np.array(rows, float)
    got = np.column_stack([truth.frame, truth.id, truth.xyxy, [names.index(truth.labels[c]) for c in truth.class_id]])
    rows[:, 4:6] += rows[:, 2:4]
    rows[:, 1] = -1 if write in WITHOUT_IDS else rows[:, 1]
    got, rows = (each[np.lexsort(each[:, [4, 3, 2, 0]].round(2).T)] for each in (got, rows))
    np.testing.assert_allclose(got, rows, atol=1e-3, rtol=0)
    assert (clip.labelled, len(clip.ignored)) == (None, 0)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "gate.mp4"
    with VideoWriter(path, 10, SIZE) as writer:
        for _ in range(LENGTH):
            writer.write(np.zeros((*SIZE[::-1], 3), np.uint8))
    return path


@pytest.fixture
def paired(tmp_path, video):
    return lambda files: load_clip(video, save(tmp_path, files))


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("way", ["beside the video", "in a subfolder", "zipped", "zipped with its folder", "windows"])
def test_every_format_gives_the_same_boxes(tmp_path, video, write, way):
    files = write(ROWS, NAMES, SIZE, LENGTH)
    if way == "windows" and write is not cvat_gz:
        files = {name.upper(): "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    if "folder" in way:
        files = {f"export/{name}": content for name, content in files.items()}
    if "zipped" in way:
        clip = load_clip(video, zipped(tmp_path / "task.zip", files))
    else:
        shutil.copy(video, save(tmp_path, files | {"tracks.csv": "frame,id\n", "scores.json": "{}"}))
        (clip,) = load_clips([tmp_path])
    assert_same(clip, ROWS, NAMES, write)


@pytest.mark.parametrize("write", WRITERS)
def test_a_real_clip_gives_the_same_boxes_in_every_format(tmp_path, pets, write):
    rows = [(int(f), int(i), *box, 0) for f, i, *box in np.loadtxt(pets / "gt.txt", delimiter=",")[:, :6].tolist()]
    clip = load_clip(pets / "video.mp4", save(tmp_path, write(rows, ["person"], (768, 576), 795)))
    assert_same(clip, rows, ["person"], write)


def track(*boxes, meta=""):
    rows = "\n".join(f'<box frame="{f}" xtl="{x}" ytl="40" xbr="{x + 20}" ybr="50" {more}/>' for f, x, more in boxes)
    return {
        "a.xml": f'<annotations><meta><task>{meta}</task></meta><track id="0" label="car">{rows}</track></annotations>'
    }


def test_cvat_fills_in_between_key_frames_but_not_while_outside(paired):
    truth = paired(track((0, 10, ""), (3, 40, 'outside="1"'), (5, 90, ""))).truth
    assert (truth.frame.tolist(), truth.xyxy[:, 0].tolist()) == ([1, 2, 3, 6], [10, 20, 30, 90])


def test_cvat_turns_the_short_way_round(paired):
    truth = paired(track((0, 10, 'rotation="330"'), (2, 10, 'rotation="90"'))).truth
    np.testing.assert_allclose(truth.oriented[:2], [[20, 45, 20, 10, -30], [20, 45, 20, 10, 30]])
    np.testing.assert_allclose(truth.xyxy[2], [15, 35, 25, 55])


def test_a_cvat_task_with_a_step_labels_only_its_own_frames(paired):
    meta = "<start_frame>1</start_frame><stop_frame>5</stop_frame><frame_filter>step=2</frame_filter>"
    clip = paired(track((1, 10, ""), (3, 20, ""), meta=meta))
    assert (clip.truth.frame.tolist(), clip.labelled.tolist()) == ([2, 4], [2, 4, 6])


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": NEOVISION + "0,40,10,56,22,50,30,34,18,Car,FALSE,FALSE\n"},
        {"a.csv": NEOVISION + "0,50,30,40,10,34,18,56,22,Car,FALSE,FALSE\n"},
        {"labels/1.txt": "0 " + " ".join(map(str, np.divide([40, 10, 56, 22, 50, 30, 34, 18], SIZE * 4)))},
    ],
)
def test_four_corners_are_an_oriented_box(paired, files):
    truth = paired(files).truth
    np.testing.assert_allclose(truth.oriented, [[45, 20, 20, 10, np.degrees(np.arctan(3 / 4))]])
    np.testing.assert_allclose(truth.xyxy, [[34, 10, 56, 30]])


@pytest.mark.parametrize(
    ("write", "old", "new"),
    [
        (neovision, "FALSE\n", "TRUE\n"),
        (neovision, NAMES[1], "DCR"),
        (coco, '"iscrowd": 0', '"iscrowd": 1'),
        (cvat, 'outside="0"/>', '><attribute name="ignored">true</attribute></box>'),
        (mot, ",1,2,1.0", ",0,2,1.0"),
    ],
)
def test_each_format_marks_what_to_ignore(paired, write, old, new):
    clip = paired({name: text.replace(old, new, 1) for name, text in write(ROWS, NAMES, SIZE, LENGTH).items()})
    assert (len(clip.truth), len(clip.ignored)) == (3, 1)


@pytest.mark.parametrize(
    ("stems", "frames"),
    [
        (["frame_000002", "frame_000004"], [3, 5]),
        (["frame_000002", "frame_000006"], [2, 6]),
        (["000002", "000004"], [2, 4]),
        (["cam2_0", "cam2_4"], [1, 5]),
    ],
)
def test_only_the_named_frames_are_labelled(paired, stems, frames):
    clip = paired({f"labels/{stems[0]}.txt": "", f"labels/{stems[1]}.txt": "0 .5 .5 .2 .2 0.93"})
    assert (clip.labelled.tolist(), clip.truth.frame.tolist(), clip.truth.id.tolist()) == (frames, frames[1:], [-1])


def test_names_find_their_images(tmp_path):
    save(tmp_path, {"data.yaml": "names: [ant]", "labels/train/b.txt": "0 .25 .25 .5 .25 .5 .5", "images/train/.x": ""})
    for name in "abc":
        cv2.imwrite(str(tmp_path / f"images/train/{name}.png"), np.zeros(SIZE[::-1], np.uint8))
    (clip,) = load_clips([tmp_path])
    assert (clip.labelled.tolist(), clip.truth.xyxy.tolist()) == ([2], [[32, 24, 64, 48]])


@pytest.mark.parametrize(
    ("write", "old", "new", "cause"),
    [
        (cvat, "<width>128", "<width>640", "xml, line 3: the labels are for 640x96 frames"),
        (cvat, "<size>6", "<size>60", "xml, line 2: the labels are for 60 frames"),
        (cvat, 'label="no"', 'label="yes"', "xml, line 10: label is 'yes', but must be one of those under"),
        (cvat, 'xbr="42"', 'xbr="2"', "xml, line 6: xbr is '2', but must be no less than xtl"),
        (cvat, "</annotations>", "", r"xml, line \d+: not whole XML"),
        (cvat, "<annotations>", '<!DOCTYPE a [<!ENTITY b "c">]><annotations>', "xml, line 1: a DOCTYPE is not"),
        pytest.param(cvat, "<meta>", "<meta>" + "x" * (2 << 20), "more than 1 MB of text", id="long text"),
        (cvat, "<meta>", "<a>" * 99, "nested more than 20 deep"),
        (cvat, 'frame="2"', 'frame="9999999"', "xml, line 6: more than 3000000 boxes"),
        (coco, '"category_id": 3', '"category_id": 4', r"annotations\[2\]: none of the categories has the id '4'"),
        (coco, "frame_000005", "frame_000050", r"images\[5\]: 'frame_000050' is frame 51, but .* ends at frame 6"),
        (coco, "frame_000005", "yard_000005", r"images\[5\]: .* not named as frames of one video"),
        (coco, '"width": 128', '"width": 640', r"images\[0\]: the labels are for 640x96 frames"),
        (coco, "10.5", '"left"', r"annotations\[0\].bbox\[0\]"),
        (coco, '"id": 3,', '"id": 3', r"json, line 5: not whole JSON"),
        (darknet, "0 0.609375", "2 0.609375", "frame_000001.txt, line 2: class is '2', but must be the number of"),
        (darknet, "0.609375", "78", "frame_000001.txt, line 2: .* not pixels"),
        (ultralytics, "names:", "names: [", r"data.yaml, line \d: not valid YAML"),
        (ultralytics, "names:", "classes:", "data.yaml: needs `names`"),
        (neovision, "\n5,", "\n6,", "001.csv, line 5: this box is in frame 7"),
    ],
)
def test_bad_labels_are_named_with_their_place(paired, write, old, new, cause):
    with pytest.raises(CactusError, match=cause):
        paired({name: text.replace(old, new) for name, text in write(ROWS, NAMES, SIZE, LENGTH).items()})


def test_two_sets_of_labels_are_ambiguous(paired):
    with pytest.raises(CactusError, match="has labels in both"):
        paired(cvat(ROWS, NAMES, SIZE, LENGTH) | coco(ROWS, NAMES, SIZE, LENGTH))


def test_bombs_are_refused(tmp_path):
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(b" " * (1 << 20)) * (2 * MOST_BYTES >> 20))
    honest = zipped(tmp_path / "a.zip", {"gt/gt.txt": "1" * 0x010203}).read_bytes()
    (tmp_path / "a.zip").write_bytes(honest.replace(b"\x03\x02\x01\x00", b"\x03\x02\x01\x7f"))
    zipped(tmp_path / "b.zip", {"gt/gt.txt": "\n" * 4_000_000})
    for name in "a.xml.gz", "a.zip", "b.zip":
        with pytest.raises(CactusError, match="which is the limit"):
            load_labels(tmp_path / name)


def test_a_zip_cannot_reach_outside_itself(tmp_path):
    with pytest.raises(CactusError, match="has no labels"):
        load_labels(zipped(tmp_path / "a.zip", {"../gt.txt": "1,1,0,0,5,5", "//gt.txt": "1,1,0,0,5,5"}))
    assert [file.name for file in tmp_path.iterdir()] == ["a.zip"]


SPLINTERS = [b"", b"-", b"1e999", b"nan", b"9" * 30, b'"', b"\n", b",", b" ", b"\0", b"\xff", b"[", b"null", b"&", b"0"]


def damaged(data, rng):
    for _ in range(rng.randint(1, 3)):
        at, other = (rng.randrange(len(data) + 1) for _ in range(2))
        splinter = rng.choice([*SPLINTERS, data[other : other + rng.randrange(80)], rng.randbytes(1)])
        data = data[:at] + splinter + data[at + rng.choice([0, 1, 1, 2, 8, 200]) :]
    return data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("write", [*WRITERS, "zip"])
def test_damage_gives_sound_boxes_or_one_line(tmp_path, video, write, full):
    if write == "zip":
        zipped(tmp_path / "a.zip", mot17(ROWS, NAMES, SIZE, LENGTH))
    else:
        save(tmp_path, write(ROWS, NAMES, SIZE, LENGTH))
    rng, footage, refused = random.Random(0), Extent.of(video), 0
    files = {file: file.read_bytes() for file in sorted(tmp_path.rglob("*.*"))}
    for _ in range(2000 if full else 100):
        file = rng.choice(list(files))
        file.write_bytes(damaged(files[file], rng))
        try:
            truth = read_labels(tmp_path, footage)[0].truth
            assert np.isfinite(truth.xyxy).all() and (truth.xyxy[:, 2:] > truth.xyxy[:, :2]).all()
            assert set(truth.frame) <= set(range(1, LENGTH + 1)) and set(truth.class_id) <= set(
                range(len(truth.labels))
            )
        except CactusError as error:
            assert str(error).isprintable() and str(tmp_path) in str(error)
            refused += 1
        file.write_bytes(files[file])
    assert refused


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", FORMATS)
def test_a_damaged_track_file_is_scored_or_refused(tmp_path, suffix, full):
    path, rng, refused = tmp_path / f"tracks{suffix}", random.Random(0), 0
    pair, box = np.array([1, 2]), np.array([[0, 0, 8.0, 9], [4, 4, 20, 30]])
    tracks = Tracks(box, pair, pair - 1, pair / 2, np.c_[box + 1, pair], box[:, :2], pair > 0)
    with open_track_file(path, NAMES) as writer:
        for frame in 1, 2:
            writer.write(frame, frame / 10, tracks)
    truth, data = read_tracks(path), path.read_bytes()
    for _ in range(2000 if full else 100):
        path.write_bytes(damaged(data, rng))
        try:
            assert 0 <= score_clips([("gate", truth, read_tracks(path))])["recall"] <= 1
        except CactusError as error:
            assert str(error).isprintable() and str(path) in str(error)
            refused += 1
    assert refused

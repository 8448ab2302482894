import cv2
import numpy as np
import onnx
import onnx.parser
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_training import train
from cactus_training.footage import IGNORED
from cactus_training.geometry import centred
from cactus_training.teacher import teaching
from cactus_training.teacher.classes import choose_classes
from cactus_training.teacher.detector import Detections, Detector
from cactus_training.teacher.linking import link, tempered

NAMES = "person", "bicycle", "car", "motorcycle", "bus", "truck", "traffic light"
PERSON, BICYCLE, CAR, _, _, TRUCK, LIGHT = range(7)
ANCHORS = 40
# Finds the one pure red rectangle, in pixels. `row` is its corners, its score, and a constant 1.
FINDER = """
<ir_version: 8, opset_import: ["": 17]>
finder ({kind}[{shape}] images) => ({kind}[?,?,?] output0) {{
    floats = Cast<to=1>(images)
    zero = Constant<value=int64 {{0}}>()
    level = Constant<value=float {{0.8}}>()
    one = Constant<value=float[1] {{1}}>()
    image = Gather(floats, zero)
    red = Gather(image, zero)
    lit = Greater(red, level)
    places = NonZero(lit)
    found = Cast<to=1>(places)
    low = ReduceMin<axes=[1], keepdims=0>(found)
    last = ReduceMax<axes=[1], keepdims=0>(found)
    high = Add(last, one)
    row = Concat<axis=0>(low, high, one)
    mixed = MatMul(row, mixing)
    table = Reshape(mixed, layout)
    output0 = Cast<to={code}>(table)
}}
"""


def write_teacher(path, layout, names=NAMES, size=(96, 96), half=False, batch=1, extra=0, **facts):
    """A detector that takes a red rectangle for the last class but one, and also gives a faint repeat of it."""
    count = len(names)
    kind = max(count - 2, 0)
    top, left, bottom, right, one = np.eye(5)
    corners = np.array([left, top, right, bottom]).T
    box = centred(corners) / (np.tile(size, 2) if "detr" in layout else 1)
    ranked, each = np.outer(one, [0.9, kind]), np.outer(one, np.eye(count)[kind] * 0.9 + 0.001)
    columns = {
        "v5": [box, one[:, None] * 0.99, each],
        "v8": [box, each],
        "end-to-end": [corners, ranked],
        "detr": [box, each],
        "end-to-end detr": [box, ranked],
    }[layout]
    first = np.hstack([*columns, np.outer(one, np.full(extra, -7.5))])
    table = np.zeros((5, ANCHORS, first.shape[1]))
    table[:, 3], table[:, 9] = first, first * np.where(np.arange(first.shape[1]) == 4, 0.5, 1)
    table = table.transpose(0, 2, 1) if layout == "v8" else table
    shape = f"{batch},3,{size[1]},{size[0]}" if size else "batch,3,height,width"
    text = FINDER.format(kind="float16" if half else "float", code=10 if half else 1, shape=shape)
    model = onnx.parser.parse_model(text)
    for name, values in ("mixing", table.reshape(5, -1).astype(np.float32)), ("layout", np.r_[1, table.shape[1:]]):
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    facts = {"names": dict(enumerate(names)), "head": "RTDETRDecoder" if "detr" in layout else None} | facts
    onnx.helper.set_model_props(model, {key: str(value) for key, value in facts.items() if value})
    onnx.save(model, path)
    return path


def picture(left, top=30):
    image = np.zeros((108, 192, 3), np.uint8)
    image[top : top + 40, left : left + 24, 2] = image[5:20, 5:20, 0] = 255
    return image


def detections(*rows):
    table = np.reshape(rows, (-1, 6))
    return Detections(table[:, :4].astype(float), table[:, 4], table[:, 5].astype(int))


def cactus(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end", "detr", "end-to-end detr"])
@pytest.mark.parametrize(
    "options", [{}, {"half": True}, {"size": (96, 128), "batch": 2}, {"names": ("cat",)}, {"names": ("cat", "dog")}]
)
def test_every_layout_gives_the_same_box(tmp_path, layout, options):
    detector = Detector(write_teacher(tmp_path / "a.onnx", layout, **options))
    found = choose_classes(",".join(detector.names), detector.names).apply(detector(picture(60)))
    assert found.xyxy.tolist() == [pytest.approx([60, 30, 84, 70], abs=2)]
    assert found.classes.tolist() == [max(len(detector.names) - 2, 0)]
    assert found.scores[0] == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
def test_a_dynamic_size_and_mask_columns(tmp_path, layout):
    path = write_teacher(tmp_path / "a.onnx", layout, size=None, extra=8, imgsz=[192, 192], task="segment")
    found = Detector(path)(picture(60))
    assert found.xyxy[0].tolist() == [60, 30, 84, 70] and set(found.classes) == {TRUCK}


@pytest.mark.parametrize("layout", ["v5", "v8", "end-to-end"])
def test_classes_without_names_go_by_number(tmp_path, layout):
    model = onnx.load(path := write_teacher(tmp_path / "a.onnx", layout))
    del model.metadata_props[:]
    onnx.save(model, path)
    detector = Detector(path)
    with pytest.raises(CactusError, match="by number"):
        choose_classes(None, detector.names)
    assert choose_classes("a=0,lorry=5", detector.names).apply(detector(picture(60))).classes.tolist() == [1]


def test_the_default_merges_trucks_and_riders():
    classes = choose_classes(None, NAMES)
    found = classes.apply(
        detections(
            (10, 10, 30, 60, 0.9, PERSON),
            (0, 35, 44, 70, 0.6, BICYCLE),
            (40, 15, 60, 70, 0.8, PERSON),  # beside it
            (200, 35, 244, 70, 0.9, BICYCLE),  # parked
            (100, 10, 160, 50, 0.7, CAR),
            (101, 9, 162, 50, 0.6, TRUCK),
            (300, 0, 310, 30, 0.9, LIGHT),
        )
    )
    assert classes.labels == ("person", "car", "cyclist")
    assert dict(zip(found.classes.tolist(), found.xyxy.tolist(), strict=True)) == {
        2: [0, 10, 44, 70],
        0: [40, 15, 60, 70],
        1: [100, 10, 160, 50],
        IGNORED: [200, 35, 244, 70],
    }
    assert len(found.scores) == 4 and not len(classes.apply(detections()).scores)


def test_choosing_classes():
    assert choose_classes(None, ("cat", "dog")).labels == ("cat", "dog")
    classes = choose_classes(" Traffic Light, Van = truck, van=BUS + 2", NAMES)
    assert classes.labels == ("traffic light", "Van") and classes.plain == {LIGHT: 0, TRUCK: 1, 4: 1, CAR: 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("persn", "no class 'persn'; its nearest are person"),
        ("car+truck", "needs a name"),
        ("person,", "needs a name"),
        ("car,van=car", "car is in two classes"),
        ("van=", "no class ''"),
        ("a=99", "no class '99'"),
        ("a=car/car", "riding itself"),
    ],
)
def test_wrong_classes(text, message):
    with pytest.raises(CactusError, match=message):
        choose_classes(text, NAMES)


def test_objects_keep_their_ids_as_they_cross_and_a_slip_is_no_object():
    looks = []
    for frame in range(1, 41, 2):
        rows = [(5 * frame, 0, 5 * frame + 20, 50, 0.15 if frame == 9 else 0.9, TRUCK if frame == 5 else CAR)]
        rows += [(200 - 5 * frame, 4, 220 - 5 * frame, 54, 0.9, CAR)] * (frame not in (13, 15))
        rows += [(400, 0, 420, 50, 0.9, CAR)] * (frame == 11) + [(500, 0, 520, 50, 0.3 if frame % 3 else 0.7, CAR)]
        looks.append((frame, detections(*rows, (600, 0, 620, 50, 0.15, CAR))))
    chains = link(looks, 10, 2)
    assert [(len(chain.frames), chain.verdict([])) for chain in chains] == [
        (20, CAR),
        (18, CAR),
        (20, IGNORED),
        (1, IGNORED),
    ]
    assert (np.diff(chains[0].boxes, axis=0)[:, 0] == 10).all()


def test_only_an_overconfident_teacher_is_tempered():
    def scores(*given):
        return tempered([detections((0, 0, 9, 9, score, CAR)) for score in given])

    assert [look.scores[0] for look in scores(0.9, 0.85, 0.6, 0.2)] == pytest.approx([0.9, 0.85, 0.6, 0.2])
    *people, cone, faint = scores(1, 0.999, 0.998, 0.997, 0.9, 0.4)
    assert min(look.scores[0] for look in people) > 0.8 and cone.scores[0] < 0.25 and not len(faint.scores)


@pytest.fixture
def video(tmp_path):
    """A red rectangle crosses in 150 frames, at the 25 a second that a folder is taken to have."""
    (tmp_path / "video").mkdir()
    for number in range(1, 151):
        cv2.imwrite(str(tmp_path / f"video/{number}.png"), picture(number, 40))
    return tmp_path / "video"


def test_the_frames_between_looks_are_labelled_too(video, tmp_path):
    (clip,) = teaching.teach([video], write_teacher(tmp_path / "big.onnx", "v8"), None, range(11, 102))
    assert clip.labelled.tolist() == clip.truth.frame.tolist() == list(range(11, 102))
    assert abs(clip.truth.xyxy - (np.outer(clip.labelled, [1, 0, 1, 0]) + np.array([0, 40, 24, 80]))).max() < 2
    assert len(clip.truth.named("car")) == 91 and len(set(clip.truth.id)) == 1 and clip.labeller == "big.onnx"


def test_long_footage_is_labelled_in_runs(video, tmp_path, monkeypatch):
    for name, value in ("MOST_LOOKS", 12), ("RUN", 4), ("SHORTEST_RUN", 2):
        monkeypatch.setattr(teaching, name, value)
    (clip,) = teaching.teach([video], write_teacher(tmp_path / "a.onnx", "v8"))
    assert clip.labelled.tolist() == clip.truth.frame.tolist() == [*range(1, 17), *range(51, 67), *range(101, 117)]


def test_a_rider_stays_one_whole_cyclist_when_the_bicycle_is_missed(video, tmp_path, monkeypatch):
    def see(_, image):
        x = image[50, :, 2].argmax()
        return detections((x, 10, x + 20, 60, 0.9, PERSON), *[(x - 10, 35, x + 30, 70, 0.7, BICYCLE)] * int(x % 2))

    monkeypatch.setattr(Detector, "__call__", see)
    (clip,) = teaching.teach([video], write_teacher(tmp_path / "a.onnx", "v8"), None, range(21, 102))
    assert len(clip.truth.named("cyclist")) == len(clip.truth) == 81 and np.allclose(clip.truth.xyxy[:, 3], 70)


def test_the_command_trains_on_the_teachers_labels(video, tmp_path, monkeypatch):
    def stop(clips, *_):
        raise CactusError(f"{len(clips[0].truth.named('lorry'))} lorries")

    monkeypatch.setattr(train, "train_bundle", stop)
    options = "--teacher", write_teacher(tmp_path / "a.onnx", "v5"), "--teacher-classes", "person,lorry=truck"
    result = cactus("train", video, *options, "--frames", "1-51", "-o", tmp_path / "a.cactus")
    assert "51 lorries" in result.stderr and "the teacher found no person" in result.stderr


def test_a_wrong_teacher_gets_one_line(video, tmp_path):
    (tmp_path / "yolo.pt").write_bytes(b"PK\3\4")
    for options, message in [
        (("--teacher", tmp_path / "yolo.pt"), "is not an ONNX model"),
        (("--teacher", tmp_path / "none.onnx"), "none.onnx: No such file"),
        (("--teacher", write_teacher(tmp_path / "a.onnx", "v8", task="classify")), "its task is 'classify'"),
        (("--teacher", write_teacher(tmp_path / "b.onnx", "v8", imgsz="large")), "its metadata"),
        (("--teacher", write_teacher(tmp_path / "c.onnx", "end-to-end", head="RTDETR", extra=8)), "is not boxes"),
        (("--teacher", write_teacher(tmp_path / "d.onnx", "v8"), "--teacher-classes", "bus"), "is sure of no object"),
        (("--teacher-classes", "bus"), "classes of a --teacher"),
    ]:
        result = cactus("train", video, *options, "-o", tmp_path / "a.cactus")
        assert result.exit_code and message in result.stderr.splitlines()[-1]
    assert not (tmp_path / "a.cactus").exists()

import contextlib
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from cactus_edge.cli import main
from cactus_edge.config import read_config
from cactus_edge.errors import CactusError

CAMERA = '[[cameras]]\nname = "yard"\nsource = "/dev/video0"\n'
SECOND = '[[cameras]]\nname = "lane"\nsource = "/dev/video1"\n'
LINE = '[[lines]]\nname = "gate"\npoints = [[0.5, 0], [0.5, 1]]\n'
SQUARE = "[[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]"
RELEASED = Path(__file__).parents[1] / "released/site-1.toml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cameras: the config has none"),
        ("[[cameras]\n", "is not valid TOML"),
        ("[cameras]\nsource = 'a.mp4'", "cameras: write [[cameras]]"),
        (CAMERA + "[[mqtt]]\nhost = 'localhost'", "mqtt: write [mqtt]"),
        (CAMERA + 'bundle = "C:\\Users\\a.cactus"', "single quotes"),
        (CAMERA + 'bundle = "site\\a.cactus"', "single quotes"),
        ("[[cameras]]\nsource = '0'", "such as /dev/video0"),
        ("a = " + "[" * 5000, "is not valid TOML"),
        ("#" * (2 << 20), "larger than 1 MB"),
        ("format_version = 2\nnew_key = 1", "upgrade cactus-edge"),
        (CAMERA + "max_fps = 0", "cameras[0].max_fps: expected `float` >= 0.01"),
        (CAMERA + "max_fps = nan", "cameras[0].max_fps"),
        (CAMERA + SECOND + "bundel = 'a'", "cameras[1]: unknown key `bundel`"),
        (CAMERA + "bundle = 'none.cactus'", "cameras[0].bundle: "),
        (CAMERA + CAMERA, "cameras[1].name: 'yard' is already the name of cameras[0]"),
        ("provider = 'TensorrtExecutionProvider'\n" + CAMERA, "provider: this onnxruntime has no provider"),
        ("events = 'site.toml'\n" + CAMERA, "events: "),
        ("[[cameras]]\nname = 'yard'", "cameras[0]: a camera needs either"),
        ("[[cameras]]\nsource = 'none.mp4'", "cameras[0].source: "),
        ("[[cameras]]\nsource = 'rpicam:0'\nsize = [800, 600]", "multiple of 128"),
        ("[[cameras]]\ncommand = ['cat']", "needs the `size`"),
        ("[[cameras]]\ncommand = ['no-such-program']\nsize = [64, 48]", "cameras[0].command: "),
        ("[[cameras]]\ncommand = ['ffmpeg', '-i', 'rtsp://a:b@127.0.0.1/']\nsize = [64, 48]", "must be a `source`"),
        (CAMERA + "[page]\nhost = '0.0.0.0'", "page: a page on 0.0.0.0 can be reached from other machines"),
        (CAMERA + "[page]\ntoken = 'short'", "page.token"),
        (CAMERA + "[mqtt]\nport = 1", "mqtt: needs the key `host`"),
        (CAMERA + "[mqtt]\nhost = 'mqtt://127.0.0.1'", "mqtt.host"),
        (CAMERA + "[mqtt]\nhost = 'localhost'\nprefix = 'a/#'", "mqtt.prefix"),
        (CAMERA + "[mqtt]\nhost = 'localhost'\ntls = true\nca_file = 'none.pem'", "mqtt.ca_file: cannot be loaded"),
        (CAMERA + SECOND + LINE, "lines[0].camera: must be one of 'yard', 'lane'"),
        (CAMERA + LINE + "camera = 'yrad'", "lines[0].camera: must be one of 'yard'"),
        (LINE + "directions = {up = 'in'}", "line 'gate' is crossed left or right"),
        (LINE + "directions = {left = 'right'}", "both directions one name"),
        (LINE.replace("[0.5, 1]", "[384, 576]"), "lines[0]: line 'gate' is off the picture at point 2"),
        (LINE.replace("[0.5, 1]", "[0.5, nan]"), "line 'gate' is off the picture"),
        (LINE.replace("[0.5, 1]", "[0.5, 0]"), "line 'gate' has no length"),
        (LINE.replace("gate", "a\\nb"), "control character"),
        ("[[zones]]\nname = 'bow'\npoints = [[0, 0], [1, 1], [1, 0], [0, 1]]", "zone 'bow' crosses itself: side 1"),
        ("[[masks]]\npoints = [[0, 0], [0.5, 0.5], [1, 1]]", "masks[0]: the mask has no area"),
        (
            f"[ground]\npoints = [[0, 0], [0.5, 1], [0.5, 0.5], [1, 1]]\npositions = {SQUARE}",
            "points 1, 3 and 4 are in a row",
        ),
        (
            f"[ground]\npoints = {SQUARE}\npositions = [[0, 0], [1, 0], [2, 0], [0, 1]]",
            "positions 1, 2 and 3 are in a row",
        ),
        (f"[ground]\npoints = {SQUARE}\npositions = [[0, 0], [1, 0], [0, 1], [1, 1]]", "not in the order"),
        (f"[ground]\npoints = {SQUARE}\nlength = 3", "ground: the ground needs four"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_fault_is_one_line_that_names_its_key(tmp_path, text, message):
    (tmp_path / "site.toml").write_text(text)
    result = CliRunner().invoke(main, ["run", str(tmp_path / "site.toml"), "--check"], catch_exceptions=False)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and message in result.stderr


def test_paths_are_relative_to_the_config_and_shapes_go_to_their_camera(tmp_path):
    text = f"[[cameras]]\nsource = 'a.mp4'\nbundle = 'b.cactus'\n{SECOND}{LINE}camera = 'lane'"
    (tmp_path / "site.toml").write_text(text, encoding="utf-8-sig")
    config = read_config(tmp_path / "site.toml")
    assert [camera.source for camera in config.cameras] == [str(tmp_path / "a.mp4"), "/dev/video1"]
    assert config.cameras[0].bundle == str(tmp_path / "b.cactus")
    assert (len(config.layout("camera").lines), len(config.layout("lane").lines)) == (0, 1)
    assert config.page.host == "127.0.0.1" and not config.keeps_snapshots
    with pytest.raises(CactusError, match="--camera must be one of"):
        config.choose_camera(None)


def test_a_name_may_hold_joiners_and_no_break_spaces(tmp_path):
    name = "Tür\u00a0👨\u200d🔧"
    (tmp_path / "site.toml").write_text(CAMERA.replace("yard", name), encoding="utf-8", newline="\r\n")
    assert read_config(tmp_path / "site.toml").cameras[0].name == name


VALUES = [
    "0",
    "-1",
    "1e999",
    "nan",
    "true",
    "''",
    "'~x/y'",
    "[]",
    "[[0, 0]]",
    "{}",
    "9" * 5000,
    "1979-05-27",
    '"\\u0000"',
]


@settings(max_examples=300, deadline=None)
@given(st.data())
def test_any_change_to_a_config_is_read_or_refused(tmp_path_factory, data):
    lines = RELEASED.read_text().splitlines()
    for at in data.draw(st.lists(st.integers(0, len(lines) - 1), min_size=1, max_size=3)):
        key = lines[at].partition("=")[0]
        lines[at] = data.draw(st.sampled_from(["", *lines, *[f"{key}= {value}" for value in VALUES]]))
    path = tmp_path_factory.getbasetemp() / "changed.toml"
    path.write_text("\n".join(lines))
    with contextlib.suppress(CactusError):
        config = read_config(path)
        assert all(0 <= value <= 1 for line in config.lines for point in line.points for value in point)

import csv
import json
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_edge.media.sources import open_source
from cactus_edge.media.video import VideoWriter
from cactus_edge.tracks import Tracks

LENGTH = 40
EVERY_OUTPUT = "-o t.txt -o t.csv -o t.jsonl --video t.mp4"


@pytest.fixture(autouse=True)
def tracker(tmp_path, monkeypatch):
    """Work beside yard.avi, with a stand-in tracker that reports one box and runs `on_third_frame`."""
    monkeypatch.chdir(tmp_path)
    noise = np.random.default_rng(0).integers(0, 256, (LENGTH, 48, 64, 3), np.uint8)
    with VideoWriter("yard.avi", 10, (64, 48)) as video:
        for image in noise:
            video.write(image)

    class Tracker:
        labels = ("person",)
        arguments = None
        on_third_frame = None

        def __init__(self, bundle, **options):
            Tracker.arguments = {"bundle": bundle, **options}
            self.count = 0

        def resize_ahead(self, image):
            pass

        def update(self, image, timestamp):
            self.count += 1
            if self.count == 3 and Tracker.on_third_frame:
                Tracker.on_third_frame()
            one = np.ones(1, np.int64)
            box = np.array([[5.0, 20, 25, 40]])
            return Tracks(box, one, one - 1, one / 2, np.zeros((1, 5)), np.zeros((1, 2)), one > 0)

    monkeypatch.setitem(sys.modules, "cactus_edge.tracker", SimpleNamespace(Tracker=Tracker))
    return Tracker


def track(arguments):
    return CliRunner().invoke(main, f"track {arguments}", catch_exceptions=False)


def frames_in_every_output():
    """The frame numbers, which all four files must agree on."""
    mot = [int(row[0]) for row in csv.reader(Path("t.txt").read_text().splitlines())]
    assert [int(row["frame"]) for row in csv.DictReader(Path("t.csv").read_text().splitlines())] == mot
    assert [json.loads(line)["frame"] for line in Path("t.jsonl").read_text().splitlines()] == mot
    with open_source("t.mp4") as video:
        assert len(list(video)) == len(mot)
    return mot


def files():
    return sorted(path.name for path in Path().iterdir())


def test_every_output_at_once():
    result = track(f"yard.avi {EVERY_OUTPUT} --frames 11-30")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.startswith("Tracked 1 object in 20 frames") and result.stderr.count("\n") == 1
    assert frames_in_every_output() == list(range(11, 31))
    assert files() == ["t.csv", "t.jsonl", "t.mp4", "t.txt", "yard.avi"]


def test_csv_goes_to_stdout_when_no_file_is_named():
    rows = csv.DictReader(track("yard.avi --frames 39-").stdout.splitlines())
    assert [(row["frame"], row["seconds"]) for row in rows] == [("39", "3.800000"), ("40", "3.900000")]
    assert track("yard.avi --video t.mp4").stdout == ""


def test_options_reach_the_tracker(tracker):
    track("yard.avi")
    defaults = {"bundle": None, "fps": 10, "threads": 1, "object_size": None, "everything": False, "max_objects": None}
    assert tracker.arguments == defaults
    track("yard.avi --bundle site.cactus --fps 7 --threads 2 --object-size 30 --everything --max-objects 5")
    assert tracker.arguments == dict(zip(defaults, (Path("site.cactus"), 7, 2, 30, True, 5), strict=True))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4 -o t.csv", "no such video file"),
        ("yard.avi --video ./yard.avi", "overwrite the input"),
        ("yard.avi --bundle b.txt -o b.txt", "overwrite the input"),
        ("yard.avi -o t.csv -o t.csv", "another output"),
        ("yard.avi -o t.xml", ".txt, .csv, .jsonl"),
        ("yard.avi --video t.gif", ".mp4"),
        ("yard.avi -o missing/t.csv", "no folder"),
    ],
)
def test_mistakes_are_refused_before_the_tracker_loads(tracker, arguments, cause):
    result = track(arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert cause in result.stderr
    assert (tracker.arguments, files()) == (None, ["yard.avi"])


@pytest.mark.parametrize("output", ["t.csv", "results"])
def test_a_url_is_refused_without_its_password(output):
    result = track(f"rtsp://admin:secret@127.0.0.1/yard -o {output}")
    assert "is a URL" in result.stderr and "secret" not in result.output


def test_a_video_that_the_config_names_is_not_overwritten():
    Path("site.toml").write_text("[[cameras]]\nname = 'gate'\nsource = 'gate.avi'\n")
    Path("gate.avi").write_bytes(b"footage")
    assert "overwrite the input" in track("yard.avi --config site.toml --video gate.avi").stderr
    assert Path("gate.avi").read_bytes() == b"footage"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_finishes_every_output_on_one_frame(tracker, stop):
    tracker.on_third_frame = lambda: signal.raise_signal(stop)
    handler = signal.getsignal(signal.SIGINT)
    result = track(f"yard.avi {EVERY_OUTPUT}")
    assert (result.exit_code, result.stderr) == (130, "The output stops at frame 3.\nInterrupted.\n")
    assert frames_in_every_output() == [1, 2, 3]
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_failing_tracker_leaves_no_output(tracker):
    def fail():
        raise CactusError("the frame is too large")

    tracker.on_third_frame = fail
    assert track(f"yard.avi {EVERY_OUTPUT}").stderr == "Error: the frame is too large\n"
    assert files() == ["yard.avi"]


def test_a_failing_encoder_leaves_no_output(monkeypatch):
    monkeypatch.setattr("cactus_edge.media.video.holds_frames", lambda path, count: False)
    assert "frames were lost" in track(f"yard.avi {EVERY_OUTPUT}").stderr
    assert files() == ["yard.avi"]


def test_a_video_cut_short_fails_and_keeps_its_tracks():
    data = Path("yard.avi").read_bytes()
    Path("yard.avi").write_bytes(data[: len(data) // 2])
    result = track(f"yard.avi {EVERY_OUTPUT}")
    last = frames_in_every_output()[-1]
    assert result.exit_code == 1
    assert "ends early" in result.stderr and f"the output stops at frame {last}" in result.stderr

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.batch import run
from cactus_edge.batch.ledger import LEDGER
from cactus_edge.batch.workers import Crash, Worker
from cactus_edge.cli import main
from cactus_edge.media.video import VideoWriter


def make_clip(path, frames=30, moving=True):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    ground = np.random.default_rng(0).integers(100, 130, (96, 160), np.uint8)
    with VideoWriter(path, 10, (160, 96)) as video:
        for number in range(frames):
            image = ground.copy()
            if moving and number >= 4:
                image[36:60, 4 * number % 140 :][:, :16] = 20
            video.write(image)


@pytest.fixture(autouse=True)
def cards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_clip("cards/a/IMG.avi")
    make_clip("cards/b/IMG.avi", moving=False)


@pytest.fixture
def tracked(monkeypatch):
    """The videos that were given out. Workers run in this process, which saves their start."""
    given = []

    class Inline:
        def __init__(self, work):
            self.work = work

        def give(self, task):
            given.append(task[0].relative_to(Path.cwd()).as_posix())
            self.task = task

        def hear(self):
            return Crash(-9) if "crash" in self.task[0].name else self.work(self.task, lambda share: None)

    monkeypatch.setattr(run, "Worker", Inline)
    monkeypatch.setattr(run, "with_news", lambda workers, timeout: workers)
    monkeypatch.setattr(run, "end_all", lambda workers: None)
    return given


def track(arguments):
    return CliRunner().invoke(main, f"track {arguments}", catch_exceptions=False)


def summary():
    return {row["name"]: row for row in csv.DictReader(Path("out/summary.csv").read_text("utf-8").splitlines())}


def statuses():
    return {name: row["status"] for name, row in summary().items()}


def results():
    files = (path.relative_to("out").as_posix() for path in Path("out").rglob("*") if path.is_file())
    return sorted(set(files) - {LEDGER, "summary.csv"})


def test_real_workers_give_the_single_commands_tracks_and_carry_on_past_bad_files():
    Path("cards/a/=junk.mp4").write_bytes(b"junk")
    whole = Path("cards/a/IMG.avi").read_bytes()
    Path("cards/a/cut.avi").write_bytes(whole[: len(whole) * 3 // 4])
    Path("cards/a/still.jpg").touch()
    result = track("cards cards/a/IMG.avi missing.mp4 -o out --jobs 2")
    assert result.exit_code == 1 and "Tracked 2 of 5 videos" in result.stderr
    assert statuses() == {
        "a/=junk": "failed",
        "a/IMG": "done",
        "a/cut": "ended early",
        "b/IMG": "done",
        "missing.mp4": "failed",
    }
    assert results() == ["a/IMG.csv", "a/cut.csv", "b/IMG.csv"]
    assert Path("out/a/IMG.csv").read_text() == track("cards/a/IMG.avi").stdout
    rows, (moving, junk, empty) = (
        list(csv.DictReader(Path("out/a/IMG.csv").read_text().splitlines())),
        map(summary().get, ("a/IMG", "a/=junk", "b/IMG")),
    )
    assert int(moving["objects"]) == int(moving["class:object"]) == len({row["id"] for row in rows}) > 0
    assert [float(moving[key]) for key in ("first_seen", "last_seen")] == [float(rows[at]["seconds"]) for at in (0, -1)]
    assert (empty["frames"], empty["seconds"], empty["objects"], empty["first_seen"]) == ("30", "3.0", "0", "")
    assert junk["objects"] == "" and "cannot be decoded" in junk["notes"]


def test_only_what_is_new_changed_or_missing_is_tracked_again(tracked):
    track("cards -o out")
    before = summary()
    tracked.clear()
    assert track("cards -o out --threads 2").exit_code == 0
    assert (tracked, summary()) == ([], before)
    make_clip("cards/c/new.avi")
    make_clip("cards/b/IMG.avi")
    Path("out/a/IMG.csv").unlink()
    track("cards -o out")
    assert tracked == ["cards/a/IMG.avi", "cards/b/IMG.avi", "cards/c/new.avi"]
    assert summary()["b/IMG"]["objects"] == before["a/IMG"]["objects"]


@pytest.mark.parametrize(
    "options",
    ["--bundle site.cactus", "--fps 5", "--frames 1-9", "--object-size 9", "--everything", "--max-objects 2"],
)
def test_no_result_of_other_options_is_kept(tracked, street_bundle, options):
    shutil.copy(street_bundle, "site.cactus")
    track("cards -o out --format txt --format csv")
    track(f"cards/a -o out {options}")
    assert tracked[2:] == ["cards/a/IMG.avi"]
    assert results() == ["a/IMG.csv", "b/IMG.csv", "b/IMG.txt"]
    assert statuses() == {"a/IMG": "done", "b/IMG": "not tracked"}


def test_a_bundle_is_known_by_its_content(tracked, street_bundle):
    from cactus_edge.bundle import BUILT_IN

    for bundle in BUILT_IN, BUILT_IN, street_bundle:
        shutil.copy(bundle, "site.cactus")
        track("cards/a -o out --bundle site.cactus")
    assert len(tracked) == 2 and "class:car" in summary()["IMG"]


def test_lines_are_counted_and_a_moved_line_counts_again(tracked):
    for x, crossings in (0.5, "1"), (0.99, "0"):
        Path("site.toml").write_text(f'[[lines]]\nname = "gate"\npoints = [[{x}, 0], [{x}, 1]]\n')
        track("cards -o out --config site.toml")
        assert [row["line:gate:right"] for row in summary().values()] == [crossings, "0"]


def test_names_stay_apart_across_runs_and_from_the_users_files(tracked):
    make_clip("cards/a/summary.avi", 2)
    make_clip("cards/a/img.mp4", 2)
    track("cards/a -o out")
    Path("out/IMG-3.csv").write_text("mine")
    track("cards/b -o out")
    assert results() == ["IMG-3.csv", "IMG-4.csv", "IMG.csv", "img-2.csv", "summary-2.csv"]
    assert Path("out/IMG-3.csv").read_text() == "mine" and len(summary()) == 4


def test_results_can_lie_beside_the_videos(tracked):
    for _ in range(2):
        assert track("cards -o cards --format mp4").exit_code == 0
    assert len(tracked) == 2 and Path("cards/a/IMG.annotated.mp4").exists()


def test_footage_that_is_away_or_has_moved_keeps_its_results(tracked):
    track("cards -o out")
    Path("cards/a/IMG.avi").rename("away")
    assert track("cards/a/IMG.avi cards/b -o out").exit_code == 1
    Path("away").rename("cards/a/IMG.avi")
    Path("cards").rename("disk")
    assert track("disk -o out").exit_code == 0
    assert len(tracked) == 2 and statuses() == {"a/IMG": "done", "b/IMG": "done"}


def test_a_crash_costs_one_video(tracked):
    make_clip("cards/a/crash.avi", 2)
    assert track("cards -o out --jobs 1").exit_code == 1
    assert statuses() == {"a/IMG": "done", "a/crash": "failed", "b/IMG": "done"}


def test_a_worker_that_dies_is_noticed():
    worker = Worker(divmod)  # it cannot take a task, and so ends its process
    worker.give(None)
    assert worker.hear() == Crash(1)


def test_a_damaged_ledger_only_costs_work_and_a_newer_one_is_refused(tracked):
    track("cards -o out")
    ledger = Path("out", LEDGER)
    whole = ledger.read_text()
    Path("mine.csv").touch()
    escaping = json.loads(whole.splitlines()[-1]) | {"name": "../mine", "stamp": "old"}
    ledger.write_text(f"[]\n{whole[:-9]}\n{json.dumps(escaping)}")
    track("cards -o out")
    assert len(tracked) == 3 and results() == ["a/IMG.csv", "b/IMG.csv"] and not Path("mine.csv").read_text()
    ledger.write_text('{"format_version": 2}')
    assert "upgrade" in track("cards -o out").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cards/a/IMG.avi cards/b/IMG.avi -o t.csv", "need -o DIR"),
        ("cards/a -o t.csv", "holds videos"),
        ("cards -o out --video t.mp4", "--format chooses"),
        ("cards -o -", "leave out -o"),
        ("card -o out", "no such video"),
        ("cards -o out --bundle cards/a/IMG.avi", "bundle"),
        ("cards -o cards", "would be lost"),
    ],
)
def test_mistakes_are_refused_once_before_any_work(tracked, arguments, cause):
    Path("cards/summary.csv").touch()
    result = track(arguments)
    assert result.exit_code and cause in result.stderr
    assert not tracked and list(Path().iterdir()) == [Path("cards")]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a process group")
def test_ctrl_c_keeps_the_finished_videos_and_nothing_of_the_others(tracked):
    make_clip("cards/c/long.avi", 3000)
    command = [sys.executable, "-m", "cactus_edge", "track", "cards", "-o", "out", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        while process.poll() is None and not list(Path("out/c").glob(".partial*")):
            time.sleep(0.01)
        os.killpg(process.pid, signal.SIGINT)
        stderr = process.communicate()[1]
    assert (process.returncode, stderr.count("\n")) == (130, 3)
    assert statuses() == {"a/IMG": "done", "b/IMG": "done", "c/long": "not tracked"}
    assert results() == ["a/IMG.csv", "b/IMG.csv"]
    make_clip("cards/c/long.avi", 2)
    assert track("cards -o out").exit_code == 0 and tracked == ["cards/c/long.avi"]

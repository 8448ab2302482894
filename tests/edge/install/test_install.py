import hashlib
import itertools
import os
import shutil
import signal
import sys
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

from cactus_edge.bundle import BUILT_IN
from cactus_edge.cli import main
from cactus_edge.config import Camera
from cactus_edge.errors import CactusError
from cactus_edge.install.store import KEPT, MOST_TRIES, BundleStore
from cactus_edge.install.trial import Trials
from rig import Daemon, camera, until

YARD, LANE = Camera("yard", "/dev/video0", bundle="own.cactus"), Camera("lane", "/dev/video1")


def variant(folder, name):
    """The built-in bundle under another hash."""
    path = shutil.copy(BUILT_IN, folder / f"{name}.cactus")
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = name.encode()
    return path, hashlib.sha256(path.read_bytes()).hexdigest()


def bundle(state, *arguments):
    words = ["bundle", *map(str, arguments), "--state-dir", str(state)]
    return CliRunner().invoke(main, words, catch_exceptions=False)


def running(store, settings=YARD):
    path = Trials(store).choose(settings).path
    return path.read_bytes() if path and path.exists() else path


def test_installs_stack_for_one_camera_or_all_and_roll_back_to_the_config(tmp_path):
    store = BundleStore(tmp_path)
    store.install(b"first", None)
    store.install(b"second", "yard")
    assert (running(store), running(store, LANE)) == (b"second", b"first")
    store.install(b"third", None)
    assert (running(store), running(store, LANE)) == (b"third", b"third")
    store.roll_back(None)
    store.roll_back("lane")
    assert (running(store), running(store, LANE)) == (b"second", None)
    store.roll_back("yard")
    store.roll_back("yard")
    assert running(store) == Path("own.cactus")
    with pytest.raises(CactusError, match="nothing to roll back"):
        store.roll_back("yard")


def test_old_bundles_go_but_never_the_last_good_one(tmp_path):
    store = BundleStore(tmp_path)
    good = store.install(b"good", None)
    store.approve("yard", good)
    for number in range(2 * KEPT):
        store.install(bytes([number]), None)
    assert len(list(store.folder.glob("*.cactus"))) == KEPT and store.path_of(good).exists()


@pytest.mark.parametrize("death", ["error", "power cut"])
def test_a_failure_at_each_file_step_leaves_the_old_bundle_or_the_new(tmp_path, monkeypatch, death):
    steps = [(Path, name) for name in ("mkdir", "touch", "write_bytes", "replace", "unlink")] + [(os, "fsync")]
    outcomes = []
    for failing in itertools.count():
        store, calls = BundleStore(tmp_path / str(failing)), itertools.count()
        store.install(b"old" * 99, None)

        def faulty(real, failing=failing, calls=calls):
            def step(*arguments, **keywords):
                number = next(calls)
                if number == failing and real.__name__ == "write_bytes":
                    real(arguments[0], arguments[1][:9])
                if number == failing or (number > failing and death == "power cut"):  # no cleaning up after one
                    raise OSError(5, "Input/output error")
                return real(*arguments, **keywords)

            return step

        with monkeypatch.context() as patch:
            for owner, name in steps:
                patch.setattr(owner, name, faulty(getattr(owner, name)))
            try:
                store.install(b"new" * 99, None)
            except (OSError, CactusError):
                outcomes.append(running(store))
            else:
                break
        store.install(b"next", None)
        assert running(store) == b"next" and not list(store.folder.glob(".partial*"))
    assert len(outcomes) >= 12 and set(outcomes) == {b"old" * 99, b"new" * 99}


def test_each_file_and_its_name_are_on_the_disk_before_the_next_step(tmp_path, monkeypatch):
    order, replace = [], Path.replace
    monkeypatch.setattr(
        os, "fsync", lambda fd: order.append("folder" if Path(f"/proc/self/fd/{fd}").is_dir() else "file")
    )
    monkeypatch.setattr(Path, "replace", lambda old, new: order.append(new.suffix) or replace(old, new))
    BundleStore(tmp_path).install(b"new", None)
    assert order == ["folder", "file", ".cactus", "folder", "file", ".json", "folder"]


def test_crashes_on_trial_are_counted_across_starts_and_clean_stops_are_not(tmp_path):
    store = BundleStore(tmp_path)
    sha256 = store.install(b"new", None)
    for clean in [True] * 5 + [False] * MOST_TRIES:
        trials = Trials(store)
        trials.begin("yard", sha256)
        trials.begin("lane", sha256)
        if clean:
            trials.close()
    with pytest.raises(CactusError, match="died 3 times"):
        Trials(store).begin("yard", sha256)


def test_a_proven_bundle_that_fails_is_passed_over_but_kept(tmp_path):
    store = BundleStore(tmp_path)
    store.approve("yard", sha256 := store.install(b"proven", None))
    trials = Trials(store)
    trials.failed("yard", sha256, "out of memory")
    assert trials.choose(YARD).path == Path("own.cactus") and "out of memory" in trials.failure("yard")
    assert running(store) == b"proven"


@pytest.mark.parametrize(("index", "cause"), [('{"format_version": 2, "slots": 1}', "upgrade"), ("{", "is damaged")])
def test_an_index_that_cannot_be_read_is_named_and_the_config_runs(tmp_path, index, cause):
    store = BundleStore(tmp_path)
    store.install(b"new", None)
    store.index_path.write_text(index)
    assert cause in Trials(store).fault and running(store) == Path("own.cactus")
    assert cause in bundle(tmp_path, "rollback").stderr


def test_a_bad_bundle_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "cut.cactus").write_bytes(BUILT_IN.read_bytes()[:-99])
    assert "cut.cactus: is damaged" in bundle(tmp_path / "state", "install", tmp_path / "cut.cactus").stderr
    assert "SHA-256" in bundle(tmp_path / "state", "install", BUILT_IN, "--sha256", "0" * 64).stderr
    monkeypatch.setattr("cactus_edge.self_test.network_fingerprint", lambda bundle: "another processor's")
    assert "fails its self-test" in bundle(tmp_path / "state", "install", BUILT_IN).stderr
    assert not (tmp_path / "state").exists()


FAILS_WHILE_TRACKING = """
from cactus_edge.daemon.camera import CameraThread
track = CameraThread._track
def failing(self, *arguments):
    if self._sha256 == "{}":
        raise RuntimeError("a kernel failed")
    track(self, *arguments)
CameraThread._track = failing
import cactus_edge.__main__
"""


def test_the_daemon_switches_goes_back_by_itself_and_rolls_back(tmp_path, street_video):
    (good, good_hash), (bad, bad_hash) = variant(tmp_path, "good"), variant(tmp_path, "bad")
    launcher = [sys.executable, "-c", FAILS_WHILE_TRACKING.format(bad_hash)]
    with Daemon(tmp_path, camera(street_video, fps=60), launcher=launcher).start().tracks_on() as daemon:
        readers = daemon.children()
        assert "no camera 'yrad', only 'yard'" in bundle(daemon.state, "install", good, "--camera", "yrad").stderr
        assert "The daemon is tracking with it" in bundle(daemon.state, "install", good).stdout
        assert (daemon.camera()["bundle"], daemon.camera()["bundle_origin"]) == (good_hash, "installed")
        result = bundle(daemon.state, "install", bad, "--camera", "yard")
        assert result.exit_code == 1 and "was rolled back: RuntimeError('a kernel failed')" in result.stderr
        assert daemon.tracks_on().camera()["bundle"] == good_hash and bad_hash[:12] in daemon.health()["notes"][0]
        assert bundle(daemon.state, "rollback").exit_code == 0
        until(lambda: daemon.camera()["bundle_origin"] == "built-in")
        assert daemon.tracks_on().children() == readers
        daemon.stop(signal.SIGTERM)
    numbers = [event["track"] for event in daemon.logged() if event["type"] == "new"]
    assert len(set(numbers)) == len(numbers) == sum(event["type"] == "end" for event in daemon.logged())

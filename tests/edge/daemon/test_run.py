"""The daemon as a process, on generated footage."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from cactus_sim.scenes import street, write_clip
from faults import kill_often, unended
from rig import CACTUS, GATE, Daemon, camera, free_port, until

QUICK_LOG = "[log]\nflush_seconds = 0\n"
ZONE = '[[zones]]\nname = "road"\npoints = [[0.2, 0.4], [0.8, 0.4], [0.8, 0.8], [0.2, 0.8]]\n'
GROUND = "[ground]\npoints = [[0, 0.6], [1, 0.6]]\nlength = 27.8\n"


def cactus(*arguments):
    return subprocess.run([*CACTUS, *map(str, arguments)], capture_output=True, text=True, check=False)


def crossings(daemon):
    return sum(sum(counts.values()) for counts in daemon.camera()["lines"]["gate"]["crossings"].values())


def test_a_source_alone_prints_its_events_and_stores_nothing(tmp_path, monkeypatch):
    video = write_clip(street(5, 2), tmp_path / "clip") / "video.mp4"
    monkeypatch.setenv("CACTUS_STATE_DIR", str(tmp_path / "state"))
    result = cactus("run", video, "--max-fps", 5)
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == 0 and not (tmp_path / "state").exists()
    assert events and not unended(events)
    assert max(event["uptime"] for event in events) - events[0]["uptime"] > 1  # at the file's own pace
    assert len({event["frame"] for event in events}) <= 11


def test_counts_reach_every_output_and_sigterm_ends_the_tracks(tmp_path, street_video, broker):
    config = 'events = "events.jsonl"\n' + camera(street_video) + GATE + ZONE + GROUND + broker.table
    with Daemon(tmp_path, config).start() as daemon:
        until(lambda: crossings(daemon) and daemon.camera()["zones"]["road"]["dwell"]["count"])
        code, body = daemon.get("/healthz")
        assert (code, json.loads(body)["status"], json.loads(body)["mqtt_connected"]) == (200, "ok", True)
        families = text_string_to_metric_families(daemon.get("/metrics")[1].decode())
        samples = [sample for family in families for sample in family.samples]
        until(
            lambda: (
                int(broker.latest().get("site/road/all", 0))
                and b"." in broker.latest().get("site/road/zone/dwell", b"")
            )
        )
        until(lambda: sum(int(broker.latest()[f"site/gate/{way}/object"]) for way in ("left", "right")))
        assert broker.latest()["site/available"] == broker.latest()["site/yard/camera/available"] == b"online"
        assert daemon.stop(signal.SIGTERM) == 0
    for name in ("frames_total", "frames_per_second", "delay_seconds", "crossings_total", "zone_dwell_seconds_sum"):
        assert sum(sample.value for sample in samples if sample.name == f"cactus_{name}") > 0
    assert [len(each.labels["sha256"]) for each in samples if each.name == "cactus_bundle_info"] == [64]
    until(lambda: broker.latest()["site/available"] == b"offline")
    logged = daemon.logged()
    assert logged == broker.events() == list(map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines()))
    assert {event["type"] for event in logged} >= {"new", "end", "crossing", "enter", "leave"}
    assert not unended(logged) and logged[-1]["reason"] == "stopped"
    rows = [
        line.split(",") for line in cactus("events", "--state-dir", daemon.state, "--every", "1m").stdout.splitlines()
    ]
    assert sum(int(row[6] or 0) for row in rows[1:]) == sum(event["type"] == "crossing" for event in logged)
    assert 0 < sum(float(row[-1]) for row in rows[1:] if row[4] == "left") < 2


def test_events_wait_for_a_broker_that_is_away_over_a_restart(tmp_path, street_video, broker):
    with Daemon(tmp_path, camera(street_video, fps=45) + broker.table + QUICK_LOG).start() as daemon:
        until(broker.events)
        broker.stop(signal.SIGTERM)
        until(lambda: any("MQTT" in problem for problem in daemon.health()["problems"]))
        for ending in (signal.SIGTERM, signal.SIGKILL):
            before = len(daemon.logged())
            until(lambda before=before: len(daemon.logged()) > before + 5)
            daemon.stop(ending)
            daemon.start().tracks_on()
        broker.start()
        until(lambda: daemon.health()["mqtt_connected"])
        daemon.stop(signal.SIGTERM)
    logged = daemon.logged()
    until(lambda: logged[-1] in broker.events())
    assert list({event["id"]: event for event in broker.events()}.values()) == logged
    assert not unended(logged) and {"killed", "stopped"} <= {event.get("reason") for event in logged}


def test_the_log_holds_every_published_event_after_kill_9(tmp_path, street_video, needs):
    needs("mosquitto")
    published, logged = kill_often(tmp_path, street_video, 3)
    assert {event["id"] for event in published} == {event["id"] for event in logged}
    assert not unended(logged)


def test_a_killed_daemon_leaves_its_will_and_no_reader(tmp_path, street_video, broker):
    with Daemon(tmp_path, camera(street_video) + broker.table).start().tracks_on() as daemon:
        [reader] = daemon.children()
        until(lambda: broker.latest().get("site/available") == b"online")
    until(lambda: broker.latest()["site/available"] == b"offline")
    status = Path(f"/proc/{reader}/status")
    until(lambda: not status.exists() or "zombie" in status.read_text())


def test_a_failing_camera_leaves_the_others_alone(tmp_path, street_video):
    (tmp_path / "junk.mp4").write_bytes(b"junk" * 100)
    others = camera(f"rtsp://127.0.0.1:{free_port()}/none", "away") + camera(tmp_path / "junk.mp4", "junk")
    with Daemon(tmp_path, camera(street_video) + others).start() as daemon:
        until(lambda: len(daemon.health()["problems"]) == 2)
        code, _ = daemon.tracks_on().get("/healthz")
        health = daemon.health()
        second = cactus("run", daemon.config, "--state-dir", daemon.state)
    assert (code, [each["state"] for each in health["cameras"]]) == (503, ["tracking", "down", "ended"])
    assert health["problems"][0] == "away: cannot open the stream: the connection was refused"
    assert daemon.output.read_text().count("refused") == 1
    assert second.returncode == 1 and "another daemon" in second.stderr


def test_sighup_takes_a_good_config_and_keeps_the_old_over_a_bad(tmp_path, street_video, broker):
    first, second = camera(street_video), camera(street_video, "lane")

    def described():
        return [topic for topic, payload in broker.latest().items() if "lane" in topic and payload]

    with Daemon(tmp_path, first + broker.table).start().tracks_on() as daemon:
        [reader] = daemon.children()
        daemon.configure(first + second + broker.table)
        daemon.send(signal.SIGHUP)
        until(lambda: len(daemon.health()["cameras"]) == 2)
        until(lambda: any(topic.startswith("homeassistant/") for topic in described()))
        daemon.configure(first + "max_fsp = 3\n")
        daemon.send(signal.SIGHUP)
        [note] = until(lambda: daemon.health()["notes"])
        assert "cameras[0]: unknown key `max_fsp`" in note
        daemon.tracks_on(index=1).configure(first + broker.table)
        daemon.send(signal.SIGHUP)
        until(lambda: len(daemon.health()["cameras"]) == 1 and not described())
        assert daemon.children() == [reader] and daemon.health()["notes"] == []


def test_a_damaged_log_is_set_aside_and_a_newer_one_refused(tmp_path, street_video):
    daemon, damage = Daemon(tmp_path, camera(street_video) + QUICK_LOG), b"not a database" * 500
    daemon.state.mkdir()
    (daemon.state / "events.sqlite").write_bytes(damage)
    with daemon.start().tracks_on():
        until(daemon.logged)
        assert daemon.health()["notes"] == ["a damaged event log was set aside as events.damaged-1.sqlite"]
    assert (daemon.state / "events.damaged-1.sqlite").read_bytes() == damage
    with closing(sqlite3.connect(daemon.state / "events.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    result = cactus("run", daemon.config, "--state-dir", daemon.state)
    assert result.returncode == 1 and result.stderr.endswith("upgrade cactus-edge\n")


@pytest.fixture
def small_disk(tmp_path, cannot):
    (disk := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", disk], check=False).returncode:
        cannot("needs root, to mount a small disk")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def test_tracking_and_mqtt_go_on_with_a_full_disk(tmp_path, street_video, broker, small_disk):
    def fill():
        with pytest.raises(OSError, match="No space"):
            (small_disk / "filler").write_bytes(bytes(41 << 20))

    def log_fails():
        return any("cannot write the event log" in problem for problem in daemon.health()["problems"])

    config = camera(street_video, fps=45) + broker.table + QUICK_LOG + "[snapshots]\nenabled = true\n"
    fill()
    with Daemon(tmp_path, config, state=small_disk / "state").start() as daemon:
        for _ in ("from the start", "later"):
            until(log_fails)
            assert "the disk is full, or nearly: 0 MB are free" in daemon.health()["problems"]
            before = len(broker.events())
            until(lambda before=before: len(broker.events()) > before + 5)
            (small_disk / "filler").unlink()
            until(lambda: daemon.health()["status"] == "ok")
            fill()
        (small_disk / "filler").unlink()
        daemon.stop(signal.SIGTERM)
    numbers = [int(event["id"].split("-")[1]) for event in daemon.logged()]
    assert numbers == list(range(1, len(numbers) + 1))
    assert "Traceback" not in daemon.output.read_text()


def test_a_clock_that_is_put_right_corrects_the_log_and_harms_no_track(tmp_path, street_video):
    script = (
        "import os, time; true = time.time; time.time = lambda: true() - 3 * 86400 * (not os.path.exists('stepped'));"
        "import cactus_edge.__main__"
    )
    began = time.time()
    with Daemon(tmp_path, camera(street_video) + GATE + QUICK_LOG, launcher=[sys.executable, "-c", script]) as daemon:
        daemon.start()
        until(lambda: crossings(daemon))
        (tmp_path / "stepped").touch()
        daemon.tracks_on(15).stop(signal.SIGTERM)
    logged = daemon.logged()
    early = {e["track"] for e in logged if datetime.fromisoformat(e["time"]).timestamp() < began - 86400}
    ends = [e for e in logged if e["type"] == "end" and e["reason"] == "stopped"]
    assert early & {event["track"] for event in ends} and all(event["duration"] < 600 for event in ends)
    assert {event["boot"] for event in logged} == {
        Path("/proc/sys/kernel/random/boot_id").read_text().strip().replace("-", "")
    }
    listed = cactus("events", "--state-dir", daemon.state, "--json").stdout.splitlines()
    assert all(began < datetime.fromisoformat(json.loads(line)["time"]).timestamp() < time.time() for line in listed)
    assert len(listed) == len(logged)
    assert len(cactus("events", "--state-dir", daemon.state, "--every", "1h").stdout.splitlines()) <= 5


def test_a_dark_view_shows_in_health_and_is_not_observed_time(tmp_path):
    script = "while head -c 3072 /dev/zero; do sleep 0.1; done"
    dark = camera(None, command=["sh", "-c", script], size=[64, 48], pixel_format="grey")
    with Daemon(tmp_path, dark + GATE).start() as daemon:
        until(lambda: daemon.health()["problems"] == ["yard: the view is dark"])
        assert b'cactus_view_fault{camera="yard",fault="dark"} 1.0' in daemon.get("/metrics")[1]
        daemon.stop(signal.SIGTERM)
    assert len(daemon.logged()) == 0
    assert "no line that fits has been watched" in cactus("events", "--state-dir", daemon.state, "--every", "1m").stderr


def test_frames_that_come_too_fast_are_dropped_and_counted(tmp_path):
    flood = camera(None, command=["cat", "/dev/urandom"], size=[64, 48], pixel_format="grey")
    with Daemon(tmp_path, flood).start().tracks_on(20) as daemon:
        assert daemon.camera()["dropped"] > 0


def test_systemd_hears_of_readiness_progress_and_the_stop(tmp_path):
    address = f"cactus-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{address}")
        systemd.settimeout(180)
        messages = iter(lambda: systemd.recv(100), None)
        away = camera(f"rtsp://127.0.0.1:{free_port()}/none")
        with Daemon(tmp_path, away, environment={"NOTIFY_SOCKET": f"@{address}"}).start() as daemon:
            assert next(each for each in messages if not each.startswith(b"EXTEND_TIMEOUT_USEC=")) == b"READY=1"
            assert next(messages) == b"WATCHDOG=1"  # a missing camera is degraded, not dead
            daemon.send(signal.SIGTERM)
            assert next(each for each in messages if each != b"WATCHDOG=1") == b"STOPPING=1"


def test_a_stuck_tracker_starves_the_watchdog(tmp_path, street_video):
    script = (
        "import time, cactus_edge.daemon.daemon as daemon, cactus_edge.daemon.camera as camera;"
        "daemon.STUCK, daemon.notify = 1, lambda message: print(message, flush=True);"
        "camera.CameraThread._track = lambda *arguments: time.sleep(1000); import cactus_edge.__main__"
    )
    with Daemon(tmp_path, camera(street_video), launcher=[sys.executable, "-c", script]).start() as daemon:
        until(lambda: daemon.health()["problems"] == ["yard: tracking is stuck"])
        time.sleep(0.2)
        pings = daemon.output.read_text().count("WATCHDOG")
        time.sleep(1.2)
        assert daemon.output.read_text().count("WATCHDOG") == pings
        assert daemon.stop(signal.SIGTERM) == 0


def test_privacy_keeps_pictures_from_the_disk_mqtt_and_the_page(tmp_path, street_video, broker):
    def pictures(daemon):
        """On the disk, on the broker, and the share of the page's picture that is not its commonest colour."""
        broker.messages.clear()
        until(lambda: any(event["type"] == "end" and event["reason"] == "gone" for event in broker.events()))
        page = cv2.imdecode(np.frombuffer(daemon.get("/picture.jpg?camera=yard")[1], np.uint8), cv2.IMREAD_GRAYSCALE)
        daemon.stop(signal.SIGTERM)
        files = [path for path in daemon.state.rglob("*") if path.is_file() and b"JFIF" in path.read_bytes()]
        return files, [m for m in broker.messages if b"JFIF" in m[1]], np.mean(np.abs(page - np.median(page)) > 3)

    config = camera(street_video, fps=45) + broker.table + QUICK_LOG + "[snapshots]\nenabled = true\n"
    with Daemon(tmp_path, config, state=tmp_path / "open").start() as daemon:
        files, messages, detail = pictures(daemon)
        assert files and messages and detail > 0.6
        assert {path.name for path in files} == {event.get("snapshot") for event in daemon.logged()} - {None}
    until(lambda: broker.latest()["site/available"] == b"offline")
    with Daemon(tmp_path, f"privacy = true\n{config}", state=tmp_path / "private").start() as daemon:
        files, messages, detail = pictures(daemon)
        assert not files and not messages and detail < 0.2
    for command in (
        ("record", daemon.config, "-o", tmp_path / "clips"),
        ("track", street_video, "--config", daemon.config, "--video", tmp_path / "out.mp4"),
    ):
        assert "privacy = true" in cactus(*command).stderr
    assert not (tmp_path / "clips").exists() and not (tmp_path / "out.mp4").exists()

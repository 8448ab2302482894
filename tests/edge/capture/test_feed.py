import functools
import http.server
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from cactus_edge.capture.feed import Feed
from cactus_edge.capture.sources import StreamClock
from cactus_edge.config import Camera
from cactus_edge.errors import CactusError
from rig import until

NUMBERED = """
import itertools, sys, time
for number in itertools.count(1):
    sys.stdout.buffer.write(bytes([number % 256]) * 320 * 240)
    sys.stdout.buffer.flush()
    time.sleep({pause})
"""


def numbered(pause, **keys):
    """Each frame is filled with its own number."""
    command = sys.executable, "-c", NUMBERED.format(pause=pause)
    return closing(Feed(Camera(command=command, size=(320, 240), pixel_format="grey", **keys)))


def test_a_warning_about_a_file_reaches_the_user(tmp_path, caplog):
    cv2.imwrite(str(tmp_path / "1.png"), np.zeros((48, 64), np.uint8))
    with closing(Feed(Camera(source=str(tmp_path)))) as feed:
        feed.first()
    assert "has no frame rate" in caplog.text


def test_no_frame_is_torn_and_every_one_is_taken_or_counted():
    with numbered(0.0002) as feed:
        frames = [feed.first() for _ in range(300) if not time.sleep(0.002)]
        assert all((frame.image == frame.number % 256).all() for frame in frames)
        assert feed.dropped > 0 and 0 <= len(frames) + feed.dropped - frames[-1].number <= 1


def test_a_busy_taker_gets_the_newest_frame():
    with numbered(0.01) as feed:
        feed.first()
        time.sleep(1)
        asked = time.clock_gettime(time.CLOCK_BOOTTIME)
        assert asked - feed.first().seconds < 0.5


def test_max_fps_skips_frames_without_calling_them_dropped():
    with numbered(0.01, max_fps=5) as feed:
        frames = [feed.first() for _ in range(6)]
        assert frames[-1].seconds - frames[0].seconds > 0.8 and frames[-1].number > 6 + feed.dropped


@pytest.mark.parametrize("blow", [signal.SIGSTOP, signal.SIGKILL])
def test_a_reader_that_hangs_or_dies_is_replaced(blow):
    with numbered(0.01, timeout=0.5) as feed:
        feed.first()
        old = feed._reader.pid
        os.kill(old, blow)
        until(lambda: feed.take(0.1) and feed.outages)
        assert feed._reader.pid != old and feed.fault is None


@pytest.fixture
def camera_programs(tmp_path, monkeypatch):
    """Stand-ins for the boards' programs, which write one orange I420 frame where the real ones would."""
    orange = np.full((480, 640, 3), (20, 120, 230), np.uint8)
    (tmp_path / "frame").write_bytes(cv2.cvtColor(orange, cv2.COLOR_BGR2YUV_I420).tobytes())
    for name, script in {"rpicam-vid": "cat {0}", "gst-launch-1.0": "echo GST_ARGUS: Running; cat {0} >&3"}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script.format(tmp_path / 'frame')}\nsleep 60\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return orange


@pytest.mark.parametrize("source", ["rpicam:0", "jetson:0"])
def test_csi_frames_come_through_a_pipe(camera_programs, source):
    with closing(Feed(Camera(source=source))) as feed:
        assert np.abs(feed.first().image.astype(int) - camera_programs).max() <= 2


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (Camera(command=("sh", "-c", "echo no cameras found >&2"), size=(64, 48)), "sh stopped: no cameras found"),
        (Camera(source="/dev/video987"), "/dev/video987: No such file"),
    ],
)
def test_a_source_that_gives_nothing_says_why(camera, cause):
    with closing(Feed(camera)) as feed, pytest.raises(CactusError, match=cause):
        feed.first()


def test_mjpeg_over_http_is_timed_by_its_arrival():
    jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), 99, np.uint8))[1].tobytes()

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            while not done.wait(0.125):
                self.wfile.write(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
                self.wfile.write(jpeg + b"\r\n")

    done = threading.Event()
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        with closing(Feed(Camera(source=f"http://127.0.0.1:{server.server_port}/video"))) as feed:
            frames = [feed.first() for _ in range(12)]
            done.set()
    assert frames[0].image.shape == (48, 64, 3)
    assert np.median(np.diff([frame.seconds for frame in frames[3:]])) > 0.1  # FFmpeg claims 25 a second


@pytest.mark.parametrize("name", ["video.m3u8", "video.mkv"])
def test_stored_video_over_http_plays_at_its_own_pace(tmp_path, street_video, needs, name):
    words = [needs("ffmpeg"), "-v", "error", "-i", street_video, "-t", "2", "-s", "160x90", "-c:v", "libx264"]
    subprocess.run([*words, tmp_path / name], check=True)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with closing(Feed(Camera(source=f"http://127.0.0.1:{server.server_port}/{name}"))) as feed:
            frames = [feed.first()]
            until(lambda: frames.append(feed.take(0.2)) or feed.ended or feed.fault)
        server.shutdown()
    last = [frame for frame in frames if frame][-1]
    assert last.number == 30 and last.seconds - frames[0].seconds > 1.5
    assert feed.ended == name.endswith(".mkv")  # a playlist that ends may be a camera that restarts


@pytest.mark.parametrize("rate", [1, 1.001, 0.5, 2])
def test_stream_times_shed_jitter_and_follow_a_wrong_clock(rate):
    clock, taken = StreamClock(), 100 + np.arange(900) / 15
    arrivals = taken + np.random.default_rng(0).uniform(0, 0.04, len(taken))
    placed = np.array([clock.place(rate * stamp, now, True) for stamp, now in zip(taken, arrivals, strict=True)])
    assert np.abs(placed - taken).max() < 0.2
    if abs(rate - 1) < 0.01:
        assert np.diff(placed[50:]).std() < np.diff(arrivals).std() / 4

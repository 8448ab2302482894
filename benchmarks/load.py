"""What the daemon costs beyond decoding and tracking, and how it behaves when frames come too fast.

The baseline is a bare loop of `read` and `update`, in one process for each camera, on the same RTSP streams.
CPU time is that of the daemon and its readers, or of the loops; the server and FFmpeg are left out of both.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from cactus_sim.scenes import street, write_clip
from rig import (
    GATE,
    Broker,
    Daemon,
    Process,
    StreamServer,
    camera,
    cpu_seconds,
    encode_as_camera,
    resident_mb,
    until,
    verdict,
)

FPS, SETTLING = 15, 5
BARE_LOOP = """
import sys, cv2
from cactus_edge import Tracker
cv2.setNumThreads(1)
tracker = Tracker(fps=15)
tracker.warm_up()
capture, frame = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), None
print("ready", flush=True)
while (frame := capture.read(frame)[1]) is not None:
    tracker.update(frame)
"""
CASES = {"eight": (8, "640x360", "libx264"), "h264": (2, "1920x1080", "libx264"), "h265": (2, "1920x1080", "libx265")}


def cores_used(pids, seconds):
    before, start = sum(map(cpu_seconds, pids)), time.monotonic()
    time.sleep(seconds)
    return (sum(map(cpu_seconds, pids)) - before) / (time.monotonic() - start)


def site(sources, **keys):
    """A line on every camera."""
    return "".join(
        camera(source, f"c{n}", **keys) + GATE.replace("gate", f"gate{n}") + f'camera = "c{n}"\n'
        for n, source in enumerate(sources)
    )


def watch(daemon, count, seconds):
    """The cores used, and each camera's status with its counters over that time."""
    for index in range(count):
        daemon.tracks_on(index=index)
    time.sleep(SETTLING)
    before = daemon.health()["cameras"]
    cores = cores_used([daemon.process.pid, *daemon.children()], seconds)
    after = daemon.health()["cameras"]
    return cores, [
        new | {key: new[key] - old[key] for key in ("frames", "dropped")}
        for old, new in zip(before, after, strict=True)
    ]


def overhead(folder, video, case, seconds):
    count, size, codec = CASES[case]
    video = encode_as_camera(video, folder / "camera.mp4", size, codec)
    with ExitStack() as stack:
        server = stack.enter_context(StreamServer(folder).start().ready())
        broker = stack.enter_context(Broker(folder).start().ready())
        stack.enter_context(server.publisher(video).start())
        with Daemon(folder, site([server.url()] * count) + broker.table).start() as daemon:
            cores, cameras = watch(daemon, count, seconds)
            memory = resident_mb(daemon.process.pid), max(map(resident_mb, daemon.children()))
        command = [sys.executable, "-c", BARE_LOOP, server.url()]
        loops = [stack.enter_context(Process(command, folder / f"{n}.txt").start()) for n in range(count)]
        until(lambda: all(loop.check_alive() and "ready" in loop.output.read_text() for loop in loops))
        time.sleep(SETTLING)
        bare = cores_used([loop.process.pid for loop in loops], seconds)
        assert all(loop.check_alive() for loop in loops)
    frames, dropped = (sum(each[key] for each in cameras) for key in ("frames", "dropped"))
    line = f"{count} cameras at {size}, {codec}: {frames} frames, {dropped} dropped; {cores:.3f} cores against "
    line += f"{bare:.3f} bare ({cores / bare - 1:+.0%}); {memory[0]:.0f} MB, and {memory[1]:.0f} MB for each reader"
    return verdict(not dropped and frames > 0.98 * count * FPS * seconds and cores <= 1.2 * bare, line)


def overload(folder, video, seconds, count=8, fps=150):
    """Delay includes a frame's own tracking, so the target is in tracked frames; the source's are printed too."""
    with Daemon(folder, site([video] * count, fps=fps)).start() as daemon:
        _, cameras = watch(daemon, count, seconds)
    rates = [each["frames"] / seconds for each in cameras]
    delay = max(each["delay"] for each in cameras)
    accounted = sum(each["frames"] + each["dropped"] for each in cameras) / (count * fps * seconds)
    line = f"{count} cameras at {fps} fps: {min(rates):.0f} to {max(rates):.0f} fps tracked, {accounted:.0%} of frames "
    line += f"tracked or counted as dropped; mean delay {delay * fps:.1f} frames of the source, "
    line += f"{delay * min(rates):.1f} tracked frames; longest {max(each['longest_delay'] for each in cameras):.3f} s"
    return verdict(max(rates) < 0.95 * fps and min(rates) > 0.8 * max(rates) and delay * min(rates) < 3, line)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice([*CASES, "overload"]))
@click.option("--seconds", default=40, help="Of each measurement. Whole loops of the 10 s video compare best.")
def main(cases, seconds):
    passed = True
    with tempfile.TemporaryDirectory() as name:
        video = write_clip(street(5, 10), Path(name, "street")) / "video.mp4"
        for case in cases or (*CASES, "overload"):
            (folder := Path(name, case)).mkdir()
            passed &= overload(folder, video, seconds) if case == "overload" else overhead(folder, video, case, seconds)
    sys.exit(not passed)


if __name__ == "__main__":
    main()

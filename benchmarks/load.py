"""What the daemon costs beyond decoding and tracking, and how it behaves when frames come too fast.

The baseline is a bare loop of `read` and `update`, in one process for each camera, on the same RTSP streams.
Drops are counted with the daemon alone. CPU time is then taken with both running, so that they meet the same
conditions; the server and FFmpeg are left out of it. For eight cameras that takes a whole core: with less to spare,
frames are decoded and then dropped, and the cost of a tracked frame means nothing.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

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
import os, sys, cv2
from cactus_edge import Tracker
cv2.setNumThreads(1)
tracker = Tracker(fps=15)
tracker.warm_up()
capture, frame = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1]), None
while (frame := capture.read(frame)[1]) is not None:
    tracker.update(frame)
    os.write(1, b".")
"""
CASES = {
    "eight": (8, "640x360", "libx264"),
    "four": (4, "640x360", "libx264"),
    "h264": (2, "1920x1080", "libx264"),
    "h265": (2, "1920x1080", "libx265"),
}


def site(sources, **keys):
    """A line on every camera."""
    return "".join(
        camera(source, f"c{n}", **keys) + GATE.replace("gate", f"gate{n}") + f'camera = "c{n}"\n'
        for n, source in enumerate(sources)
    )


def watch(daemon, count, seconds):
    """Each camera's status, with its counters over that time."""
    for index in range(count):
        daemon.tracks_on(index=index)
    time.sleep(SETTLING)
    before = daemon.health()["cameras"]
    time.sleep(seconds)
    pairs = zip(before, daemon.health()["cameras"], strict=True)
    return [new | {key: new[key] - old[key] for key in ("frames", "dropped")} for old, new in pairs]


def costs(daemon, loops, seconds):
    """Milliseconds of CPU for each tracked frame: the daemon's with its readers, and the bare loops'."""

    def totals():
        frames = sum(each["frames"] for each in daemon.health()["cameras"])
        bare_frames = sum(loop.output.stat().st_size for loop in loops)
        return [
            [sum(map(cpu_seconds, pids)), frames],
            [sum(cpu_seconds(loop.process.pid) for loop in loops), bare_frames],
        ]

    pids = daemon.process.pid, *daemon.children()
    until(lambda: all(loop.check_alive() and loop.output.stat().st_size > SETTLING * FPS for loop in loops))
    before = totals()
    time.sleep(seconds)
    spent, frames = np.subtract(totals(), before).T
    return 1000 * spent / frames


def overhead(folder, video, seconds, count, size, codec):
    video = encode_as_camera(video, folder / "camera.mp4", size, codec)
    with ExitStack() as stack:
        server = stack.enter_context(StreamServer(folder).start().ready())
        broker = stack.enter_context(Broker(folder).start().ready())
        stack.enter_context(server.publisher(video).start())
        daemon = stack.enter_context(Daemon(folder, site([server.url()] * count) + broker.table).start())
        cameras = watch(daemon, count, seconds)
        memory = resident_mb(daemon.process.pid), max(map(resident_mb, daemon.children()))
        command = [sys.executable, "-c", BARE_LOOP, server.url()]
        loops = [stack.enter_context(Process(command, folder / f"{n}.txt").start()) for n in range(count)]
        cost, bare = costs(daemon, loops, seconds)
    frames, dropped = (sum(each[key] for each in cameras) for key in ("frames", "dropped"))
    line = f"{count} cameras at {size}, {codec}: {frames} frames, {dropped} dropped; {cost:.2f} ms a frame against "
    line += f"{bare:.2f} bare ({cost / bare - 1:+.0%}); {memory[0]:.0f} MB, and {memory[1]:.0f} MB for each reader"
    return verdict(not dropped and frames > 0.98 * count * FPS * seconds and cost <= 1.2 * bare, line)


def overload(folder, video, seconds, count=8, fps=150):
    """Delay includes a frame's own tracking, so the target is in tracked frames; the source's are printed too."""
    with Daemon(folder, site([video] * count, fps=fps)).start() as daemon:
        cameras = watch(daemon, count, seconds)
    rates = [each["frames"] / seconds for each in cameras]
    delay = max(each["delay"] for each in cameras)
    accounted = sum(each["frames"] + each["dropped"] for each in cameras) / (count * fps * seconds)
    line = f"{count} cameras at {fps} fps: {min(rates):.0f} to {max(rates):.0f} fps tracked, {accounted:.0%} of frames "
    line += f"tracked or counted as dropped; mean delay {delay * fps:.1f} frames of the source, "
    line += f"{delay * min(rates):.1f} tracked frames; longest {max(each['longest_delay'] for each in cameras):.3f} s"
    overloaded = max(rates) < 0.95 * fps and accounted > 0.95
    return verdict(overloaded and min(rates) > 0.8 * max(rates) and delay * min(rates) < 3, line)


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice([*CASES, "overload"]))
@click.option("--seconds", default=40, help="Of each measurement. Whole loops of the 10 s video compare best.")
def main(cases, seconds):
    passed = True
    with tempfile.TemporaryDirectory() as name:
        video = write_clip(street(5, 10), Path(name, "street")) / "video.mp4"
        for case in cases or (*CASES, "overload"):
            (folder := Path(name, case)).mkdir()
            passed &= (
                overload(folder, video, seconds)
                if case == "overload"
                else overhead(folder, video, seconds, *CASES[case])
            )
    sys.exit(not passed)


if __name__ == "__main__":
    main()

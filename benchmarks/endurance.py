"""Memory and file handles over a million frames, with every output on, and with reloads, crashes and viewers.

Two cameras play a small generated scene far too fast, so that it takes half an hour and not a day.
"""

import os
import signal
import sys
import tempfile
import time
from pathlib import Path

import click

from cactus_sim.scenes import Role, scripted, write_clip
from rig import GATE, Broker, Daemon, camera, resident_mb, verdict

SITE = """
[[zones]]
camera = "a"
name = "porch"
points = [[0.1, 0.1], [0.6, 0.1], [0.6, 0.9], [0.1, 0.9]]
[ground]
camera = "a"
points = [[0, 0.5], [1, 0.5]]
length = 10
[snapshots]
enabled = true
quota_mb = 0.2
[log]
quota_mb = 5
"""
SAMPLES = 20


@click.command(help=__doc__)
@click.option("--frames", default=1_000_000)
@click.option("--fps", default=350)
def main(frames, fps):
    roles = [Role([(start, -15, y), (start + 4, 175, y)], 22) for start, y in ((2, 40), (5, 85), (9, 60))]
    with tempfile.TemporaryDirectory() as name, Broker(Path(name)).start().ready() as broker:
        folder = Path(name)
        video = write_clip(scripted(1, roles, 16, size=(160, 120)), folder / "clip") / "video.mp4"
        cameras = camera(video, "a", fps=fps) + camera(video, "b", fps=fps)
        config = f'events = "events.jsonl"\n{cameras}{GATE}camera = "a"\n{SITE}{broker.table}'
        rows = []
        with Daemon(folder, config).start() as daemon:
            pid = daemon.process.pid
            for sample in range(1, SAMPLES + 1):
                while sum(each["frames"] for each in daemon.health()["cameras"]) < sample * frames / SAMPLES:
                    for path in ("/picture.jpg?camera=a", "/metrics"):
                        daemon.get(path)
                    time.sleep(1)
                daemon.tracks_on(index=0).tracks_on(index=1)
                readers = daemon.children()
                handles = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                memory = [resident_mb(each, own_only=True) for each in (pid, *readers)]
                rows.append((memory[0], max(memory[1:]), handles))
                print(sample * frames // SAMPLES, "frames: {:.1f} MB, reader {:.1f} MB, {} handles".format(*rows[-1]))
                os.kill(max(readers), signal.SIGKILL)  # the other one lives through it all
                daemon.send(signal.SIGHUP)
            events = int(daemon.logged()[-1]["id"].split("-")[1])
    early, late = ([max(column) for column in zip(*part, strict=True)] for part in (rows[2:7], rows[-5:]))
    line = f"{frames:,} frames, {events:,} events: daemon {early[0]:.0f} to {late[0]:.0f} MB, "
    line += f"reader {early[1]:.0f} to {late[1]:.0f} MB, handles {early[2]} to {late[2]}"
    sys.exit(not verdict(late[0] < early[0] + 5 and late[1] < early[1] + 2 and late[2] <= early[2] + 2, line))


if __name__ == "__main__":
    main()

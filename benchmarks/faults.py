"""How the daemon stands up to a stream that fails, to `kill -9`, and to SIGTERM. The footage is generated."""

import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import click

from cactus_edge.eventlog.schema import FILE_NAME, read_log
from cactus_sim.scenes import street, write_clip
from rig import GATE, Broker, Daemon, StreamServer, camera, encode_as_camera, until, verdict

FAULTS = ("camera killed", "camera frozen", "another size", "server killed", "server frozen")


def break_stream(folder, videos, faults):
    """For each fault, the seconds from the stream's return to tracked frames of the right size."""
    rng, sizes = random.Random(0), list(videos)
    with (
        StreamServer(folder).start().ready() as server,
        server.publisher(videos[sizes[0]]).start() as publisher,
        Daemon(folder, camera(server.url())).start() as daemon,
    ):
        for fault in faults:
            daemon.tracks_on()
            victim = server if fault.startswith("server") else publisher
            victim.send(signal.SIGSTOP) if fault.endswith("frozen") else victim.stop()
            until(lambda: daemon.camera()["state"] == "down")
            time.sleep(rng.uniform(0, 2))  # so that it returns anywhere in the daemon's round of retries
            if fault == "another size":
                sizes.reverse()
                publisher.command = server.publisher(videos[sizes[0]]).command
            returned = time.monotonic()
            if fault.endswith("frozen"):
                victim.send(signal.SIGCONT)
            else:
                publisher.stop()
                server.start().ready() if victim is server else None
                publisher.start()
            daemon.tracks_on(3)
            assert tuple(daemon.camera()["size"]) == sizes[0]
            yield time.monotonic() - returned


def kill_often(folder, video, kills):
    """Kill the daemon at random moments of its writing. Gives the published events that the log lacks, and the log."""
    rng = random.Random(0)
    with Broker(folder).start().listen() as broker:
        config = camera(video, fps=60) + GATE + broker.table + "[log]\nflush_seconds = 0\n"
        with Daemon(folder, config) as daemon:
            for kill in range(kills):
                daemon.start().ready()  # the log is opened, and recovered, just after this
                if kill % 5 != 4:
                    daemon.tracks_on()
                time.sleep(rng.uniform(0, 1.5 if kill % 5 != 4 else 0.05))
                daemon.stop(signal.SIGKILL)
                with read_log(daemon.state / FILE_NAME) as database:
                    assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
                logged = {event["id"] for event in daemon.logged()}
                assert not [event for event in broker.events() if event["id"] not in logged]
            daemon.start().tracks_on().stop(signal.SIGTERM)
            until(lambda: broker.events()[-1]["id"] == daemon.logged()[-1]["id"])
            assert not list(daemon.state.glob("*damaged*"))
            return broker.events(), daemon.logged()


def unended(events):
    tracks = {kind: {(e["run"], e["track"]) for e in events if e["type"] == kind} for kind in ("new", "end")}
    return tracks["new"] - tracks["end"]


def terminate(folder, video, times):
    """For each SIGTERM to a daemon of four busy cameras, the seconds until it has flushed and gone."""
    cameras = "".join(camera(video, name) for name in "abcd")
    with Broker(folder).start().listen() as broker, Daemon(folder, cameras + broker.table) as daemon:
        for _ in range(times):
            daemon.start()
            until(lambda: all(sum(daemon.camera(index)["objects"].values()) for index in range(4)))
            start = time.monotonic()
            assert daemon.stop(signal.SIGTERM) == 0
            seconds = time.monotonic() - start
            assert not unended(daemon.logged())
            until(lambda: broker.events() == daemon.logged(), 10)
            yield seconds


@click.command(help=__doc__)
@click.argument("cases", nargs=-1, type=click.Choice(["stream", "kill", "term"]))
def main(cases):
    passed = True
    with tempfile.TemporaryDirectory() as name:
        video = write_clip(street(5, 20), Path(name, "street")) / "video.mp4"
        for case in cases or ("stream", "kill", "term"):
            (folder := Path(name, case)).mkdir()
            if case == "stream":
                sizes = (640, 360), (480, 360)
                videos = {(w, h): encode_as_camera(video, folder / f"{w}.mp4", f"{w}x{h}") for w, h in sizes}
                seconds = list(break_stream(folder, videos, FAULTS * 4))
                worst = ", ".join(f"{fault} {max(seconds[at::5]):.1f}" for at, fault in enumerate(FAULTS))
                line = f"{sum(each <= 5 for each in seconds)} of 20 streams resumed within 5 s; at worst {worst}"
                passed &= verdict(max(seconds) <= 5, line)
            elif case == "kill":
                published, logged = kill_often(folder, video, 50)
                missed = {event["id"] for event in logged} ^ {event["id"] for event in published}
                line = f"50 kills: {len(logged)} events logged, {len(missed)} not on both sides, "
                line += f"{len(published) - len(logged)} repeats, {len(unended(logged))} tracks without an end"
                passed &= verdict(not missed and not unended(logged), line)
            else:
                seconds = list(terminate(folder, video, 5))
                passed &= verdict(max(seconds) <= 2, f"SIGTERM: flushed and gone within {max(seconds):.2f} s, 5 times")
    sys.exit(not passed)


if __name__ == "__main__":
    main()

"""CPU per frame beside the yardstick, MOG2 + ByteTrack, on the same frames: medians of alternating runs."""

import json
import shlex
import subprocess
import sys
from statistics import geometric_mean, median

import click

from cactus_edge.bundle import BUILT_IN
from cactus_sim.scenes import crowd, scripted, write_clip
from protocol import BUILD, PETS, ROOT, SCORED_FROM, SHARED, folder, save, trained

PEER = ROOT / ".venv/peers/bin/python", SHARED / "peers/peer.py"
CROWD_SIZE = 1280, 960
"""Large enough for the yardstick's least area to let it see each of 100 people."""


def printed(*command):
    return json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout)


def peer_command(video, name=PETS):
    flags = json.loads((SHARED / "peers/mog2-flags.json").read_text())
    return [*PEER, video, BUILD / "peer.txt", *shlex.split(flags.get(name, flags[PETS]))]


def bench(video, bundle, threads=1):
    return printed(
        sys.executable, "-m", "cactus_edge", "bench", video, "--bundle", bundle, "--threads", threads, "--json"
    )


def beside_peer(video, bundle, name, repeats):
    pairs = [(bench(video, bundle), printed(*peer_command(video, name))["cpu_ms"]) for _ in range(repeats)]
    ours, yardstick = (
        sorted((run for run, _ in pairs), key=lambda run: run["cpu_ms"])[repeats // 2],
        median(ms for _, ms in pairs),
    )
    return ours | {"yardstick_ms": yardstick, "yardsticks": ours["cpu_ms"] / yardstick}


def generated(name, scene):
    video = BUILD / name / "video.mp4"
    return video if video.exists() else write_clip(scene, video.parent) / video.name


def cases():
    """Each with its video, bundle, flags of the yardstick, and the most yardsticks that it may take."""
    for name in SCORED_FROM:
        yield name, folder(name) / "video.mp4", trained(name), name, 0.5 if name == PETS else 1
    for name in (PETS, "cdnet-highway", "flies-three"):
        yield f"{name}, built-in", folder(name) / "video.mp4", BUILT_IN, name, 1
    yield "junction, built-in", SHARED / "data/unlabelled/junction-960x540.mp4", BUILT_IN, PETS, 1
    for objects in (25, 50, 100):
        video = generated(f"crowd-{objects}", crowd(0, objects, 8, CROWD_SIZE))
        yield f"{objects} generated people, built-in", video, BUILT_IN, PETS, 1
    yield (
        "a generated still scene, built-in",
        generated("still", scripted(0, seconds=20, size=(768, 576), fps=25)),
        BUILT_IN,
        PETS,
        0.15,
    )
    yield "a generated still scene, trained", BUILD / "still/video.mp4", trained(PETS), PETS, 0.15


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True)
@click.option("--yolo", type=click.Path(exists=True), help="Also time this detector, in the layout that peer.py reads.")
def main(repeats, yolo):
    results, faults = {}, []
    for label, video, bundle, name, most in cases():
        row = results[label] = beside_peer(video, bundle, name, repeats * (3 if label == PETS else 1))
        print(f"{label:40}{row['cpu_ms']:6.2f} ms{row['yardsticks']:6.2f} yardsticks", flush=True)
        faults += [f"{label} takes over {most} yardsticks"] * (row["yardsticks"] > most)
    others = [
        row["yardsticks"] for label, row in results.items() if label != PETS and label.split(",")[0] in SCORED_FROM
    ]
    faults += ["the other clips take over 0.5 yardsticks"] * (geometric_mean(others) > 0.5)
    faults += ["the slowest frames take over 1.5"] * (
        results[PETS]["slowest_percent_ms"] > 1.5 * results[PETS]["yardstick_ms"]
    )

    video = BUILD / "crowd-100/video.mp4"
    walls = [[bench(video, BUILT_IN, threads)["wall_ms"] for threads in (1, 2)] for _ in range(repeats)]
    extras = {"two_threads": median(one / two for one, two in walls), "geometric_mean": geometric_mean(others)}
    if yolo:
        extras["yolo_ms"] = printed(*PEER, folder(PETS) / "video.mp4", BUILD / "peer.txt", "--model", yolo)["cpu_ms"]
    print(extras)
    save("speed", {"cases": results} | extras)
    if faults:
        raise click.ClickException("; ".join(faults))


if __name__ == "__main__":
    main()

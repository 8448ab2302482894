"""What users wait for and pay in memory: starting, large files, long runs and training. Linux only."""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

import click
import cv2

from cactus_edge import Tracker
from cactus_edge.media.sources import open_source
from protocol import BUILD, PETS, ROOT, folder, load, save, trained
from speed import bench, peer_command

VIDEO = folder(PETS) / "video.mp4"
CACTUS = Path(sys.executable).with_name("cactus")
FLOOR = """
import os, sys
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import cv2, numba, numpy, onnxruntime

@numba.njit(cache=True)
def first(values):
    return values[0]

first(numpy.zeros(1))
video = cv2.VideoCapture(sys.argv[1], cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
while video.read()[0]:
    pass
"""
# A child inherits its parent's peak until it calls exec, so a small process stands between.
WATCH = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def cost(*command, **environment):
    start, arguments = time.perf_counter(), [sys.executable, "-S", "-c", WATCH, *map(str, command)]
    done = subprocess.run(arguments, env=os.environ | environment, check=True, capture_output=True, text=True)
    return Cost(time.perf_counter() - start, *map(float, done.stdout.split()))


def recoded(name, frames, width=768):
    path = BUILD / name
    if not path.exists():
        options = ["-frames:v", str(frames), "-vf", f"scale={width}:{width * 9 // 16}", "-preset", "veryfast"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", VIDEO, *options, path], check=True)
    return path


def track(video, *options, **environment):
    return cost(CACTUS, "track", video, "--bundle", trained(PETS), "-o", BUILD / "tracks.txt", *options, **environment)


def starting():
    video = recoded("two-frames.mp4", 2)
    pairs = [(track(video).seconds, cost(*peer_command(video)).seconds) for _ in range(5)]
    with tempfile.TemporaryDirectory() as empty:
        first = track(video, CACTUS_CACHE_DIR=empty).seconds
    return {
        "Start to the second frame, s": median(ours for ours, _ in pairs),
        "The same for the yardstick, s": median(peer for _, peer in pairs),
        "cactus --help, s": median(cost(CACTUS, "--help").seconds for _ in range(5)),
        "The very first start, s": first,
    }


def large_files():
    ratios = {}
    for name, width, frames in (("1080p", 1920, 300), ("4K", 3840, 120)):
        video, runs = recoded(f"{name}.mp4", frames, width), []
        for _ in range(9):  # each ratio is of three processes, and moves by a tenth
            whole = track(video).cpu_seconds - track(video, "--frames", "1-2").cpu_seconds
            with open_source(video) as source:
                start = time.process_time()
                count = sum(1 for _ in source)
                decoding = (time.process_time() - start) / count
            runs.append(whole / (frames - 2) / (decoding + bench(video, trained(PETS))["cpu_ms"] / 1000))
        ratios[f"cactus track on {name}, CPU over decoding plus update"] = median(runs)
    return ratios


def memory():
    (script := BUILD / "floor.py").write_text(FLOOR)
    floor = min(cost(sys.executable, script, VIDEO).megabytes for _ in range(2))
    return {"Peak memory while tracking, MB": track(VIDEO).megabytes, "The libraries alone, MB": floor}


def long_run():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20

    with open_source(VIDEO, range(1, 201)) as source:
        frames, tracker = [frame.image for frame in source], Tracker(trained(PETS), source.fps)
    for count, image in enumerate(islice(cycle(frames + frames[::-1]), 100_000)):
        tracker.update(image)
        if count == 2000:
            before = resident()
    return {"Growth in memory over 100,000 frames, MB": resident() - before}


def training():
    results = {}
    for copies in (1, 10):
        spent = cost(CACTUS, "train", *[folder(PETS)] * copies, "--frames", "1-400", "-o", BUILD / "timed.cactus")
        results[f"cactus train on {400 * copies:,} frames, s"] = spent.seconds
        results[f"cactus train on {400 * copies:,} frames, MB"] = spent.megabytes
    return results


PARTS = {part.__name__: part for part in (starting, large_files, memory, long_run, training)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(parts):
    cv2.setNumThreads(1)
    compileall.compile_dir(ROOT / "edge", quiet=1)  # as pip leaves an install
    for name in parts or PARTS:
        results = {label: round(value, 2) for label, value in PARTS[name]().items()}
        print(*(f"{label}: {value}" for label, value in results.items()), sep="\n", flush=True)
        save("footprint", load("footprint") | results)


if __name__ == "__main__":
    main()

"""CPU time and peak memory of the device's commands and plot, for each output, on an input and on ten times as much."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import click

from event_log import DAY, traffic, write
from footprint import CACTUS, VIDEO, cost
from rig import camera

FRAMES, CLIPS, EVENTS, SECONDS = 200, 100, 100_000, 2
BUNDLE = Path(__file__).parents[1] / "tests/released/street-1.cactus"
LINES = [
    "track {video} -o {out}/t.txt",
    "track {video} -o {out}/t.jsonl",
    "track {video} -o {out}/t.csv",
    "plot {out}/t.csv {video}",
    "track {video} --events {out}/events.jsonl",
    "track {video} --video {out}/v.mp4",
    "track {video} --video {out}/v.webm",
    "track {video} --record {out}/r.rec",
    "track {out}/r.rec -o {out}/t.txt",
    "bench {video}",
    "follow {video} --box 499,158,31,75",
    "track {clips} -o {out}/results",
    "track {clips} -o {out}/results",  # with nothing left to do
    "run {config} --check",
    "service {config} --user nobody",
    "record {video} -o {out}/recorded --clips 1 --seconds {seconds} --hours 0",
    "events {log} -o {out}/e.csv",
    "events {log} -o {out}/e.jsonl",
    "events {log} --class car --since 2027-03-01T08:00 --until 2027-03-01T09:00",
    "events {log} --every 15m",
    "bundle show {bundle}",
    "bundle install {bundle} --state-dir {out}/state",
]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def inputs(folder, times):
    """The first frames of the clip, over and over; copies of its first ten at half size; cameras; a log."""
    part, video, clip, clips = (folder / name for name in ("part.mp4", "video.mp4", "clip.mp4", "clips"))
    ffmpeg("-i", VIDEO, "-frames:v", FRAMES, "-preset", "veryfast", part)
    ffmpeg("-stream_loop", times - 1, "-i", part, "-c", "copy", video)
    ffmpeg("-i", VIDEO, "-frames:v", 10, "-s", "384x288", clip)
    clips.mkdir()
    for number in range(CLIPS * times):
        shutil.copy(clip, clips / f"{number}.mp4")
    config, log = folder / "site.toml", folder / "events.sqlite"
    config.write_text("".join(camera(clip, f"camera{number}") for number in range(times)))
    write(log, traffic(DAY * times, EVENTS * times // 4, ("new", "update", "crossing", "end")), DAY * times, 3600)
    made = {"video": video, "clips": clips, "config": config, "log": log}
    return made | {"out": folder, "bundle": BUNDLE, "seconds": SECONDS * times}


@click.command(help=f"{__doc__}\n\nWith WORDS, only the lines that hold one of them.")
@click.argument("words", nargs=-1)
def main(words):
    for times in 1, 10:
        print(f"{FRAMES * times} frames, {CLIPS * times} clips, {times} cameras, {EVENTS * times:,} events")
        with tempfile.TemporaryDirectory() as folder:
            paths = inputs(Path(folder), times)
            for line in (line for line in LINES if any(word in line for word in words or [""])):
                spent = cost(CACTUS, *(word.format(**paths) for word in line.split()))
                print(f"{spent.cpu_seconds:6.1f} s {spent.megabytes:4.0f} MB  {line}", flush=True)


if __name__ == "__main__":
    main()

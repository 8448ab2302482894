"""CPU time and peak memory of track, follow and plot, for each output, on an input and on ten times as much."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from footprint import CACTUS, VIDEO, cost

FRAMES, CLIPS = 200, 100
LINES = [
    "track {video} -o {out}/t.txt",
    "track {video} -o {out}/t.jsonl",
    "track {video} -o {out}/t.csv",
    "plot {out}/t.csv {video}",
    "track {video} --events {out}/events.jsonl",
    "track {video} --video {out}/v.mp4",
    "track {video} --record {out}/r.rec",
    "follow {video} --box 499,158,31,75",
    "track {clips} -o {out}/results",
    "track {clips} -o {out}/results",  # with nothing left to do
]


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def inputs(folder, times):
    """The first frames of the clip, over and over; and copies of its first ten at half size."""
    part, video, clip, clips = (folder / name for name in ("part.mp4", "video.mp4", "clip.mp4", "clips"))
    ffmpeg("-i", VIDEO, "-frames:v", FRAMES, "-preset", "veryfast", part)
    ffmpeg("-stream_loop", times - 1, "-i", part, "-c", "copy", video)
    ffmpeg("-i", VIDEO, "-frames:v", 10, "-s", "384x288", clip)
    clips.mkdir()
    for number in range(CLIPS * times):
        shutil.copy(clip, clips / f"{number}.mp4")
    return {"video": video, "clips": clips, "out": folder}


if __name__ == "__main__":
    for times in 1, 10:
        print(f"{FRAMES * times} frames, {CLIPS * times} clips")
        with tempfile.TemporaryDirectory() as folder:
            paths = inputs(Path(folder), times)
            for line in LINES:
                spent = cost(CACTUS, *(word.format(**paths) for word in line.split()))
                print(f"{spent.cpu_seconds:6.1f} s {spent.megabytes:4.0f} MB  {line}", flush=True)

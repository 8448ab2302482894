"""Counts and speeds from `cactus track --config`, against labels. Bundles learn only from frames before those scored.

The labels' count is the number of times that the middle of a labelled box's bottom edge changes sides.
"""

import collections
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import click
import cv2
import numpy as np

from cactus_sim.scenes import street, write_clip
from cactus_sim.scenes.demo_street import METRE
from rig import CACTUS, verdict

SHARED = Path(__file__).parents[2] / "shared/data"
REAL = {  # the first scored frame, the axis that is crossed and where, and the size
    "pets09-s2l1": (401, 0, 384, (768, 576)),
    "cdnet-highway": (616, 1, 120, (320, 240)),
}
DIRECTIONS = (("left", "right"), ("up", "down"))
PETS_FPS = 7


def tracked_crossings(folder, video, axis, share, ground="", bundle=None):
    points = [[share, 0], [share, 1]] if axis == 0 else [[0, share], [1, share]]
    (folder / "site.toml").write_text(f'[[lines]]\nname = "gate"\npoints = {points}\n{ground}')
    words = ["track", video, "--config", "site.toml", "--events", "events.jsonl", *["--bundle", bundle] * bool(bundle)]
    subprocess.run([*CACTUS, *words], cwd=folder, check=True, capture_output=True)
    events = map(json.loads, (folder / "events.jsonl").read_text().splitlines())
    return [event for event in events if event["type"] == "crossing"]


def feet(rows):
    return np.column_stack([rows[:, 2] + rows[:, 4] / 2, rows[:, 3] + rows[:, 5]])


def labelled_counts(rows, first, axis, place):
    counts = collections.Counter()
    for number in np.unique(rows[:, 1]):
        track = rows[rows[:, 1] == number]
        beyond = feet(track)[:, axis] > place
        for step in np.flatnonzero(beyond[1:] != beyond[:-1]) + 1:
            counts[DIRECTIONS[axis][int(beyond[step])]] += int(track[step, 0] >= first)
    return counts


def ground_table(pixels, positions, size):
    return f"[ground]\npoints = {(np.array(pixels) / size).tolist()}\npositions = {np.array(positions).tolist()}\n"


def speed_errors(crossings, truths):
    """`truths(frame)` gives each object's position and speed. A crossing is compared with the nearest."""
    pairs = [
        (e["speed"], min(truths(e["frame"]), key=lambda t: math.dist(t[0], e["position"]))[1])
        for e in crossings
        if "speed" in e
    ]
    return [abs(measured / true - 1) for measured, true in pairs]


def street_speeds(folder, seconds):
    """The built-in bundle, on a generated street whose four ground points follow from its view."""
    scene = street(11, seconds)
    view = scene.view

    def on_ground(x, y):
        scale = METRE * float(view.zoom(y))
        return (x - scene.size[0] / 2) / scale, (view.middle - view.horizon) / math.sin(view.elevation) / scale

    def truths(frame):
        for actor in scene.actors:
            if 0 <= (at := frame - 1 - actor.first) < len(actor.path) - 1:
                here, then = (on_ground(*row[:2]) for row in actor.path[at : at + 2])
                yield here, 3.6 * scene.fps * math.dist(here, then)

    corners = [(60, 110), (580, 110), (620, 340), (20, 340)]
    ground = ground_table(corners, [on_ground(*corner) for corner in corners], scene.size)
    crossings = tracked_crossings(folder, write_clip(scene, folder / "street") / "video.mp4", 0, 0.5, ground)
    return crossings, speed_errors(crossings, truths)


def pets_world(first, size):
    """Four ground points, placed by the world positions of the unscored frames, and the true speeds."""
    rows = np.loadtxt(SHARED / "formats/mot15/PETS09-S2L1/gt/gt.txt", delimiter=",")
    early = rows[rows[:, 0] < first]
    corners = np.array([(150, 230), (650, 200), (700, 480), (100, 480)], float)
    matrix = cv2.findHomography(feet(early), early[:, 7:9], cv2.LMEDS)[0]

    def truths(frame):
        for row in rows[rows[:, 0] == frame]:
            near = rows[(rows[:, 1] == row[1]) & (np.abs(rows[:, 0] - frame) <= PETS_FPS // 2)]
            yield row[7:9], 3.6 * PETS_FPS * math.dist(near[0, 7:9], near[-1, 7:9]) / (near[-1, 0] - near[0, 0])

    return ground_table(corners, cv2.perspectiveTransform(corners[None], matrix)[0], size), truths


def report_speeds(name, crossings, errors):
    line = f"{name}: median speed error {np.median(errors):.1%}, over {len(errors)} of {len(crossings)} crossings"
    return verdict(np.median(errors) <= 0.1 and len(errors) >= 0.9 * len(crossings), line)


def score_clip(folder, name, bundle, slack=1):
    """Print the figures for a real clip, and return whether they reach their targets."""
    (first, axis, place, size), clip = REAL[name], SHARED / "clips" / name
    ground, truths = pets_world(first, size) if name == "pets09-s2l1" else ("", None)
    crossings = tracked_crossings(folder, clip / "video.mp4", axis, place / size[axis], ground, bundle)
    crossings = [event for event in crossings if event["frame"] >= first]
    ours = collections.Counter(event["direction"] for event in crossings)
    labels = labelled_counts(np.loadtxt(clip / "gt.txt", delimiter=","), first, axis, place)
    line = ", ".join(f"{way} {ours[way]} against the labels' {labels[way]}" for way in DIRECTIONS[axis])
    counted = verdict(all(abs(ours[way] - labels[way]) <= slack for way in DIRECTIONS[axis]), f"{name}: {line}")
    return (not truths or report_speeds(name, crossings, speed_errors(crossings, truths))) and counted


@click.command(help=__doc__)
@click.option("--bundles", type=Path, help="A folder in which trained bundles are kept, and used again.")
@click.option("--built-in", is_flag=True, help="Train nothing, and use the built-in bundle.")
def main(bundles, built_in):
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        passed = report_speeds("generated street", *street_speeds(folder, 60))
        for name, (first, *_) in REAL.items():
            clip, bundle = (
                SHARED / "clips" / name,
                None if built_in else (bundles or folder).absolute() / f"{name}.cactus",
            )
            if bundle and not bundle.exists():
                subprocess.run([*CACTUS, "train", clip, "--frames", f"1-{first - 1}", "-o", bundle], check=True)
            passed &= score_clip(folder, name, bundle)
    sys.exit(not passed)


if __name__ == "__main__":
    main()

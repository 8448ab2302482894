"""Bundles made with no labels, from a sorted harvest and from a teacher, and the cost of a harvest. Linux only."""

import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
import numpy as np

from cactus_edge.media.sources import open_source
from cactus_training.clips import load_clip
from cactus_training.harvest.index import read_entry, read_records
from cactus_training.harvest.labelling import load_harvest, sorting_of
from cactus_training.harvest.sorting import CLUTTER
from cactus_training.labels import Boxes
from cactus_training.scores import score
from cactus_training.scores.overlap import upright_iou
from cactus_training.teacher.classes import choose_classes
from cactus_training.teacher.detector import Detector
from cactus_training.teacher.teaching import teach
from cactus_training.train import train_bundle
from footprint import cost
from protocol import PETS, SCORED_FROM, folder, run, track
from rig import CACTUS, verdict

VIDEO, LEARNED = folder(PETS) / "video.mp4", range(1, SCORED_FROM[PETS])
seeds_option = click.option("--seeds", default=3, show_default=True, help="Trainings to average.")


def cactus(*arguments):
    subprocess.run([*CACTUS, *map(str, arguments)], check=True)


def sort_as_a_user(harvest, truth):
    """One choice a picture: the class that most of the track's boxes lie on, or else clutter."""
    pictures = sorting_of(harvest, records := read_records(harvest)).unsorted
    for name, record in records.items():
        rows = read_entry(harvest, name).rows
        for each in (each for each in record.tracks if each.key in pictures):
            votes = Counter()
            for row in rows[(rows["id"] == each.id) & rows["sure"]]:
                there = truth.select(truth.frame == row["frame"])
                overlap = upright_iou(row["xyxy"], there.xyxy)
                votes[truth.labels[there.class_id[overlap.argmax()]] if overlap.max(initial=0) > 0.3 else CLUTTER] += 1
            (home := harvest / votes.most_common(1)[0][0]).mkdir(exist_ok=True)
            shutil.move(pictures[each.key][0], home)


def trained(scratch, seeds, clips):
    """As `cactus train` does, but with the labels made only once."""
    for seed in range(seeds):
        train_bundle(clips, scratch / f"{seed}.cactus", LEARNED, seed)
        yield scratch / f"{seed}.cactus"


def listed(scores):
    return f"{np.mean(scores):.3f} ({', '.join(f'{each:.3f}' for each in scores)})"


@click.group()
@click.pass_context
def main(context):
    context.obj = Path(context.with_resource(tempfile.TemporaryDirectory()))


@main.result_callback()
def finish(passed):
    sys.exit(not passed)


@main.command()
@seeds_option
@click.pass_obj
def harvest(scratch, seeds):
    """Harvest the first half, sort it by gt.txt, train, and score the second half."""
    cactus("harvest", VIDEO, "--frames", f"1-{LEARNED[-1]}", "-o", scratch / "harvest")
    sort_as_a_user(scratch / "harvest", load_clip(folder(PETS)).truth)
    scores = [run(PETS, bundle)["NMOTDA"] for bundle in trained(scratch, seeds, load_harvest(scratch / "harvest"))]
    built_in = run(PETS, None)["NMOTDA"]
    passed = np.mean(scores) >= 0.88 and np.mean(scores) > built_in
    return verdict(passed, f"NMOTDA from a harvest {listed(scores)}; from the built-in bundle {built_in:.3f}")


@main.command()
@click.argument("model", type=click.Path(exists=True, path_type=Path))
@seeds_option
@click.option("--every", default=3, show_default=True, help="Score only every Nth frame, since the teacher is slow.")
@click.pass_obj
def teacher(scratch, model, seeds, every):
    """Let MODEL label the first half, train, and score both on the second half. The teacher gets its best threshold."""
    detector, looks = Detector(model), {}
    people = choose_classes("person", detector.names)
    with open_source(VIDEO, range(SCORED_FROM[PETS], sys.maxsize)) as source:
        for frame in source:
            if frame.number % every == 0:
                looks[frame.number] = people.apply(detector(frame.image))
    xyxy, sureness, classes = map(np.concatenate, zip(*looks.values(), strict=True))
    frames = np.repeat(list(looks), [len(look.scores) for look in looks.values()])
    detected = Boxes(frame=frames, id=np.full(len(frames), -1), xyxy=xyxy, class_id=classes)
    truth, frames_seen = load_clip(folder(PETS)).truth, np.array(list(looks))

    def nmotda(found):
        return score(*(boxes.among(frames_seen) for boxes in (truth, found)))["NMOTDA"]

    best, threshold = max((nmotda(detected.select(sureness >= at)), at) for at in np.arange(0.1, 1, 0.01))
    bundles = trained(scratch, seeds, teach([VIDEO], model, "person", LEARNED))
    scores = [nmotda(track(VIDEO, bundle)) for bundle in bundles]
    line = f"NMOTDA from a teacher {listed(scores)}; the teacher's own {best:.3f}, at a threshold of {threshold:.2f}"
    return verdict(np.mean(scores) >= best - 0.04, line)


@main.command()
@click.option("--minutes", default=60, show_default=True)
@click.pass_obj
def hour(scratch, minutes):
    """Harvest the clip in a loop, and track it. Needs ffmpeg."""
    video = scratch / "loop.mp4"
    loop = "-v", "error", "-stream_loop", "-1", "-i", VIDEO, "-t", str(60 * minutes), "-c", "copy", video
    subprocess.run(["ffmpeg", *loop], check=True)
    cactus("track", VIDEO, "--frames", "1-20", "-o", scratch / "compiled.csv")
    tracking = cost(*CACTUS, "track", video, "-o", scratch / "tracks.csv")
    harvesting = cost(*CACTUS, "harvest", video, "-o", scratch / "harvest")
    disk = sum(path.stat().st_blocks for path in (scratch / "harvest").rglob("*")) / 2048
    pictures, speed = len(list(scratch.rglob("*.jpg"))), tracking.cpu_seconds / harvesting.cpu_seconds
    return verdict(
        max(harvesting.megabytes, disk) < 500 and speed >= 0.8,
        f"{minutes} minutes: {pictures} pictures, {disk:.0f} MB of disk, {harvesting.megabytes:.0f} MB of memory, "
        f"{harvesting.cpu_seconds:.0f} s of CPU; tracking took {tracking.cpu_seconds:.0f} s ({speed:.0%} of its speed)",
    )


if __name__ == "__main__":
    main()

"""`cactus train`."""

import time
from pathlib import Path

import click

from cactus_edge.commands.options import PATH, frames_option, labels_option, seed_option
from cactus_edge.files import check_outputs
from cactus_training.commands.warnings import warn_once


@click.command()
@click.argument("clips", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The .cactus bundle to write.")
@labels_option
@click.option("--teacher", type=PATH, metavar="MODEL.onnx", help="Let a detector from Ultralytics label the videos.")
@click.option(
    "--teacher-classes",
    "classes",
    metavar="LIST",
    help="The teacher's classes to learn: person,car=car+truck,cyclist=person/bicycle merges trucks with cars, and "
    "makes a person on a bicycle one object. By default, people, cars and cyclists, or else all.",
)
@frames_option
@seed_option
@click.option(
    "--preset",
    type=click.Choice(["edge", "paper"]),
    default="edge",
    show_default=True,
    help="paper has the published sizes and equations. It is for study: far slower, larger and less accurate.",
)
def train(
    clips: tuple[Path, ...],
    output: Path,
    labels: Path | None,
    teacher: Path | None,
    classes: str | None,
    frames: range | None,
    seed: int,
    preset: str,
) -> None:
    """Learn a bundle from clips, a harvest or a teacher.

    A clip is a folder with a video, gt.txt and labels.txt; a folder of such folders stands for them all. A harvest is
    a folder from `cactus harvest`, once you have sorted it. With --labels or --teacher, give videos. The float weights
    and a report are saved beside the bundle, as NAME.weights.npz and NAME.report.html.

    \b
    Examples:
      cactus train clips/yard --frames 1-400 -o site.cactus
      cactus train yard.mp4 --labels yard.xml -o site.cactus
      cactus train yard.mp4 --teacher yolo11x.onnx --teacher-classes person,dog -o site.cactus
    """
    if classes is not None and not teacher:
        raise click.UsageError("--teacher-classes chooses among the classes of a --teacher")
    if labels and teacher:
        raise click.UsageError("give either --labels or --teacher")

    from cactus_edge.batch.videos import find_videos
    from cactus_training.clips import load_clips
    from cactus_training.harvest.index import is_harvest
    from cactus_training.harvest.labelling import load_harvest
    from cactus_training.outputs import check_bundle_output, report_path, weights_path
    from cactus_training.teacher.teaching import teach
    from cactus_training.train import train_bundle, train_paper_bundle

    warn_once()
    start = time.perf_counter()
    check_bundle_output(output, inputs := [*clips, labels, teacher])
    outputs = [output, weights_path(output), *[report_path(output)] * (preset == "edge")]
    check_outputs(outputs, inputs)
    if teacher:
        loaded = teach(find_videos(clips), teacher, classes, frames)
    elif labels:
        loaded = load_clips(clips, labels)
    else:
        loaded = [clip for path in clips for clip in (load_harvest(path) if is_harvest(path) else load_clips([path]))]
    weights = (train_paper_bundle if preset == "paper" else train_bundle)(loaded, output, frames, seed)
    click.echo(
        f"Learned {', '.join(weights.labels)} from {weights.origin['frames']} frames in "
        f"{time.perf_counter() - start:.0f} s. Wrote {', '.join(map(str, outputs))}.",
        err=True,
    )

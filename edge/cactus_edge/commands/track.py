"""`cactus track`."""

import sys
from pathlib import Path

import click

from cactus_edge.commands.options import FiniteRange, fps_option, frames_option
from cactus_edge.files import check_outputs

_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("source", type=_PATH)
@click.option("--bundle", type=_PATH, help="A trained .cactus bundle, in place of the built-in one.")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=_PATH,
    multiple=True,
    help="Write the tracks to a .txt (MOTChallenge), .csv or .jsonl file. May be repeated.",
)
@click.option("--video", type=_PATH, help="Write a video with the tracks drawn on it.")
@frames_option
@fps_option
@click.option(
    "--threads", type=click.IntRange(1, 256), default=1, show_default=True, metavar="N", help="Threads for tracking."
)
@click.option(
    "--object-size",
    type=FiniteRange(0, min_open=True),
    metavar="PX",
    help="A hint: the square root of a typical object's area, in pixels.",
)
@click.option("--everything", is_flag=True, help="Also report what the bundle takes for clutter.")
@click.option(
    "--max-objects",
    type=click.IntRange(1),
    metavar="N",
    help="Declare a closed arena of N objects: no more ids than that are ever given.",
)
def track(
    source: Path,
    bundle: Path | None,
    outputs: tuple[Path, ...],
    video: Path | None,
    frames: range | None,
    fps: float | None,
    threads: int,
    object_size: float | None,
    everything: bool,
    max_objects: int | None,
) -> None:
    """Track the objects in a video or a folder of images.

    With neither -o nor --video, the tracks go to stdout as CSV.

    \b
    Example:
      cactus track yard.mp4 --bundle site.cactus -o tracks.csv --video out.mp4
    """
    import cv2

    from cactus_edge.media.pipeline import track_source
    from cactus_edge.media.sources import open_source
    from cactus_edge.media.track_files import track_format
    from cactus_edge.media.video import video_codec

    # Every mistake in the arguments is refused before the tracker loads, which is the slow part of a start.
    check_outputs([*outputs, video], inputs=[source, bundle])
    for output in outputs:
        track_format(output)
    if video:
        video_codec(video)
    cv2.setNumThreads(threads)
    with open_source(source, frames, fps) as opened:
        from cactus_edge.tracker import Tracker

        tracker = Tracker(
            bundle,
            fps=opened.fps,
            threads=threads,
            object_size=object_size,
            everything=everything,
            max_objects=max_objects,
        )
        summary = track_source(opened, tracker, outputs, video, None if outputs or video else sys.stdout.buffer)
    sys.stdout.flush()
    click.echo(summary, err=True)

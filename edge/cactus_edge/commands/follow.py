"""`cactus follow`."""

import re
import sys
from pathlib import Path

import click

from cactus_edge.commands.options import PATH, fps_option, frames_option, outputs_option, seed_option, video_option
from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs
from cactus_edge.gaze.boxes import Box, as_box


class _BoxInFrame(click.ParamType):
    name = "x,y,w,h[@frame]"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> tuple[Box, int | None]:
        match = re.fullmatch(r"((?:[^,@]+,){3}[^,@]+)(?:@(\d{1,18}))?", value)
        if not match:
            self.fail(f"{value!r} is not a box such as 120,80,30,75 or 120,80,30,75@40", param, ctx)
        if match[2] and not int(match[2]):
            self.fail("frames count from 1", param, ctx)
        try:
            return as_box(match[1].split(",")), int(match[2]) if match[2] else None
        except CactusError as error:
            self.fail(str(error), param, ctx)


@click.command()
@click.argument("source", type=PATH)
@click.option(
    "--box",
    "boxes",
    type=_BoxInFrame(),
    multiple=True,
    required=True,
    help="A target's left, top, width and height, in the first frame or in FRAME. May be repeated; ids count from 1.",
)
@click.option("--bundle", type=PATH, help="A gaze bundle from `cactus train-gaze`, to help the template.")
@outputs_option
@video_option
@frames_option
@fps_option
@click.option(
    "--preset",
    type=click.Choice(["edge", "paper"]),
    default="edge",
    show_default=True,
    help="paper is the published tracker: it keeps its first size and look, and never finds or reports a lost target.",
)
@seed_option
def follow(
    source: Path,
    boxes: tuple[tuple[Box, int | None], ...],
    bundle: Path | None,
    outputs: tuple[Path, ...],
    video: Path | None,
    frames: range | None,
    fps: float | None,
    preset: str,
    seed: int,
) -> None:
    """Follow chosen targets. The camera may move.

    With neither -o nor --video, the tracks go to stdout as CSV.

    \b
    Example:
      cactus follow yard.mp4 --box 120,80,30,75 --box 300,90,28,70@40 -o tracks.csv
    """
    import cv2

    from cactus_edge.gaze.footage import Following, check_boxes
    from cactus_edge.media.pipeline import check_formats, track_source
    from cactus_edge.media.sources import open_source, source_files
    from cactus_edge.progress import say

    check_outputs([*outputs, video], inputs=[*source_files(source), bundle])
    check_formats(outputs, video)
    cv2.setNumThreads(1)
    with open_source(source, frames, fps) as opened:
        check_boxes(boxes, opened, frames)
        from cactus_edge import Follower

        follower = Follower(bundle, opened.fps, preset=preset, seed=seed)
        for box, frame in boxes:
            follower.add(box, frame)
        following = Following(opened, follower)
        summary = track_source(following, following, outputs, video, None if outputs or video else sys.stdout.buffer)
    sys.stdout.flush()
    for box, frame in boxes:
        if frame and frame > following.frame:
            say(f"Warning: {source} ended at frame {following.frame}, before the box {box}@{frame}")
    click.echo(summary, err=True)

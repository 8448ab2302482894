"""Options that mean the same in every command."""

import math
import re
import sys
from pathlib import Path
from typing import Any

import click

from cactus_edge.daemon.state_dir import STATE_IN_HOME
from cactus_edge.frame_limit import LARGEST_SIDE


class FrameRange(click.ParamType):
    """`FIRST-LAST` or `FIRST-`, as a range of frame numbers. An open end stops at `sys.maxsize`."""

    name = "first-last"

    def convert(self, value: str | range, param: click.Parameter | None, ctx: click.Context | None) -> range:
        if isinstance(value, range):
            return value
        match = re.fullmatch(r"(\d{1,18})-(\d{0,18})", value)
        if not match:
            self.fail(f"{value!r} is not a range such as 1-400 or 401-", param, ctx)
        frames = range(int(match[1]), int(match[2]) + 1 if match[2] else sys.maxsize)
        if frames.start < 1:
            self.fail("frames count from 1", param, ctx)
        if not frames:
            self.fail(f"{value} ends before it starts", param, ctx)
        return frames


class FiniteRange(click.FloatRange):
    """A `FloatRange` that also refuses nan, which passes every comparison with a bound."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number", param, ctx)
        return number


PATH = click.Path(path_type=Path, readable=False)
FOLDER = click.Path(path_type=Path, readable=False, file_okay=False)

state_dir_option = click.option(
    "--state-dir",
    type=FOLDER,
    envvar="CACTUS_STATE_DIR",
    metavar="DIR",
    help=f"The daemon's folder for its event log and installed bundles, in place of ~/{STATE_IN_HOME}.",
)
camera_option = click.option("--camera", metavar="NAME", help="One camera of the config.")
wait_option = click.option(
    "--wait",
    type=FiniteRange(0, 86_400),
    default=60,
    show_default=True,
    metavar="S",
    help="Seconds to wait for a running daemon to try the bundle.",
)
frames_option = click.option(
    "--frames", type=FrameRange(), help="Use only these frames, counted from 1, such as 1-400 or 401-."
)
labels_option = click.option(
    "--labels",
    type=PATH,
    metavar="FILE",
    help="The labels of a video or a folder of images: MOT, CVAT, COCO, YOLO or Neovision2.",
)
fps_option = click.option(
    "--fps",
    type=FiniteRange(0.01, 10_000),
    metavar="F",
    help="Frames per second, in place of the source's own rate and timestamps.",
)
outputs_option = click.option(
    "-o",
    "--output",
    "outputs",
    type=PATH,
    multiple=True,
    help="Write the tracks to a .txt (MOTChallenge), .csv or .jsonl file. May be repeated.",
)
video_option = click.option("--video", type=PATH, help="Write a video with the tracks drawn on it.")
seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="The same seed gives the same result."
)
bundle_option = click.option("--bundle", type=PATH, help="A trained .cactus bundle, in place of the built-in one.")
threads_option = click.option(
    "--threads", type=click.IntRange(1, 256), default=1, show_default=True, metavar="N", help="Threads for tracking."
)
object_size_option = click.option(
    "--object-size",
    type=FiniteRange(1, LARGEST_SIDE),
    metavar="PX",
    help="A hint: the square root of a typical object's area, in pixels.",
)

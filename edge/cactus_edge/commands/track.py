"""`cactus track`."""

import re
import sys
from pathlib import Path

import click

from cactus_edge.commands.options import (
    PATH,
    FiniteRange,
    bundle_option,
    camera_option,
    fps_option,
    frames_option,
    outputs_option,
    threads_option,
    video_option,
)
from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs


@click.command()
@click.argument("source", type=PATH)
@bundle_option
@outputs_option
@video_option
@click.option("--config", "config_path", type=PATH, help="Count with the lines, zones, masks and ground of a config.")
@camera_option
@click.option("--events", type=PATH, help="Write track events, crossings and visits to a .jsonl file.")
@click.option("--record", type=PATH, help="Keep the frames and their times in a .rec file, to replay elsewhere.")
@frames_option
@fps_option
@threads_option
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
    config_path: Path | None,
    camera: str | None,
    events: Path | None,
    record: Path | None,
    frames: range | None,
    fps: float | None,
    threads: int,
    object_size: float | None,
    everything: bool,
    max_objects: int | None,
) -> None:
    """Track the objects in a video, a folder of images or a recording.

    With none of -o, --video and --events, the tracks go to stdout as CSV.

    \b
    Examples:
      cactus track yard.mp4 --bundle site.cactus -o tracks.csv --video out.mp4
      cactus track street.mp4 --config site.toml --events events.jsonl
    """
    import cv2

    from cactus_edge.config import Config, read_config
    from cactus_edge.counting.footage import count_footage
    from cactus_edge.media.pipeline import track_source
    from cactus_edge.media.recording import SUFFIX, Recording
    from cactus_edge.media.sources import open_source
    from cactus_edge.media.track_files import track_format
    from cactus_edge.media.video import video_codec

    # Every mistake in the arguments is refused before the tracker loads, which is the slow part of a start.
    if re.match(r"\w\w+:[/\\]", str(source)) and not source.exists():  # not quoted, since it may hold a password
        raise CactusError("the source is a URL, not a file; `cactus run` tracks streams")
    if camera and not config_path:
        raise click.UsageError("--camera chooses among the cameras of a --config")
    config = read_config(config_path) if config_path else Config()
    camera = config.choose_camera(camera)
    for settings in (each for each in config.cameras if each.name == camera):
        bundle = bundle or (Path(settings.bundle) if settings.bundle else None)
        object_size = object_size or settings.object_size
    if (video or record) and config.privacy:
        raise CactusError(f"{config_path} sets privacy = true, so no video may be written")
    check_outputs([*outputs, video, events, record], inputs=[source, bundle, config_path])
    if record and record.suffix.lower() != SUFFIX:
        raise CactusError(f"cannot write {record}: a recording's name must end in {SUFFIX}")
    if events and events.suffix.lower() != ".jsonl":
        raise CactusError(f"cannot write {events}: the events' name must end in .jsonl")
    for output in outputs:
        track_format(output)
    if video:
        video_codec(video)
    cv2.setNumThreads(threads)
    with open_source(source, frames, fps) as opened:
        from cactus_edge.replay import record_to_file
        from cactus_edge.tracker import Tracker

        if isinstance(opened, Recording):  # it is tracked as it was, unless the options say otherwise
            was = opened.header.options
            object_size, max_objects = object_size or was.object_size, max_objects or was.max_objects
            everything = everything or was.everything
        tracker = Tracker(
            bundle,
            fps=opened.fps,
            threads=threads,
            object_size=object_size,
            everything=everything,
            max_objects=max_objects,
        )
        counting = count_footage(config, camera, tracker, events) if config_path or events else None
        stream = None if outputs or video or events else sys.stdout.buffer
        summary = track_source(
            opened, tracker, outputs, video, stream, counting, record_to_file(tracker, record) if record else None
        )
    sys.stdout.flush()
    click.echo(summary, err=True)

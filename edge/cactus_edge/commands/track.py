"""`cactus track`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cactus_edge.commands.options import (
    PATH,
    bundle_option,
    camera_option,
    fps_option,
    frames_option,
    object_size_option,
    outputs_option,
    threads_option,
    video_option,
)
from cactus_edge.errors import CactusError

if TYPE_CHECKING:
    from cactus_edge.batch.ledger import Format


@click.command()
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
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
@object_size_option
@click.option("--everything", is_flag=True, help="Also report what the bundle takes for clutter.")
@click.option(
    "--max-objects",
    type=click.IntRange(1),
    metavar="N",
    help="Declare a closed arena of N objects: no more ids than that are ever given.",
)
@click.option(
    "--format",
    "formats",
    type=click.Choice(["csv", "txt", "jsonl", "mp4", "events"]),
    multiple=True,
    help="With -o DIR: what to write for each video, csv by default. May be repeated.",
)
@click.option(
    "--jobs", type=click.IntRange(1, 60), metavar="N", help="With -o DIR: videos at a time, one a core by default."
)
def track(
    sources: tuple[Path, ...],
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
    formats: tuple["Format", ...],
    jobs: int | None,
) -> None:
    """Track the objects in videos, folders of images or recordings.

    With none of -o, --video and --events, the tracks go to stdout as CSV.

    With -o DIR it takes many sources, and folders of videos. It writes a file for each and summary.csv, and the same
    command again tracks only what is new or unfinished.

    \b
    Examples:
      cactus track yard.mp4 --bundle site.cactus -o tracks.csv --video out.mp4
      cactus track street.mp4 --config site.toml --events events.jsonl
      cactus track cards -o results
    """
    if camera and not config_path:
        raise click.UsageError("--camera chooses among the cameras of a --config")
    if Path("-") in outputs:
        raise click.UsageError("for CSV on stdout, leave out -o")
    folder = next((output for output in outputs if output.is_dir() or not output.suffix), None)
    if folder and (len(outputs) > 1 or video or events or record):
        raise click.UsageError(f"with the folder {folder} as the output, --format chooses what is written in it")
    if not folder and (len(sources) > 1 or formats or jobs):
        raise click.UsageError("several sources, --format and --jobs need -o DIR: a folder, or a new name with no dot")

    from cactus_edge.config import Config, read_config
    from cactus_edge.job import Outputs, Settings, track_file

    config = read_config(config_path) if config_path else Config()
    camera = config.choose_camera(camera)
    for chosen in (each for each in config.cameras if each.name == camera):
        bundle = bundle or (Path(chosen.bundle) if chosen.bundle else None)
        object_size = object_size or chosen.object_size
    if (video or record or "mp4" in formats) and config.privacy:
        raise CactusError(f"{config_path} sets privacy = true, so no video may be written")
    settings = Settings(bundle, config_path, config, camera, frames, fps, threads, object_size, everything, max_objects)
    if folder:
        from cactus_edge.batch.run import Batch

        counted: tuple[Format, ...] = ("events",) if config_path else ()
        Batch(sources, folder, (formats or ("csv",)) + counted, settings).run(jobs)
        return
    stream = None if outputs or video or events else sys.stdout.buffer
    summary = track_file(sources[0], settings, Outputs(outputs, video, events, record, stream))
    sys.stdout.flush()
    click.echo(summary, err=True)

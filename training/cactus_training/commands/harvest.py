"""`cactus harvest`."""

from pathlib import Path

import click

from cactus_edge.commands.options import PATH, bundle_option, fps_option, frames_option, object_size_option
from cactus_training.commands.warnings import warn_once


@click.command()
@click.argument("videos", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, metavar="DIR", help="A new folder, or a harvest to add to.")
@bundle_option
@frames_option
@fps_option
@object_size_option
def harvest(
    videos: tuple[Path, ...],
    output: Path,
    bundle: Path | None,
    frames: range | None,
    fps: float | None,
    object_size: float | None,
) -> None:
    """Write a picture of each track, to sort into classes.

    A folder stands for the videos in it. The pictures go to DIR/unsorted, in groups that look alike. Move pictures or
    whole groups into folders named for their classes, such as DIR/person, or into DIR/clutter. Harvesting again keeps
    the sorting. DIR/cvat has the same tracks as a zip for each video, which CVAT imports.

    \b
    Example:
      cactus harvest monday.mp4 tuesday.mp4 -o yard
      cactus train yard -o site.cactus
    """
    import cv2

    from cactus_edge.batch.videos import find_videos
    from cactus_training.harvest.harvesting import Settings, harvest_videos
    from cactus_training.harvest.sorting import CLUTTER, UNSORTED

    warn_once()
    cv2.setNumThreads(1)
    sorting = harvest_videos(find_videos(videos), output, Settings(bundle, frames, fps, object_size))
    sorting.tell()
    if sorting.unsorted:
        advice = f"Move those in {output / UNSORTED} into folders named for their classes, or into {output / CLUTTER}."
        click.echo(f"{advice} Then give {output} to `cactus train`.", err=True)
    elif not sorting.classes:
        click.echo("Nothing was seen to move. If the objects are tiny, give --object-size.", err=True)

"""`cactus record`."""

from pathlib import Path

import click

from cactus_edge.commands.linux import require_linux
from cactus_edge.commands.options import FOLDER, FiniteRange, camera_option
from cactus_edge.errors import CactusError


@click.command(context_settings={"show_default": True})
@click.argument("target", metavar="CONFIG.toml|SOURCE")
@click.option("-o", "--output", required=True, type=FOLDER, metavar="DIR", help="The folder for the clips.")
@camera_option
@click.option("--clips", type=click.IntRange(1, 10_000), default=24, metavar="N", help="How many clips.")
@click.option("--seconds", type=FiniteRange(0.5, 3600), default=20, metavar="S", help="The length of each.")
@click.option(
    "--hours",
    type=FiniteRange(0, 24 * 366),
    default=24,
    metavar="H",
    help="The time to spread them over; 0 is one after another.",
)
@click.option("--quota-mb", type=FiniteRange(0.01), default=500, metavar="MB", help="The most that DIR may hold.")
def record(
    target: str, output: Path, camera: str | None, clips: int, seconds: float, hours: float, quota_mb: float
) -> None:
    """Save short clips, spread over the day, to train on.

    \b
    Examples:
      cactus record site.toml -o clips --clips 24 --seconds 20
      cactus record site.toml -o clips --clips 1 --hours 0
    """
    require_linux()
    from cactus_edge.config import config_of_sources, names_config, read_config
    from cactus_edge.daemon.checks import check_sources

    config = read_config(Path(target)) if names_config(target) else config_of_sources([target], None, None)
    if config.privacy:
        raise CactusError(f"{target} sets privacy = true, so no picture may be saved")
    check_sources(config)
    name = config.choose_camera(camera)
    if 0 < hours * 3600 < clips * seconds:
        raise click.UsageError(f"{clips} clips of {seconds:g} s do not fit in {hours:g} hours")
    from cactus_edge.capture.clips import Plan, record_clips
    from cactus_edge.media.video_file import is_video

    if is_video(output) and not output.is_dir():
        raise click.UsageError(f"-o names a folder for the clips, not a video such as {output}")
    chosen, saved = next(each for each in config.cameras if each.name == name), 0
    for clip in record_clips(chosen, output, Plan(clips, seconds, hours, quota_mb)):
        click.echo(clip)
        saved += 1
    if not saved:
        raise CactusError("no clip was saved")
    click.echo(f"Saved {saved} of {clips} clips in {output}.", err=True)

"""`cactus bench`."""

import json
from pathlib import Path

import click

from cactus_edge.commands.options import PATH, bundle_option, fps_option, frames_option, threads_option


@click.command()
@click.argument("source", metavar="[VIDEO]", type=PATH, required=False)
@bundle_option
@frames_option
@fps_option
@threads_option
@click.option("--json", "as_json", is_flag=True, help="Print the times as JSON.")
def bench(
    source: Path | None, bundle: Path | None, frames: range | None, fps: float | None, threads: int, as_json: bool
) -> None:
    """Show the frame rate and the time per stage on this machine.

    It tracks up to 5,000 frames of VIDEO, or with none a busy drawn scene. Decoding is not counted.

    \b
    Example:
      cactus bench yard.mp4 --bundle site.cactus
    """
    if (frames or fps) and not source:
        raise click.UsageError("--frames and --fps need a VIDEO")
    import cv2

    from cactus_edge.bench import drawn_frames, measure
    from cactus_edge.bundle import BUILT_IN, read_bundle
    from cactus_edge.media.sources import open_source

    cv2.setNumThreads(1)
    loaded = read_bundle(bundle or BUILT_IN)
    if source:
        with open_source(source, frames, fps) as opened:
            result = measure(loaded, opened, opened.fps, threads)
    else:
        result = measure(loaded, drawn_frames(loaded), 10, threads)
    if as_json:
        click.echo(json.dumps(result, indent=2))
        return
    click.echo(
        f"{result['frames_per_second']:.0f} frames a second over {result['frames']} frames, with "
        f"{result['objects']:.1f} objects on average.\nCPU per frame: {result['cpu_ms']:.2f} ms, and "
        f"{result['slowest_percent_ms']:.2f} ms in the slowest 1%.\n"
    )
    for name, milliseconds in result["stages_ms"].items():
        click.echo(f"{name.replace('_', ' '):22}{milliseconds:7.3f} ms{milliseconds / result['wall_ms']:6.0%}")

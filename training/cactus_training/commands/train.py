"""`cactus train`."""

import time
from pathlib import Path

import click

from cactus_edge.commands.options import frames_option, seed_option
from cactus_edge.files import check_outputs


@click.command()
@click.argument("clips", nargs=-1, required=True, type=click.Path(path_type=Path, readable=False))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The bundle to write.")
@frames_option
@seed_option
@click.option(
    "--preset",
    type=click.Choice(["edge", "paper"]),
    default="edge",
    show_default=True,
    help="paper has the published sizes and equations. It is for study: far slower, larger and less accurate.",
)
def train(clips: tuple[Path, ...], output: Path, frames: range | None, seed: int, preset: str) -> None:
    """Learn a bundle from labelled clips.

    A clip is a folder with a video, gt.txt and labels.txt; a folder of such folders stands for them all. The float
    weights are saved beside the bundle, as NAME.weights.npz.

    \b
    Example:
      cactus train clips/yard --frames 1-400 -o site.cactus
    """
    from cactus_training.clips import load_clips
    from cactus_training.train import train_bundle, train_paper_bundle, weights_path

    start = time.perf_counter()
    loaded = load_clips(clips)
    check_outputs([output, weights_path(output)], inputs=[file for clip in loaded for file in clip.files])
    weights = (train_paper_bundle if preset == "paper" else train_bundle)(loaded, output, frames, seed)
    click.echo(
        f"Learned {', '.join(weights.labels)} from {weights.origin['frames']} frames in "
        f"{time.perf_counter() - start:.0f} s. Wrote {output} and {weights_path(output)}.",
        err=True,
    )

"""`cactus train-gaze`."""

import time
from pathlib import Path

import click

from cactus_edge.commands.options import PATH, frames_option, seed_option
from cactus_edge.errors import CactusError
from cactus_training.commands.warnings import warn_once


@click.command("train-gaze")
@click.argument("sources", metavar="MNIST|CLIP...", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The .cactus bundle to write.")
@click.option(
    "--class", "name", metavar="NAME", help="The class to learn. By default 8 for MNIST, or the clips' only class."
)
@click.option("--foveation/--no-foveation", default=True, show_default=True, help="Blur each patch towards its edge.")
@frames_option
@seed_option
def train_gaze(
    sources: tuple[Path, ...], output: Path, name: str | None, foveation: bool, frames: range | None, seed: int
) -> None:
    """Learn a gaze bundle, for `cactus follow`.

    It learns one class against everything else, from labelled clips or from MNIST (mnist.npz, in Keras's layout).

    \b
    Example:
      cactus train-gaze clips/yard --class person -o people.cactus
    """
    from cactus_training.clips import load_clips
    from cactus_training.gaze.classifiers import train_gaze_bundle
    from cactus_training.gaze.examples import class_in_clips, clip_patches, load_mnist
    from cactus_training.outputs import check_bundle_output

    warn_once()
    start = time.perf_counter()
    check_bundle_output(output, sources)
    mnist = sources[0] if sources[0].suffix.lower() == ".npz" else sources[0] / "mnist.npz"
    if mnist == sources[0] or mnist.is_file():
        if len(sources) > 1 or frames:
            raise CactusError("MNIST is learned alone: give no other source, and no --frames")
        if (label := name or "8") not in set("0123456789"):
            raise CactusError(f"MNIST's classes are the digits 0 to 9, not {label!r}")
        (train, test), source = (part.against_rest(int(label)) for part in load_mnist(mnist)), mnist.name
    else:
        clips = load_clips(sources)
        label = class_in_clips(clips, name)
        train, test = clip_patches(clips, label, frames, seed)
        source = clips[0].name if len(clips) == 1 else f"{len(clips)} clips"
    click.echo(f"Boosting on {len(train.labels):,} patches.", err=True)
    marks = train_gaze_bundle(train, test, output, label=label, foveated=foveation, seed=seed, source=source)
    click.echo(
        f"Learned {label} in {time.perf_counter() - start:.0f} s; on {len(test.labels):,} unseen patches, {marks}. "
        f"Wrote {output}.",
        err=True,
    )

"""Reproduces what can be had of the results of Wong et al., "Track Everything" (2017).

The Neovision2 Tower videos are not at hand, so none of the paper's own tracking scores is reproduced. Bundles
and pictures go to build/. It fails if a required figure is missed.
"""

import sys

import click
import numpy as np

import paper_figures
import paper_mnist
import protocol
from cactus_edge.bundle import read_bundle
from cactus_export.weights import load_weights
from cactus_training.clips import load_clips
from cactus_training.outputs import weights_path
from cactus_training.scores import score_clips
from cactus_training.train import train_bundle, train_paper_bundle
from paper_scores import READINGS, paper_scores
from protocol import BUILD
from rig import verdict

DATA = protocol.SHARED / "data"
CLIPS = "pets09-s2l1", "cdnet-highway", "flies-three"
LEAST_RECALL, MOST_APART = 0.3, 0.05


def mnist(options):
    with np.load(DATA / "mnist/mnist.npz") as digits:
        rates = paper_mnist.error_rates(*(digits[name] for name in ("x_train", "y_train", "x_test", "y_test")))
    line = f"MNIST test error: float {rates[0]:.2%}, integer {rates[1]:.2%}; published {paper_mnist.PUBLISHED:.2%}"
    yield verdict(max(rates) <= paper_mnist.TARGET, line)


def figures(options):
    filters = paper_figures.tower_filters(DATA / "unlabelled/neovision2-tower-001-stills")
    paper_figures.draw_filters(filters, BUILD / "filters.png")
    oriented = int((paper_figures.orientedness(filters) > 0.5).sum())
    yield verdict(oriented > len(filters) / 2, f"Figure 2, {BUILD / 'filters.png'}: {oriented} of 24 are oriented")
    overlap = paper_figures.draw_maps(filters, BUILD / "sef-maps.png")
    yield verdict(overlap > 0.2, f"Figures 5-7, {BUILD / 'sef-maps.png'}: that SEF's IoU is {overlap:.2f}")


def trained(name, train, clips, frames):
    """Kept in build/, as `protocol.trained` keeps its own."""
    if not (path := BUILD / f"{name}.cactus").exists():
        train(clips, path, frames)
    return path


def preset(options):
    for name in options["clips"] or CLIPS:
        (clip,), taught = protocol.training_footage(name)
        path = trained(f"{name}-paper", train_paper_bundle, [clip], taught)
        bundle, frames, recalls = read_bundle(path), range(taught.stop, taught.stop + options["frames"]), []
        for arithmetic in ("fixed", "float"):
            weights = load_weights(weights_path(path)) if arithmetic == "float" else None
            scores = paper_scores(bundle, clip, frames, weights)
            recalls.append(scores[READINGS[-1]]["recall"])
            for reading, row in scores.items():
                figures = ", ".join(f"{key} {row[key]:.3f}" for key in ("recall", "precision", "NMOTDA"))
                click.echo(f"       {name}, {arithmetic}, {reading}: {figures}, of {row['true_boxes']} boxes")
        line = f"{name}, frames {frames[0]}-{frames[-1]}: recall {recalls[0]:.3f} fixed, {recalls[1]:.3f} float"
        yield verdict(min(recalls) > LEAST_RECALL and np.ptp(recalls) <= MOST_APART, line)


def print_gain(name, path, clips, scored):
    """Figure 10, with the edge preset."""
    totals = []
    for reading, ensemble in zip(READINGS[1:], (False, True), strict=True):
        bundle = protocol.with_parameters(path, ensemble=ensemble)
        row = score_clips(
            [
                (clip.name, clip.truth.within(scored), protocol.track(clip.video, bundle).within(scored))
                for clip in clips
            ]
        )
        classes = "".join(f", {label} {each['NMOTDA']:.3f}" for label, each in row["classes"].items())
        errors = f"{row['false_positives']} false, {row['misses']} missed"
        click.echo(f"       {name}, edge preset, {reading}: WNMOTDA {row['WNMOTDA']:.3f}{classes}; {errors}")
        totals.append(row["WNMOTDA"])
    click.echo(f"       Figure 10, {name}: the ensemble gains {totals[1] - totals[0]:+.3f}")


def ensemble(options):
    pets, sky, every = "pets09-s2l1", protocol.THERMAL_SKY, options["every"]
    clips, taught = protocol.training_footage(pets)
    print_gain(pets, protocol.trained(pets), clips, range(taught.stop, sys.maxsize))
    taught = protocol.training_footage(sky)[0][::every]
    path = trained(f"{sky}-every-{every}", train_bundle, taught, None) if every > 1 else protocol.trained(sky)
    print_gain(sky, path, load_clips([DATA / sky / "test"]), None)
    return ()


PARTS = {part.__name__: part for part in (mnist, figures, preset, ensemble)}


@click.command(help=__doc__)
@click.option("--only", type=click.Choice(list(PARTS)), multiple=True, help="Run just this part.")
@click.option("--clip", "clips", type=click.Choice(CLIPS), multiple=True, help="Score the paper preset on just this.")
@click.option("--frames", type=click.IntRange(1), default=40, help="Frames on which the paper preset is scored.")
@click.option("--every", type=click.IntRange(1), default=1, help="Learn from one thermal-sky clip in this many.")
def main(only, **options):
    BUILD.mkdir(exist_ok=True)
    verdicts = [met for name in only or PARTS for met in PARTS[name](options)]
    if not all(verdicts):
        raise click.ClickException("a required figure is missed")


if __name__ == "__main__":
    main()

"""What each part of the paper adds: the scores with it left out, and with the float reference in its place."""

from functools import partial
from unittest import mock

import click

import protocol
from cactus_edge.bundle import read_bundle
from cactus_edge.media.sources import open_source
from cactus_export.weights import load_weights
from cactus_sim.reference.stages import FloatStages
from cactus_training import recipe, train
from linker import link
from protocol import BUILD, folder, run, scores, trained, with_parameters

CLIPS = "pets09-s2l1", "tud-stadtmitte", "kitti-0017"
FLOAT_GAP = 0.02


def retrained(name, seed, variant):
    """For the parts that the S-CNN's inputs depend on."""
    path = BUILD / f"{name}-{seed}-no-{variant}.cactus"
    if not path.exists():
        clips, frames = protocol.training_footage(name)
        parameters = partial(train.Parameters, competition=variant != "competition")
        gain = 1e-6 if variant == "filters" else recipe.GAIN  # which rounds every weight to zero
        with mock.patch.object(train, "Parameters", parameters), mock.patch.object(recipe, "GAIN", gain):
            train.train_bundle(clips, path, frames, seed)
    return path


def linked(name, seed):
    with open_source(folder(name) / "video.mp4") as source:
        return scores(name, link(read_bundle(retrained(name, seed, "competition")), source))


def changed(name, seed, everything=False, **changes):
    return run(name, with_parameters(trained(name, seed), **changes), everything=everything)


def in_float(name, seed):
    weights = load_weights(train.weights_path(trained(name, seed)))
    return run(name, trained(name, seed), stages=partial(FloatStages, weights))


VARIANTS = {
    "The whole system": changed,
    "No CRBM filters": lambda name, seed: run(name, retrained(name, seed, "filters")),
    "No feature selection": partial(changed, selection=False),
    "No competition": lambda name, seed: run(name, retrained(name, seed, "competition")),
    "No SLFN ensemble": partial(changed, ensemble=False),
    "No feedback from what to where": partial(changed, feedback=False),
    "Constant-velocity linking for the SEFs": linked,
    "Where alone, all SEFs counted": partial(changed, feedback=False, everything=True),
    "Where alone, no feature selection": partial(changed, feedback=False, everything=True, selection=False),
    "The float reference": in_float,
}
COSTLY = "No CRBM filters", "No competition", "Constant-velocity linking for the SEFs", "The float reference"
"""Run for the first seed alone."""


@click.command(help=__doc__)
def main():
    results = {}
    for variant, measure in VARIANTS.items():
        results[variant] = {
            name: [measure(name, seed) for seed in range(1 if variant in COSTLY else 3)] for name in CLIPS
        }
        print(variant, results[variant], flush=True)
    protocol.save("ablations", results)
    fixed, exact = (results[variant] for variant in ("The whole system", "The float reference"))
    gap = sum(fixed[name][0]["NMOTDA"] - exact[name][0]["NMOTDA"] for name in CLIPS) / len(CLIPS)
    if abs(gap) > FLOAT_GAP:
        raise click.ClickException(f"the mean NMOTDA in fixed point is {gap:+.3f} from that in float")


if __name__ == "__main__":
    main()

"""What each part of the paper adds: the scores with it left out, and with the float reference in its place."""

from functools import partial
from statistics import fmean
from unittest import mock

import click
import numpy as np

import protocol
from accuracy import mean
from cactus_edge import Tracker
from cactus_edge.bundle import read_bundle
from cactus_edge.canvas import pixel_size
from cactus_edge.media.sources import open_source
from cactus_edge.state import IDLE
from cactus_export.weights import load_weights
from cactus_sim.reference.stages import FloatStages
from cactus_training import recipe, train
from cactus_training.geometry import cornered
from cactus_training.labels import NO_ID, Boxes
from cactus_training.outputs import weights_path
from cactus_training.rehearsal import boxes_of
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


def changed(name, seed, **changes):
    return run(name, with_parameters(trained(name, seed), **changes))


def where_alone(name, seed, **changes):
    """Recruits count too, though they have no id yet."""
    frames, boxes = [], []
    with open_source(folder(name) / "video.mp4") as source:
        bundle = with_parameters(trained(name, seed), feedback=False, **changes)
        tracker = Tracker(bundle, source.fps, everything=True)
        for frame in source:
            tracker.update(frame.image, frame.seconds)
            rows, facts = tracker.engine.state.sefs.rows, tracker.engine.facts
            scale = np.tile(pixel_size(source.size, (int(facts["width"]), int(facts["height"]))), 2)
            boxes.append(cornered(boxes_of(rows[rows["status"] != IDLE])) * scale)
            frames += [frame.number] * len(boxes[-1])
    frame = np.array(frames)
    return scores(name, Boxes(frame=frame, id=0 * frame + NO_ID, xyxy=np.concatenate(boxes), class_id=0 * frame))


def in_float(name, seed):
    weights = load_weights(weights_path(trained(name, seed)))
    return run(name, trained(name, seed), stages=partial(FloatStages, weights))


VARIANTS = {
    "The whole system": changed,
    "No CRBM filters": lambda name, seed: run(name, retrained(name, seed, "filters")),
    "No feature selection": partial(changed, selection=False),
    "No competition": lambda name, seed: run(name, retrained(name, seed, "competition")),
    "No SLFN ensemble": partial(changed, ensemble=False),
    "No feedback from what to where": partial(changed, feedback=False),
    "Constant-velocity linking for the SEFs": linked,
    "Where alone, all SEFs counted": where_alone,
    "Where alone, no feature selection": partial(where_alone, selection=False),
    "The float reference": in_float,
}
COSTLY = "No CRBM filters", "No competition", "Constant-velocity linking for the SEFs"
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
    gap = fmean(mean(fixed[name], "NMOTDA") - mean(exact[name], "NMOTDA") for name in CLIPS)
    print(f"The mean NMOTDA in fixed point is {gap:+.3f} from that in float")
    if abs(gap) > FLOAT_GAP:
        raise click.ClickException(f"that is more than {FLOAT_GAP}")


if __name__ == "__main__":
    main()

"""Scores on each labelled clip, as means over three training seeds, held to the committed baseline."""

from statistics import fmean

import click
import numpy as np

from cactus_edge.bundle import BUILT_IN
from cactus_training.clips import load_clips
from cactus_training.rehearsal import UNMATCHED, partners
from cactus_training.scores import score_clips
from cactus_training.scores.detection import MIN_IOU
from cactus_training.scores.overlap import upright_iou
from protocol import PETS, SCORED_FROM, SHARED, THERMAL_SKY, load, run, save, track, trained

SEEDS = 3
MEAN_DROP, CLIP_DROP = 0.01, 0.03
SPARSE, SPARSE_DROP = "pets09-s2l1, every 20th frame labelled, no ids", 0.04


def thermal_sky(bundle):
    """NMOTDA over all the test clips, and the share of matched boxes that have the right class."""
    runs = [(c.name, c.truth, track(c.video, bundle)) for c in load_clips([SHARED / "data/thermal-sky/test"])]
    right = []
    for _, truth, found in runs:
        for frame in np.unique(found.frame):
            true, own = truth.select(truth.frame == frame), found.select(found.frame == frame)
            pairs = enumerate(partners(upright_iou(true.xyxy[:, None], own.xyxy[None]), MIN_IOU))
            right += [true.labels[true.class_id[a]] == own.labels[own.class_id[b]] for a, b in pairs if b != UNMATCHED]
    return {"NMOTDA": round(score_clips(runs)["NMOTDA"], 4), "right class": round(fmean(right), 4)}


def mean(seeds, measure):
    return fmean(scores[measure] for scores in seeds)


def regressions(results, baseline):
    """Both map a row's name to its scores for each seed."""
    drops = {
        (name, measure): mean(baseline[name], measure) - mean(seeds, measure)
        for name, seeds in results.items()
        for measure in seeds[0]
    }
    faults = [f"{name}: {measure} fell by {drop:.3f}" for (name, measure), drop in drops.items() if drop >= CLIP_DROP]
    overall = fmean(drop for (_, measure), drop in drops.items() if measure == "NMOTDA")
    return faults + [f"the mean NMOTDA fell by {overall:.3f}"] * (overall >= MEAN_DROP)


@click.command(help=__doc__)
@click.argument("clips", nargs=-1, type=click.Choice([*SCORED_FROM, THERMAL_SKY]))
@click.option("--update", is_flag=True, help="Make these scores the baseline.")
def main(clips, update):
    results = {}
    for name in clips or [*SCORED_FROM, THERMAL_SKY]:
        if name == THERMAL_SKY:
            results[name] = [thermal_sky(trained(name, seed)) for seed in range(SEEDS)]
        else:
            results[name] = [run(name, trained(name, seed)) for seed in range(SEEDS)]
            results[f"{name}, built-in"] = [run(name, BUILT_IN)]
        if name == PETS:
            results[SPARSE] = [{"NMOTDA": run(name, trained(name, seed, 20))["NMOTDA"]} for seed in range(SEEDS)]
        print(name, *(f"{measure} {mean(results[name], measure):.3f}" for measure in results[name][0]), flush=True)
    if update:
        save("accuracy", load("accuracy") | results)
    elif faults := regressions(results, load("accuracy")):
        raise click.ClickException("; ".join(faults))
    if PETS in results and mean(results[PETS], "NMOTDA") - mean(results[SPARSE], "NMOTDA") > SPARSE_DROP:
        raise click.ClickException(f"sparse labels cost more than {SPARSE_DROP} NMOTDA")


if __name__ == "__main__":
    main()

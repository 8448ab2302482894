"""Tables 1-4 of the gaze paper, with the published figures in brackets. Exits 1 if a required figure is missed.

python benchmarks/gaze_tables.py ../shared/data/mnist/mnist.npz
"""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import click
import numpy as np

from cactus_edge import Follower
from cactus_edge.gaze.classifier import Classifier
from cactus_sim.scenes import Shot
from cactus_sim.scenes.digits import PROFILES, TARGET_DIGIT, digit_video
from cactus_training.gaze.baselines import mark_svm, nearest_digits, pixel_rows
from cactus_training.gaze.classifiers import train_gaze_bundle
from cactus_training.gaze.examples import Patches, load_mnist

SAMPLES, NEIGHBOURS, ASKED = (100, 1000, 10_000), (1, 5, 10), 200
KNN_TABLES = {  # foveated, centred, and the published accuracies
    "Table 1: KNN, unaltered": (False, False, [[69.9, 64.6, 64.4], [87.3, 85.6, 86.7], [92.0, 91.4, 91.3]]),
    "Table 2: KNN, foveated": (True, False, [[68.0, 64.5, 63.7], [85.5, 83.2, 84.5], [92.1, 92.0, 92.8]]),
    "Table 3: KNN, foveated and centred": (True, True, [[65.5, 59.0, 56.0], [84.5, 81.5, 79.5], [90.0, 88.0, 88.5]]),
    "KNN, unaltered and centred": (False, True, None),
}
SVM_SAMPLES, SVM_PUBLISHED, ADABOOST_PUBLISHED = 2000, 90.0, {False: 95.9, True: 96.3}
COLUMNS = (0, 1), (10, 1), (20, 1), (30, 1), (20, 5)
"""Clutter digits, and targets."""
TABLE_4 = [[0.557, 0.989, 13.6, 12.8], [0.716, 6.0, 16.4, 18.2], [0.55, 0.705, 18.4, 22.5], [0.49, 5.2, 10.6, 8.6]]
MOST_ERRORS = 0.5, 2, 2, 2, 3


def print_table(title: str, heads: Iterable[str], rows: dict[str, list[str]]) -> None:
    lines = [[title, *heads], *([name, *cells] for name, cells in rows.items())]
    lines.insert(1, ["---"] * len(lines[0]))
    click.echo("".join(f"| {' | '.join(line)} |\n" for line in lines))


def knn_tables(train: Patches, test: Patches, runs: int, rng: np.random.Generator) -> bool:
    met = True
    for title, (foveated, centred, published) in KNN_TABLES.items():
        known, unknown, rows = *(pixel_rows(part.pixels, foveated, centred) for part in (train, test)), {}
        for row, count in enumerate(SAMPLES):
            said, truth = [], []
            for _ in range(runs):
                kept, asked = rng.choice(len(known), count, False), rng.choice(len(unknown), ASKED, False)
                said.append(nearest_digits(known[kept], train.labels[kept], unknown[asked], NEIGHBOURS))
                truth.append(test.labels[asked])
            right = np.hstack(said) == np.hstack(truth)
            accuracies, recall = 100 * right.mean(1), right[0, np.hstack(truth) == TARGET_DIGIT].mean()
            theirs = [f" ({value})" for value in published[row]] if published else [""] * len(NEIGHBOURS)
            cells = [f"{ours:.1f}%{text}" for ours, text in zip(accuracies, theirs, strict=True)]
            rows[f"{count:,} samples"] = [*cells, f"{recall:.1%}"]
        met &= not published or (accuracies >= published[-1]).all()
        print_table(title, ["1 neighbour", "5", "10", "Recall of 8, at 1"], rows)
    return met


def eight_or_not(train: Patches, test: Patches, folder: Path, seed: int) -> tuple[bool, Classifier]:
    train, test, rows, met = train.against_rest(TARGET_DIGIT), test.against_rest(TARGET_DIGIT), {}, True
    bundle = folder / "eights.cactus"
    for foveated in (False, True):
        svm = mark_svm(train.select(np.s_[:SVM_SAMPLES]), test, foveated)
        boosted = train_gaze_bundle(train, test, bundle, label="8", foveated=foveated, seed=seed, source="MNIST")
        for name, marks, published in (
            ("SVM", svm, SVM_PUBLISHED),
            ("AdaBoost", boosted, ADABOOST_PUBLISHED[foveated]),
        ):
            row = f"{name}, {'foveated' if foveated else 'unaltered'}"
            rows[row] = [f"{marks.accuracy:.1%} ({published})", f"{marks.recall:.1%}"]
            met &= 100 * marks.accuracy >= published
    print_table("8 or not", ["Accuracy", "Recall"], dict(sorted(rows.items(), reverse=True)))
    return met, Classifier(bundle)


def mean_error(shots: list[Shot], follower: Follower) -> float:
    """Pixels between true and reported centres, after the first frame. A lost target stays where it was last."""
    errors = []
    for shot in shots:
        centres = (shot.xyxy[:, :2] + shot.xyxy[:, 2:]) / 2
        if not errors:
            places = centres.copy()
            for box in shot.xyxy:
                follower.add([*box[:2], *box[2:] - box[:2]])
        tracks = follower.update(shot.image)
        places[tracks.tracker_id - 1] = tracks.oriented[:, :2]
        errors.append(np.hypot(*(places - centres).T))
    return float(np.mean(errors[1:]))


def table_4(test: Patches, classifier: Classifier, videos: int, seed: int, on_top: bool) -> bool:
    """Figures are required of the default preset, in the paper's form of the videos.

    Five targets are judged over all profiles together, and so is everything else when there is one video a cell.
    """
    trackers = {"default": ("edge", None), "default, AdaBoost": ("edge", classifier), "paper": ("paper", classifier)}
    rows, errors = {}, {name: np.zeros((len(PROFILES), len(COLUMNS))) for name in trackers}
    for row, profile in enumerate(PROFILES):
        for column, (clutter, targets) in enumerate(COLUMNS):
            for index in range(seed * videos, (seed + 1) * videos):
                video = digit_video(*test, profile, clutter, index, targets=targets, clutter_on_top=on_top)
                shots = list(video)
                for name, (preset, bundle) in trackers.items():
                    errors[name][row, column] += mean_error(shots, Follower(bundle, preset=preset, seed=seed)) / videos
        rows |= {f"{profile}: {name}": [f"{value:.2f}" for value in errors[name][row]] for name in trackers}
        if not on_top:
            rows[f"{profile}: published"] = [*(f"({value})" for value in TABLE_4[row]), ""]
    rows |= {f"mean: {name}": [f"{value:.2f}" for value in errors[name].mean(0)] for name in trackers}
    title = "Clutter over the target: error in px" if on_top else "Table 4: error in px"
    print_table(title, ["No clutter", "10", "20", "30", "Five targets in 20"], rows)
    required = np.array([errors[name] for name, (preset, _) in trackers.items() if preset == "edge"])
    cells_met = videos == 1 or (required[..., :-1] <= MOST_ERRORS[:-1]).all()
    return cells_met and (required.mean(1) <= MOST_ERRORS).all()


@click.command(help=__doc__)
@click.argument("mnist", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--short", is_flag=True, help="Boost on 10,000 digits, with fewer runs, one video a cell and no harder form."
)
@click.option("--seed", type=click.IntRange(0), default=0)
def main(mnist: Path, short: bool, seed: int) -> None:
    train, test = load_mnist(mnist)
    if short:
        train = train.select(np.s_[: SAMPLES[-1]])
    met = {"KNN": knn_tables(train, test, 5 if short else 24, np.random.default_rng(seed))}
    with tempfile.TemporaryDirectory() as folder:
        met["SVM and AdaBoost"], classifier = eight_or_not(train, test, Path(folder), seed)
    met["Table 4"] = table_4(test, classifier, 1 if short else 10, seed, on_top=False)
    if not short:
        table_4(test, classifier, 10, seed, on_top=True)
    if missed := [name for name, reached in met.items() if not reached]:
        raise click.ClickException(f"missed a required figure: {', '.join(missed)}")
    click.echo("Every required figure is met.")


if __name__ == "__main__":
    main()

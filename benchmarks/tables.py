"""Rewrites the tables of docs/results.md, and its plot, from the measurements in benchmarks/results."""

import re
from statistics import fmean

import matplotlib.pyplot as plt

from accuracy import SPARSE
from protocol import PETS, ROOT, SCORED_FROM, SHARED, THERMAL_SKY, load

PAGE, PLOT = ROOT / "docs/results.md", ROOT / "docs/accuracy-and-cpu.png"
MEASURES = "NMOTDA", "MOTA", "IDF1", "HOTA"
THERMAL_SKY_MOG2 = 0.085
"""The peers' page gives this one outside its table."""


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])


def mean(seeds, measure):
    return f"{fmean(scores[measure] for scores in seeds):.3f}" if measure in seeds[0] else ""


def peers(clip):
    """The rows of the peers' page: name, milliseconds, and the scores that it gives."""
    rows = [
        [cell.strip() for cell in line.split("|")] for line in (SHARED / "peers/README.md").read_text().splitlines()
    ]
    return [
        (row[3], float(row[4]), {name: float(cell) for name, cell in zip(MEASURES, row[6:], strict=False) if cell})
        for row in rows
        if row[1:2] == [clip]
    ]


def best_peer(clip, family, measure):
    scores = [scores[measure] for name, _, scores in peers(clip) if name.startswith(family) and measure in scores]
    return f"{max(scores):.3f}"


def accuracy():
    ours, rows = load("accuracy"), []
    for clip in SCORED_FROM:
        for measure in (measure for measure in MEASURES if measure in ours[clip][0]):
            seeds = sorted(scores[measure] for scores in ours[clip])
            own = (
                mean(ours[clip], measure),
                f"{seeds[0]:.2f} to {seeds[-1]:.2f}",
                mean(ours[f"{clip}, built-in"], measure),
            )
            rows.append([clip, measure, *own, best_peer(clip, "MOG2", measure), best_peer(clip, "YOLO", measure)])
    for measure, peer in (("NMOTDA", THERMAL_SKY_MOG2), ("right class", "")):
        seeds = sorted(scores[measure] for scores in ours[THERMAL_SKY])
        rows.append(
            [THERMAL_SKY, measure, mean(ours[THERMAL_SKY], measure), f"{seeds[0]:.2f} to {seeds[-1]:.2f}", "", peer, ""]
        )
    sparse = sorted(scores["NMOTDA"] for scores in ours[SPARSE])
    rows.append([SPARSE, "NMOTDA", mean(ours[SPARSE], "NMOTDA"), f"{sparse[0]:.2f} to {sparse[-1]:.2f}", "", "", ""])
    return table(["Clip", "Score", "Trained", "Over seeds", "Built-in", "Best MOG2", "Best YOLO"], rows)


def ablations():
    results = load("ablations")
    clips = list(next(iter(results.values())))
    rows = [
        [
            variant,
            len(runs[clips[0]]),
            *(" / ".join(mean(runs[clip], m) or "-" for m in ("NMOTDA", "IDF1", "recall")) for clip in clips),
        ]
        for variant, runs in results.items()
    ]
    return table(["NMOTDA / IDF1 / recall", "Seeds", *clips], rows)


def speed():
    results = load("speed")
    rows = [
        [label, f"{row['objects']:.0f}", *(f"{row[name]:.2f}" for name in ("cpu_ms", "yardstick_ms", "yardsticks"))]
        for label, row in results["cases"].items()
    ]
    slowest = results["cases"][PETS]["slowest_percent_ms"] / results["cases"][PETS]["yardstick_ms"]
    return table(["Footage", "Tracks", "ms", "Yardstick, ms", "Yardsticks"], rows) + (
        f"\nThe geometric mean over the labelled clips other than the first row is {results['geometric_mean']:.2f}. "
        f"The slowest 1% of frames on {PETS} average {slowest:.2f} yardsticks.\n"
        f"With 100 people, `--threads 2` gives {results['two_threads']:.2f} times the frame rate of one thread.\n"
        + (f"The given YOLO model takes {results['yolo_ms']:.1f} ms on {PETS}.\n" if "yolo_ms" in results else "")
    )


def stages():
    results, crowd = load("headroom"), load("speed")["cases"]["100 generated people, built-in"]
    rows = [
        [
            name.replace("_", " "),
            f"{share:.0%}",
            f"{times:.0f}" if times else "",
            f"{crowd['stages_ms'][name] / crowd['wall_ms']:.0%}",
        ]
        for name, (share, times) in results["stages"].items()
    ]
    return table(["Stage", f"Share on {PETS}", "Times its limit", "Share with 100 people"], rows) + (
        f"\nThat dot product does {results['rate'] / 1e9:.0f} billion multiply-adds a second here.\n"
    )


def footprint():
    return table(["Measure", "Value"], [[label, f"{value:g}"] for label, value in load("footprint").items()])


def plot():
    ours, case = load("accuracy"), load("speed")["cases"]
    yardstick = peers(PETS)[0][1]
    points = [(name, ms / yardstick, scores["HOTA"], "tab:gray") for name, ms, scores in peers(PETS)]
    for name, label in (("cactus-edge, trained", PETS), ("cactus-edge, no labels", f"{PETS}, built-in")):
        points.append((name, case[label]["yardsticks"], float(mean(ours[label], "HOTA")), "tab:green"))
    _, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, cost, score, colour in points:
        axes.scatter(cost, score, color=colour)
        axes.annotate(name, (cost, score), (6, -3), textcoords="offset points", fontsize=9)
    axes.set(xscale="log", xlim=(0.2, 70), xlabel="CPU per frame, in yardsticks", ylabel=f"HOTA on {PETS}")
    axes.set_xticks(ticks := [0.25, 0.5, 1, 2, 5, 10, 20], map(str, ticks))
    plt.savefig(PLOT, dpi=100, metadata={"Software": None})


page = PAGE.read_text()
for make in (accuracy, ablations, speed, stages, footprint):
    page = re.sub(rf"(?<=<!-- {make.__name__} -->\n).*?(?=<!-- end -->)", make(), page, count=1, flags=re.S)
PAGE.write_text(page)
plot()

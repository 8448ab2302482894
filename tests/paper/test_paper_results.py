"""Short forms of benchmarks/paper_results.py."""

import re
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np
import pytest

import paper_figures
import paper_mnist
from cactus_sim.scenes import street, write_clip
from cactus_training.clips import load_clip
from cactus_training.footage import IGNORED, Still
from cactus_training.paper.examples import JITTER, plan_patches
from cactus_training.slfn import SHARPNESS, fit_output
from paper_scores import READINGS, paper_scores


def test_the_scnn_reads_digits_in_float_and_in_integers(shared):
    with np.load(shared / "data/mnist/mnist.npz") as digits:
        parts = [digits[name][:3000] for name in ("x_train", "y_train", "x_test", "y_test")]
    exact, integer = paper_mnist.error_rates(*parts, units=800)
    assert exact < 0.04 and abs(exact - integer) < 0.002


def test_the_tower_stills_give_oriented_filters_and_a_sef_finds_an_object(shared, tmp_path):
    filters = paper_figures.tower_filters(shared / "data/unlabelled/neovision2-tower-001-stills", steps=250)
    noise = np.random.default_rng(0).normal(size=filters.shape)
    assert np.median(paper_figures.orientedness(filters)) > 2 * paper_figures.orientedness(noise).max()
    paper_figures.draw_filters(filters, tmp_path / "filters.png")
    assert paper_figures.draw_maps(filters, tmp_path / "maps.png", frames=5) > 0.2
    assert all(cv2.imread(str(tmp_path / name)).std() > 20 for name in ("filters.png", "maps.png"))


def test_fixed_point_scores_as_float_does_and_the_ensemble_gains(paper_bundle, paper_weights, tmp_path):
    clip = load_clip(write_clip(street(2, 10), tmp_path))
    fixed, exact = (paper_scores(paper_bundle, clip, range(101, 141), each) for each in (None, paper_weights))
    every, alone, whole = READINGS
    assert fixed[every]["recall"] > 0.3
    assert all(abs(fixed[name]["recall"] - exact[name]["recall"]) < 0.05 for name in READINGS)
    assert fixed[whole]["NMOTDA"] > fixed[alone]["NMOTDA"] > fixed[every]["NMOTDA"]


def test_patches_are_balanced_and_jittered_and_clutter_keeps_off_the_boxes():
    boxes = np.array([[100, 100, 40, 40], [300, 100, 40, 40], [300, 300, 40, 40], [100, 300, 90, 90]], float)
    canvas = type("Canvas", (), {"luma": np.zeros((400, 400))})
    still = Still(canvas, 0, boxes, np.array([0, 1, 1, IGNORED]), np.arange(4))
    _, centres, classes = plan_patches([still], 2, 3000, np.random.default_rng(0))
    assert np.bincount(classes).tolist() == [1000] * 3
    assert (centres[classes == 0] - 100).std() == pytest.approx(JITTER, rel=0.1)
    assert (abs(centres[classes == 2, None] - boxes[:, :2]) > boxes[:, 2:] / 2).any(2).all()


@pytest.mark.parametrize("units", [20, 90])
def test_the_primal_and_the_dual_form_both_solve_the_ridge_problem(units):
    rng = np.random.default_rng(0)
    hidden, classes = rng.random((50, units)), rng.integers(3, size=50)
    layer = fit_output(hidden.copy(), classes, 3, ridge=0.1)
    residuals = SHARPNESS * np.eye(3)[classes] - hidden @ layer.weight - layer.bias
    assert np.allclose(hidden.T @ residuals, 0.1 * 50 * layer.weight) and np.allclose(residuals.sum(0), 0)


def test_the_page_of_equations_names_functions_that_exist():
    page = (Path(__file__).parents[2] / "docs/equations.md").read_text(encoding="utf-8")
    section = page.split("## From equation to code")[1].split("\n## ")[0]
    rows = [line.split("|") for line in section.splitlines() if line.startswith("| ")][1:]
    assert {int(number) for row in rows for number in re.findall(r"\d+", row[1])} == set(range(1, 27))
    for _, _, _, references, kernels, _ in rows:
        names = [f"cactus_sim.reference.{name}" for name in re.findall("`(.+?)`", references)]
        for name in re.findall("`(.+?)`", kernels):
            names.append(f"cactus_edge.{name}" if name.startswith("paper.") else f"cactus_edge.kernels.{name}")
        assert names and all(callable(resolve_name(name)) for name in names)

from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_training.plot import MARGIN

SCALE = 6
"""From the 160x120 footage to a panel."""


@pytest.fixture(autouse=True)
def footage(tmp_path, monkeypatch):
    """A car drives along y = 30. A person stands at (40, 90), and after a long gap at (120, 90)."""
    monkeypatch.chdir(tmp_path)
    Path("yard").mkdir()
    for number in range(1, 61):
        cv2.imwrite(f"yard/{number}.png", np.full((120, 160), 255 if number == 1 else 100, np.uint8))
    rows = [f"{frame},1,car,{2 * frame},25,10,10" for frame in range(1, 61)]
    rows += [f"{frame},2,person,{35 if frame <= 30 else 115},85,10,10" for frame in [*range(1, 31), 59, 60]]
    Path("t.csv").write_text("\n".join(["frame,id,class,left,top,width,height", *rows]))


def plot(arguments):
    return CliRunner().invoke(main, f"plot {arguments} --fps 10", catch_exceptions=False)


def panels(options=""):
    assert plot(f"t.csv yard {options}").exit_code == 0
    return [half[MARGIN:, MARGIN:].astype(int) for half in np.hsplit(cv2.imread("t-plot.png"), 2)]


def coloured(panel, x, y):
    return np.ptp(panel[y * SCALE, x * SCALE]) > 30


def test_paths_and_heat_lie_where_the_objects_were():
    paths, heat = panels()
    assert coloured(paths, 70, 30) and coloured(paths, 120, 90) and not coloured(paths, 80, 90)
    assert coloured(heat, 70, 30) and not coloured(heat, 80, 60)
    assert heat[90 * SCALE, 40 * SCALE].sum() > heat[90 * SCALE, 120 * SCALE].sum() + 100
    assert (paths[60 * SCALE, 80 * SCALE] == 70).all()  # the flash in the first frame is not in the scene


def test_options_choose_the_points():
    assert not coloured(panels("--class person")[0], 70, 30)
    assert [coloured(panels("--frames 1-20")[0], x, 30) for x in (30, 70)] == [True, False]
    assert [coloured(panels("--feet")[0], 70, y) for y in (30, 35)] == [False, True]


@pytest.mark.parametrize("rows", ["", "1,-1,5,5,9,9,1,-1,-1,-1\n1,-1,50,5,0,0,1,-1,-1,-1\n"], ids=["none", "no ids"])
def test_files_with_no_paths_are_drawn(rows):
    Path("t.txt").write_text(rows)
    result = plot("t.txt yard -o t.jpg")
    assert cv2.imread("t.jpg").shape == (776, 1968, 3) and ("no tracks" in result.stderr) == (not rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("t.csv yard -o yard/7.png", "overwrite the input"),
        ("t.csv yard -o t.pdf", ".png"),
        ("t.csv yard --class horse", "only 'car', 'person'"),
        ("large.txt yard", "outside its 160x120"),
        ("missing.csv yard", "missing.csv"),
    ],
)
def test_mistakes_are_one_line(arguments, cause):
    Path("large.txt").write_text("1,1,900,500,20,20,1,-1,-1,-1\n")
    result = plot(arguments)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and cause in result.stderr
    assert not list(Path().glob("*.p*"))

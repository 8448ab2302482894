import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cactus_edge
from cactus_edge.kernels.compiler import bind, kernel

PROGRAM = """
import cactus_edge.kernels.fixed
{}
from cactus_edge.kernels.compiler import bind
from cactus_edge.policy.question import ask
print(ask(), bind(ask)())
"""
QUESTION = """
from cactus_edge.kernels.compiler import kernel
from cactus_edge.kernels.fixed import answer

@kernel
def ask():
    return answer()
"""


@pytest.fixture
def callee(tmp_path):
    """A file in a copy of the package. A kernel in another folder calls its `answer`."""
    package = shutil.copytree(
        Path(cactus_edge.__file__).parent, tmp_path / "cactus_edge", ignore=lambda *_: ["__pycache__"]
    )
    (package / "policy/question.py").write_text(QUESTION)
    file = package / "kernels/fixed.py"
    file.write_text(file.read_text() + "@inner\ndef answer():\n    return 111\n")
    return file


@pytest.fixture
def start(tmp_path, callee):
    """Starts a small program, and gives its answer and whether it compiled."""

    def run(cache=tmp_path / "cache", midway=""):
        environment = os.environ | {"CACTUS_CACHE_DIR": str(cache)}
        words = [sys.executable, "-B", "-c", PROGRAM.format(midway)]
        done = subprocess.run(words, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        (answer,) = set(done.stdout.split())
        return int(answer), "compiling the tracker" in done.stderr

    return run


def test_a_cache_is_used_until_it_is_damaged(start, tmp_path):
    assert start() == (111, True)
    assert start() == (111, False)
    for file in (tmp_path / "cache").iterdir():
        file.write_bytes(file.read_bytes()[:-100])
    assert start() == (111, True)


def test_an_upgrade_during_a_start_leaves_no_old_code_and_old_files_go(start, callee, tmp_path):
    upgrade = f"import pathlib; f = pathlib.Path({str(callee)!r}); f.write_text(f.read_text().replace('111', '222'))"
    assert start(midway=upgrade) == (111, True)
    old = list((tmp_path / "cache").iterdir())
    os.utime(old[0], (0, 0))
    assert start() == (222, True)
    assert [file.exists() for file in old] == [False, True]


def test_a_cache_that_cannot_be_written_stops_nothing(start, callee):
    assert start(callee / "cache") == (111, True)
    homeless = "import platformdirs, unittest.mock as m; platformdirs.user_cache_dir = m.Mock(side_effect=RuntimeError)"
    assert start("", homeless) == (111, True)


@kernel
def weigh(row, parts, scale, picture):
    table, out = parts
    out[0] = row.second * table[1, 2] * scale + picture[1, 0]
    return table.shape[1]


def test_a_bound_kernel_sees_later_changes_and_keeps_its_arguments(tmp_path, monkeypatch):
    monkeypatch.setenv("CACTUS_CACHE_DIR", str(tmp_path))
    row, out = np.zeros(1, [("first", np.int32), ("second", np.int64)])[0], np.zeros(1, np.int64)
    call = bind(weigh, row, (np.arange(6, dtype=np.uint16).reshape(2, 3).copy(), out), -3, pictures=(2,))
    row["second"] = 7
    litter = [np.zeros(6, np.uint16) for _ in range(100)]  # one would take the place of a table that was freed
    assert call(np.array([[0, 9], [1, 0]], np.uint8).T) == 3
    assert (out[0], np.any(litter)) == (7 * 5 * -3 + 9, False)

import os
import subprocess
import sys

import numpy as np
import pytest

from cactus_edge.kernels.compiler import bind, kernel

KERNEL = """
from cactus_edge.kernels.compiler import kernel
from callee import answer

@kernel
def ask():
    return answer()

print(ask())
"""
CALLEE = """
from cactus_edge.kernels.compiler import inner

@inner
def answer():
    return {}
"""


@pytest.fixture
def start(tmp_path):
    """Starts a small program, and gives its answer and whether it compiled."""
    (tmp_path / "main.py").write_text(KERNEL)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))

    def run(cache=tmp_path / "cache"):
        environment = os.environ | {"CACTUS_CACHE_DIR": str(cache)}
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "main.py"], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return int(done.stdout), "compiling the tracker" in done.stderr

    return run


def test_a_cache_is_used_until_it_is_damaged_or_stale(start, tmp_path):
    assert start() == (1, True)
    assert start() == (1, False)
    (file,) = (tmp_path / "cache").iterdir()
    file.write_bytes(file.read_bytes()[:-100])
    assert start() == (1, True)
    (tmp_path / "callee.py").write_text(CALLEE.format(2))
    assert start() == (2, True)


def test_a_cache_that_cannot_be_written_stops_nothing(start, tmp_path):
    assert start(tmp_path / "main.py" / "cache") == (1, True)


@kernel
def weigh(row, parts, scale, picture):
    table, out = parts
    out[0] = row.second * table[1, 2] * scale + picture[1, 0]
    return table.shape[1]


def test_a_bound_kernel_sees_later_changes_and_keeps_its_arguments():
    row, out = np.zeros(1, [("first", np.int32), ("second", np.int64)])[0], np.zeros(1, np.int64)
    call = bind(weigh, row, (np.arange(6, dtype=np.uint16).reshape(2, 3).copy(), out), -3, pictures=(2,))
    row["second"] = 7
    litter = [np.zeros(6, np.uint16) for _ in range(100)]  # one would take the place of a table that was freed
    assert call(np.array([[0, 9], [1, 0]], np.uint8).T) == 3
    assert (out[0], np.any(litter)) == (7 * 5 * -3 + 9, False)

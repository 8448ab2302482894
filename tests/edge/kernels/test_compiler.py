import os
import subprocess
import sys

import pytest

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

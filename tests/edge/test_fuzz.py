import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "benchmarks/fuzz.py"


@pytest.mark.parametrize(("kinds", "cases"), [("sizes weights", 12), ("bundles gaze_bundles recordings", 25)])
def test_altered_files_work_or_are_refused(kinds, cases):
    """The short form of `make fuzz`. It shares its kernels, which check their bounds, with the harsh frames' tests."""
    run = subprocess.run([sys.executable, SCRIPT, *kinds.split(), f"--cases={cases}"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr

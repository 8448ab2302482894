import os
import subprocess
import sys
from pathlib import Path


def test_harsh_frames_cause_no_overflow_no_stray_read_and_no_empty_pmf(full):
    """An overflow would put a stage outside its bound of the float reference."""
    script = Path(__file__).with_name("harsh_frames.py")
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    run = subprocess.run(
        [sys.executable, script, "60" if full else "4"], env=environment, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr

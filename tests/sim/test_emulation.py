import json
import os
import shutil

import pytest
from click.testing import CliRunner

from cactus_edge.bundle import BUILT_IN
from cactus_edge.cli import main


@pytest.mark.skipif(
    not (os.environ.get("CI") or (os.environ.get("CACTUS_SOAK") and shutil.which("apt-get"))),
    reason="fetches qemu with apt and takes ten minutes; `make soak` runs it on Debian or Ubuntu",
)
def test_an_emulated_pi_gives_the_same_bytes(pets):
    arguments = ["verify", str(BUILT_IN), str(pets / "video.mp4"), "--frames", "401-430", "--device", "pi4", "--json"]
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == 0, result.output
    stages, bits, _ = json.loads(result.stdout)["checks"]
    assert {"run": "an emulated Pi 4", "identical": True} in bits["tables"]["runs"]
    assert sum(row["decisions"] for row in stages["tables"]["decisions"] if row["network"] == "SLFN ensemble") > 50

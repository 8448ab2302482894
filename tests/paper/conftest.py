import msgspec
import pytest
from click.testing import CliRunner

from cactus_edge.bundle import read_bundle
from cactus_edge.cli import main
from cactus_edge.paper.preset import PAPER
from cactus_export.weights import load_weights
from cactus_sim.scenes import street, write_clip
from cactus_training import train
from cactus_training.paper.recipe import Sizes

SMALL = msgspec.structs.replace(
    PAPER, sefs=40, sef_columns=8, reach=7, shape_reach=15, cells_per_box=31, patch_reach=14, pool_stride=4
)
SIZES = Sizes(8, 10, 400, 24, 96, filter_steps=30, patches=1200, patch_frames=60, tracked_frames=96)


@pytest.fixture(scope="session")
def paper_path(tmp_path_factory):
    """`cactus train --preset paper` on a generated street, with every size shrunk."""
    folder = tmp_path_factory.mktemp("paper")
    clip, path = write_clip(street(1, 12), folder / "street"), folder / "paper.cactus"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (("PAPER", SMALL), ("CANVAS_PIXELS", 256 * 144), ("Sizes", lambda: SIZES)):
            patch.setattr(train, name, value)
        result = CliRunner().invoke(main, ["train", str(clip), "--preset", "paper", "-o", str(path)])
    assert result.exit_code == 0, result.output
    return path


@pytest.fixture(scope="session")
def paper_bundle(paper_path):
    return read_bundle(paper_path)


@pytest.fixture(scope="session")
def paper_weights(paper_path):
    return load_weights(train.weights_path(paper_path))

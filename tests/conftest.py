import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

from cactus_edge.cli import main


def missing(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared():
    """The folder of public footage beside the checkout. CI must have it."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        missing("needs the public test footage in ../shared, beside the checkout")
    return folder


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Runs `cactus ARGUMENTS -o NAME` once for all the tests, in whichever process asks first."""
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder

    def make(name, *arguments):
        with FileLock(folder / f"{name}.lock"):
            if not (folder / name).exists():
                result = CliRunner().invoke(main, [*map(str, arguments), "-o", str(folder / name)])
                assert result.exit_code == 0, result.output
        return folder / name

    return make


@pytest.fixture(scope="session")
def pets(shared):
    return shared / "data/clips/pets09-s2l1"


@pytest.fixture(scope="session")
def pets_bundle(trained, pets):
    return trained("pets.cactus", "train", pets, "--frames", "1-400")


@pytest.fixture(scope="session")
def street_bundle():
    """Trained for the first release on street(1, 80) and street(4, 40, dusk=True): cars, people and cyclists."""
    return Path(__file__).with_name("released") / "street-1.cactus"


@pytest.fixture(scope="session")
def demo_folder(trained):
    """CI gives the folder that `make install-check` left, so that the demo runs once."""
    return Path(os.environ["CACTUS_DEMO"]) if "CACTUS_DEMO" in os.environ else trained("demo", "demo")


@pytest.fixture(scope="session")
def full():
    """Whether to run the long form of a check, as `make soak` does."""
    return bool(os.environ.get("CACTUS_SOAK"))


@pytest.fixture(scope="session")
def cannot():
    """`cannot(reason)` skips a test that this machine is not set up for. In CI it fails."""
    return missing


@pytest.fixture(scope="session")
def needs():
    """`needs("ffmpeg")` gives a system program's path, or skips the test. CI must have them all."""
    from rig import find_program

    return lambda name: find_program(name) or missing(f"needs the program {name}; .ci/run shows how to install it")


@pytest.fixture(scope="session")
def street_video(tmp_path_factory):
    """Eight seconds of a generated street, with objects in view and crossing its middle all the time."""
    from cactus_sim.scenes import street, write_clip

    return write_clip(street(5, 8), tmp_path_factory.mktemp("street")) / "video.mp4"


@pytest.fixture
def broker(tmp_path, needs):
    from rig import Broker

    needs("mosquitto")
    with Broker(tmp_path).start().listen() as started:
        yield started


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the others run beside it."""
    items.sort(key=lambda item: item.path.name != "test_emulation.py")

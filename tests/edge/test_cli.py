import errno
import logging
import signal
import subprocess
import sys
from importlib.metadata import EntryPoint, EntryPoints, version
from types import SimpleNamespace

import click
import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic


@pytest.fixture
def register(monkeypatch):
    """Make `cactus probe` run a function, as a command from the given package would."""

    def register(action, package="cactus_edge"):
        module = f"{package}.probe"
        entry = EntryPoint("probe", f"{module}:probe", "cactus.commands")
        monkeypatch.setattr(main, "entries", EntryPoints([entry]))
        if action:
            monkeypatch.setitem(sys.modules, module, SimpleNamespace(probe=click.Command("probe", callback=action)))

    return register


def raising(error):
    def action():
        raise error

    return action


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from cactus_edge.cli import main; main(['--help'], standalone_mode=False);"
        "print(sorted({'numpy', 'cv2', 'numba', 'onnxruntime', 'tqdm'} & set(sys.modules)))"
    )
    lines = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "Track the objects" in lines
    assert lines.splitlines()[-1] == "[]"


def test_version():
    assert CliRunner().invoke(main, "--version").stdout == f"cactus-edge {version('cactus-edge')}\n"


def test_unknown_command_is_a_usage_error():
    assert CliRunner().invoke(main, "trak").exit_code == 2


@pytest.mark.parametrize(
    ("error", "status", "stderr"),
    [
        (CactusError("bad\nbundle"), 1, "Error: bad bundle\n"),
        (CactusError("unknown key \x1b[2Jé"), 1, "Error: unknown key \\x1b[2Jé\n"),
        (PermissionError(errno.EACCES, "Permission denied", "a.mp4"), 1, "Error: a.mp4: Permission denied\n"),
        (OSError(errno.ENOSPC, "No space left"), 1, "Error: No space left\n"),
        (KeyboardInterrupt(), 130, "Interrupted.\n"),
    ],
)
def test_failures_are_one_line(register, error, status, stderr):
    register(raising(error))
    result = CliRunner().invoke(main, "probe")
    assert (result.exit_code, result.stderr) == (status, stderr)


def test_sigterm_leaves_nothing_half_written(register, tmp_path):
    def write():
        with atomic(tmp_path / "events.csv") as temporary:
            temporary.write_text("half")
            signal.raise_signal(signal.SIGTERM)

    register(write)
    assert (CliRunner().invoke(main, "probe").exit_code, list(tmp_path.iterdir())) == (130, [])


def test_a_broken_pipe_is_silent(register):
    register(raising(BrokenPipeError(errno.EPIPE, "Broken pipe")))
    result = CliRunner().invoke(main, "probe")
    assert (result.exit_code, result.stderr) == (1, "")


@pytest.mark.parametrize(("package", "install"), [("cactus_training", ".[train]"), ("cactus_edge", ".")])
def test_a_missing_dependency_says_what_to_install(register, package, install):
    register(raising(ModuleNotFoundError(name="scipy")), package)
    result = CliRunner().invoke(main, "probe")
    assert result.stderr.startswith("Error: `cactus probe` needs scipy, which is missing; in a clone")
    assert result.stderr.endswith(f'pip install "{install}"\n')


def test_a_command_that_cannot_be_imported_is_listed_and_names_the_extra(register):
    register(None, "cactus_training")
    assert "probe  Not installed." in CliRunner().invoke(main, "--help").stdout
    result = CliRunner().invoke(main, "probe clip -o site.cactus")
    assert result.exit_code == 1
    assert "[train]" in result.stderr


def test_warnings_go_to_stderr_once(register):
    register(lambda: logging.getLogger("cactus_edge.tracker").warning("the camera %s", "moved"))
    for _ in range(2):
        result = CliRunner().invoke(main, "probe")
        assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Warning: the camera moved\n")

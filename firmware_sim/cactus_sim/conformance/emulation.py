"""Runs the real runtime on an emulated 64-bit Arm core. It shows what a device computes, and nothing of its speed."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import platformdirs

import cactus_edge
from cactus_edge.errors import CactusError
from cactus_edge.progress import say
from cactus_edge.trace import Step

LIBRARIES = "click llvmlite msgspec numba numpy onnxruntime opencv-python-headless platformdirs tqdm".split()
"""What tracking imports. The emulated device gets the versions that this machine has."""
WHEELS = "manylinux_2_28_aarch64", "manylinux_2_27_aarch64", "manylinux2014_aarch64"


def _run(command: Sequence[str | Path], purpose: str, **options: object) -> str:
    run = subprocess.run(command, capture_output=True, text=True, **options)  # type: ignore[call-overload]
    if run.returncode:
        raise CactusError(f"could not {purpose}: {' '.join(run.stderr.strip().splitlines()[-2:])}")
    return run.stdout


def _unpack_debian(folder: Path, architecture: str, packages: list[str]) -> None:
    """With their dependencies, from this machine's own apt sources, and without installing anything."""
    work = folder.with_suffix(".apt")
    for part in ("lists/partial", "archives/partial"):
        (work / part).mkdir(parents=True, exist_ok=True)
    (work / "status").touch()
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Install-Recommends": "false",
        "Dir::Cache": work,
        "Dir::State::Lists": work / "lists",
        "Dir::State::status": work / "status",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _run([*apt, "update"], f"list the {architecture} packages")
    _run([*apt, "--yes", "--download-only", "install", *packages], f"fetch {', '.join(packages)}")
    for archive in work.glob("archives/*.deb"):
        _run(["dpkg-deb", "--extract", archive, folder], f"unpack {archive.name}")
    shutil.rmtree(work)


def arm_machine() -> Path:
    """A folder with qemu, and Python and the libraries for Arm. It is made on first use, and takes about 1 GB."""
    folder = Path(os.environ.get("CACTUS_CACHE_DIR") or platformdirs.user_cache_dir("cactus-edge"), "aarch64")
    wanted, stamp = [f"{name}=={metadata.version(name)}" for name in LIBRARIES], folder / "libraries.txt"
    if stamp.exists() and stamp.read_text().split() == wanted:
        return folder
    if not shutil.which("apt-get"):
        raise CactusError("emulating a device needs Debian or Ubuntu, whose packages it unpacks")
    say(f"Fetching qemu and an Arm Python into {folder}; this is done once.")
    shutil.rmtree(folder, ignore_errors=True)
    own = _run(["dpkg", "--print-architecture"], "name this machine's architecture").strip()
    _unpack_debian(folder / "qemu", own, ["qemu-user-static"])
    _unpack_debian(folder / "root", "arm64", ["python3", "libstdc++6", "libgomp1"])
    version = re.sub(r"^python", "", (folder / "root/usr/bin/python3").readlink().name)
    pip = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", "--python-version", version]
    _run([*pip, *(f"--platform={tag}" for tag in WHEELS), f"--target={folder / 'site'}", *wanted], "fetch Arm wheels")

    # qemu shows this in place of the host's own, which onnxruntime cannot read as an Arm's.
    core = "Features\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd08\n"
    (folder / "root/proc").mkdir(exist_ok=True)
    (folder / "root/proc/cpuinfo").write_text(
        "".join(f"processor\t: {n}\n{core}\n" for n in range(os.cpu_count() or 1))
    )
    stamp.write_text("\n".join(wanted))
    return folder


def arm_python(core: str, arguments: Sequence[str | Path], packages: Path) -> str:
    """What Python prints. `packages` is an empty folder, through which it gets `cactus_edge` and nothing else."""
    machine = arm_machine()
    (packages / "cactus_edge").symlink_to(Path(cactus_edge.__file__).parent)
    qemu: list[str | Path] = [machine / "qemu/usr/bin/qemu-aarch64-static", "-cpu", core, "-L", machine / "root"]
    environment = os.environ | {"PYTHONPATH": f"{machine / 'site'}:{packages}", "OPENBLAS_NUM_THREADS": "1"}
    return _run([*qemu, machine / "root/usr/bin/python3", *arguments], f"run on a {core}", env=environment)


def trace_on_arm(core: str, bundle: Path, recording: Path, packages: Path) -> list[Step]:
    say(f"Tracking on an emulated {core}. The first run compiles there, which takes about ten minutes.")
    return json.loads(arm_python(core, ["-m", "cactus_edge.trace", bundle, recording], packages))

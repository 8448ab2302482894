"""Installs the release as docs/installing.md says, and uses it as an ordinary user who cannot write to the install.

It leaves the installed demo's folder in build/demo. The git URL installs the last commit. Linux only.
"""

import json
import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

from cactus_edge import Tracker
from cactus_sim.scenes import street, write_clip
from rig import Daemon, camera, until, verdict

ROOT = Path(__file__).resolve().parents[1]
MOST_MEGABYTES, NEWEST_ON_X86 = 500, 600
"""On x86-64 the newest wheels of LLVM, OpenCV, onnxruntime and NumPy alone unpack to over 500."""
SMALLER = "numba<0.62", "onnxruntime<1.28", "opencv-python-headless<4.14"
WORKSTATIONS = {"Windows": "x86_64-pc-windows-msvc", "Apple silicon": "aarch64-apple-darwin"}
FOR_ARM = ["--only-binary=:all:", "--python-version=3.11"]
FOR_ARM += [f"--platform=manylinux{glibc}_aarch64" for glibc in ("_2_28", "_2_27", "2014")]
TRAINING_ONLY = {"onnx", "scipy", "skl2onnx", "sklearn", "threadpoolctl"}
AS_ROOT = os.geteuid() == 0
USER = pwd.getpwnam("nobody") if AS_ROOT else pwd.getpwuid(os.geteuid())
PYTHON = "/usr/bin/python3" if AS_ROOT else sys.executable  # root's own may lie in its home


def run(*words, **settings):
    done = subprocess.run(words, capture_output=True, text=True, **settings)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def pip(*words):
    return run(sys.executable, "-m", "pip", *words)


def resolves(name, platform, requirement):
    """pip would judge the requirements' markers by this machine."""
    words = ["pip", "compile", "-", "--only-binary=:all:", "--python-version=3.11", f"--python-platform={platform}"]
    listed = run(sys.executable, "-m", "uv", *words, input=requirement)
    pins = [word for word in listed.split() if "==" in word]
    return verdict(pins, f"{name}: resolves to {len(pins)} wheels")


def small_enough(name, folder, most=MOST_MEGABYTES):
    megabytes = int(run("du", "--summarize", "--block-size=1000000", folder).split()[0])
    return verdict(megabytes <= most, f"{name}: takes {megabytes} MB")


class Install:
    """An empty venv, and a home for its user. Neither is in the checkout."""

    def __init__(self, folder, video):
        self.venv, self.home, self.video = folder / "venv", folder / "home", video
        self.cactus = self.as_user(self.venv / "bin/cactus")
        run(PYTHON, "-m", "venv", "--without-pip", self.venv)
        # Compiling all the kernels again would take longer than the rest of this script.
        cache = os.environ.get("CACTUS_CACHE_DIR") or platformdirs.user_cache_dir("cactus-edge")
        shutil.copytree(cache, self.home / ".cache/cactus-edge", ignore=shutil.ignore_patterns("*.set_priors-*"))
        run("chown", "-R", str(USER.pw_uid), self.home)

    def as_user(self, *words):
        switch = ["setpriv", f"--reuid={USER.pw_uid}", f"--regid={USER.pw_gid}", "--clear-groups"] * AS_ROOT
        return [*switch, "env", "-i", "-C", self.home, f"HOME={self.home}", "PATH=/usr/bin:/bin", *words]

    def add(self, *words):
        run("chmod", "-R", "u+w", self.venv)
        pip("--python", self.venv / "bin/python", "install", *words)
        run("chmod", "-R", "a-w,a+rX", self.venv)

    def files(self):
        [site] = self.venv.glob("lib/*/site-packages")
        return {str(path.relative_to(site)) for path in site.rglob("*") if "__pycache__" not in path.parts}

    def works_as_a_device(self, name):
        run(*self.cactus, "track", self.video, "-o", "tracks.txt", "--video", "annotated.mp4")
        rows = len((self.home / "tracks.txt").read_text().splitlines())
        with Daemon(self.home, camera(self.video), launcher=self.cactus).start().tracks_on() as daemon:
            page = daemon.get("/")[0], daemon.get("/page.js")[0]
            until(lambda: daemon.check_alive() and any(daemon.camera()["objects"].values()))
            status = daemon.stop(signal.SIGTERM)
        events = len(run(*self.cactus, "events", "--json", "--state-dir", daemon.state).splitlines())
        advice = subprocess.run([*self.cactus, "demo"], capture_output=True, text=True).stderr
        writable = run(*self.as_user("find", self.venv, "-writable", "-not", "-type", "l"))
        return [
            verdict(not TRAINING_ONLY & self.files() and ".[train]" in advice, f"{name}: has nothing of [train]"),
            verdict(rows > 50 and not writable, f"{name}: read-only, tracks {rows} boxes as {USER.pw_name}"),
            verdict(any(self.home.glob(".cache/*/*.set_priors-*")), f"{name}: compiles into that user's cache"),
            verdict(page == (200, 200) and events and status == 0, f"{name}: the daemon logs {events} events"),
        ]


def check(folder):
    Tracker().warm_up()
    video = write_clip(street(5, 5), folder / "street") / "video.mp4"
    pip("wheel", ROOT, "--wheel-dir", wheels := folder / "wheels")
    [wheel] = wheels.glob("cactus_edge-*.whl")
    for name, platform in WORKSTATIONS.items():
        yield resolves(f"[train] on {name}", platform, f"cactus-edge[train] @ {wheel.as_uri()}")
    pip("download", ROOT, "--dest", folder / "arm", *FOR_ARM)
    pip("install", wheel, "--target", folder / "on-arm", "--no-index", "--find-links", folder / "arm", *FOR_ARM)
    yield small_enough("the plain install on aarch64", folder / "on-arm")

    built, cloned = Install(folder / "built", video), Install(folder / "cloned", video)
    built.add("--no-index", "--find-links", wheels, wheel)
    yield small_enough("the plain install here", built.venv, NEWEST_ON_X86)
    yield from built.works_as_a_device("from the wheel, with no index")
    cloned.add("--find-links", wheels, f"git+{ROOT.as_uri()}", *SMALLER)
    yield small_enough("with the smaller libraries", cloned.venv)
    yield from cloned.works_as_a_device("from a git URL, with those")

    built.add("--no-compile", f"{wheel}[train]")
    run(*built.cactus, "demo")
    shutil.rmtree(ROOT / "build/demo", ignore_errors=True)
    shutil.copytree(built.home / "demo", ROOT / "build/demo")
    worst = min(row["NMOTDA"] for row in json.loads((built.home / "demo/scores.json").read_text())["classes"].values())
    yield verdict(worst > 0.5, f"[train] runs the demo, whose worst class scores {worst:.2f}")


if __name__ == "__main__":
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as temporary:
        Path(temporary).chmod(0o755)
        sys.exit(not all(list(check(Path(temporary)))))

"""`cactus deploy`: `cactus bundle install` on a device, through the system's ssh."""

import hashlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import click

from cactus_edge.commands.options import PATH, camera_option, wait_option
from cactus_edge.errors import CactusError

SSH_FAILED, NOT_FOUND = 255, 127
# A command that ssh runs gets a short PATH, without the folder that pipx and `pip install --user` use.
REMOTE_PATH = 'env PATH="$PATH:$HOME/.local/bin"'


@click.command()
@click.argument("bundle", type=PATH)
@click.argument("destination", metavar="USER@HOST")
@camera_option
@click.option("--remote-cactus", default="cactus", metavar="PATH", help="The device's `cactus`, if not on its PATH.")
@click.option("--state-dir", metavar="DIR", help="The daemon's state folder on the device, if not the usual one.")
@click.option("--ssh-option", "options", multiple=True, metavar="KEY=VALUE", help="For ssh -o, such as Port=2222.")
@wait_option
def deploy(
    bundle: Path,
    destination: str,
    camera: str | None,
    remote_cactus: str,
    state_dir: str | None,
    options: tuple[str, ...],
    wait: float,
) -> None:
    """Install a bundle on a device, over ssh.

    The device checks the sums and runs the bundle's self-test. Its daemon then switches with no restart, and goes back
    by itself if the bundle fails. Without --camera the bundle is for every camera.

    \b
    Example:
      cactus deploy site.cactus pi@gate.local --camera yard
    """
    from cactus_edge.bundle import read_bundle

    if not re.fullmatch(r"(\w[\w.-]*@)?[\w:][\w.:%-]*", destination):
        raise CactusError("the destination must be USER@HOST, or a host from your ssh config")
    if not (ssh := shutil.which("ssh")):
        raise CactusError("there is no ssh on the PATH; install OpenSSH's client")
    read_bundle(bundle)
    content = bundle.read_bytes()
    words = [remote_cactus.removeprefix("~/"), "bundle", "install", "-", f"--wait={wait}"]
    words += [f"--sha256={hashlib.sha256(content).hexdigest()}"]
    words += [f"--camera={camera}"] * (camera is not None)
    words += [f"--state-dir={state_dir.removeprefix('~/')}"] if state_dir else []  # ssh starts in the home folder
    settings = [word for option in (*options, "ConnectTimeout=20", "ServerAliveInterval=15") for word in ("-o", option)]
    command = [ssh, "-T", *settings, "--", destination, f"{REMOTE_PATH} {shlex.join(words)}"]
    status = subprocess.run(command, input=content, check=False).returncode
    if status == SSH_FAILED:
        raise CactusError(f"ssh to {destination} failed")
    if status == NOT_FOUND:
        raise CactusError(f"{destination} has no {remote_cactus}; give its full path with --remote-cactus")
    click.get_current_context().exit(status)  # the device has said why

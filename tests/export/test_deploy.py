"""`cactus deploy` through a real sshd on loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from cactus_edge.bundle import BUILT_IN
from cactus_edge.install.store import BundleStore
from rig import CACTUS, Process, free_port


@pytest.fixture(scope="module")
def deploy(tmp_path_factory, needs):
    folder, port = tmp_path_factory.mktemp("ssh"), free_port()
    for key in ("host", "user"):
        subprocess.run([needs("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        "StrictModes no\nPidFile none\nPasswordAuthentication no\nAcceptEnv CACTUS_CACHE_DIR\n"
    )
    settings = [f"Port={port}", f"IdentityFile={folder}/user", f"UserKnownHostsFile={folder}/known"]
    settings += ["BatchMode=yes", "IdentitiesOnly=yes", "SendEnv=CACTUS_CACHE_DIR"]

    def deploy(bundle, *options, destination="127.0.0.1"):
        words = [*CACTUS, "deploy", "--remote-cactus", Path(sys.executable).with_name("cactus"), *options]
        words += [f"--ssh-option={setting}" for setting in settings]
        return subprocess.run([*words, "--", bundle, destination], capture_output=True, text=True, check=False)

    with Process([needs("sshd"), "-D", "-e", "-f", folder / "sshd_config"], folder / "sshd.txt", port).start().ready():
        yield deploy


def test_the_bundle_arrives_and_names_stay_text(deploy, tmp_path):
    name, store = f"it's $(touch {tmp_path}/ran); `a`", BundleStore(tmp_path / "a state")
    result = deploy(BUILT_IN, "--camera", name, "--state-dir", tmp_path / "a state")
    assert result.returncode == 0 and "No daemon is running" in result.stdout
    [entry] = store.read().slots[name].history
    assert store.path_of(entry.sha256).read_bytes() == BUILT_IN.read_bytes() and not (tmp_path / "ran").exists()


def test_each_failure_names_its_cause(deploy, tmp_path):
    (tmp_path / "file").touch()
    for result, cause in (
        (deploy(tmp_path / "file"), "is not a bundle"),
        (deploy(BUILT_IN, destination="-V"), "USER@HOST"),
        (deploy(BUILT_IN, f"--ssh-option=Port={free_port()}"), "ssh to 127.0.0.1 failed"),
        (deploy(BUILT_IN, "--remote-cactus", "no-such-cactus"), "--remote-cactus"),
        (deploy(BUILT_IN, "--state-dir", tmp_path, "--camera", ""), "--camera needs a name"),
    ):
        assert result.returncode == 1 and cause in result.stderr and "Traceback" not in result.stderr

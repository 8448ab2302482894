import subprocess

import pytest
from click.testing import CliRunner

from cactus_edge.cli import main
from rig import camera


def service(config, source, *options):
    config.write_text(camera(source))
    return CliRunner().invoke(main, ["service", str(config), *map(str, options)], catch_exceptions=False)


@pytest.mark.parametrize("source", ["rtsp://admin:secret@127.0.0.1/yard", "/dev/video0", "jetson:0"])
def test_systemd_accepts_the_unit_and_finds_it_hardened(tmp_path, needs, source):
    unit, state = tmp_path / "cactus.service", tmp_path / 'a "state" 100%'
    service(tmp_path / "my $site %h.toml", source, "--user", "nobody", "--state-dir", state, "-o", unit)
    verify = subprocess.run([needs("systemd-analyze"), "verify", unit], capture_output=True, text=True, check=False)
    assert verify.returncode == 0
    assert [line for line in verify.stderr.splitlines() if "cactus" in line and "nobody" not in line] == []
    subprocess.run([needs("systemd-analyze"), "security", "--offline=true", "--threshold=30", unit], check=True)
    text = unit.read_text()
    assert {"Type=notify", "User=nobody", "WatchdogSec=60"} <= set(text.splitlines())
    assert 'my $$site %%h.toml"' in text and r'a \"state\" 100%%"' in text and "secret" not in text
    assert ("PrivateDevices=yes" in text) == source.startswith("rtsp")


@pytest.mark.parametrize(("user", "cause"), [("root", "must not run as root"), ("no-such-user", "no user")])
def test_only_an_ordinary_account_will_do(tmp_path, user, cause):
    result = service(tmp_path / "site.toml", "/dev/video0", "--user", user)
    assert result.exit_code == 1 and cause in result.stderr and not result.stdout

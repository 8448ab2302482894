"""The unit that `cactus service` writes, and the datagrams that the daemon sends to systemd."""

import contextlib
import os
import pwd
import socket
import sys
from pathlib import Path

from cactus_edge.config import Config
from cactus_edge.daemon.state_dir import STATE_IN_HOME
from cactus_edge.errors import CactusError

UNIT = """\
[Unit]
Description=cactus-edge camera daemon
After=network.target
StartLimitIntervalSec=0

[Service]
Type=notify
User={user}
Environment={cache_setting}
# The folders must exist before they can be made writable. "+" runs this outside the sandbox.
ExecStartPre=+/usr/sbin/runuser -u {user} -- mkdir -p -m 700 {folders}
ExecStart={python} -P -m cactus_edge run {config} --state-dir {state_dir}
ExecReload=/bin/kill -HUP $MAINPID
Restart=always
RestartSec=5
WatchdogSec=60
TimeoutStopSec=10
KillMode=mixed
SyslogIdentifier=cactus

ProtectSystem=strict
ProtectHome=read-only
ReadWritePaths={writable}
PrivateTmp=yes
{devices}
NoNewPrivileges=yes
CapabilityBoundingSet=
RestrictAddressFamilies=AF_INET AF_INET6 AF_UNIX AF_NETLINK
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
LockPersonality=yes
ProtectControlGroups=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectProc=invisible
SystemCallArchitectures=native
SystemCallFilter=@system-service
SystemCallErrorNumber=EPERM
UMask=0077
LimitCORE=0
# MemoryDenyWriteExecute stays off: the tracker's kernels are machine code that is loaded at run time.

[Install]
WantedBy=multi-user.target
"""
NO_DEVICES = "PrivateDevices=yes\nProtectClock=yes"
DEVICES = "SupplementaryGroups=video"
ARGUS_SOCKET = "BindPaths=-/tmp/argus_socket"


def notify(message: str) -> None:
    """Does nothing unless systemd started this process."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            link.sendto(message.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if address[0] == "@" else address)


def unit_text(path: Path, config: Config, user: str | None, state_dir: Path | None) -> str:
    """The state and the cache are by default where that user's own commands, and so `cactus deploy`, look for them."""
    try:
        account = pwd.getpwnam(user or os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name)
    except KeyError as error:
        raise CactusError(f"there is no user {user!r}") from error
    if account.pw_uid == 0:
        raise CactusError("the daemon must not run as root; name another account with --user")
    state_dir = (state_dir or Path(account.pw_dir, STATE_IN_HOME)).absolute()
    cache = Path(account.pw_dir, ".cache/cactus-edge") if Path(account.pw_dir).is_dir() else state_dir / "cache"
    folders = [state_dir, cache] + ([Path(config.events).parent] if config.events and config.events != "-" else [])
    local = any(camera.kind in ("usb", "csi", "command") for camera in config.cameras)
    devices = [DEVICES if local or config.provider != Config().provider else NO_DEVICES]
    devices += [ARGUS_SOCKET] * any(str(camera.source).startswith("jetson:") for camera in config.cameras)
    return UNIT.format(
        user=account.pw_name,
        cache_setting=_quoted(f"CACTUS_CACHE_DIR={cache}"),
        folders=" ".join(map(_argument, folders)),
        writable=" ".join(map(_quoted, folders)),
        python=_quoted(sys.executable),
        config=_argument(path.absolute()),
        state_dir=_argument(state_dir),
        devices="\n".join(devices),
    )


def _quoted(text: object) -> str:
    if not str(text).isprintable():
        raise CactusError(f"{str(text)!r} cannot be written in a unit; rename it")
    return '"' + str(text).replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _argument(text: object) -> str:
    return _quoted(text).replace("$", "$$")

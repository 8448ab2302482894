"""What the daemon asks of the machine that it runs on."""

import contextlib
import hashlib
import socket
import time
from pathlib import Path

from cactus_edge.uptime import uptime


def device_name() -> str:
    """Every new Pi has the same host name, and a copied SD card the same machine id; the board's serial differs."""
    marks = _read("/etc/machine-id") + _read("/sys/firmware/devicetree/base/serial-number")
    return f"{socket.gethostname().partition('.')[0]}-{hashlib.sha256(b'cactus' + marks).hexdigest()[:6]}"


def boot_id() -> str:
    return _read("/proc/sys/kernel/random/boot_id").decode().strip().replace("-", "")


def clock_offset() -> float:
    """What makes an uptime a Unix time, by the clock as it is now."""
    return time.time() - uptime()


def temperature(zones: Path = Path("/sys/class/thermal")) -> float | None:
    """Of the first thermal zone, which is the processor on a Pi and a Jetson, in degrees Celsius."""
    reading = _read(zones / "thermal_zone0/temp").strip()
    return int(reading) / 1000 if reading.lstrip(b"-").isdigit() else None


def _read(path: str | Path) -> bytes:
    with contextlib.suppress(OSError):
        return Path(path).read_bytes() or b""
    return b""

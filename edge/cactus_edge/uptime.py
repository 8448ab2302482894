"""The clock that all of the daemon's logic uses. Linux only."""

import time


def uptime() -> float:
    """Seconds since the machine started, the same in every process. Setting the clock does not move it."""
    return time.clock_gettime(time.CLOCK_BOOTTIME)

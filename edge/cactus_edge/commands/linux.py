"""Commands of the device say so on another system, before an import fails there."""

import sys

from cactus_edge.errors import CactusError


def require_linux() -> None:
    if not sys.platform.startswith("linux"):
        raise CactusError("this command runs on the device, under Linux")

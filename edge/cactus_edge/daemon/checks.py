"""What a config must pass before the daemon takes it, and the further trials of `cactus run --check`."""

import logging
import re
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from cactus_edge.config import Camera, Config
from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs


def check_sources(config: Config) -> None:
    """Quick, and with no heavy import. A camera that is unplugged or unreachable is no fault of the config's."""
    if not config.cameras:
        raise CactusError("cameras: the config has none; add [[cameras]] with a `source`")
    for index, camera in enumerate(config.cameras):
        if camera.kind == "file" and not Path(str(camera.source)).exists():
            name = "" if re.search("[@=:]", str(camera.source)) else f" {camera.source}"  # it may be a mistyped URL
            raise CactusError(
                f"cameras[{index}].source: is not a URL or a camera such as /dev/video0, and there is no file{name}"
            )
        if camera.command and not shutil.which(camera.command[0]):
            raise CactusError(f"cameras[{index}].command: there is no program {camera.command[0]}")


def check_config(config: Config, path: Path | None) -> None:
    """All that can be known without the network."""
    check_sources(config)
    if config.events and config.events != "-":
        if not config.events.lower().endswith(".jsonl"):
            raise CactusError("events: the file's name must end in .jsonl")
        check_outputs([Path(config.events)], [path, *config.inputs])
    if config.mqtt and config.mqtt.tls:
        from cactus_edge.daemon.mqtt import tls_context

        tls_context(config.mqtt)
    if config.privacy and config.snapshots.enabled:
        logging.getLogger(__name__).warning("snapshots stay off, since privacy = true")
    from cactus_edge.bundle import BUILT_IN, read_bundle

    bundles = {f"cameras[{index}].bundle": camera.bundle for index, camera in enumerate(config.cameras)}
    for key, bundle in ({"provider": BUILT_IN} | bundles).items():
        try:
            if bundle:
                read_bundle(bundle, provider=config.provider)
        except CactusError as error:
            raise CactusError(f"{key}: {error}") from error


def try_connections(config: Config) -> Iterator[tuple[bool, str]]:
    """Open every source and the broker. Gives a verdict and a line for each."""
    with ThreadPoolExecutor(len(config.cameras)) as pool:
        yield from pool.map(_try_camera, range(len(config.cameras)), config.cameras)
    if config.mqtt:
        from cactus_edge.daemon.mqtt import connect

        try:
            connect(config.mqtt, client_id="").disconnect()  # the daemon's own id would throw the daemon out
            yield True, "mqtt: connected"
        except CactusError as error:
            yield False, f"mqtt: {error}"


def _try_camera(index: int, camera: Camera) -> tuple[bool, str]:
    from cactus_edge.capture.feed import Feed

    key = f"cameras[{index}].{'command' if camera.command else 'source'} ({camera.name})"
    try:
        with closing(Feed(camera)) as feed:
            height, width = feed.first().image.shape[:2]
    except CactusError as error:
        return False, f"{key}: {error}"
    return True, f"{key}: gives {width}x{height} frames"

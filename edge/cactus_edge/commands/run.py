"""`cactus run`, and `cactus service`, which has systemd run it."""

import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cactus_edge.commands.linux import require_linux
from cactus_edge.commands.options import PATH, FiniteRange, state_dir_option
from cactus_edge.daemon.state_dir import default_state_dir
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic, check_outputs

if TYPE_CHECKING:
    from cactus_edge.config import Config


@click.command()
@click.argument("targets", metavar="CONFIG.toml|SOURCE...", nargs=-1, required=True)
@click.option("--check", is_flag=True, help="Check the config, open each source and the broker, and stop.")
@click.option("--events", metavar="FILE", help="Append the events to a .jsonl file, or print them with -.")
@click.option("--bundle", type=PATH, help="For a SOURCE: a trained .cactus bundle, in place of the built-in one.")
@click.option("--max-fps", type=FiniteRange(0.01, 10_000), metavar="F", help="For a SOURCE: track no faster.")
@state_dir_option
def run(
    targets: tuple[str, ...],
    check: bool,
    events: str | None,
    bundle: Path | None,
    max_fps: float | None,
    state_dir: Path | None,
) -> None:
    """Track live cameras until stopped.

    A SOURCE is an RTSP or HTTP URL, /dev/video0, rpicam:0, jetson:0 or a file; its events are printed as JSON Lines,
    and nothing is stored. A config adds the event log, the page, MQTT, lines and zones. SIGHUP reloads it.

    \b
    Examples:
      cactus run rtsp://camera.local/stream
      cactus run site.toml --check
    """
    import logging
    import signal

    import msgspec

    from cactus_edge.config import config_of_sources, names_config, read_config
    from cactus_edge.daemon.checks import check_config, try_connections
    from cactus_edge.daemon.warnings import QuietWarnings

    require_linux()
    path = Path(targets[0]) if any(map(names_config, targets)) else None
    if path and (len(targets) > 1 or bundle or max_fps):
        raise click.UsageError("a config comes alone: its cameras, `bundle` and `max_fps` are set in it")
    if path and not check:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # a reload must not kill a daemon that is still starting

    def load() -> "Config":
        config = read_config(path) if path else config_of_sources(targets, bundle, max_fps)
        config = msgspec.structs.replace(config, events=events or config.events)
        check_config(config, path)
        return config

    config = load()
    if check:
        verdicts = list(try_connections(config))
        click.echo("\n".join(line for _, line in verdicts))
        if failures := [line.partition(": ")[0] for passed, line in verdicts if not passed]:
            raise CactusError(f"the check failed at {', '.join(failures)}")
        return
    from cactus_edge.daemon.daemon import Daemon

    for handler in logging.getLogger("cactus_edge").handlers:
        handler.addFilter(QuietWarnings())
    Daemon(config, load, (state_dir or default_state_dir()) if path else None).run()
    if threading.active_count() > 1:  # the interpreter cannot end safely, or soon, round a thread in native code
        sys.stderr.flush()
        os._exit(0)


@click.command()
@click.argument("path", metavar="CONFIG.toml", type=PATH)
@click.option("-o", "--output", type=PATH, help="Write the unit to this file, in place of stdout.")
@click.option("--user", metavar="NAME", help="The account to run as: by default yours, and never root.")
@state_dir_option
def service(path: Path, output: Path | None, user: str | None, state_dir: Path | None) -> None:
    """Write a systemd unit that runs the daemon.

    \b
    Example:
      cactus service site.toml | sudo tee /etc/systemd/system/cactus.service
      sudo systemctl enable --now cactus
    """
    require_linux()
    from cactus_edge.config import names_config, read_config
    from cactus_edge.daemon.checks import check_sources
    from cactus_edge.daemon.systemd import unit_text

    if not names_config(str(path)):
        raise CactusError("a service needs a config, with a name that ends in .toml")
    config = read_config(path)
    check_outputs([output], [path, *config.inputs])
    check_sources(config)
    text = unit_text(path, config, user, state_dir)
    if output:
        with atomic(output) as temporary:
            temporary.write_text(text, encoding="utf-8")
    else:
        click.echo(text, nl=False)

"""The `cactus` command. Its subcommands are the `cactus.commands` entry points.

`cactus --help` imports every command's module, so those import numpy and the like inside their functions.
"""

import atexit
import gc
import io
import logging
import signal
import sys
from functools import cached_property
from importlib.metadata import EntryPoints, entry_points
from typing import Any

import click

from cactus_edge.errors import CactusError
from cactus_edge.frame_limit import limit_image_decoders

INTERRUPTED = 130  # what shells report for Ctrl-C


class _WarningPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from cactus_edge.progress import say

        say(f"{record.levelname.capitalize()}: {record.getMessage()}")


class _Commands(click.Group):
    """Loads a command when it is asked for, and turns the failures that users can mend into one line."""

    @cached_property
    def entries(self) -> EntryPoints:
        return entry_points(group="cactus.commands")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self.entries.names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.entries.names:
            return None
        try:
            return self.entries[cmd_name].load()
        except ModuleNotFoundError as error:
            return _unavailable(cmd_name, error)

    def invoke(self, ctx: click.Context) -> Any:
        limit_image_decoders()
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe cannot take every name
        gc.set_threshold(20_000)  # looking for garbage among the libraries takes a fifth of a start,
        atexit.register(gc.freeze)  # and most of an exit
        logger, printer = logging.getLogger("cactus_edge"), _WarningPrinter(logging.WARNING)
        logger.addHandler(printer)
        on_term = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files are cleared up
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # click ends quietly
        except CactusError as error:
            raise click.ClickException(_one_line(str(error))) from error
        except OSError as error:
            cause = error.strerror or str(error)
            raise click.ClickException(f"{error.filename}: {cause}" if error.filename else cause) from error
        except ModuleNotFoundError as error:
            name = ctx.invoked_subcommand or ""
            extra = "" if self.entries[name].module.startswith("cactus_edge.") else "[train]"
            advice = f'in a clone of cactus-edge, run pip install ".{extra}"'
            raise click.ClickException(f"`cactus {name}` needs {error.name}, which is missing; {advice}") from error
        finally:
            logger.removeHandler(printer)
            signal.signal(signal.SIGTERM, on_term)


def _one_line(message: str) -> str:
    """A message may quote a file, whose control characters a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in " ".join(message.splitlines()))


def _unavailable(name: str, error: ModuleNotFoundError) -> click.Command:
    """Stands in for a command that cannot be imported, so that the others are still listed."""

    def fail() -> None:
        raise error

    any_arguments = {"ignore_unknown_options": True, "allow_extra_args": True}
    return click.Command(name, any_arguments, fail, help="Not installed.", add_help_option=False)


@click.group("cactus", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cactus-edge", message="%(package)s %(version)s")
def main() -> None:
    """Track and recognise objects from a fixed camera.

    \b
    Example:
      cactus track yard.mp4 -o tracks.csv --video annotated.mp4
    """

"""`cactus events`."""

import math
import re
import sys
import time
from contextlib import ExitStack
from datetime import datetime, tzinfo
from pathlib import Path
from typing import get_args

import click

from cactus_edge.commands.options import PATH, state_dir_option
from cactus_edge.counting.events import EventType
from cactus_edge.daemon.state_dir import default_state_dir
from cactus_edge.errors import CactusError
from cactus_edge.files import atomic, check_outputs

UNITS = {"m": 60, "h": 3600, "d": 86400}


def _duration(text: str) -> int | None:
    match = re.fullmatch(r"(\d{1,4})([mhd])", text)
    return int(match[1]) * UNITS[match[2]] if match else None


def _interval(ctx: click.Context, param: click.Parameter, text: str | None) -> int | None:
    seconds = _duration(text or "")
    if text is not None and (not seconds or UNITS["d"] % seconds):
        raise click.BadParameter(f"{text!r} is not a time that divides a day, such as 5m, 15m, 1h or 1d")
    return seconds


def _zone(ctx: click.Context, param: click.Parameter, name: str | None) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise click.BadParameter(f"{name!r} is not a time zone such as Europe/London or UTC") from None


def _moment(option: str, text: str, zone: tzinfo | None) -> float:
    if (ago := _duration(text)) is not None:
        return time.time() - ago
    try:
        moment = datetime.fromisoformat(text)
        if not 1971 <= moment.year < 3000:
            raise ValueError
    except ValueError:
        message = f"{text!r} is not a time such as 2027-03-01, 2027-03-01T08:00 or 12h"
        raise click.BadParameter(message, param_hint=option) from None
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()


@click.command()
@click.argument("log", required=False, type=PATH)
@click.option("--every", metavar="15m", callback=_interval, help="Add up the crossings in intervals of this length.")
@click.option(
    "--tz", "timezone", metavar="ZONE", callback=_zone, help="Such as Europe/London; by default the local one."
)
@click.option("--since", metavar="TIME", help="From a date or time in that zone, or from as long ago as 12h or 7d.")
@click.option("--until", metavar="TIME", help="Up to, but not including, this time.")
@click.option("--type", "type", type=click.Choice(get_args(EventType)), multiple=True, help="Only events of this type.")
@click.option("--camera", metavar="NAME", multiple=True, help="Only this camera. Every filter may be repeated.")
@click.option("--line", metavar="NAME", multiple=True, help="Only this line.")
@click.option("--direction", metavar="NAME", multiple=True, help="Only this direction.")
@click.option("--zone", metavar="NAME", multiple=True, help="Only this zone.")
@click.option("--class", "class", metavar="NAME", multiple=True, help="Only this class.")
@click.option("-o", "--output", type=PATH, help="Write a .csv or .jsonl file, in place of CSV on stdout.")
@click.option("--json", "as_json", is_flag=True, help="List the events as JSON Lines, with every field.")
@state_dir_option
def events(
    log: Path | None,
    every: int | None,
    timezone: tzinfo | None,
    since: str | None,
    until: str | None,
    output: Path | None,
    as_json: bool,
    state_dir: Path | None,
    **filters: tuple[str, ...],
) -> None:
    """List the daemon's events, or add up its counts and speeds.

    LOG is a copy of events.sqlite; by default it is the one in the state folder.

    \b
    Examples:
      cactus events --every 15m --tz Europe/London -o counts.csv
      cactus events --type crossing --class car --since 2h
    """
    from cactus_edge.eventlog import listing
    from cactus_edge.eventlog.schema import FILE_NAME, read_log
    from cactus_edge.eventlog.sums import sum_rows

    start = -math.inf if since is None else _moment("--since", since, timezone)
    end = math.inf if until is None else _moment("--until", until, timezone)
    if start >= end:
        raise click.UsageError("--since must be before --until")
    if output and output.suffix.lower() not in (".csv", ".jsonl")[as_json:]:
        raise CactusError(f"cannot write {output}: its name must end in {'.jsonl' if as_json else '.csv or .jsonl'}")
    as_json = output.suffix.lower() == ".jsonl" if output else as_json
    if every and (as_json or filters["type"] or filters["zone"]):
        raise click.UsageError("--every adds up crossings as CSV, so --type, --zone and JSON do not go with it")
    log = log or (state_dir or default_state_dir()) / FILE_NAME
    check_outputs([output], [log])
    selection = listing.Selection(start, end, {key: names for key, names in filters.items() if names})
    with read_log(log) as database, ExitStack() as stack:
        stream = stack.enter_context(stack.enter_context(atomic(output)).open("wb")) if output else sys.stdout.buffer
        if every:
            stream.writelines(rows.encode() for rows in sum_rows(database, selection, every, timezone))
        else:
            write = listing.write_json_lines if as_json else listing.write_csv
            write(listing.select_events(database, selection, timezone), stream)
        stream.flush()

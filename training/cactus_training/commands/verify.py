"""`cactus verify`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cactus_edge.commands.options import PATH, frames_option

if TYPE_CHECKING:
    from cactus_sim.verify import Check


USUAL_FRAMES = range(1, 41)


@click.command()
@click.argument("path", metavar="BUNDLE", type=PATH)
@click.argument("source", metavar="[VIDEO]", type=PATH, required=False)
@click.option("--weights", type=PATH, help="The float weights, if they are not beside the bundle.")
@frames_option
@click.option(
    "--device",
    "devices",
    type=click.Choice(["pi-zero-2", "pi4", "pi5", "orin-nano"]),
    multiple=True,
    help="Also run on an emulation of this device's processor, and hold the bundle to its budget.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def verify(
    path: Path, source: Path | None, weights: Path | None, frames: range | None, devices: tuple[str, ...], as_json: bool
) -> None:
    """Show that a device will do what the workstation measured.

    Checks each stage against the float reference, each byte between runs, and the budget of each device. It uses the
    first 40 frames of VIDEO, which may be a recording, or with none the bundle's self-test. Exits with 1 on a failure.

    \b
    Example:
      cactus verify site.cactus yard.mp4 --device pi4
    """
    if frames and not source:
        raise click.UsageError("--frames chooses among the frames of a VIDEO")

    from cactus_edge.archive import GAZE, bundle_kind
    from cactus_edge.bundle import read_bundle
    from cactus_sim import verify as checking
    from cactus_training.outputs import weights_path
    from cactus_training.recipe import BUILT_IN_WEIGHTS

    if bundle_kind(path) == GAZE:
        if weights or devices:
            raise click.UsageError(f"{path} is a gaze bundle, for which --weights and --device mean nothing")
        checks = checking.verify_gaze(path, source, frames or USUAL_FRAMES)
    else:
        bundle = read_bundle(path)
        found = checking.find_weights(bundle, weights, [weights_path(path), BUILT_IN_WEIGHTS])
        checks = checking.verify(path, bundle, found, source, frames or USUAL_FRAMES, devices)
    passed = all(check.result != "failed" for check in checks)
    if as_json:
        click.echo(json.dumps({"passed": passed, "checks": [asdict(check) for check in checks]}, indent=2))
    else:
        click.echo("\n\n".join(_describe(number, check) for number, check in enumerate(checks, start=1)))
    if not passed:
        raise click.ClickException(next(f"{check.name}: {check.faults[0]}" for check in checks if check.faults))


def _describe(number: int, check: "Check") -> str:
    lines = [f"{number}. {check.name}: {check.result}", *(f"   {line}" for line in check.notes + check.faults)]
    for rows in filter(None, check.tables.values()):
        cells = [[name.replace("_", " ") for name in rows[0]], *([*map(_cell, row.values())] for row in rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines += ["", *("   " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)]
    return "\n".join(lines)


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "NO"
    return f"{value:.3f}" if isinstance(value, float) else f"{value:,}" if isinstance(value, int) else value

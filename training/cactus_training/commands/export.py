"""`cactus export`."""

from pathlib import Path

import click

from cactus_edge.commands.options import PATH


@click.command()
@click.argument("weights", type=PATH)
@click.option("-o", "--output", required=True, type=PATH, help="The .cactus bundle to write.")
def export(weights: Path, output: Path) -> None:
    """Make a bundle again from the float weights that training saved.

    \b
    Example:
      cactus export site.weights.npz -o site.cactus
    """
    from cactus_export.bundle import export_bundle
    from cactus_sim.verify import require_conformance
    from cactus_training.outputs import check_bundle_output

    check_bundle_output(output, [weights])
    export_bundle(weights, output, require_conformance)
    click.echo(f"Wrote {output}.", err=True)

"""`cactus export`."""

from pathlib import Path

import click

from cactus_edge.files import check_outputs


@click.command()
@click.argument("weights", type=click.Path(path_type=Path, readable=False))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help="The bundle to write.")
def export(weights: Path, output: Path) -> None:
    """Make a bundle again from the float weights that training saved.

    \b
    Example:
      cactus export site.weights.npz -o site.cactus
    """
    from cactus_export.bundle import export_bundle
    from cactus_sim.verify import require_conformance

    check_outputs([output], inputs=[weights])
    export_bundle(weights, output, require_conformance)
    click.echo(f"Wrote {output}.", err=True)

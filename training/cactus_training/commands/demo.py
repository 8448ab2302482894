"""`cactus demo`."""

from pathlib import Path

import click

from cactus_edge.errors import CactusError


@click.command()
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(path_type=Path, file_okay=False),
    default="demo",
    show_default=True,
    help="The folder to write. It must be new, empty, or left by an earlier demo.",
)
def demo(folder: Path) -> None:
    """Generate a street, train on it, and track a second video.

    Cars, people and cyclists are painted from one palette, and pass behind poles and trees. Nothing is downloaded.

    \b
    Example:
      cactus demo
    """
    from cactus_training.demo import ANNOTATED, BUNDLE, MARKER, run_demo
    from cactus_training.outputs import report_path

    if folder.is_dir() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise CactusError(f"{folder} holds files that are not a demo's; name another folder with -o")
    click.echo(run_demo(folder))
    report = report_path(folder / BUNDLE)
    click.echo(f"These scores are for a generated scene. Watch {folder / ANNOTATED}, and open {report}.", err=True)

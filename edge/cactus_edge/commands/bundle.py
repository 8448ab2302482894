"""`cactus bundle`."""

import json
from pathlib import Path
from typing import Any

import click

from cactus_edge.commands.linux import require_linux
from cactus_edge.commands.options import PATH, camera_option, state_dir_option, wait_option
from cactus_edge.daemon.state_dir import default_state_dir


@click.group()
def bundle() -> None:
    """Look into a bundle, install one for the daemon, or go back.

    \b
    Example:
      cactus bundle show site.cactus
    """


@bundle.command()
@click.argument("path", metavar="[BUNDLE]", required=False, type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print the whole manifest, with every parameter.")
def show(path: Path | None, as_json: bool) -> None:
    """Check a bundle and describe it; with no file, the built-in one.

    \b
    Example:
      cactus bundle show site.cactus
    """
    import msgspec

    from cactus_edge.archive import GAZE, bundle_kind
    from cactus_edge.bundle import BUILT_IN

    path = path or BUILT_IN
    manifest, details = _gaze_details(path) if bundle_kind(path) == GAZE else _tracking_details(path)
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins(manifest), indent=2))
        return
    rows = {
        "Bundle": f"{path}, {path.stat().st_size / 1000:.0f} kB, format {manifest.format_version}, checksums good",
        "Classes": ", ".join(json.dumps(label, ensure_ascii=False) for label in manifest.labels),
        "Training": ", ".join(
            json.dumps(f"{name} {value}", ensure_ascii=False)[1:-1] for name, value in manifest.origin.items()
        ),
    }
    click.echo("\n".join(f"{name:10}{text}" for name, text in (rows | details).items()))


def _tracking_details(path: Path) -> tuple[Any, dict[str, str]]:
    from cactus_edge.bundle import ENSEMBLE, SCNN, read_bundle

    opened = read_bundle(path)
    manifest, sizing = opened.manifest, opened.manifest.sizing
    scale = "found from the objects, from at most" if sizing.automatic else "frames are scaled to about"
    whitening = "after whitening" if manifest.parameters.paper else "whitening included"
    return manifest, {
        "Scale": f"{scale} {sizing.canvas_pixels:,} pixels; a typical object is then {sizing.object_size:g} px",
        "Anchors": ", ".join(f"{width:.0f}x{height:.0f}" for width, height in sizing.anchors),
        "Filters": f"{manifest.filter_count} of {manifest.filter_side}x{manifest.filter_side}, {whitening}",
        "SEFs": str(manifest.parameters.sefs),
        "S-CNN": f"{opened.member_bytes[SCNN] / 1000:.0f} kB",
        "SLFNs": f"{opened.member_bytes[ENSEMBLE] / 1000:.0f} kB",
        "Weights": f"SHA-256 {manifest.weights_sha256}",
    }


def _gaze_details(path: Path) -> tuple[Any, dict[str, str]]:
    from cactus_edge.gaze.classifier import Classifier

    manifest = Classifier(path).manifest
    patches = "foveated" if manifest.foveated else "unaltered"
    return manifest, {"Kind": f"gaze, for `cactus follow`: AdaBoost on the region properties of {patches} patches"}


@bundle.command()
@click.argument("path", metavar="BUNDLE", type=PATH)
@camera_option
@click.option("--sha256", metavar="SUM", help="Refuse a file with any other SHA-256 sum.")
@state_dir_option
@wait_option
def install(path: Path, camera: str | None, sha256: str | None, state_dir: Path | None, wait: float) -> None:
    """Check a bundle, run its self-test, and have the daemon switch to it.

    The daemon needs no restart, and goes back by itself if the bundle fails. Without --camera the bundle is for every
    camera. A BUNDLE of - is read from stdin.

    \b
    Example:
      cactus bundle install site.cactus --camera yard
    """
    require_linux()
    from cactus_edge.install.installer import await_verdict, install_bundle

    state_dir = state_dir or default_state_dir()
    with click.open_file(path, "rb") as stream:
        installed = install_bundle(stream, "the bundle" if str(path) == "-" else str(path), sha256, state_dir, camera)
    verdict = await_verdict(state_dir, camera, installed, wait)
    click.echo(f"Installed bundle {installed[:12]} for {camera or 'every camera'}. {verdict}")


@bundle.command()
@camera_option
@state_dir_option
def rollback(camera: str | None, state_dir: Path | None) -> None:
    """Go back to the bundle that was installed before, or to the config's.

    \b
    Example:
      cactus bundle rollback --camera yard
    """
    require_linux()
    from cactus_edge.install.installer import roll_back

    click.echo("\n".join(roll_back(state_dir or default_state_dir(), camera)))

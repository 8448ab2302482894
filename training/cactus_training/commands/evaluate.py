"""cactus eval"""

import json
from pathlib import Path
from typing import Any

import click

from cactus_edge.commands.options import PATH, frames_option, labels_option
from cactus_edge.errors import CactusError
from cactus_training.commands.warnings import warn_once

BUILT_IN_NAME = "built-in"


@click.command("eval")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="CLIP TRACKS [CLIP TRACKS]...")
@click.option(
    "--bundle",
    "bundles",
    type=PATH,
    multiple=True,
    help=f"Track the clips with this bundle, or with {BUILT_IN_NAME}, and give no TRACKS. Repeat it to compare.",
)
@labels_option
@frames_option
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def evaluate(
    paths: tuple[Path, ...], bundles: tuple[Path, ...], labels: Path | None, frames: range | None, as_json: bool
) -> None:
    """Score tracks or bundles against a clip's labels.

    CLIP is a labelled clip's folder, a label file, or a video with --labels. TRACKS is a .txt, .csv or .jsonl file.
    Gives NMOTDA (WNMOTDA over several clips), MOTA, IDF1 and HOTA with classes ignored; from .csv or .jsonl, also
    NMOTDA for each class and on oriented boxes. Only labelled frames are scored.

    \b
    Examples:
      cactus eval clips/gate tracks.csv --frames 401-795
      cactus eval gate.mp4 tracks.csv --labels annotations.xml
      cactus eval clips/gate clips/yard --bundle old.cactus --bundle new.cactus
    """
    if not bundles and len(paths) % 2:
        raise click.UsageError(f"each clip needs a track file after it, or a --bundle; {paths[-1]} has no partner")

    from cactus_training.scores import format_comparison, format_scores

    warn_once()
    if bundles:
        compared = _score_bundles(paths, bundles, labels, frames)
        click.echo(json.dumps({"bundles": compared}, indent=2) if as_json else format_comparison(compared))
    else:
        scores = _score_files(paths, labels, frames)
        click.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))


def _score_files(paths: tuple[Path, ...], labels: Path | None, frames: range | None) -> dict[str, Any]:
    from cactus_training.box_files import read_tracks
    from cactus_training.clips import clip_name, load_clips, load_labels
    from cactus_training.scores import score_labelled

    clips, found = paths[::2], list(map(read_tracks, paths[1::2]))
    if labels:
        known = [clip.labels for clip in load_clips(clips, labels)]
    else:
        known = [load_labels(clip, int(boxes.frame.max(initial=0))) for clip, boxes in zip(clips, found, strict=True)]
    _require_boxes(clips, sum(len(each.truth.within(frames)) for each in known), frames)
    return score_labelled(list(zip(map(clip_name, clips), known, found, strict=True)), frames)


def _score_bundles(
    paths: tuple[Path, ...], files: tuple[Path, ...], labels: Path | None, frames: range | None
) -> list[dict[str, Any]]:
    from cactus_training.clips import load_clips
    from cactus_training.scores import score_labelled

    clips = load_clips(paths, labels)
    _require_boxes(paths, sum(len(clip.truth.within(frames)) for clip in clips), frames)

    import cv2

    from cactus_edge.bundle import BUILT_IN, read_bundle
    from cactus_training.scores.bundles import track_clip

    cv2.setNumThreads(1)
    bundles = [read_bundle(BUILT_IN if str(file) == BUILT_IN_NAME else file) for file in files]
    runs = [[(clip.name, clip.labels, found) for found in track_clip(clip, bundles, frames)] for clip in clips]
    return [{"bundle": str(file)} | score_labelled(run, frames) for file, *run in zip(files, *runs, strict=True)]


def _require_boxes(clips: tuple[Path, ...], count: int, frames: range | None) -> None:
    if not count:
        where = "" if frames is None else " in the frames asked for"
        raise CactusError(f"{', '.join(map(str, clips))}: no labelled boxes to score against{where}")

"""cactus eval"""

import json
from pathlib import Path

import click

from cactus_edge.commands.options import frames_option
from cactus_edge.errors import CactusError


@click.command("eval")
@click.argument("paths", nargs=-1, required=True, type=Path, metavar="CLIP TRACKS [CLIP TRACKS]...")
@frames_option
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
def evaluate(paths: tuple[Path, ...], frames: range | None, as_json: bool) -> None:
    """Score tracks against a clip's labels.

    CLIP is a labelled clip's folder, or its gt.txt. TRACKS is a .txt, .csv or .jsonl file. Gives NMOTDA (WNMOTDA over
    several clips), MOTA, IDF1 and HOTA with classes ignored; from .csv or .jsonl, also NMOTDA for each class and on
    oriented boxes.

    \b
    Example:
      cactus eval clips/gate tracks.csv --frames 401-795
    """
    if len(paths) % 2:
        raise click.UsageError(f"each clip needs a track file after it, and {paths[-1]} has no partner")

    from cactus_training.box_files import read_tracks
    from cactus_training.clips import clip_name, load_labels
    from cactus_training.scores import format_scores, score_clips

    clips = [
        (clip_name(clip), load_labels(clip)[0].within(frames), read_tracks(tracks).within(frames))
        for clip, tracks in zip(paths[::2], paths[1::2], strict=True)
    ]
    if not any(len(truth) for _, truth, _ in clips):
        where = "" if frames is None else " in the frames asked for"
        raise CactusError(f"{', '.join(map(str, paths[::2]))}: no labelled boxes to score against{where}")
    scores = score_clips(clips)
    click.echo(json.dumps(scores, indent=2) if as_json else format_scores(scores))

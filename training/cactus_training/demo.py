"""The whole job on generated footage: draw, train, track, score."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cactus_edge.files import atomic
from cactus_edge.media.pipeline import track_source
from cactus_edge.media.sources import open_source
from cactus_edge.progress import say
from cactus_edge.tracker import Tracker
from cactus_sim.scenes import street, write_clip
from cactus_training.box_files import read_tracks
from cactus_training.clips import load_clip
from cactus_training.scores import format_scores, score_clips
from cactus_training.train import train_bundle

MARKER, BUNDLE, ANNOTATED = ".cactus-demo", "street.cactus", "annotated.mp4"
TRAIN_SECONDS, TEST_SECONDS = 80, 40


def run_demo(folder: Path) -> str:
    """Fill a folder, and give the table of scores."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    bundle, tracks = folder / BUNDLE, folder / "tracks.csv"

    say("Drawing two videos of one street.")
    with ThreadPoolExecutor(1) as pool:
        drawing = pool.submit(write_clip, street(2, TEST_SECONDS), folder / "test")
        first, second = load_clip(write_clip(street(1, TRAIN_SECONDS), folder / "train")), load_clip(drawing.result())

    say("Training on the first.")
    train_bundle([first], bundle)

    say("Tracking the second.")
    with open_source(second.video) as source:
        track_source(source, Tracker(bundle, fps=source.fps), [tracks], folder / ANNOTATED)

    scores = score_clips([("street", second.truth, read_tracks(tracks))])
    with atomic(folder / "scores.json") as temporary:
        temporary.write_text(json.dumps(scores, indent=2) + "\n", encoding="utf-8")
    return format_scores(scores)

"""The clips, and the protocol of ../shared/peers/README.md: learn before a frame, track all, score from that frame."""

import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from cactus_edge import Tracker
from cactus_edge.bundle import read_bundle
from cactus_edge.media.sources import open_source
from cactus_sim.scenes.alterations import Frame
from cactus_training.clips import load_clip, load_clips
from cactus_training.scores import score
from cactus_training.train import train_bundle
from cactus_training.trials import thinned, track_frames

ROOT = Path(__file__).parents[1]
SHARED, BUILD, RESULTS = ROOT.parent / "shared", ROOT / "build", ROOT / "benchmarks/results"
SCORED_FROM = {
    "pets09-s2l1": 401,
    "cdnet-highway": 616,
    "flies-three": 65,
    "thermal-birds": 160,
    "sky-drones": 151,
    "thermal-drones": 163,
    "tud-stadtmitte": 90,
    "kitti-0017": 73,
    "mot16-09": 263,
}
WITH_IDS = "pets09-s2l1", "flies-three", "tud-stadtmitte", "kitti-0017", "mot16-09"
"""In the other clips a script made the ids."""
PETS, THERMAL_SKY = "pets09-s2l1", "thermal-sky"


def folder(name):
    return SHARED / "data/clips" / name


def training_footage(name):
    if name == THERMAL_SKY:
        return load_clips([SHARED / "data/thermal-sky/train"]), None
    return [load_clip(folder(name))], range(1, SCORED_FROM[name])


def trained(name, seed=0, every=1):
    """As `cactus train` makes it. Kept in build/, which `make results` empties first."""
    path = BUILD / f"{name}-{seed}{f'-every-{every}' * (every > 1)}.cactus"
    if not path.exists():
        BUILD.mkdir(exist_ok=True)
        clips, frames = training_footage(name)
        if every > 1:
            clips = [thinned(clip, np.arange(1, clip.truth.frame.max() + 1, every)) for clip in clips]
        train_bundle(clips, path, frames, seed)
    return path


def with_parameters(path, **changes):
    bundle = read_bundle(path)
    parameters = msgspec.structs.replace(bundle.manifest.parameters, **changes)
    manifest = msgspec.structs.replace(bundle.manifest, parameters=parameters)
    return replace(bundle, manifest=manifest, model=replace(bundle.model, parameters=parameters))


def frames_of(source) -> Iterator[Frame]:
    return (Frame(frame.image, frame.seconds, frame.number) for frame in source)


def track(video, bundle, **options):
    with open_source(video) as source:
        return track_frames(Tracker(bundle, source.fps, **options), frames_of(source))


def scores(name, found):
    scored = range(SCORED_FROM[name], sys.maxsize)
    measured = score(load_clip(folder(name)).truth.within(scored), found.within(scored))
    wanted = ("NMOTDA", "recall", *(("MOTA", "IDF1", "HOTA") if name in WITH_IDS else ()))
    return {measure: round(measured[measure], 4) for measure in wanted if measured[measure] is not None}


def run(name, bundle, **options):
    return scores(name, track(folder(name) / "video.mp4", bundle, **options))


def load(name):
    return json.loads((RESULTS / f"{name}.json").read_text())


def save(name, results):
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(json.dumps(results, indent=1) + "\n")

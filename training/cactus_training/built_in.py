"""Trains the built-in bundle: `python -m cactus_training.built_in THERMAL_SKY_TRAIN`.

It learns from generated scenes and from CC0 footage alone, so that it can ship with the product.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from cactus_edge.bundle import BUILT_IN
from cactus_edge.files import atomic
from cactus_edge.manifest import Sizing
from cactus_edge.media.frames import Frame
from cactus_edge.parameters import Parameters
from cactus_edge.progress import progress
from cactus_sim.scenes import varied
from cactus_training.clips import Clip, load_clips
from cactus_training.footage import IGNORED, Reel, load_reels, make_still
from cactus_training.labels import UNNAMED
from cactus_training.recipe import Effort, learn
from cactus_training.train import save

SCENES = 300
SIZING = Sizing(
    canvas_pixels=200_000,
    object_size=26,
    anchors=((12, 12), (12, 28), (24, 20), (22, 52), (46, 36), (72, 72)),
    automatic=True,
)
EFFORT = Effort()


def generated_reel(seed: int) -> Reel:
    scene = varied(seed)
    pixels, stills = scene.size[0] * scene.size[1], []
    for index, shot in enumerate(scene):
        classes = np.where(shot.visible > 0.3, 0, IGNORED)
        stills.append(make_still(Frame(index + 1, index / scene.fps, shot.image), pixels, shot.xyxy, classes, shot.ids))
    return Reel(stills, round(1e6 / scene.fps))


def filmed_reel(clip: Clip) -> Reel:
    truth = replace(clip.truth, class_id=0 * clip.truth.class_id, labels=UNNAMED)
    return load_reels(replace(clip, truth=truth), None, UNNAMED, 320 * 256, 0.4)[0]


@click.command()
@click.argument("footage", type=click.Path(path_type=Path, exists=True))
def main(footage: Path) -> None:
    with ProcessPoolExecutor() as pool:
        reels = list(progress(pool.map(generated_reel, range(SCENES)), "Drawing", SCENES, "scene"))
        reels += pool.map(filmed_reel, load_clips([footage]))
    weights = learn(reels, UNNAMED, SIZING, Parameters(), 0, EFFORT)
    weights.origin["footage"] = "generated scenes, and Svanstrom, Alonso-Fernandez and Englund's thermal video (CC0)"
    with TemporaryDirectory() as folder, atomic(BUILT_IN) as temporary:
        save(weights, Path(folder, BUILT_IN.name))
        temporary.write_bytes(Path(folder, BUILT_IN.name).read_bytes())


if __name__ == "__main__":
    main()

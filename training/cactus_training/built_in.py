"""Trains the built-in bundle: `python -m cactus_training.built_in THERMAL_SKY_TRAIN`.

It learns from generated scenes and from CC0 footage alone, so that it can ship with the product.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import click
import cv2
import numpy as np

from cactus_edge.bundle import BUILT_IN
from cactus_edge.manifest import Sizing
from cactus_edge.media.frames import Frame
from cactus_edge.parameters import Parameters
from cactus_edge.progress import progress
from cactus_sim.scenes import street, varied
from cactus_training.clips import Clip, load_clips
from cactus_training.excerpts import Footage, pieces
from cactus_training.footage import IGNORED, Reel, load_reels, make_still
from cactus_training.labels import UNNAMED
from cactus_training.recipe import BUILT_IN_WEIGHTS, Effort, learn
from cactus_training.train import save

SCENES, DUSKS, DISHES = 385, 60, 25
SIZING = Sizing(
    canvas_pixels=200_000,
    object_size=26,
    anchors=((12, 12), (12, 28), (24, 20), (22, 52), (46, 36), (72, 72)),
    automatic=True,
)
PARAMETERS = Parameters(moving_only=True, recruit_at=0.8, seen_at=0.55, part_at=0.1, part_below=0.5, glances=20)
"""It asks for more belief than a trained bundle does, since every scene is strange to it."""
EFFORT = Effort(frames=2600, examples=60_000, steps=2200, restraint=1.8, rough=0.25)


def generated_reel(seed: int) -> Reel:
    if seed < SCENES - DUSKS - DISHES:
        scene = varied(seed)
    else:  # more of what is hardest: long shadows and beams, and animals that touch
        scene = varied(seed, theme="dish") if seed < SCENES - DUSKS else street(seed, 7, site=seed, dusk=True)
    scene, pixels, stills = replace(scene, least_inside=0.12), 320 * 320 * scene.size[1] // scene.size[0], []
    # Drawn scenes are flatter than filmed ones.
    contrast, middle = np.random.default_rng(seed).uniform(1, 2.2), scene.backdrop.mean()
    tones = np.rint(128 + 127 * np.tanh((contrast * (np.arange(256) - middle) + middle - 128) / 127))
    for index, shot in enumerate(scene):
        classes = np.where(shot.visible > 0.4, 0, IGNORED)
        shot = shot._replace(image=cv2.LUT(shot.image, tones.astype(np.uint8)))
        stills.append(make_still(Frame(index + 1, index / scene.fps, shot.image), pixels, shot.xyxy, classes, shot.ids))
    return Reel(stills, round(1e6 / scene.fps))


def filmed_reel(clip: Clip) -> Reel:
    truth = replace(clip.truth, class_id=0 * clip.truth.class_id, labels=UNNAMED)
    return load_reels(replace(clip, truth=truth), None, UNNAMED, 320 * 256, pieces(Footage.of(clip, None), 0.4))[0]


@click.command()
@click.argument("footage", type=click.Path(path_type=Path, exists=True))
def main(footage: Path) -> None:
    with ProcessPoolExecutor() as pool:
        reels = list(progress(pool.map(generated_reel, range(SCENES)), "Drawing", SCENES, "scene"))
        reels += pool.map(filmed_reel, load_clips([footage]))
    weights = learn(reels, UNNAMED, SIZING, PARAMETERS, 0, EFFORT).weights
    weights.origin["footage"] = "generated scenes, and Svanstrom, Alonso-Fernandez and Englund's thermal video (CC0)"
    save(weights, BUILT_IN, BUILT_IN_WEIGHTS)


if __name__ == "__main__":
    main()

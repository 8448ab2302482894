"""CPU milliseconds for one `Follower.update`, by frame size and number of targets, on generated frames."""

import time

import click
import cv2
import numpy as np

from cactus_edge import Follower
from cactus_sim.scenes import crowd

SIZES = (320, 240), (768, 576), (1920, 1080)
FRAMES, REPEATS = 50, 5


def milliseconds(frames: list[np.ndarray], boxes: np.ndarray, bundle: str | None) -> float:
    """The best of a few runs. Each frame is copied first, to leave it in the cache as a decoder would."""
    runs = []
    for _ in range(REPEATS):
        follower, seconds = Follower(bundle), 0.0
        for box in boxes:
            follower.add([*box[:2], *box[2:] - box[:2]])
        follower.update(frames[0])
        for frame in map(np.copy, frames[1:]):
            start = time.process_time()
            follower.update(frame)
            seconds += time.process_time() - start
        runs.append(1000 * seconds / (len(frames) - 1))
    return min(runs)


@click.command(help=__doc__)
@click.option("--bundle", type=click.Path(exists=True), help="A gaze bundle.")
def main(bundle: str | None) -> None:
    cv2.setNumThreads(1)
    scene = crowd(seed=1)
    shots = [shot for shot, _ in zip(scene, range(FRAMES), strict=False)]
    click.echo("| Frame | 1 target | 10 targets |\n|---|---|---|")
    for size in SIZES:
        frames = [cv2.resize(shot.image, size) for shot in shots]
        boxes = shots[0].xyxy * np.tile(np.divide(size, scene.size), 2)
        cells = [f"{milliseconds(frames, boxes[:count], bundle):.2f} ms" for count in (1, 10)]
        click.echo(f"| {size[0]}x{size[1]} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

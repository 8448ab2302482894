"""`Follower` beside OpenCV's KCF and CSRT, on the same decoded frames. `make follow-peers` supplies their OpenCV.

Each labelled object is followed by its own tracker, from its first box that lies wholly in the frame. Success is the
area under the curve of overlap thresholds, averaged over objects. A peer that fails keeps its last box; a target that
`Follower` calls lost has none. CPU is for one object in one frame, on one thread, without decoding.
"""

import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import click
import cv2
import numpy as np

from cactus_edge import Follower
from cactus_edge.media.sources import open_source
from cactus_sim.scenes.alterations import Frame, pan
from cactus_training.clips import Clip, load_clips
from cactus_training.scores.overlap import upright_iou

THRESHOLDS = np.linspace(0, 1, 21)
NOWHERE = np.zeros(4)


class Gaze:
    def __init__(self, preset: str, image: np.ndarray, box: np.ndarray, fps: float) -> None:
        self.follower = Follower(fps=fps, preset=preset)
        self.follower.add(box)
        self.follower.update(image)

    def corners(self, image: np.ndarray) -> np.ndarray:
        tracks = self.follower.update(image)
        return tracks.xyxy[0] if len(tracks) else NOWHERE


class Peer:
    def __init__(self, name: str, image: np.ndarray, box: np.ndarray, fps: float) -> None:
        self.tracker, self.box = getattr(cv2, f"Tracker{name}").create(), np.rint(box).astype(int).clip(0).tolist()
        self.tracker.init(image, self.box)

    def corners(self, image: np.ndarray) -> np.ndarray:
        found, box = self.tracker.update(image)
        left, top, width, height = self.box = box if found else self.box
        return np.array([left, top, left + width, top + height], float)


TRACKERS = {
    "default": partial(Gaze, "edge"),
    "paper": partial(Gaze, "paper"),
    "KCF": partial(Peer, "KCF"),
    "CSRT": partial(Peer, "CSRT"),
}


def compare(clip: Clip, names: list[str], panning: bool) -> tuple[int, dict[str, tuple[float, float]]]:
    """How many objects were followed, and each tracker's success and milliseconds."""
    truth, running, updates = clip.truth, {}, 0
    overlaps, seconds = {name: defaultdict(list) for name in names}, dict.fromkeys(names, 0.0)
    with open_source(clip.video) as source:
        frames = (Frame(frame.image, frame.seconds, frame.number) for frame in source)
        for frame in pan(frames, speed=0.1, zoom=1.2) if panning else frames:
            here = truth.select(truth.frame == frame.number)
            boxes = dict(zip(here.id.tolist(), frame.boxes(here.xyxy), strict=True))
            for number, trackers in running.items():
                updates += 1
                for name, tracker in trackers.items():
                    start = time.process_time()
                    corners = tracker.corners(frame.image)
                    seconds[name] += time.process_time() - start
                    if number in boxes and upright_iou(boxes[number], np.r_[0, 0, source.size]):
                        overlaps[name][number].append(upright_iou(corners, boxes[number]))
            for number, box in boxes.items():
                full = (box[:2] > 0).all() and (box[2:] < source.size).all() and (box[2:] - box[:2] >= 4).all()
                if full and number not in running:
                    first = np.r_[box[:2], box[2:] - box[:2]]
                    running[number] = {name: TRACKERS[name](frame.image, first, source.fps) for name in names}
            to_come = set(truth.id[truth.frame > frame.number].tolist())
            running = {number: trackers for number, trackers in running.items() if number in to_come}
    successes = {name: [np.greater.outer(run, THRESHOLDS).mean() for run in overlaps[name].values()] for name in names}
    return len(successes[names[0]]), {
        name: (np.mean(successes[name]), 1000 * seconds[name] / updates) for name in names
    }


@click.command(help=__doc__)
@click.argument("clips", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--without", multiple=True, type=click.Choice(list(TRACKERS)), help="Leave a tracker out.")
@click.option("--pan", "panning", is_flag=True, help="Sweep the view to and fro, at a tenth of its width a second.")
def main(clips: tuple[Path, ...], without: tuple[str, ...], panning: bool) -> None:
    cv2.setNumThreads(1)
    names = [name for name in TRACKERS if name not in without]
    warming = Gaze("edge", np.eye(32, dtype=np.uint8) * 255, np.array([8, 8, 8, 8]), 25)
    warming.corners(np.zeros((32, 32), np.uint8))  # loads every kernel before the clock runs
    click.echo(f"| Clip | Objects | {' | '.join(names)} |\n{'|---' * (len(names) + 2)}|")
    for clip in load_clips(clips):
        count, results = compare(clip, names, panning)
        cells = [f"{success:.2f}, {milliseconds:.2f} ms" for success, milliseconds in results.values()]
        click.echo(f"| {clip.name} | {count} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

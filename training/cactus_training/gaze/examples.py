"""Labelled 20x20 patches, from MNIST or from clips."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.gaze.attention import Attention
from cactus_edge.gaze.classifier import gazed_patches
from cactus_edge.gaze.settings import PRESETS
from cactus_edge.media.sources import open_source
from cactus_edge.progress import progress
from cactus_edge.zips import Unsound, Zip, reading
from cactus_sim.scenes.digits import digit_patches
from cactus_training.clips import Clip
from cactus_training.labels import Boxes
from cactus_training.scores.overlap import upright_iou

TRAINING_DIGITS = 50_000
"""As published."""
MOST_BOXES = 5000
"""Of the class, from all clips together. More would only repeat neighbouring frames."""
HELD_OUT = 0.2
MOST_MNIST_BYTES, MOST_MNIST_MEMBERS = 256 << 20, 100


class Patches(NamedTuple):
    pixels: np.ndarray
    """uint8 (n, 20, 20)."""
    labels: np.ndarray
    """(n,): a digit, or whether the patch shows the class."""

    def select(self, rows: slice | np.ndarray) -> "Patches":
        return Patches(self.pixels[rows], self.labels[rows])

    def against_rest(self, digit: int) -> "Patches":
        return Patches(self.pixels, self.labels == digit)


def load_mnist(path: Path) -> tuple[Patches, Patches]:
    """The training and test digits of a file in Keras's layout."""
    with reading(path, "file of MNIST digits"), closing(Zip(path, MOST_MNIST_MEMBERS)) as archive:
        parts = [[archive.array(f"{axis}_{part}", MOST_MNIST_BYTES) for axis in "xy"] for part in ("train", "test")]
        if any(
            x.dtype != np.uint8 or x.shape[1:] != (28, 28) or y.shape != x.shape[:1] or not len(y) for x, y in parts
        ):
            raise Unsound("its images are not 28x28 bytes with a label each")
    train, test = (Patches(digit_patches(images), digits) for images, digits in parts)
    return train.select(np.s_[:TRAINING_DIGITS]), test


def class_in_clips(clips: Sequence[Clip], name: str | None) -> str:
    """The class to learn, as the clips spell it. It need not be named if they have only one."""
    present = {clip.truth.labels[index] for clip in clips for index in np.unique(clip.truth.class_id)}
    matches = {
        label.casefold(): label for label in sorted(present) if name is None or label.casefold() == name.casefold()
    }
    if len(matches) != 1:
        raise CactusError(f"give --class one of the labelled classes: {', '.join(sorted(present)) or 'there are none'}")
    return matches.popitem()[1]


def clip_patches(clips: Sequence[Clip], name: str, frames: range | None, seed: int) -> tuple[Patches, Patches]:
    """Patches to train on, and patches from the end of each clip to test on."""
    rng = np.random.default_rng(seed)
    wanted = [clip.truth.named(name).within(frames) for clip in clips]
    share = MOST_BOXES / max(sum(map(len, wanted)), 1)
    train, test = [], []
    for clip, boxes in zip(clips, wanted, strict=True):
        found = list(_patches_of(clip, boxes, boxes.select(rng.random(len(boxes)) < share), rng))
        cut = round(len(found) * (1 - HELD_OUT))
        train += found[:cut]
        test += found[cut:]
    if sum(shown for _, shown in train) < 20 or len({shown for _, shown in test}) < 2:
        raise CactusError(f"there are too few boxes of {name} to learn from; label at least 30")
    return Patches(*map(np.array, zip(*train, strict=True))), Patches(*map(np.array, zip(*test, strict=True)))


def _patches_of(clip: Clip, boxes: Boxes, chosen: Boxes, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, bool]]:
    """Cut by the tracker's own window, so that training sees what tracking will."""
    if not len(chosen):
        return
    attention, numbers = Attention(PRESETS["paper"]), set(chosen.frame.tolist())
    with open_source(clip.video, range(chosen.frame.min(), chosen.frame.max() + 1), fps=1) as source:
        size = np.array(source.size)
        for frame in progress(source, f"Reading {clip.name}", source.count):
            if frame.number not in numbers:
                continue
            avoided = np.vstack([some.xyxy[some.frame == frame.number] for some in (boxes, clip.ignored)])
            for corners in chosen.xyxy[chosen.frame == frame.number]:
                sides = (corners[2:] - corners[:2]).clip(1, size)
                turns = np.exp(2j * np.pi * rng.random(2)) * [0.6, 1.2]
                nearby = corners[:2] + sides * np.column_stack([turns.real, turns.imag])
                for index, corner in enumerate([corners[:2], *nearby, rng.random(2) * (size - sides)]):
                    missed = upright_iou(np.r_[corner, corner + sides], avoided).max() < 0.35
                    if (missed or not index) and (np.abs(corner + sides / 2 - size / 2) < size / 2).all():
                        attention.targets = attention.targets[:0]
                        attention.step(np.ascontiguousarray(frame.image), 1, 1, [(1, np.r_[corner, sides])])
                        yield gazed_patches(attention.minds, 1)[0], not index
    clip.check_end(frame.number, range(1, max(numbers) + 1))

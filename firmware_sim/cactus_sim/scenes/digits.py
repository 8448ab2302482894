"""The gaze paper's digit videos: 8s that move through still clutter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cactus_sim.scenes.scene import Shot

SIDE, FRAMES, PATCH = 128, 100, 20
SLOWEST, FASTEST = 1.0, 4.0
"""Pixels a frame."""
NOISE = 0.6
"""The deviation of a noisy step, in pixels along each axis."""
TARGET_DIGIT = 8


def digit_patches(images: np.ndarray) -> np.ndarray:
    """The 20x20 patch round each of MNIST's 28x28 digits. MNIST scaled them to fit one, so no ink is lost."""
    spans = []
    for inked in (images.max(2) > 0, images.max(1) > 0):
        first, end = inked.argmax(1), inked.shape[1] - inked[:, ::-1].argmax(1)
        spans.append(((first + end - PATCH) // 2).clip(0, inked.shape[1] - PATCH)[:, None] + np.arange(PATCH))
    return images[np.arange(len(images))[:, None, None], spans[0][:, :, None], spans[1][:, None, :]]


def _linear(rng: np.random.Generator, frames: int) -> np.ndarray:
    """Steps as complex numbers: one heading, with a step size that varies."""
    speeds = np.interp(np.arange(frames), np.linspace(0, frames, 5), rng.uniform(SLOWEST, FASTEST, 5))
    return speeds * np.exp(2j * np.pi * rng.random())


def _noise(rng: np.random.Generator, frames: int) -> np.ndarray:
    return rng.normal(0, NOISE, (frames, 2)) @ np.array([1, 1j])


def _noisy_linear(rng: np.random.Generator, frames: int) -> np.ndarray:
    return _linear(rng, frames) + _noise(rng, frames)


def _noisy_sine(rng: np.random.Generator, frames: int) -> np.ndarray:
    sway = rng.uniform(2, 3) * np.cos(2 * np.pi * (np.arange(frames) / rng.uniform(20, 40) + rng.random()))
    return (rng.uniform(SLOWEST, 2.5) + 1j * sway) * np.exp(2j * np.pi * rng.random()) + _noise(rng, frames)


def _complex(rng: np.random.Generator, frames: int) -> np.ndarray:
    """Every 20 frames another kind of movement begins, on a new heading."""
    kinds = _noisy_linear, _noisy_sine
    return np.concatenate([kinds[rng.integers(2)](rng, 20) for _ in range(0, frames, 20)])[:frames]


PROFILES: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "linear": _linear,
    "linear + noise": _noisy_linear,
    "sine + noise": _noisy_sine,
    "complex": _complex,
}


def _path(rng: np.random.Generator, profile: str) -> np.ndarray:
    """A patch's top left corner in each frame, in whole pixels. It bounces off the borders."""
    steps = PROFILES[profile](rng, FRAMES)
    places = np.cumsum(steps / np.abs(steps) * np.abs(steps).clip(SLOWEST, FASTEST))
    room = SIDE - PATCH
    unfolded = np.column_stack([places.real, places.imag]) + rng.uniform(0, room, 2)
    return np.rint(room - np.abs(unfolded % (2 * room) - room)).astype(int)


@dataclass(frozen=True, eq=False)
class DigitVideo:
    """Reads like a `Scene`, with grey images."""

    clutter: np.ndarray
    targets: np.ndarray
    paths: np.ndarray
    """(frame, target, 2)."""
    clutter_on_top: bool
    fps = 25.0
    size = SIDE, SIDE
    labels = (str(TARGET_DIGIT),)

    def __iter__(self) -> Iterator[Shot]:
        ids, ink = np.arange(1, len(self.targets) + 1), self.targets > 0
        for corners in self.paths:
            image = self.clutter.copy()
            windows = [np.s_[top : top + PATCH, left : left + PATCH] for left, top in corners]
            for window, patch in zip(windows, self.targets, strict=True):
                np.maximum(image[window], patch, out=image[window])
            if self.clutter_on_top:
                np.copyto(image, self.clutter, where=self.clutter > 0)
            shown = np.array([image[window] for window in windows]) == self.targets
            visible = (shown & ink).sum((1, 2)) / ink.sum((1, 2))
            yield Shot(image, ids, 0 * ids, np.hstack([corners, corners + PATCH]).astype(float), visible)


def digit_video(
    patches: np.ndarray,
    digits: np.ndarray,
    profile: str,
    clutter: int,
    seed: int,
    *,
    targets: int = 1,
    clutter_on_top: bool = False,
) -> DigitVideo:
    """Draw from `digit_patches` and their digits. Where two overlap the brighter pixel shows, or else the clutter's."""
    rng = np.random.default_rng([seed, clutter, list(PROFILES).index(profile)])
    still = np.zeros((SIDE, SIDE), np.uint8)
    for patch in patches[rng.integers(len(patches), size=clutter)]:
        left, top = rng.integers(SIDE - PATCH + 1, size=2)
        window = still[top : top + PATCH, left : left + PATCH]
        np.maximum(window, patch, out=window)
    chosen = rng.choice(np.flatnonzero(digits == TARGET_DIGIT), targets, replace=False)
    return DigitVideo(still, patches[chosen], np.stack([_path(rng, profile) for _ in chosen], axis=1), clutter_on_top)

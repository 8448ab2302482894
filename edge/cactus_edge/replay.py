"""Records what a tracker does, and finds the frame at which another run first does otherwise."""

import hashlib
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from cactus_edge.bundle import Bundle
from cactus_edge.files import atomic
from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import KEY_INTERVAL, Options, Recording, RecordingWriter
from cactus_edge.tracker import Tracker

ARITHMETIC = 1
"""Raised by a release in which the same bundle and frames give another state."""


def fingerprint(arrays: Iterable[Any]) -> int:
    summed = 0
    for array in arrays:
        summed = zlib.crc32(array.tobytes(), summed)
    return summed


def state_fingerprint(tracker: Tracker) -> int:
    assert tracker.engine
    return fingerprint(array for part in tracker.engine.state for array in part)


def network_fingerprint(bundle: Bundle) -> int:
    """Of the filters, and of the graphs' answers to fixed noise. It does not depend on the rest of the tracker."""

    def noise(width: int) -> np.ndarray:
        return np.frombuffer(hashlib.shake_128(b"cactus").digest(16 * width), np.uint8).reshape(16, width)

    return fingerprint([bundle.model.filters, *(graph(*map(noise, graph.widths)) for graph in bundle.graphs)])


@contextmanager
def record(tracker: Tracker, file: Path | BinaryIO, key_interval: int = 1) -> Iterator[Callable[[Frame], None]]:
    """Yields a function to call with each frame, once the tracker has been updated with it.

    By default each frame is a PNG, which suits a bundle: the bytes of a difference depend on the processor.
    """
    writer = RecordingWriter(file, key_interval)
    try:
        yield lambda frame: writer.write(frame, state_fingerprint(tracker))
    finally:
        writer.close(ARITHMETIC, network_fingerprint(tracker.bundle), tracker.options)


@contextmanager
def record_to_file(tracker: Tracker, path: Path) -> Iterator[Callable[[Frame], None]]:
    with atomic(path) as temporary, record(tracker, temporary, KEY_INTERVAL) as keep:
        yield keep


def tracker_for(bundle: Bundle, options: Options, **more: Any) -> Tracker:
    return Tracker(bundle, **msgspec.structs.asdict(options), **more)


def first_difference(bundle: Bundle, recording: Recording) -> int | None:
    """The number of the first frame after which the state is not the recorded one."""
    tracker = tracker_for(bundle, recording.header.options)
    for frame, entry in zip(recording, recording.entries, strict=True):
        tracker.update(frame.image, frame.seconds)
        if state_fingerprint(tracker) != entry.state:
            return frame.number
    return None

"""Times the tracker on this machine, as a whole and stage by stage."""

import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from cactus_edge.bundle import Bundle
from cactus_edge.engine import engine_type
from cactus_edge.media.frames import Frame
from cactus_edge.self_test import self_test_recording
from cactus_edge.stages import watched
from cactus_edge.tracker import Tracker

MOST_FRAMES = 5000


def drawn_frames(bundle: Bundle, count: int = 300) -> Iterable[Frame]:
    """The self-test's moving shapes, to and fro, enlarged and tiled to 768x576."""
    stills = [frame.image.repeat(2, 0).repeat(2, 1) for frame in self_test_recording(bundle)][:-1]
    stills = [np.tile(image, (3, 3, 1)) for image in stills + stills[-2:0:-1]]
    return (Frame(at + 1, at / 10, stills[at % len(stills)].copy()) for at in range(count))


def measure(bundle: Bundle, frames: Iterable[Frame], fps: float, threads: int) -> dict[str, Any]:
    """Milliseconds a frame. Decoding and the first frame, which loads the kernels, are left out."""
    stages: Counter[str] = Counter()
    integer = engine_type(bundle.manifest.parameters).integer_stages

    def clock(_: Any, name: str, run: Callable[[], None]) -> None:
        start = time.perf_counter_ns()
        run()
        stages[name] += time.perf_counter_ns() - start

    tracker, times = Tracker(bundle, fps, threads=threads, stages=watched(integer, clock)), []
    for frame in frames:
        cpu, wall = time.process_time(), time.perf_counter()
        tracks = tracker.update(frame.image, frame.seconds)
        times.append((time.process_time() - cpu, time.perf_counter() - wall, len(tracks) / 1000))
        if len(times) == 1:
            stages.clear()
        if len(times) == MOST_FRAMES:
            break
    cpus, walls, objects = 1000 * np.array(times[1:] or times).T
    parts = {name: stages[name] / 1e6 / len(walls) for name in integer.names}
    return {
        "frames": len(times),
        "objects": objects.mean(),
        "frames_per_second": 1000 / walls.mean(),
        "cpu_ms": cpus.mean(),
        "wall_ms": walls.mean(),
        "slowest_percent_ms": np.sort(cpus)[-max(len(cpus) // 100, 1) :].mean(),
        "stages_ms": parts | {"resizing and policy": walls.mean() - sum(parts.values())},
    }

"""Each stage's share of a frame, and how many times longer it takes than this core's limit allows.

The limit of the first two stages is a copy of the arrays that they read and write. That of the others is their
multiply-adds at the rate of a dot product of 16-bit numbers in the first cache.
"""

import time
import timeit
from collections import Counter

import cv2
import numba
import numpy as np

from cactus_edge import Tracker
from cactus_edge.bundle import read_bundle
from cactus_edge.media.sources import open_source
from cactus_edge.stages import Stages, watched
from cactus_sim.conformance.budget import stage_work
from protocol import PETS, folder, save, trained


@numba.njit
def dots(first, second, rounds):
    total = np.int32(0)
    for at in range(rounds):
        first[0] = at
        for index in range(len(first)):
            total = np.int32(total + np.int32(first[index]) * np.int32(second[index]))
    return total


def fastest(work):
    return min(timeit.repeat(work, number=1, repeat=50))


def pieces(stages, name):
    """What `stage_work` counts for one of."""
    facts = stages.facts
    if name == "draw_features":
        return np.count_nonzero(stages.state.features.due) / stages.state.features.due.size
    return facts["asked"] - facts["answered"] if name in ("cut_patches", "answer") else facts["awake"]


def main():
    cv2.setNumThreads(1)
    bundle, seconds, counts, whole = read_bundle(trained(PETS)), Counter(), Counter(), 0

    def clock(stages, name, run):
        nonlocal whole
        before, counts[name] = time.perf_counter(), counts[name] + pieces(stages, name)
        start = time.perf_counter()
        run()
        seconds[name] += time.perf_counter() - start
        whole -= start - before

    with open_source(folder(PETS) / "video.mp4") as source:
        tracker = Tracker(bundle, source.fps, stages=watched(Stages, clock))
        tracker.warm_up()
        for frame in source:
            start = time.perf_counter()
            tracker.update(frame.image, frame.seconds)
            whole += time.perf_counter() - start

    scene, numbers = tracker.engine.state.scene, np.ones((2, 4096), np.int16)
    rate = 4096 * 1000 / fastest(lambda: dots(*numbers, 1000))
    limits = {name: work * counts[name] / rate for name, work in stage_work(bundle, tracker.engine.state).items()}
    for name, arrays in {
        "steady": (scene.luma, scene.cells),
        "subtract_background": (scene.cells, scene.background, scene.noise, scene.change, scene.history),
    }.items():
        size = sum(array.nbytes for array in arrays)
        here, there = np.ones((2, size), np.uint8)
        limits[name] = frame.number * fastest(lambda here=here, there=there: np.copyto(there, here))
    rows = {name: [seconds[name] / whole, name in limits and seconds[name] / limits[name]] for name in Stages.names}
    rows["resizing and policy"] = [1 - sum(seconds.values()) / whole, False]
    print(f"{rate / 1e9:.0f} billion multiply-adds a second", *rows.items(), sep="\n")
    save("headroom", {"rate": rate, "stages": rows})


if __name__ == "__main__":
    main()

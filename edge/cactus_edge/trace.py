"""Fingerprints of the state after each stage, to find where two runs part. It runs on a plain device install:

python -m cactus_edge.trace BUNDLE RECORDING
"""

import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from cactus_edge.bundle import Bundle, read_bundle
from cactus_edge.engine import engine_type
from cactus_edge.media.frames import Frame
from cactus_edge.media.recording import Options, Recording
from cactus_edge.replay import fingerprint, tracker_for
from cactus_edge.stages import Stages, watched

Step = tuple[int, str, dict[str, int]]
"""The frame, the stage, and a fingerprint of each awake SEF and of each part of the state."""


def trace(bundle: Bundle, frames: Iterable[Frame], options: Options, threads: int = 1) -> list[Step]:
    steps: list[Step] = []

    def note(stages: Stages, name: str, run: Callable[[], None]) -> None:
        stages.shared_from = 0
        run()
        sefs = stages.state.sefs
        prints = {f"SEF {k}": fingerprint(array[k] for array in sefs) for k in sefs.awake[: stages.facts["awake"]]}
        prints |= {f"the {title}": fingerprint(part) for title, part in stages.state._asdict().items()}
        steps.append((frame.number, name, prints))

    traced = watched(engine_type(bundle.manifest.parameters).integer_stages, note)
    tracker = tracker_for(bundle, options, threads=threads, stages=traced)
    for frame in frames:
        tracks = tracker.update(frame.image, frame.seconds)
        steps.append(
            (frame.number, "report", {"the tracks": fingerprint(getattr(tracks, n) for n in tracks.__slots__)})
        )
    return steps


if __name__ == "__main__":
    recording = Recording(Path(sys.argv[2]), Path(sys.argv[2]))
    json.dump(trace(read_bundle(sys.argv[1]), recording, recording.header.options), sys.stdout)

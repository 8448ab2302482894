"""Check 2: the same bundle and frames give the same bytes, on every run, thread count and processor."""

from collections.abc import Sequence

from cactus_edge.bundle import Bundle
from cactus_edge.media.recording import Recording
from cactus_edge.replay import ARITHMETIC, first_difference, network_fingerprint
from cactus_edge.trace import Step


def parting(usual: Sequence[Step], other: Sequence[Step]) -> str | None:
    """Where two traces first differ."""
    for (frame, stage, mine), (_, their_stage, theirs) in zip(usual, other, strict=False):
        if stage != their_stage:
            return f"frame {frame}, {stage}: the other run went on to {their_stage}"
        for part, value in mine.items():
            if theirs.get(part) != value:
                return f"frame {frame}, {stage}, {part}: the bytes differ"
    return None if len(usual) == len(other) else "the runs have different lengths"


def replay_fault(bundle: Bundle, recording: Recording) -> str | None:
    """Whether this machine repeats what the one that made the recording did."""
    if recording.header.arithmetic != ARITHMETIC:
        return "it was recorded by a release with other arithmetic; install the same release on both machines"
    if recording.header.networks != network_fingerprint(bundle):
        return "it was recorded with another bundle, or the graphs give other results here"
    frame = first_difference(bundle, recording)
    return None if frame is None else f"frame {frame}: the state is not the recorded one"

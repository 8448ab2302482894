"""A bundle's self-test: a few drawn frames, and the state that they led to on the workstation."""

import io
from pathlib import Path

from cactus_edge.bundle import SELF_TEST, Bundle
from cactus_edge.errors import CactusError
from cactus_edge.media.recording import Recording
from cactus_edge.replay import ARITHMETIC, first_difference, network_fingerprint

MOST_FRAMES, MOST_PIXELS = 16, 640 * 480


def self_test_recording(bundle: Bundle) -> Recording:
    return Recording(io.BytesIO(bundle.self_test), Path(SELF_TEST), range(1, MOST_FRAMES + 1), MOST_PIXELS)


def run_self_test(bundle: Bundle) -> None:
    """Raises `CactusError` unless this machine does with the bundle what the workstation did.

    With a bundle from a release of other arithmetic, the frames are tracked but only the graphs can be compared.
    """
    recording = self_test_recording(bundle)
    if network_fingerprint(bundle) != recording.header.networks:
        raise CactusError("the bundle fails its self-test: its filters or graphs do not give the expected output")
    frame = first_difference(bundle, recording)
    if frame is not None and recording.header.arithmetic == ARITHMETIC:
        raise CactusError(f"the bundle fails its self-test: the tracker's state is wrong from frame {frame} on")

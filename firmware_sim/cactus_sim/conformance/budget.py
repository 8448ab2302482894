"""Check 3: the state, the memory and the most work that a frame can take fit a device."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

from cactus_edge.bundle import Bundle
from cactus_edge.errors import CactusError
from cactus_edge.state import PRIOR_SIDE, State, grid_cells

MEGABYTE = 1_000_000


class Device(NamedTuple):
    name: str
    core: str
    """As qemu names it."""
    megabytes: int
    """Of the smallest model."""
    peak: float
    """16-bit multiply-adds a second on one core: the clock times the width of its NEON multipliers."""


DEVICES = {
    "pi-zero-2": Device("Pi Zero 2 W", "cortex-a53", 512, 1.0e9 * 4),
    "pi4": Device("Pi 4", "cortex-a72", 1024, 1.5e9 * 4),
    "pi5": Device("Pi 5", "cortex-a76", 2048, 2.4e9 * 8),
    "orin-nano": Device("Jetson Orin Nano", "cortex-a76", 4096, 1.5e9 * 8),
}
MEMORY_SHARE, STATE_SHARE = 0.6, 0.05
"""Of a device's memory, for the process and for the tracker's state. The system and the camera need the rest."""
WORK_SECONDS = 0.1
"""At the core's peak. Real code is several times slower, so this keeps the very worst frame within about a second."""


class Needs(NamedTuple):
    state_bytes: int
    peak_bytes: int
    work: int
    """Multiply-adds in a frame with every tile changed, every SEF awake and every question asked twice."""

    def excesses(self, device: Device) -> list[str]:
        limits = (
            ("state", self.state_bytes, STATE_SHARE * device.megabytes * MEGABYTE, "MB"),
            ("peak memory", self.peak_bytes, MEMORY_SHARE * device.megabytes * MEGABYTE, "MB"),
            ("work per frame", self.work, WORK_SECONDS * device.peak, "million multiply-adds"),
        )
        return [
            f"{name} is {needed / 1e6:.0f} {unit}, and the limit is {limit / 1e6:.0f}"
            for name, needed, limit, unit in limits
            if needed > limit
        ]


def graph_work(graph: bytes) -> int:
    """Multiply-adds for one row."""
    model = onnx.load_from_string(graph)
    for entry in model.graph.input:
        entry.type.tensor_type.shape.dim[0].dim_value = 1
    del model.graph.output[:]
    values = onnx.shape_inference.infer_shapes(model, data_prop=True).graph.value_info
    sizes = {value.name: np.prod([axis.dim_value for axis in value.type.tensor_type.shape.dim]) for value in values}
    depths = {constant.name: constant.dims[0] for constant in model.graph.initializer if constant.dims}
    products = (node for node in model.graph.node if node.op_type in ("MatMulInteger", "MatMul"))
    return int(sum(sizes[node.output[0]] * depths[node.input[1]] for node in products))


def stage_work(bundle: Bundle, state: State) -> dict[str, int]:
    """Multiply-adds of the stages that have most: for the whole canvas, for one question, or else for one SEF."""
    p, (scnn, ensemble) = bundle.manifest.parameters, (graph_work(network.graph) for network in bundle.graphs)
    position, shape, window = grid_cells(p)
    channels = int(state.scene.facts["channels"])
    features = state.scene.noise.size * (bundle.model.filters.size + 4 * channels)
    if p.paper:
        responses = state.features.whitened.size + p.sefs * (2 * p.patch_reach + 2 - bundle.manifest.filter_side) ** 2
        features = responses * bundle.model.filters.size
    return {
        "draw_features": features,
        "predict": (position + shape) * PRIOR_SIDE**2 + position * position,  # Eqns. 6-9
        "locate": position * window + window * p.selected,  # Eqns. 3 and 11
        "cut_patches": 4 * state.questions.patches.shape[1],
        "answer": scnn,
        "learn": position * (position + shape) + window * channels,  # Eqns. 4, 14 and 18
        "classify": ensemble,
    }


def work_ceiling(bundle: Bundle, state: State) -> int:
    work, sefs = stage_work(bundle, state), len(state.sefs.rows)
    position, _, window = grid_cells(bundle.manifest.parameters)
    canvas, question = work.pop("draw_features"), work.pop("cut_patches") + work.pop("answer")
    rivalry = sefs * (window + position)
    return canvas + sefs * (sum(work.values()) + rivalry) + len(state.questions.rows) * question


_MEASURE = """
import sys
from cactus_edge import Tracker
from cactus_edge.media.sources import open_source
with open_source(sys.argv[2]) as source:
    tracker = Tracker(sys.argv[1], source.fps)
    for frame in source:
        tracker.update(frame.image, frame.seconds)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def measure(bundle: Bundle, state: State, bundle_file: Path, recording_file: Path) -> Needs:
    """The peak is that of a fresh process which tracks the recording, with the whole state counted as touched."""
    state_bytes, peak = sum(array.nbytes for part in state for array in part), 0
    if sys.platform == "linux":
        run = subprocess.run(
            [sys.executable, "-c", _MEASURE, bundle_file, recording_file], capture_output=True, text=True
        )
        if run.returncode:
            raise CactusError(f"the tracker failed while its memory was measured: {run.stderr.strip()[-300:]}")
        peak = 1024 * int(run.stdout) + state_bytes
    return Needs(state_bytes, peak, work_ceiling(bundle, state))

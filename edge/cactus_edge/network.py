"""An integer ONNX graph on onnxruntime: one thread, no spinning, no telemetry."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

from cactus_edge.errors import CactusError
from cactus_edge.state import Array
from cactus_edge.zips import Unsound

CPU = "CPUExecutionProvider"


def open_session(graph: bytes, provider: str = CPU) -> onnxruntime.InferenceSession:
    if provider not in (offered := onnxruntime.get_available_providers()):
        raise CactusError(f"this onnxruntime has no provider {provider!r}; it has {', '.join(offered)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each number of rows
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.load_model_format", "ONNX")  # one file can pass for its other format too
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=0)
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise Unsound("onnxruntime cannot load one of its graphs") from error


class Network:
    """Maps uint8 rows to int32 rows in Q12. A graph from a file must pass `check_graph` first."""

    def __init__(self, graph: bytes, provider: str = CPU) -> None:
        self.graph, self._session = graph, open_session(graph, provider)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._outputs = [entry.name for entry in self._session.get_outputs()]
        self.widths: list[int] = [entry.shape[-1] for entry in self._session.get_inputs()]

    def run(self, *inputs: Array) -> list[Array]:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))

    def __call__(self, *inputs: Array) -> Array:
        return self.run(*inputs)[0]

"""An integer ONNX graph on onnxruntime: one thread, no spinning, no telemetry."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import numpy as np
import onnxruntime

from cactus_edge.errors import CactusError
from cactus_edge.state import Array

CPU = "CPUExecutionProvider"


def open_session(graph: bytes, provider: str = CPU) -> onnxruntime.InferenceSession:
    if provider not in (offered := onnxruntime.get_available_providers()):
        raise CactusError(f"this onnxruntime has no provider {provider!r}; it has {', '.join(offered)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # it would keep a plan for each number of rows
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=0)
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise ValueError("onnxruntime cannot load one of its graphs") from error


class Network:
    """Maps uint8 rows to int32 rows in Q12. A graph that does not load or fit raises `ValueError`."""

    def __init__(self, graph: bytes, provider: str = CPU) -> None:
        self.graph, self._session = graph, open_session(graph, provider)
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self.widths: list[int] = [entry.shape[-1] if entry.shape else 0 for entry in self._session.get_inputs()]

        self._outputs = [entry.name for entry in self._session.get_outputs()]

    def run(self, *inputs: Array) -> list[Array]:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))

    def __call__(self, *inputs: Array) -> Array:
        scores = self.run(*inputs)[0]
        if len(scores) != len(inputs[0]):
            raise ValueError("a graph gave the wrong number of rows")
        return scores

    def outputs(self, *widths: int) -> int:
        """The width of the output for inputs of these widths."""
        try:
            if list(widths) != self.widths:
                raise ValueError
            scores = self(*(np.zeros((2, width), np.uint8) for width in widths))
        except Exception as error:
            raise ValueError("a graph does not fit the parameters") from error
        if scores.dtype != np.int32 or scores.ndim != 2 or not scores.size:
            raise ValueError("a graph does not give rows of int32")
        return int(scores.shape[1])

"""An integer ONNX graph on onnxruntime: one thread, no spinning, no telemetry."""

import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads

import onnxruntime

from cactus_edge.state import Array


class Network:
    """Maps uint8 rows to int32 rows in Q12."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: Array) -> Array:
        return self._session.run(["scores"], dict(zip(self._inputs, inputs, strict=True)))[0]

"""Reads the part of ONNX's file format that bundles use, and refuses the rest.

onnxruntime runs whatever it is given, and the onnx package is not on a device. A protobuf library would build all of a
file's messages before any could be counted. Subgraphs, functions and external data have no entry here.
"""

import struct
from types import SimpleNamespace
from typing import Any

from cactus_edge.zips import Unsound

MOST_FIELDS = 1 << 18
"""A gaze bundle's 200 full trees have 69,000."""
VARINT, DELIMITED, FIXED32 = 0, 2, 5

# A message maps each field's number in onnx.proto to its name and its kind. A kind in a list is repeated.
Message = dict[int, tuple[str, Any]]
_AXIS: Message = {1: ("size", int), 2: ("name", str)}
_TENSOR_TYPE: Message = {1: ("element", int), 2: ("shape", {1: ("axes", [_AXIS])})}
_VALUE: Message = {1: ("name", str), 2: ("type", {1: ("tensor", _TENSOR_TYPE)})}
_CONSTANT: Message = {1: ("shape", [int]), 2: ("element", int), 8: ("name", str), 9: ("content", memoryview)}
_ATTRIBUTE: Message = {
    1: ("name", str),
    3: ("number", int),
    4: ("text", str),
    7: ("floats", [float]),
    8: ("numbers", [int]),
    9: ("texts", [str]),
    20: ("type", int),
}
_NODE: Message = {
    1: ("inputs", [str]),
    2: ("outputs", [str]),
    3: ("name", str),
    4: ("operator", str),
    5: ("attributes", [_ATTRIBUTE]),
    7: ("domain", str),
}
_GRAPH: Message = {
    1: ("nodes", [_NODE]),
    2: ("name", str),
    5: ("constants", [_CONSTANT]),
    11: ("inputs", [_VALUE]),
    12: ("outputs", [_VALUE]),
}
_MODEL: Message = {
    1: ("ir_version", int),
    2: ("producer", str),
    3: ("producer_version", str),
    4: ("domain", str),
    5: ("version", int),
    6: ("doc", str),
    7: ("graph", _GRAPH),
    8: ("opsets", [{1: ("domain", str), 2: ("version", int)}]),
    14: ("properties", [{1: ("key", str), 2: ("value", str)}]),
}


def read_model(content: bytes) -> Any:
    """Nested namespaces, with the names above. A field that the file leaves out is empty, or zero."""
    try:
        return _Reader(content).message(_MODEL, len(content))
    except (IndexError, struct.error, UnicodeDecodeError) as error:
        raise Unsound("a graph is not an ONNX file") from error


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._content, self._at, self._fields = content, 0, 0

    def message(self, form: Message, end: int) -> Any:
        fields: dict[str, Any] = {}
        while self._at < end:
            number, wire = divmod(self._varint(), 8)
            name, kind = form.get(number, ("", None))
            repeated = isinstance(kind, list)
            kind = kind[0] if repeated else kind
            if kind is None or wire != (VARINT if kind is int else FIXED32 if kind is float else DELIMITED):
                raise Unsound("a graph has a part that no bundle needs, such as a subgraph or external data")
            self._fields += 1
            if self._fields > MOST_FIELDS:
                raise Unsound(f"a graph has more than {MOST_FIELDS:,} fields")
            if repeated:
                fields.setdefault(name, []).append(self._value(kind, end))
            elif name in fields:  # protobuf would merge the two
                raise Unsound("a graph gives one field twice")
            else:
                fields[name] = self._value(kind, end)
        if self._at > end:
            raise IndexError
        return SimpleNamespace(**{name: _empty(kind) for name, kind in form.values() if name not in fields}, **fields)

    def _value(self, kind: Any, end: int) -> Any:
        if kind is int:
            return self._varint()
        length = 4 if kind is float else self._varint()
        start, stop = self._at, self._at + length
        if stop > end:
            raise IndexError
        if isinstance(kind, dict):
            return self.message(kind, stop)
        self._at, part = stop, memoryview(self._content)[start:stop]
        return struct.unpack("<f", part)[0] if kind is float else str(part, "utf-8") if kind is str else part

    def _varint(self) -> int:
        """No field that is read here may be negative, which would take a tenth byte."""
        value = 0
        for shift in range(0, 63, 7):
            byte, self._at = self._content[self._at], self._at + 1
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        raise IndexError


def _empty(kind: Any) -> Any:
    if isinstance(kind, dict):
        return SimpleNamespace(**{name: _empty(inner) for name, inner in kind.values()})
    return [] if isinstance(kind, list) else b"" if kind is memoryview else kind()

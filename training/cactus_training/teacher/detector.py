"""A detector in one of the layouts that Ultralytics exports to ONNX."""

import ast
import re
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Image
from cactus_edge.network import open_session
from cactus_edge.state import Array
from cactus_training.geometry import cornered

FAINTEST = 0.1
"""The least score that is of any use."""
USUAL_SIDE, USUAL_STRIDE, PADDING = 640, 32, 114
INPUT_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}
TASKS = "detect", "segment", "pose"
"""Those whose output starts with upright boxes."""
MOST_CLASSES = 10_000


class Detections(NamedTuple):
    xyxy: Array
    scores: Array
    classes: Array

    def select(self, rows: Array) -> "Detections":
        return Detections(*(column[rows] for column in self))


class Detector:
    """Call it on a frame, from any thread. Its boxes are in the frame's pixels, and may repeat each other."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._session = open_session(path.read_bytes())
        except ValueError as error:
            raise CactusError(
                f"{path}: is not an ONNX model that onnxruntime can load; make one with `yolo export format=onnx`"
            ) from error
        facts, inputs = self._session.get_modelmeta().custom_metadata_map, self._session.get_inputs()
        if facts.get("task", TASKS[0]) not in TASKS:
            raise CactusError(f"{path}: its task is {facts['task']!r:.40}, but a teacher must give upright boxes")
        shape = [side if isinstance(side, int) else 0 for entry in inputs[:1] for side in entry.shape]
        if len(inputs) != 1 or inputs[0].type not in INPUT_TYPES or len(shape) != 4 or shape[1] not in (0, 1, 3):
            takes = ", ".join(f"{entry.type} {entry.shape}" for entry in inputs)
            raise CactusError(f"{path}: takes {takes}, but a teacher must take floats as (batch, 3, height, width)")
        self._input, self._batch, self._grey = inputs[0], shape[0] or 1, shape[1] == 1
        self._fixed = (shape[3], shape[2]) if all(shape[2:]) else None
        self._detr = bool(re.search("rt-?detr", f"{facts.get('head')} {facts.get('description')}", re.IGNORECASE))
        try:
            self._side = int(np.max(ast.literal_eval(facts.get("imgsz", str(USUAL_SIDE)))))
            self._stride = max(int(facts.get("stride", 0)), USUAL_STRIDE)
            names = ast.literal_eval(facts.get("names", "[]"))
            names = names if isinstance(names, dict) else dict(enumerate(names))
            self.names = tuple(str(names.get(at, at)) for at in range(min(max(names, default=-1) + 1, MOST_CLASSES)))
            """Of its classes; none if the file does not say."""
        except (ValueError, SyntaxError, TypeError) as error:
            raise CactusError(f"{path}: its metadata (names, imgsz, stride) is not as Ultralytics writes it") from error

    def __call__(self, image: Image) -> Detections:
        size = np.array(image.shape[1::-1])
        scale = np.min(np.divide(self._fixed or self._side, size))
        inner = np.rint(size * scale).astype(int).clip(1)
        outer = np.array(self._fixed or -(-inner // self._stride) * self._stride)
        if self._detr:  # it is trained on stretched pictures
            inner = outer = np.array(self._fixed or (self._side, self._side))
        corner = (outer - inner) // 2
        found = self._decode(self._run(image, inner, outer, corner))
        xyxy = (found.xyxy * np.tile(outer if self._detr else (1, 1), 2) - np.tile(corner, 2)) * np.tile(
            size / inner, 2
        )
        xyxy = xyxy.clip(0, np.tile(size, 2))
        return found._replace(xyxy=xyxy).select((xyxy[:, 2:] - xyxy[:, :2] >= 1).all(1))

    def _run(self, image: Image, inner: Array, outer: Array, corner: Array) -> Array:
        small = cv2.resize(image if image.ndim == 3 else np.dstack([image] * 3), inner.tolist())
        canvas = np.full((outer[1], outer[0], 3), PADDING, np.uint8)
        canvas[corner[1] : corner[1] + inner[1], corner[0] : corner[0] + inner[0]] = small
        planes = cv2.cvtColor(canvas, cv2.COLOR_BGR2GRAY)[None] if self._grey else canvas.transpose(2, 0, 1)[::-1]
        batch = np.repeat((planes / np.float32(255)).astype(INPUT_TYPES[self._input.type])[None], self._batch, 0)
        try:
            output = np.asarray(self._session.run(None, {self._input.name: batch})[0], np.float32)
        except Exception as error:  # onnxruntime's errors have no narrower base
            raise CactusError(f"{self.path}: fails on a {outer[0]}x{outer[1]} picture: {error!s:.200}") from error
        if output.ndim != 3 or (output.shape[1] and max(output.shape[1:]) < 5) or not len(output):
            raise self._strange(output.shape)
        return output[0]

    def _decode(self, table: Array) -> Detections:
        """The layouts, by what a row holds after its box.

        End to end or with NMS: a score and a class. YOLOv5: objectness, then a score per class. RT-DETR before it
        was end to end: a score per class. YOLOv8 and later: the same, but in columns. Masks and key points come last.
        """
        count, (height, width) = len(self.names), table.shape
        in_columns = not self._detr and 4 + max(count, 1) <= height < width and width > 6
        ranked = (width == 6 if self._detr else width >= 6) and not in_columns and (table[:, 5] % 1 == 0).all()
        if ranked and (table[:, 5] < (count or MOST_CLASSES)).all():
            scores, classes = table[:, 4], table[:, 5].astype(int)
        else:
            table, ranked = table.T if in_columns else table, False
            first = 4 if in_columns or self._detr else 5
            if table.shape[1] < first + max(count, 1):
                raise self._strange((self._batch, height, width))
            each = table[:, first : first + count if count else None]
            scores, classes = each.max(1) * (table[:, 4] if first == 5 else 1), each.argmax(1)
        if (scores > 1.01).any() or (scores < -0.01).any():
            raise self._strange((self._batch, height, width))
        kept = scores >= FAINTEST
        boxes = table[kept, :4].astype(float)
        return Detections(boxes if ranked and not self._detr else cornered(boxes), scores[kept], classes[kept])

    def _strange(self, shape: tuple[int, ...]) -> CactusError:
        return CactusError(
            f"{self.path}: its output, of shape {shape}, is not boxes and scores as Ultralytics has them"
        )

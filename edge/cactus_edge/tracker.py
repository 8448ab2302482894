"""The tracker as users call it: frames of any size in, tracks in the frame's own pixels out."""

import logging
import math
from collections import deque
from pathlib import Path

import numpy as np

from cactus_edge.bundle import BUILT_IN, Bundle, read_bundle
from cactus_edge.canvas import Canvas, load_kernels, pixel_size, to_canvas
from cactus_edge.engine import Engine, engine_type
from cactus_edge.errors import CactusError
from cactus_edge.intake import LARGEST_SIDE, FrameClock, check_frame, require
from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.media.recording import Options
from cactus_edge.policy import report
from cactus_edge.scale import WorkingScale
from cactus_edge.stages import Stages
from cactus_edge.state import CAMERA_MOVES, IDLE, Array
from cactus_edge.tracks import Tracks

CLUTTER_LABEL = "clutter"
WARNING_INTERVAL = 600_000_000
"""Microseconds of footage between two warnings of one kind."""


class Tracker:
    """Tracks and recognises the objects in one fixed camera's frames.

    Args:
        bundle: A `.cactus` file from `cactus train`. The built-in bundle has one class, "object".
        fps: The usual frame rate. Without it, the rate is taken from the first timestamps, or else is 25.
        threads: Only a crowded scene gains from more than one. The tracks are the same for any number.
        object_size: The square root of a typical object's area, in the frame's pixels.
        everything: Also report SEFs on stationary things and other clutter, under the label "clutter".
        max_objects: Declares a closed arena, in which no more ids than this are ever given.
        stages: The arithmetic. The simulator passes its float reference here.
    """

    def __init__(
        self,
        bundle: str | Path | Bundle | None = None,
        fps: float | None = None,
        *,
        threads: int = 1,
        object_size: float | None = None,
        everything: bool = False,
        max_objects: int | None = None,
        stages: type[Stages] | None = None,
    ) -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else read_bundle(BUILT_IN if bundle is None else bundle)
        sefs = self.bundle.manifest.parameters.sefs
        require("threads", threads, 1, 256)
        require("object_size", object_size, 1, LARGEST_SIDE)
        require("max_objects", max_objects, 1, sefs - 1)
        if max_objects and self.bundle.manifest.parameters.paper:
            raise CactusError("max_objects needs a bundle of the edge preset; the paper's gives every SEF an id")
        self.labels = self.bundle.manifest.labels + (CLUTTER_LABEL,) * everything
        """The classes' names, which `Tracks.class_id` indexes."""
        self.options = Options(fps, object_size, everything, max_objects)
        self.engine: Engine | None = None
        self._threads, self._stages = threads, stages
        self._scale = WorkingScale(self.bundle.manifest.sizing, object_size)
        self._clock = FrameClock(fps)
        self._shape: tuple[int, ...] = ()
        self._ahead: deque[tuple[Array, Canvas]] = deque()
        self._footage = self._unserved = 0
        self._warned: dict[str, int] = {}

    def update(self, frame: Array, timestamp: float | None = None) -> Tracks:
        """Track one BGR or grey uint8 frame. `timestamp` is in seconds, on any clock."""
        check_frame(frame)
        elapsed, engine = self._clock.elapsed(timestamp), self._engine_for(frame)
        engine.period, self._footage = self._clock.period, self._footage + elapsed
        ready = self._ahead.popleft()[1] if self._ahead and self._ahead[0][0] is frame else None
        if not engine.dozes(elapsed):
            if ready is None or ready.luma.shape != self._size[::-1]:
                ready = to_canvas(frame, *self._size)
            engine.step(ready, elapsed)
        rows = engine.reported()
        self._scale.watch(rows, elapsed, engine.facts["stirred"] > 0)
        self._warn_of_trouble(engine)
        values = rows * self._units
        return Tracks(
            xyxy=values[:, report.EDGES],
            tracker_id=rows[:, report.ID].copy(),
            class_id=rows[:, report.CLASS].copy(),
            confidence=values[:, report.CONFIDENCE],
            oriented=values[:, report.ORIENTED],
            velocity=values[:, report.VELOCITY] * (1e6 / engine.period),
            seen=rows[:, report.SEEN] != 0,
        )

    def resize_ahead(self, frame: Array) -> None:
        """For the thread that has just decoded a frame, since moving all its pixels to another core costs more.

        The frame must then reach `update` unchanged and in its turn. Nothing is done while frames may be passed over.
        """
        if self.engine and frame.shape[:2] == self._shape and self.engine.busy:
            self._ahead.append((frame, to_canvas(frame, *self._size)))

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait. It runs the bundle's self-test."""
        from cactus_edge.self_test import run_self_test

        load_kernels()
        run_self_test(self.bundle)

    @property
    def live_ids(self) -> set[int]:
        """The ids that may still be reported. One that is missing from a frame's tracks may only be hidden."""
        if self.engine is None:
            return set()
        rows = self.engine.state.sefs.rows
        return set(rows["id"][rows["status"] != IDLE].tolist()) - {0}

    @property
    def relit(self) -> int:
        """How often the light has changed suddenly."""
        return int(self.engine.facts["relit"]) if self.engine else 0

    @property
    def camera_moving(self) -> bool:
        """Whether the view has kept shifting lately. Tracks are not to be trusted then."""
        return self.engine is not None and bool(self.engine.facts["moving"] > CAMERA_MOVES)

    def _engine_for(self, frame: Array) -> Engine:
        if self.engine and frame.shape[:2] == self._shape and not self._scale.changed:
            return self.engine
        (height, width), self._shape = frame.shape[:2], ()  # an interruption below must not leave the old engine in use
        old, self._size = self.engine, self._scale.canvas_size(width, height)
        if old is None or self._size != (old.facts["width"], old.facts["height"]):
            kind = engine_type(self.bundle.manifest.parameters)
            new = kind(self.bundle.model, *self._size, self._clock.period, self._threads, self._stages)
            new.facts["everything"], new.facts["most_ids"] = self.options.everything, self.options.max_objects or 0
            if old:
                new.take_over(old)
            self.engine = new
        x, y = (pixels / PIXEL for pixels in pixel_size((width, height), self._size))
        self._units = np.array([1, 1, 1, 1 / ONE, x, y, x, y, x, y, *2 * [math.sqrt(x * y)], 1 / PIXEL, x, y])
        self._shape = height, width
        assert self.engine
        return self.engine

    def _warn_of_trouble(self, engine: Engine) -> None:
        if self.camera_moving:
            self._warn("the camera is moving; tracks can be trusted only from a fixed camera")
        if engine.facts["unserved"] > self._unserved:
            self._unserved = engine.facts["unserved"]
            self._warn(
                f"there are more objects than the bundle's {engine.parameters.sefs} SEFs; newcomers wait for a free one"
            )

    def _warn(self, message: str) -> None:
        if self._footage >= self._warned.get(message, 0):
            self._warned[message] = self._footage + WARNING_INTERVAL
            logging.getLogger("cactus_edge").warning(message)

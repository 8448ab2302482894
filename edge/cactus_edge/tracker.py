"""The tracker as users call it: frames of any size in, tracks in the frame's own pixels out."""

import logging
import math
from pathlib import Path

import numpy as np

from cactus_edge.bundle import BUILT_IN, Bundle, read_bundle
from cactus_edge.canvas import pixel_size, to_canvas
from cactus_edge.engine import Engine
from cactus_edge.errors import CactusError
from cactus_edge.handover import hand_over
from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.media.frames import ASSUMED_FPS
from cactus_edge.media.recording import Options
from cactus_edge.scale import WorkingScale
from cactus_edge.stages import Stages
from cactus_edge.state import CAMERA_MOVES, IDLE, Array
from cactus_edge.tracks import Tracks

LARGEST_SIDE = 16384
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
        stages: type[Stages] = Stages,
    ) -> None:
        self.bundle = bundle if isinstance(bundle, Bundle) else read_bundle(BUILT_IN if bundle is None else bundle)
        sefs = self.bundle.manifest.parameters.sefs
        _require("fps", fps, 0.001, 100_000)
        _require("threads", threads, 1, 256)
        _require("object_size", object_size, 1, LARGEST_SIDE)
        _require("max_objects", max_objects, 1, sefs - 1)
        self.labels = self.bundle.manifest.labels + (CLUTTER_LABEL,) * everything
        """The classes' names, which `Tracks.class_id` indexes."""
        self.options = Options(fps, object_size, everything, max_objects)
        self.engine: Engine | None = None
        self._threads, self._stages = threads, stages
        self._scale = WorkingScale(self.bundle.manifest.sizing, object_size)
        self._period, self._rate_known = round(1e6 / (fps or ASSUMED_FPS)), fps is not None
        self._shape: tuple[int, ...] = ()
        self._last: int | None = None
        self._footage = self._unserved = 0
        self._warned: dict[str, int] = {}

    def update(self, frame: Array, timestamp: float | None = None) -> Tracks:
        """Track one BGR or grey uint8 frame. `timestamp` is in seconds, on any clock."""
        _check_frame(frame)
        elapsed = self._elapsed(timestamp)
        engine = self._engine_for(frame)
        if not engine.dozes(elapsed):
            engine.step(to_canvas(frame, *self._size), elapsed)
        rows = engine.reported()
        self._scale.watch(rows, elapsed)
        self._warn_of_trouble(engine)
        values = rows * self._units
        return Tracks(
            xyxy=values[:, 4:8],
            tracker_id=rows[:, 0].copy(),
            class_id=rows[:, 1].copy(),
            confidence=values[:, 3],
            oriented=values[:, 8:13],
            velocity=values[:, 13:15] * (1e6 / engine.period),
            seen=rows[:, 2] != 0,
        )

    def warm_up(self) -> None:
        """Compile or load every kernel now, so that no frame has to wait. It runs the bundle's self-test."""
        from cactus_edge.self_test import run_self_test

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

    def _elapsed(self, timestamp: float | None) -> int:
        """Microseconds since the last frame. A clock that stands or steps back counts as one usual frame."""
        _require("timestamp", timestamp, -1e12, 1e12)
        last, self._last = self._last, None if timestamp is None else round(timestamp * 1e6)
        elapsed = self._period if last is None or self._last is None or self._last <= last else self._last - last
        self._footage += elapsed
        if self.engine and not self._rate_known:
            self._period += (min(elapsed, 8 * self._period) - self._period) // min(int(self.engine.facts["frames"]), 64)
            self.engine.period = self._period
        return elapsed

    def _engine_for(self, frame: Array) -> Engine:
        if self.engine and frame.shape[:2] == self._shape and not self._scale.changed:
            return self.engine
        height, width = self._shape = frame.shape[:2]
        old, self._size = self.engine, self._scale.canvas_size(width, height)
        if old is None or self._size != (old.facts["width"], old.facts["height"]):
            self.engine = Engine(self.bundle.model, *self._size, self._period, self._threads, self._stages)
            facts = self.engine.facts
            facts["everything"], facts["most_ids"] = self.options.everything, self.options.max_objects or 0
            if old:
                hand_over(old.state, self.engine.state)
        x, y = (pixels / PIXEL for pixels in pixel_size((width, height), self._size))
        self._units = np.array([1, 1, 1, 1 / ONE, x, y, x, y, x, y, *2 * [math.sqrt(x * y)], 1 / PIXEL, x, y])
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


def _require(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise CactusError(f"{name} must be from {least:g} to {most:g}, not {value}")


def _check_frame(frame: Array) -> None:
    if not isinstance(frame, np.ndarray):
        raise CactusError(f"a frame must be a NumPy array, not {type(frame).__name__}")
    if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)):
        raise CactusError(f"a frame must be uint8, grey or BGR, not {frame.dtype} of shape {frame.shape}")
    if min(frame.shape[:2]) < 1 or max(frame.shape[:2]) > LARGEST_SIDE:
        raise CactusError(f"a frame's sides must be 1 to {LARGEST_SIDE} pixels, not {frame.shape[1]}x{frame.shape[0]}")

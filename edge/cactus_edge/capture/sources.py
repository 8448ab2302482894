"""Each kind of source, as a run of frames that are converted only if they are wanted."""

import itertools
import math
import os
import resource
import subprocess
import time
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from cactus_edge.config import CSI_SOURCE, Camera
from cactus_edge.errors import CactusError
from cactus_edge.media.frames import Image
from cactus_edge.media.sources import open_source
from cactus_edge.uptime import uptime

CSI_SIZE, CSI_FPS = (640, 480), 15.0
# All in seconds.
LONGEST_JITTER = 0.15
LONGEST_BACKLOG = 3.0
LONGEST_CATCH_UP = 2.0
_LAYOUTS = {  # rows of bytes for each row of pixels, channels, and the conversion to BGR
    "yuv420": (1.5, (), cv2.COLOR_YUV2BGR_I420),
    "nv12": (1.5, (), cv2.COLOR_YUV2BGR_NV12),
    "bgr": (1, (3,), None),
    "grey": (1, (), None),
}


class Grabbed(NamedTuple):
    seconds: float
    arrived: float
    retrieve: Callable[[Any], Any]
    """Gives the image: in the array that it is passed, if it can."""


Frames = Generator[Grabbed, None, None]


class StreamClock:
    """A camera's own timestamps, which have none of the network's jitter, kept in step with the uptime."""

    def __init__(self) -> None:
        self._offset = math.inf

    def place(self, stamp: float, now: float, waited: bool) -> float:
        """A frame that was `waited` for is new, however late its stamp says that it is. Any other lay in a buffer."""
        self._offset = min(self._offset, now - stamp)
        if waited:
            late = now - stamp - self._offset
            self._offset += max(0.02 * late, late - LONGEST_JITTER)
        return stamp + self._offset


def open_frames(camera: Camera) -> Frames:
    """Ends only where a file does. Any other source raises `CactusError` when it stops."""
    return {"stream": _stream, "usb": _usb, "csi": _piped, "command": _piped, "file": _file}[camera.kind](camera)


def raw_command(camera: Camera) -> list[str]:
    csi = CSI_SOURCE.fullmatch(camera.source or "")
    if not csi:
        return list(camera.command)
    (width, height), fps = camera.size or CSI_SIZE, camera.fps or CSI_FPS
    if csi[1] == "rpicam":
        words = (
            f"rpicam-vid --camera {csi[2]} --timeout 0 --nopreview --verbose 0 --flush --codec yuv420 "
            f"--width {width} --height {height} --framerate {fps:g} --output -"
        )
    else:
        # Argus logs to stdout, so the frames leave by another descriptor.
        pipeline = (
            f"nvarguscamerasrc sensor-id={csi[2]} ! video/x-raw(memory:NVMM),framerate={math.ceil(fps)}/1 ! "
            f"nvvidconv ! video/x-raw,format=I420,width={width},height={height} ! fdsink fd=3"
        )
        return ["sh", "-c", 'exec gst-launch-1.0 -q "$@" 3>&1 1>&2', "sh", *pipeline.split()]
    return words.split()


def _stream(camera: Camera) -> Frames:
    url = str(camera.source)
    # With `timeout` a silent socket fails. The probe is short, because the frames that it reads are stale.
    os.environ["OPENCV_FFMPEG_CAPTURE_OPTIONS"] = (
        f"rtsp_transport;tcp|allowed_media_types;video|timeout;{round(camera.timeout * 1e6)}|"
        "analyzeduration;500000|fpsprobesize;0"
    )
    capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    try:
        if not capture.isOpened():
            raise CactusError("cannot open the stream")
        stored = url.startswith("http") and (".m3u8" in url or capture.get(cv2.CAP_PROP_FRAME_COUNT) > 1)
        yield from _paced(_stamped(capture)) if stored else _live(capture)
    finally:
        capture.release()


def _stamped(capture: cv2.VideoCapture) -> Frames:
    while capture.grab():
        yield Grabbed(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, uptime(), lambda into: capture.retrieve(into)[1])
    # A whole file on a server has ended. To open it again would count all its objects again.
    if not 1 < 0.98 * capture.get(cv2.CAP_PROP_FRAME_COUNT) <= capture.get(cv2.CAP_PROP_POS_FRAMES):
        raise CactusError("the frames stopped")


def _live(capture: cv2.VideoCapture) -> Frames:
    clock, stale_until, sleeps = StreamClock(), math.inf, math.inf
    for stamp, now, retrieve in _stamped(capture):
        waited = _sleeps() > sleeps
        seconds = clock.place(stamp, now, waited)
        stale_until = 0 if waited else min(stale_until, now + LONGEST_CATCH_UP)
        if now - seconds > LONGEST_BACKLOG:
            raise CactusError("decoding fell behind; lower the camera's size or rate")
        if now >= stale_until:
            yield Grabbed(seconds, now if waited else seconds, retrieve)
        sleeps = _sleeps()
    raise CactusError("the frames stopped")


def _sleeps() -> int:
    """How often this thread has had to wait, as it does for a frame that is not there yet."""
    return resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw


def _usb(camera: Camera) -> Frames:
    with Path(str(camera.source)).open("rb"):  # OpenCV would not say why it cannot
        capture = cv2.VideoCapture(str(camera.source), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CactusError("the device is busy, or is not a camera")
        if camera.size:
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))  # USB 2 cannot carry large raw frames
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, camera.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, camera.size[1])
        if camera.fps:
            capture.set(cv2.CAP_PROP_FPS, camera.fps)
        yield from _live(capture)
    finally:
        capture.release()


def _piped(camera: Camera) -> Frames:
    command, (width, height) = raw_command(camera), camera.size or CSI_SIZE
    rows, channels, conversion = _LAYOUTS[camera.pixel_format if camera.command else "yuv420"]
    raw: Image = np.empty((round(rows * height), width, *channels), np.uint8)

    def retrieve(into: Any) -> Any:
        return raw if conversion is None else cv2.cvtColor(raw, conversion, into)

    with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
        try:
            while program.stdout.readinto(raw) == raw.size:  # type: ignore[union-attr]
                now = uptime()
                yield Grabbed(now, now, retrieve)
        finally:
            program.kill()
    raise CactusError(f"{command[0]} stopped")


def _file(camera: Camera) -> Frames:
    def frames() -> Frames:
        start = 0.0
        for _ in itertools.count() if camera.loop else range(1):
            with open_source(str(camera.source), fps=camera.fps) as source:
                for frame in source:
                    yield Grabbed(start + frame.seconds, 0, lambda into, image=frame.image: image)  # type: ignore[misc]
                start += frame.seconds + 1 / source.fps

    return _paced(frames())


def _paced(frames: Frames) -> Frames:
    """Hold each frame back until its time. If decoding cannot keep up, the footage plays slower."""
    offset = -math.inf
    for stamp, _, retrieve in frames:
        now = uptime()
        if not -LONGEST_JITTER < stamp + offset - now < 60:
            offset = now - stamp
        time.sleep(max(stamp + offset - now, 0))
        yield Grabbed(stamp + offset, stamp + offset, retrieve)

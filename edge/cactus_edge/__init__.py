"""Track and recognise objects from a fixed camera.

import cv2
from cactus_edge import Tracker

video = cv2.VideoCapture("yard.mp4")
tracker = Tracker("site.cactus", fps=video.get(cv2.CAP_PROP_FPS))  # Tracker() needs no training
while (frame := video.read()[1]) is not None:
    tracks = tracker.update(frame)
    for box, number, kind in zip(tracks.xyxy, tracks.tracker_id, tracks.class_id):
        print(number, tracker.labels[kind], box)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cactus_edge.errors import CactusError
    from cactus_edge.gaze.follower import Follower
    from cactus_edge.tracker import Tracker
    from cactus_edge.tracks import Tracks

__all__ = ["CactusError", "Follower", "Tracker", "Tracks"]

_HOMES = {"CactusError": "errors", "Follower": "gaze.follower", "Tracker": "tracker", "Tracks": "tracks"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that the command line starts without numba."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

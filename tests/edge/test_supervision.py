import importlib.util
import re
from pathlib import Path

import numpy as np

from cactus_edge import Tracker
from cactus_edge.media.sources import open_source


def test_the_manuals_line_gives_detections_that_supervision_can_use(street_video, street_bundle, cannot):
    if not importlib.util.find_spec("supervision"):
        cannot("needs supervision, from the dev extra")
    import supervision as sv

    manual = (Path(__file__).parents[2] / "docs/python.md").read_text()
    (example,) = re.findall(r"```python\n(import supervision.*?)```", manual, re.DOTALL)
    counts = []
    with open_source(street_video, range(1, 31)) as source:
        tracker = Tracker(street_bundle, source.fps)
        for frame in source:
            names = {"tracks": (tracks := tracker.update(frame.image)), "frame": frame.image}
            exec(example, names)
            detections = names["detections"]
            assert isinstance(detections, sv.Detections)
            for name in "xyxy", "tracker_id", "class_id", "confidence":
                assert np.array_equal(getattr(detections, name), getattr(tracks, name))
            assert (names["picture"] != frame.image).any() == bool(len(tracks))
            counts.append(len(detections))
    assert counts[0] == 0 < counts[-1]

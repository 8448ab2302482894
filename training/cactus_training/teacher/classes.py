"""`--teacher-classes`: which of a teacher's classes to learn, and under what names."""

import difflib
from typing import NamedTuple

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from cactus_edge.errors import CactusError
from cactus_edge.state import Array
from cactus_training.box_files import merge_names
from cactus_training.footage import IGNORED
from cactus_training.geometry import centred
from cactus_training.teacher.detector import Detections

OPTION = "--teacher-classes"
STREET = "person,car=car+truck+bus,cyclist=person/bicycle+person/motorcycle"
"""The default for a teacher that has all these classes, as those trained on COCO do."""
SAME_OBJECT = 0.6
"""The overlap (IoU) at which two boxes of one class are one object."""
RIDING_SCORE = 0.25
"""The least score of a rider and of a mount."""


class Classes(NamedTuple):
    labels: tuple[str, ...]
    plain: dict[int, int]
    """A label's index, by the teacher's class."""
    riding: dict[tuple[int, int], int]
    """The same, by the teacher's classes of a rider and its mount."""

    def apply(self, found: Detections) -> Detections:
        """One box for each object, with the index of its label. A mount with no rider is IGNORED."""
        wanted = [*self.plain, *(kind for pair in self.riding for kind in pair)]
        found = _distinct(found.select(np.isin(found.classes, wanted)))
        free, parts = np.ones(len(found.scores), bool), []
        for pair, label in self.riding.items():
            riders, mounts = (
                np.flatnonzero(free & (found.classes == kind) & (found.scores >= RIDING_SCORE)) for kind in pair
            )
            fit = _seat(found.xyxy[riders], found.xyxy[mounts])
            first, second = linear_sum_assignment(fit, maximize=True)
            both = np.array([riders[first], mounts[second]])[:, fit[first, second] > 0]
            free[both] = False
            xyxy = np.hstack([found.xyxy[both].min(0)[:, :2], found.xyxy[both].max(0)[:, 2:]])
            parts.append(Detections(xyxy, found.scores[both].max(0), np.full(len(xyxy), label)))
        labels = {mount: IGNORED for _, mount in self.riding} | self.plain
        rest = found.select(free & np.isin(found.classes, list(labels)))
        parts.append(rest._replace(classes=np.array([labels[kind] for kind in rest.classes.tolist()], int)))
        return _distinct(Detections(*map(np.concatenate, zip(*parts, strict=True))))


def _distinct(found: Detections) -> Detections:
    boxes = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]]).tolist()
    kept = cv2.dnn.NMSBoxesBatched(boxes, found.scores.tolist(), (found.classes - IGNORED).tolist(), 0, SAME_OBJECT)
    return found.select(np.array(kept, int))


def _seat(riders: Array, mounts: Array) -> Array:
    """How well each rider sits on each mount: 0 unless it is over the mount, with its feet on it."""
    rider, mount = centred(riders)[:, None], centred(mounts)[None]
    aside = abs(rider[..., 0] - mount[..., 0]) / (mount[..., 2] / 2)
    feet = (riders[:, None, 3] - mounts[None, :, 1]) / mount[..., 3]
    return (1 - aside).clip(0) * (feet > 0.2) * (feet < 1.15) * (rider[..., 1] < mount[..., 1])


def choose_classes(text: str | None, names: tuple[str, ...]) -> Classes:
    """`NAME` or `NAME=PART+PART`, with commas between. A part is one of the teacher's classes, or `RIDER/MOUNT`."""
    if text is None:
        if not names:
            raise CactusError(f"the teacher does not name its classes; give them by number, as in {OPTION} person=0")
        if not {"person", "car", "truck", "bus", "bicycle", "motorcycle"} <= set(names):
            merged, index = merge_names(names, lambda at: f"the teacher's class {at}")
            return Classes(merged, dict(enumerate(index.tolist())), {})
    labels: dict[str, str] = {}
    chosen: dict[tuple[int, ...], int] = {}
    for entry in (STREET if text is None else text).split(","):
        name, equals, parts = (part.strip() for part in entry.partition("="))
        if not name or (not equals and set(name) & set("+/") and name not in names):
            raise CactusError(f"{OPTION}: {entry.strip()!r} needs a name, as in {STREET}")
        if not equals:
            parts, name = name, names[_number(name, names)] if names else name
        (name,), _ = merge_names([name], lambda _: OPTION)
        labels.setdefault(name.casefold(), name)
        label = list(labels).index(name.casefold())
        for part in map(str.strip, [parts] if parts in names else parts.split("+")):
            kinds = tuple(_number(kind.strip(), names) for kind in ([part] if part in names else part.split("/", 1)))
            if len(set(kinds)) < len(kinds):
                raise CactusError(f"{OPTION}: {part} has a class riding itself")
            if chosen.setdefault(kinds, label) != label:
                raise CactusError(f"{OPTION}: {part} is in two classes")
    return Classes(
        tuple(labels.values()),
        {kinds[0]: label for kinds, label in chosen.items() if len(kinds) == 1},
        {(kinds[0], kinds[1]): label for kinds, label in chosen.items() if len(kinds) == 2},
    )


def _number(name: str, names: tuple[str, ...]) -> int:
    folded = [each.casefold() for each in names]
    if name.casefold() in folded:
        return folded.index(name.casefold())
    if name.isdecimal() and len(name) < 6 and (not names or int(name) < len(names)):
        return int(name)
    if not names:
        raise CactusError(f"{OPTION}: the teacher does not name its classes; give {name!r} by number, as in person=0")
    near = difflib.get_close_matches(name.casefold(), folded, 5, 0)
    raise CactusError(f"{OPTION}: the teacher has no class {name!r}; its nearest are {', '.join(near)}")

"""Paths and a heat map, drawn over the scene."""

import itertools
from collections.abc import Iterable
from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from cactus_edge.media.annotate import colour_of
from cactus_edge.media.frames import EndedEarly, Image, Source
from cactus_training.labels import NO_ID, Boxes

LONGEST_SIDE = 960
"""Of each of the two panels."""
SCENE_FRAMES, SCENE_SAMPLES = 90, 9
LONGEST_GAP = 1.0
"""Seconds out of sight over which a path is still joined."""
HEAT_RANGE = 100
"""From the coolest colour to the hottest. The scale is logarithmic, or one parked car would hide all else."""
BAND, MARGIN = 44, 12
"""Pixels: the height of the legend, and the space between things."""
_FONT, _FONT_SCALE, _INK = cv2.FONT_HERSHEY_SIMPLEX, 0.55, (30, 30, 30)
_FRACTION_BITS = 4

Points = NDArray[np.float64]


def empty_scene(source: Source) -> Image:
    """The median of some of the first frames, at a panel's size. The camera is fixed, so the rest is not decoded."""
    scale = LONGEST_SIDE / max(source.size)
    size = [max(round(side * scale), 1) for side in source.size]
    step = max(min(source.count or SCENE_FRAMES, SCENE_FRAMES) // SCENE_SAMPLES, 1)
    samples = []
    with suppress(EndedEarly):  # the first frame is good, or the source would not have opened
        for frame in itertools.islice(source, 0, step * (SCENE_SAMPLES - 1) + 1, step):
            grey = frame.image if frame.image.ndim == 2 else cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
            samples.append(cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC))
    median = np.sort(samples, axis=0)[len(samples) // 2]
    return np.dstack([(median * 0.7).astype(np.uint8)] * 3)  # grey and dim, so that all colour is the tracks'


def plot_tracks(boxes: Boxes, scene: Image, size: tuple[int, int], fps: float, feet: bool = False) -> Image:
    """`size` is the video's. Each box stands for its centre, or with `feet` for the middle of its bottom edge."""
    boxes = boxes.select(np.lexsort((boxes.frame, boxes.id)))
    corners = boxes.xyxy * np.tile(np.divide(scene.shape[1::-1], size), 2)
    points = (corners[:, :2] + corners[:, 2:]) / 2
    if feet:
        points[:, 1] = corners[:, 3]
    typical = float(np.median(np.sqrt(np.prod(corners[:, 2:] - corners[:, :2], axis=1)))) if len(boxes) else 0
    reach = min(max(typical / 4, 3), LONGEST_SIDE / 30)
    panels = _paths(boxes, points, scene, fps), _heat(points, scene, fps, reach)
    return np.hstack(panels) if scene.shape[1] < 2 * scene.shape[0] else np.vstack(panels)


def _paths(boxes: Boxes, points: Points, scene: Image, fps: float) -> Image:
    """Coloured by the class that a track ended with, or by track if there is one class. A dot marks the end."""
    picture, by_class = scene.copy(), len(np.unique(boxes.class_id)) > 1
    fixed = np.rint((points - 0.5) * (1 << _FRACTION_BITS)).clip(-(1 << 24), 1 << 24).astype(np.int32)
    ends = np.flatnonzero((np.diff(boxes.id, append=NO_ID) != 0) | (boxes.id == NO_ID)) + 1
    thickness = 2 if len(ends) <= 100 else 1
    for start, end in itertools.pairwise([0, *ends]):
        colour = colour_of(int(boxes.class_id[end - 1] if by_class else boxes.id[start]))
        breaks = np.flatnonzero(np.diff(boxes.frame[start:end]) > max(LONGEST_GAP * fps, 1)) + 1
        cv2.polylines(
            picture, np.split(fixed[start:end], breaks), False, colour, thickness, cv2.LINE_AA, _FRACTION_BITS
        )
        radius = 2 * thickness << _FRACTION_BITS
        cv2.circle(picture, fixed[end - 1].tolist(), radius, colour, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)
    keys: list[str | Image] = [f"Paths: {len(ends)}"]
    for index, count in enumerate(np.bincount(boxes.class_id[ends - 1]) if by_class else ()):
        if count:
            keys += [np.full((14, 14, 3), colour_of(index), np.uint8), f"{boxes.labels[index]}: {count}"]
    return _with_legend(picture, keys)


def _heat(points: Points, scene: Image, fps: float, reach: float) -> Image:
    """Seconds spent near each place: a point counts fully where it is, and fades as a Gaussian of `reach` pixels."""
    height, width = scene.shape[:2]
    x, y = points.clip(0, (width - 1, height - 1)).astype(np.intp).T
    counts = np.bincount(y * width + x, minlength=height * width).reshape(height, width).astype(np.float32)
    bell = np.exp(-0.5 * (np.arange(-round(4 * reach), round(4 * reach) + 1) / reach) ** 2)
    seconds = cv2.sepFilter2D(counts, -1, bell, bell, borderType=cv2.BORDER_CONSTANT) / fps
    most = float(seconds.max())
    if not most:
        return _with_legend(scene, ["Time spent: none"])
    level = 1 + np.log(np.maximum(seconds / most, 1e-9)) / np.log(HEAT_RANGE)
    opacity = (0.5 + 3 * level).clip(0, 0.8)[..., None]
    picture = (scene + (_heat_colours(level).astype(np.float32) - scene) * opacity).astype(np.uint8)
    bar = _heat_colours(np.tile(np.linspace(0, 1, 160), (14, 1)))
    return _with_legend(picture, ["Time spent:", _duration(most / HEAT_RANGE), bar, _duration(most)])


def _heat_colours(level: NDArray[np.floating]) -> Image:
    """Without the palette's black, which would not show on a dim scene."""
    return np.asarray(cv2.applyColorMap((40 + 215 * level.clip(0, 1)).astype(np.uint8), cv2.COLORMAP_INFERNO))


def _duration(seconds: float) -> str:
    unit, name = next((unit, name) for unit, name in ((3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * unit - 2)
    return f"{float(f'{seconds / unit:.2g}'):g} {name}"


def _with_legend(picture: Image, keys: Iterable[str | Image]) -> Image:
    """Words and swatches in a row, under the picture. What does not fit is left out."""
    panel = np.full((picture.shape[0] + BAND + MARGIN, max(picture.shape[1], 480) + 2 * MARGIN, 3), 255, np.uint8)
    panel[MARGIN:-BAND, MARGIN : MARGIN + picture.shape[1]] = picture
    left, bottom = MARGIN, len(panel) - BAND // 2 + 7
    for key in keys:
        width = cv2.getTextSize(key, _FONT, _FONT_SCALE, 1)[0][0] if isinstance(key, str) else key.shape[1]
        if left + width > panel.shape[1]:
            break
        if isinstance(key, str):
            cv2.putText(panel, key, (left, bottom - 1), _FONT, _FONT_SCALE, _INK, 1, cv2.LINE_AA)
        else:
            panel[bottom - len(key) : bottom, left : left + width] = key
        left += width + (MARGIN if isinstance(key, str) else MARGIN // 2)
    return panel

"""Figure 2, the filters learned from the Tower stills; and Figures 5-7, one SEF's maps, on a generated street."""

from itertools import islice

import cv2
import numpy as np
from matplotlib.figure import Figure

from cactus_edge.canvas import to_canvas
from cactus_edge.kernels.fixed import ONE, PIXEL
from cactus_edge.model import Model
from cactus_edge.paper.engine import PaperEngine
from cactus_edge.paper.preset import PAPER
from cactus_export.filters import paper_filters
from cactus_sim.reference import where
from cactus_sim.reference.ledger import Ledger
from cactus_sim.reference.sef import Sef
from cactus_sim.scenes import street
from cactus_training.geometry import cornered
from cactus_training.paper.filters import learn_bank, whitening_kernel
from cactus_training.paper.recipe import Sizes
from cactus_training.rehearsal import boxes_of
from cactus_training.scores.overlap import upright_iou

SIZE = 960, 540


def tower_filters(folder, steps=Sizes.filter_steps, seed=0):
    lumas = [to_canvas(cv2.imread(str(path)), *SIZE).luma for path in sorted(folder.glob("*.jpg"))]
    return learn_bank(lumas, Sizes.filters, Sizes.filter_side, steps, np.random.default_rng(seed))


def orientedness(filters):
    """For each filter, 1 if all its gradients are parallel, and near 0 for noise."""
    down, across = np.gradient(filters, axis=(1, 2))
    doubled = (across + 1j * down) ** 2
    return abs(doubled.sum((1, 2))) / abs(doubled).sum((1, 2))


def draw_filters(filters, path):
    figure = Figure((8, 3), layout="constrained")
    for axes, each in zip(figure.subplots(3, len(filters) // 3).flat, filters, strict=True):
        axes.imshow(each, "gray", vmin=-abs(each).max(), vmax=abs(each).max())
        axes.set_axis_off()
    figure.savefig(path, dpi=80)


def follow_street(filters, frames):
    """The SEF whose box best fits an object in the last frame, that overlap, and the frame."""
    scene = street(0, 20)
    model = Model(scene.labels, PAPER, paper_filters(whitening_kernel(), filters, 1), None, None, None)
    engine = PaperEngine(model, *SIZE, round(1e6 / scene.fps))
    for shot in islice(scene, 150, 150 + frames):
        engine.see(to_canvas(shot.image, *SIZE), engine.period)
        before = engine.state.sefs.rows.copy()
        engine.where()
    rows = engine.state.sefs.rows
    boxes = cornered(boxes_of(rows))
    overlaps = upright_iou(boxes[:, None], shot.xyxy[None] * SIZE[0] / scene.size[0]).max(1)
    k = int(overlaps.argmax())
    centre = np.array([before[f"grid_{axis}"][k] + before[f"pace_{axis}"][k] for axis in "xy"]) / PIXEL
    return Sef(Ledger(engine.state), PAPER, k), centre, boxes, float(overlaps[k]), cv2.resize(shot.image, SIZE)


def draw_maps(filters, path, frames=61):
    """Gives the overlap of the SEF that is shown. Each map is the integer state's, in the SEF's own window."""
    sef, centre, boxes, overlap, image = follow_street(filters, frames)
    fused = where.fused_detection_map(sef.bins(), sef.book.state.sefs.chosen[sef.k], sef.get("detector"))
    maps = {
        "5: fused map, Eqn. 3": (fused, centre),
        r"5: attention $\beta$, Eqn. 17": (sef.grid("attention"), centre),
        "5: input $I_m$, Eqn. 16": (sef.grid("measured_image"), centre),
        "6: association $C$, Eqn. 19": (sef.grid("share"), centre),
        "6: position $X_s$, Eqn. 20": (sef.grid("position"), sef.pair("grid")),
        "7: shape $S_s$, placed as $I_s$": (sef.grid("shape"), sef.pair("seen")),
    }
    figure = Figure((12, 4.6), layout="constrained")
    panels = figure.subplot_mosaic("SSSabc\nSSSdef")
    panels["S"].imshow(image[..., ::-1], extent=(0, *SIZE, 0))
    for k, (left, top, right, bottom) in enumerate(boxes):
        style = {"color": "red", "linewidth": 2} if k == sef.k else {"color": "white", "linewidth": 0.4}
        panels["S"].plot([left, right, right, left, left], [top, top, bottom, bottom, top], **style)
    panels["S"].set(title=f"Frame {frames}: all the SEFs, and SEF {sef.k} in red", xlim=(0, SIZE[0]), ylim=(SIZE[1], 0))
    (x, y), reach = centre, sef.window_side / 2
    for key, (title, (grid, (across, down))) in zip("abcdef", maps.items(), strict=True):
        half = len(grid) / 2
        panels[key].imshow(image.mean(2), "gray", extent=(0, *SIZE, 0))
        extent = across - half, across + half, down + half, down - half
        panels[key].imshow(grid, "inferno", vmin=0, vmax=max(grid.max(), 1 / ONE), alpha=0.8, extent=extent)
        panels[key].set(xlim=(x - reach, x + reach), ylim=(y + reach, y - reach))
        panels[key].set_title(title, fontsize=9)
    for axes in panels.values():
        axes.set_axis_off()
    figure.savefig(path, dpi=90)
    return overlap

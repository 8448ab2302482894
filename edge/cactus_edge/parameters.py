"""Every setting of the engine, with its unit and its reason. A bundle stores them all.

Kernels get them as one record of integers: a float becomes Q12, a bool 0 or 1. A "box" as a unit is the object's own
width or height, and a "level" is one step of an 8-bit picture.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta

Share = Annotated[float, Meta(ge=0, le=1)]
Amount = Annotated[float, Meta(ge=0, le=64)]
Positive = Annotated[float, Meta(ge=0.01, le=64)]
Milliseconds = Annotated[int, Meta(ge=1, le=3_600_000)]
Count = Annotated[int, Meta(ge=0, le=256)]


class Parameters(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    # Sizes, which fix the state and the ceiling of work.
    sefs: Annotated[int, Meta(ge=1, le=512)] = 128
    """K. An idle SEF costs memory but no time."""
    glances: Annotated[int, Meta(ge=1, le=256)] = 32
    """The most places without a SEF that the S-CNN is asked about in one frame."""
    still_glances: Count = 6
    """Of those, the most where nothing has changed. They find what hovers, or was there from the start."""
    reach: Annotated[int, Meta(ge=2, le=24)] = 6
    """Cells from the centre of a position or velocity PMF to its edge: a little over half a box."""
    shape_reach: Annotated[int, Meta(ge=2, le=40)] = 7
    """The same for a shape. 15 cells are two SIMD values."""
    cells_per_box: Annotated[int, Meta(ge=2, le=80)] = 10
    """A SEF's cells scale with its box, so that one window size fits any object."""
    bin_bits: Annotated[int, Meta(ge=2, le=6)] = 4
    """log2 of the bins in a histogram. An object of 100 cells cannot fill more than 16."""
    selected: Annotated[int, Meta(ge=1, le=16)] = 6
    """N of Eqn. 3, as published."""
    grid: Annotated[int, Meta(ge=2, le=24)] = 10
    """Pools along each side of an S-CNN patch."""
    context: Annotated[float, Meta(ge=1, le=8)] = 1.8
    """Boxes along each side of a patch: enough to see the ends of an object that the box has half missed."""

    # The scene.
    history_ms: Milliseconds = 600
    """Motion history fades to nothing in this time."""
    absorb_ms: Milliseconds = 2500
    """Time constant with which still, unguarded change joins the background."""
    creep: Amount = 6.0
    """Levels a second by which the background follows cells in motion, which makes it a running median there."""
    noise_ms: Milliseconds = 3000
    """Time constant of each cell's noise level."""
    redraw_ms: Milliseconds = 1000
    """Unchanged tiles have their features redrawn this often."""

    doze_ms: Annotated[int, Meta(ge=0, le=1000)] = 70
    """While nothing stirs, frames that come sooner than this are passed over."""

    # Where.
    longest_gap: Annotated[float, Meta(ge=1, le=64)] = 6.0
    """Frames. Prediction scales with the time between frames up to this."""
    velocity_cell: Annotated[float, Meta(ge=0.05, le=1)] = 0.33
    """Position cells a frame that one cell of the velocity PMF stands for, at 10 frames a second or fewer.

    It shrinks with the square root of the time between frames, as a random walk does.
    """
    acceleration_sigma: Positive = 0.7
    """A0, in velocity cells."""
    deformation_sigma: Positive = 0.4
    """R0, in cells."""
    shape_sigma: Positive = 0.45
    """S0, in boxes."""
    sharpness: Annotated[int, Meta(ge=0, le=5)] = 3
    """Times that X_m is squared. As printed it is as broad as the object, and hardly moves the position."""
    doubt: Amount = 1.5
    """A floor under X_m, as a share of the peak expected, so that a hidden object's SEF is not drawn to scraps."""
    vigilance: Share = 0.5
    """Lambda of Eqn. 22: a shape that matches less is not learned."""
    shape_rate: Share = 0.3
    """Scales alpha of Eqn. 22, which would otherwise forget a shape within two frames."""
    look_rate: Share = 0.1
    """The weight of a new histogram in Eqn. 5; the old has the rest. Without forgetting one bin takes all."""
    size_rate: Share = 0.4
    """The share of the S-CNN's correction of extent that is taken in one frame."""
    trust: Positive = 1.2
    """The sigma of the S-CNN's centre, as a multiple of the error that it predicts for itself."""
    course_ms: Milliseconds = 700
    """Time constant of the mean velocity that is reported, and that a hidden object is taken to keep."""

    # Policy.
    recruit_at: Share = 0.7
    """The S-CNN's belief in an object at which an idle SEF is sent there."""
    seen_at: Share = 0.5
    """The belief at which a SEF has seen its object. Lower, since the SEF's prediction is evidence too."""
    hold_at: Amount = 0.55
    """The share of its usual peak of X_m at which a SEF that touches another has seen its object regardless."""
    confirm_at: Amount = 1.1
    """The sum of belief beyond a half that earns an id."""
    report_at: Share = 0.5
    """The SLFN ensemble's belief that a SEF is not on clutter, at which it is reported."""
    verdict_ms: Milliseconds = 100
    """Time constant with which that belief is smoothed, so that a track does not flicker."""
    coast_ms: Milliseconds = 300
    """A track unseen for longer is not reported, unless another covers it."""
    hidden_ms: Milliseconds = 4000
    """A track unseen for longer ends."""
    same_at: Share = 0.5
    """The overlap (IoU) at which two answers are one object."""
    clipped: bool = True
    """Whether boxes stop at the picture's edge. Training follows the labels in this."""
    part_at: Share = 0.7
    part_below: Share = 0.35
    """A SEF with more of its box in another track's, and less than this of that one's area, may be on a part of it."""
    urge_at: Amount = 0.3
    """Saliency that a place must have summed, since it was last asked about, to earn a glance."""
    moving_only: bool = False
    """Whether all that has never moved is clutter. A bundle that has not seen the scene cannot tell by looks."""
    travellers: bool = False
    """Whether a SEF must go a quarter of its box to earn an id. Training sets it when all labelled objects travel."""
    sway_ms: Milliseconds = 2500
    """With either of those it must go a whole box, until the background is this old and knows what sways."""
    static_weight: Share = 0.1
    """What contrast in filter energy counts for in that sum, beside change."""

    # The paper, as published. Only that preset reads these; `cactus_edge.paper.preset` gives it the rest.
    paper: bool = False
    """Whether the stages are the published ones."""
    sef_columns: Annotated[int, Meta(ge=1, le=64)] = 14
    """Of the grid that the SEFs start on."""
    patch_reach: Annotated[int, Meta(ge=4, le=48)] = 30
    """Pixels from the centre of an S-CNN patch to its edge, and the radius of its mask."""
    pool_stride: Annotated[int, Meta(ge=1, le=16)] = 6
    """Pixels."""
    pool_strides: Annotated[int, Meta(ge=1, le=8)] = 3
    """Strides along a pool's side."""
    motion_at: Annotated[int, Meta(ge=1, le=255)] = 12
    """Levels by which a pixel must differ from the last frame's to enter the motion history. Above a codec's noise."""
    response_gain: Annotated[int, Meta(ge=1, le=64)] = 3
    """Levels of a feature map per rms of the whitened frame. Coarse bins keep plain ground in one or two."""
    bin_floor: Annotated[float, Meta(ge=1 / 4096, le=1)] = 1 / 4096
    """Under B in F/B, and F_s in Eqn. 5. One step, since it is the rare bins that draw a SEF to a salient thing."""

    # Parts that the ablations leave out.
    selection: bool = True
    competition: bool = True
    ensemble: bool = True
    feedback: bool = True

    def record(self) -> Any:
        values = msgspec.structs.asdict(self)
        floats = {field.name for field in msgspec.structs.fields(self) if isinstance(field.default, float)}
        row = tuple(round(value * 4096) if name in floats else int(value) for name, value in values.items())
        return np.array([row], [(name, np.int64) for name in values])[0]

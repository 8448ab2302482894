"""Every setting of the gaze tracker, with its unit and its reason.

Kernels get them as one record of integers: a float becomes Q12, a bool 0 or 1. A "cell" is a twentieth of the target's
box along each axis, a "frame" one usual frame interval, and a "level" one step of an 8-bit picture. A perfect
correlation scores 1. Values that the paper does not give were tuned together; docs/following.md says on what.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

Rings = tuple[int, int, int, int]
"""A sample's weight in the 8x8 fovea, and in the rings out to 16, 24 and 32 cells. All must sum to at most 2047."""


@dataclass(frozen=True)
class Settings:
    # The search.
    diamond: float = 3.0
    """Cells from the first diamond's centre to a corner, as published."""
    jitter: float = 2.0
    """The most cells that a gaze of the first round is shifted by, as published."""
    growth: float = 1.2
    """Of both, each round, as published."""
    least_rounds: int = 5
    """As published."""
    steady: float = 0.005
    """The search ends with a round that raises the best score by no more than this."""
    climb: bool = True
    """Go on from the best gaze to the peak beside it, and place that between cells."""
    least_cell: float = 0.5
    """Pixels. The search for a tiny target still has to cover a frame's motion."""
    prior: float = 0.025
    """What a gaze loses for each squared deviation from the prediction, so that the nearer of two lookalikes wins."""

    # The score.
    lanes: tuple[float, ...] = (0.9, 1.0, 1.0, 0.3, 0.3, 0.5, 0.2, 4.0)
    """The weight of each lane's correlation: luma, two chromas, two edges, change, colour, and luma times change."""
    look_rings: Rings = (6, 15, 9, 4)
    """For the picture's own lanes, whose outermost ring is mostly background."""
    outline_rings: Rings = (3, 5, 12, 25)
    """For change and colour, which say most at the box's edge."""
    contrast: bool = True
    """Count a change of contrast against a match, so that faint texture cannot pass for the target."""
    level: float = 0.39
    """How much a change of mean level counts against it too. All of it would lose a target that walks into shade."""
    noise: float = 2.0
    """Levels. A lane that varies less than this has no say."""
    agreement: float = 0.18
    """The weight of how many of the target's own samples are unchanged. Overlap harms that less than a correlation."""
    tolerance: int = 31
    """Levels at which a sample counts as wholly changed."""
    colour: float = 0.24
    """The weight of the target's colours standing out in the box, whatever their pattern."""
    motion: float = 0.12
    """The most that change standing out in the box can add. It keeps a moving target off still clutter."""
    half_motion: float = 0.44
    """The share of the box that must have changed to earn half of that."""
    first_motion: float = 0.78
    """What it can add besides for a new target, whose first glimpse may be mostly clutter."""
    youth_ms: int = 1000
    """That fades to nothing in this time."""
    opinion: float = 0.1
    """The classifier's share of the joint score. It knows the class but not the individual, so it breaks near ties."""
    shortlist: int = 8
    """The most gazes that the classifier is asked about."""

    # The Kalman filter.
    acceleration: float = 1.3
    """Deviation, in cells a frame per frame."""
    first_speed: float = 3.2
    """Deviation of a new target's pace, in cells a frame."""
    precision: float = 0.39
    """Deviation, in cells, of a gaze that scores as well as usual."""
    doubt: float = 9.0
    """Cells more for one that scores nothing, and in proportion between."""
    drag: float = 0.01
    """The share of its pace that a coasting target loses each frame."""

    # Size and look. Times are time constants.
    adapting: bool = True
    """Whether size and look are followed at all."""
    learn_at: float = 0.69
    """The share of its typical score that a view needs to be learned from. Below it, something is in the way."""
    crowding: float = 0.7
    """Nothing is learned either while another target is within this share of a box."""
    learn_ms: int = 600
    """Of the recent look: about a stride."""
    anchor: float = 0.35
    """The first look's share of the template, which stops it drifting off the target."""
    settle_ms: int = 100
    """The first look is the mean over this long, so that what lay behind the target blurs."""
    wobble: float = 0.0071
    """The share of its weight that a sample loses for each level by which it keeps changing, as background does."""
    least_weight: float = 0.25
    """The share that it keeps in any case."""
    colour_ms: int = 1500
    """Of the colour histograms. Colours outlast poses."""
    trust_ms: int = 1800
    """Of how well each lane matches, which scales its weight. Change soon stops counting under a zooming camera."""
    size_step: float = 0.06
    """The share by which a trial box is larger or smaller. The window has room for a tenth."""
    size_gain: float = 0.35
    """The share of the way to the best size that is taken each frame."""
    aspect_gain: float = 0.07
    """The same for the ratio of width to height, which swinging limbs make noisier."""
    aspect_pull: float = 0.01
    """The share of the way back to the first ratio that is taken each frame."""

    # Losing and finding. Each `_at` is a share of the target's typical score.
    first_score: float = 0.45
    """The typical score to begin with: low, since the first box may be a poor view."""
    rising_ms: int = 420
    """Time constant with which the typical score rises."""
    typical_ms: int = 1300
    """And falls: slowly, or a gradual occlusion would pass for the target."""
    least_score: float = 0.23
    """Nothing that scores less is the target."""
    seen_at: float = 0.6
    """Below this the target coasts."""
    sure_at: float = 0.7
    """Below this, changed places are tried as well."""
    leap: float = 0.33
    """The score by which such a place must beat a target that is still seen."""
    found_at: float = 0.85
    """What a place within reach needs, to be taken for a missing target."""
    far_at: float = 0.9
    """What any other place needs."""
    roam: float = 2.2
    """Boxes a second by which that reach grows, from two."""
    coast_ms: int = 2000
    """A target unseen for longer is lost. It is as long as a straight line is a fair guess."""
    exclusion: float = 0.45
    """Two targets within this share of a box are on one thing, and the worse match looks elsewhere."""
    margin: float = 0.072
    """The score by which it must be worse."""

    # Frame differencing.
    differencing: bool = True
    """Whether there is a background. Without one, nothing has changed and the camera counts as still."""
    threshold: int = 8
    """Levels of difference that noise and compression can explain."""
    change_gain: int = 10
    """Change, of 255, for each level beyond that."""
    absorb_ms: int = 800
    """Change that lasts this long outside the targets joins the background."""

    def record(self) -> Any:
        values = {name: value for name, value in asdict(self).items() if not isinstance(value, tuple)}
        row = tuple(round(value * 4096) if isinstance(value, float) else int(value) for value in values.values())
        return np.array([row], [(name, np.int64) for name in values])[0]


PRESETS = {
    "edge": Settings(),
    "paper": Settings(  # Correlation of Bazzani's 132 lumas; no score is too low to be the target.
        climb=False,
        lanes=(1.0, 0, 0, 0, 0, 0, 0, 0),
        look_rings=(1, 1, 1, 0),
        contrast=False,
        noise=0.0,
        prior=0.0,
        opinion=0.2,
        shortlist=256,
        doubt=0.0,
        precision=1.0,
        drag=0.0,
        adapting=False,
        exclusion=0.0,
        sure_at=-8.0,
        agreement=0.0,
        motion=0.0,
        first_motion=0.0,
        colour=0.0,
        seen_at=-8.0,
        least_score=-8.0,
        differencing=False,
    ),
}

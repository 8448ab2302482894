"""The parameters of Wong et al., "Track Everything" (2017), and a choice for each value that it leaves open."""

from cactus_edge.parameters import Parameters

CANVAS_PIXELS = 960 * 540

PAPER = Parameters(
    paper=True,
    # Published.
    sefs=14 * 8,
    shape_reach=35,
    cells_per_box=71,  # a cell is a pixel, so this only makes the shape's side the unit of shape_sigma
    bin_bits=6,
    selected=6,
    sharpness=0,
    doubt=0.0,
    shape_rate=1.0,
    feedback=False,
    # Left open.
    reach=15,  # 31 cells are four SIMD values
    history_ms=150,  # a longer trail is learned as part of the shape
    acceleration_sigma=1.5,
    deformation_sigma=0.6,
    shape_sigma=0.13,
    vigilance=0.2,  # from about 0.6 up, many SEFs never learn a shape
)

"""The constant-velocity Kalman filter (section 3.1 of the paper)."""

from cactus_edge.gaze.kernels.layout import SEEN, Record
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, rounded_product, rounded_quotient

WIDEST = 1024 * ONE
"""A variance stops growing at a deviation of 32 cells, which is already wider than the search."""


@inner
def predict(scene: Record, settings: Record, target: Record) -> None:
    """Move the box with its own pace and with the camera, no further than just outside the frame."""
    step = scene.step
    if target.status != SEEN:
        target.pace_x -= rounded_product(target.pace_x, settings.drag)
        target.pace_y -= rounded_product(target.pace_y, settings.drag)
    x = target.x + rounded_quotient(target.pace_x * step, PIXEL) + scene.shift_x * scene.width * PIXEL // scene.columns
    y = target.y + rounded_quotient(target.pace_y * step, PIXEL) + scene.shift_y * scene.height * PIXEL // scene.rows
    target.x = clamp(x, -target.width // 2, scene.width * PIXEL + target.width // 2)
    target.y = clamp(y, -target.height // 2, scene.height * PIXEL + target.height // 2)
    noise = settings.acceleration**2 * step >> 20
    carried = target.pace_spread * step >> 8
    spread = target.spread + ((2 * target.coupling + carried) * step >> 8) + noise * step * step // (3 << 16)
    coupling = target.coupling + carried + (noise * step >> 9)
    if spread < WIDEST:
        target.spread, target.coupling, target.pace_spread = spread, coupling, target.pace_spread + noise
    else:
        target.spread, target.coupling = WIDEST, 0


@inner
def correct(settings: Record, target: Record, x: int, y: int, score: int) -> None:
    """Take in a gaze at Q8 (x, y). The lower its Q12 score is beside the typical one, the less it is believed."""
    shortfall = clamp(ONE - score * ONE // max(target.typical, 1), 0, ONE)
    deviation = settings.precision + rounded_product(shortfall, settings.doubt)
    total = target.spread + (deviation * deviation >> 12)
    error_x, error_y = x - target.x, y - target.y
    target.x += rounded_quotient(error_x * target.spread, total)
    target.y += rounded_quotient(error_y * target.spread, total)
    target.pace_x += rounded_quotient(error_x * target.coupling, total)
    target.pace_y += rounded_quotient(error_y * target.coupling, total)
    target.pace_spread = max(target.pace_spread - target.coupling * target.coupling // total, 0)
    target.coupling -= target.coupling * target.spread // total
    target.spread -= target.spread * target.spread // total


@inner
def restart(settings: Record, target: Record, x: int, y: int) -> None:
    """Know the place, and nothing of the pace."""
    target.x, target.y, target.pace_x, target.pace_y = x, y, 0, 0
    target.spread, target.coupling, target.pace_spread = settings.precision**2 >> 12, 0, settings.first_speed**2 >> 12

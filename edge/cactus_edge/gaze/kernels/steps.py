"""The steps of a frame, as Python calls them.

Records come as arrays, which numba takes ten times faster: `minds` holds one, and `targets` one for each target.
"""

from cactus_edge.gaze.kernels.differencing import (
    cover,
    difference,
    find_gain,
    find_shift,
    next_place,
    shrink,
    within_reach,
)
from cactus_edge.gaze.kernels.layout import COASTING, LOST, SEEN, Array, Record
from cactus_edge.gaze.kernels.learning import adapt, memorise, rate, relight
from cactus_edge.gaze.kernels.motion import correct, predict, restart
from cactus_edge.gaze.kernels.search import choose, search, shortlist
from cactus_edge.gaze.kernels.window import open_window
from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, rounded_product

NO_RIVAL = -(1 << 30)
COLUMNS = 14
"""Of a report."""


@kernel
def watch_camera(minds: Array, frame: Array, offsets: Array, now: Array, background: Array, free: Array) -> None:
    shrink(minds[0].scene, frame, offsets, now)
    find_gain(minds[0].scene, now, background)
    find_shift(minds[0].scene, now, background, free)


@kernel
def predict_all(minds: Array, targets: Array) -> None:
    for target in targets:
        predict(minds[0].scene, minds[0].settings, target)


@kernel
def relight_all(minds: Array, targets: Array) -> None:
    for target in targets:
        relight(minds[0].scene.gain, minds[0].settings, target, minds[0].eye)


@kernel
def blank_targets(minds: Array, targets: Array, worst: int, plane: Array) -> None:
    """Zero a plane under each target whose status is no worse than `worst`."""
    for target in targets:
        if target.status <= worst:
            cover(minds[0].scene, target, plane)


@kernel
def compare_frame(minds: Array, now: Array, background: Array, age: Array, free: Array, change: Array) -> None:
    difference(minds[0].scene, minds[0].settings, now, background, age, free, change)


@kernel
def aim(minds: Array, targets: Array, index: int, frame: Array, change: Array, x: int, y: int) -> None:
    """Open a target's window at Q8 (x, y)."""
    open_window(frame, change, minds[0].scene, minds[0].settings, targets[index], minds[0].eye, x, y)


@kernel
def meet(minds: Array, targets: Array, index: int) -> None:
    """Start a new target from the window that was aimed at it."""
    mind, target = minds[0], targets[index]
    memorise(mind.settings, target, mind.eye)
    restart(mind.settings, target, target.x, target.y)


@kernel
def scan(minds: Array, targets: Array, index: int, predicted: bool) -> int:
    """Search the window. Returns how many gazes the classifier should be asked about."""
    settings, eye = minds[0].settings, minds[0].eye
    search(settings, targets[index], eye, settings.prior * predicted)
    return shortlist(settings, eye)


@kernel
def pick(minds: Array, targets: Array, index: int, opinions: Array) -> None:
    choose(minds[0].settings, targets[index], minds[0].eye, opinions)


@kernel
def changed_place(minds: Array, targets: Array, index: int, unexplained: Array) -> tuple[int, int]:
    return next_place(minds[0].scene, minds[0].settings, targets[index], unexplained)


@inner
def convincing(settings: Record, target: Record, score: int, share: int) -> bool:
    return score >= max(rounded_product(target.typical, share), settings.least_score)


@inner
def best_rival(targets: Array, index: int, x: int, y: int, closeness: int) -> int:
    """The highest score of the other seen targets within a Q12 share of a box from (x, y), or else NO_RIVAL."""
    own, best = targets[index], NO_RIVAL
    for other in targets:
        near_x = abs(other.x - x) < rounded_product(min(other.width, own.width), closeness)
        near_y = abs(other.y - y) < rounded_product(min(other.height, own.height), closeness)
        alike = max(other.width, own.width) < 2 * min(other.width, own.width)
        if near_x and near_y and alike and other.id != own.id and other.status == SEEN:
            best = max(best, other.score)
    return best


@kernel
def settle_ahead(minds: Array, targets: Array, index: int) -> bool:
    """Take the best gaze for the target, or else coast. Returns whether the match leaves no doubt."""
    scene, settings, eye, target = minds[0].scene, minds[0].settings, minds[0].eye, targets[index]
    target.score = eye.score
    target.age += scene.elapsed
    bar = settings.found_at if target.status == LOST else settings.seen_at
    target.yielding = best_rival(targets, index, eye.x, eye.y, settings.exclusion) > eye.score + settings.margin
    if not convincing(settings, target, eye.score, bar):
        target.unseen += scene.elapsed
        inside = 0 <= target.x < scene.width * PIXEL and 0 <= target.y < scene.height * PIXEL
        if inside and target.unseen <= 1000 * settings.coast_ms and target.status != LOST:
            target.status = COASTING
        else:
            target.status, target.pace_x, target.pace_y = LOST, 0, 0
        return False
    correct(settings, target, eye.x, eye.y, eye.score)
    target.status, target.unseen = SEEN, 0
    alone = best_rival(targets, index, eye.x, eye.y, settings.crowding) == NO_RIVAL
    if settings.adapting and alone and convincing(settings, target, eye.score, settings.learn_at):
        adapt(scene, settings, target, eye)
    sure = convincing(settings, target, eye.score, settings.sure_at)
    memory = settings.typical_ms if eye.score < target.typical else settings.rising_ms
    target.typical += rounded_product(max(eye.score, 0) - target.typical, rate(scene, memory))
    return sure and not target.yielding


@kernel
def settle_around(minds: Array, targets: Array, index: int) -> None:
    """Move a missing or doubtful target to the best gaze, if that is a good match."""
    settings, eye, target = minds[0].settings, minds[0].eye, targets[index]
    better = target.status != SEEN or target.yielding or eye.score > target.score + settings.leap
    bar = settings.found_at if within_reach(settings, target, eye.x, eye.y) else settings.far_at
    if better and convincing(settings, target, eye.score, bar):
        restart(settings, target, eye.x, eye.y)
        target.status, target.unseen, target.score = SEEN, 0, eye.score


@kernel
def report(minds: Array, targets: Array, rows: Array) -> int:
    """Fill a row for each target that is not lost, and count them.

    A row is the id, whether seen, the Q12 confidence, and in Q8 the corners, the oriented box and the pace.
    """
    scene, count = minds[0].scene, 0
    for target in targets:
        if target.status == LOST:
            continue
        row, width, height = rows[count], target.width, target.height
        row[0], row[1], row[2] = target.id, target.status == SEEN, clamp(target.score, 0, ONE)
        row[3], row[4] = target.x - width // 2, target.y - height // 2
        row[5], row[6], row[7], row[8] = row[3] + width, row[4] + height, target.x, target.y
        row[9], row[10], row[11] = max(width, height), min(width, height), 90 * PIXEL * (height > width)
        row[12], row[13] = target.pace_x + scene.pan_x, target.pace_y + scene.pan_y
        count += 1
    return count

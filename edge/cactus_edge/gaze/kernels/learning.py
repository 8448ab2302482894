"""Follows changes in a target's size and look."""

from cactus_edge.gaze.kernels.glimpse import MIDDLE, correlate, glimpse_between
from cactus_edge.gaze.kernels.layout import BINS, BLUE, BOX, CHANGE, COLOUR, RED, SAMPLES, WINDOW, Record
from cactus_edge.gaze.kernels.search import vertex
from cactus_edge.gaze.kernels.window import cell_size, integrate
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, log2, rounded_product, signed
from cactus_edge.kernels.lanes import LANES, load, magnitude, maximum, splat, store


@inner
def rate(scene: Record, milliseconds: int) -> int:
    """The Q12 share that a running mean with this time constant takes from this frame."""
    return scene.elapsed * ONE // (scene.elapsed + 1000 * milliseconds)


@inner
def place_in_window(eye: Record, x: int, y: int) -> tuple[int, int]:
    """Q8 cells from the window's centre."""
    return (x - eye.left) * PIXEL // eye.cell_x - MIDDLE, (y - eye.top) * PIXEL // eye.cell_y - MIDDLE


@inner
def zoomed_score(settings: Record, target: Record, eye: Record, wider: int, taller: int) -> int:
    x, y = place_in_window(eye, eye.x, eye.y)
    glimpse_between(eye, x, y, ONE + wider, ONE + taller)
    return correlate(settings, target, eye)


@inner
def best_zoom(settings: Record, target: Record, eye: Record, same: int, wider: int, taller: int) -> int:
    """Q8 steps, of one such zoom, from the size that scored `same` to the best."""
    less = zoomed_score(settings, target, eye, -wider, -taller)
    return vertex(less, same, zoomed_score(settings, target, eye, wider, taller))


@inner
def stretched(settings: Record, length: int, growth: int, pixels: int) -> int:
    """By a Q12 share. Nothing shrinks below the smallest window's box, where a glimpse could no longer tell."""
    least = min(length, BOX * settings.least_cell >> 4)
    return clamp(rounded_product(length, ONE + growth), least, 2 * pixels * PIXEL)


@inner
def resize(scene: Record, settings: Record, target: Record, eye: Record) -> None:
    """Try the chosen gaze larger, smaller, wider and narrower, and move part of the way to the best."""
    step, same = settings.size_step, zoomed_score(settings, target, eye, signed(0), signed(0))
    larger = rounded_product(best_zoom(settings, target, eye, same, step, step) * step >> 8, settings.size_gain)
    wider = rounded_product(best_zoom(settings, target, eye, same, step, -step) * step >> 8, settings.aspect_gain)
    wider -= rounded_product(log2(target.width) - log2(target.height) - target.aspect, settings.aspect_pull)
    target.width = stretched(settings, target.width, larger + wider, scene.width)
    target.height = stretched(settings, target.height, larger - wider, scene.height)


@inner
def learn_colours(target: Record, eye: Record, share: int) -> None:
    """Count the colours in the box, the changed ones most, and those around it."""
    counts, bins, changes = eye.counts, eye.bins, eye.changes
    for at in range(0, 2 * BINS, LANES):
        store(counts, at, splat(0))
    half_x, half_y = target.width // (2 * eye.cell_x) + 1, target.height // (2 * eye.cell_y) + 1
    x, y = place_in_window(eye, eye.x, eye.y)
    column, row = (x + MIDDLE + PIXEL // 2) >> 8, (y + MIDDLE + PIXEL // 2) >> 8
    inside, outside = 1, 1
    for j in range(max(row - BOX, 0), min(row + BOX, WINDOW)):
        for i in range(max(column - BOX, 0), min(column + BOX, WINDOW)):
            if -half_x < i - column < half_x - 1 and -half_y < j - row < half_y - 1:
                weight = 1 + (signed(changes[j * WINDOW + i]) >> 5)
                counts[0, bins[j * WINDOW + i]] += weight
                inside += weight
            else:
                counts[1, bins[j * WINDOW + i]] += 1
                outside += 1
    per_inside, per_outside = (1 << 28) // inside, (1 << 28) // outside
    for at in range(0, BINS, LANES):
        old = load(target.inside, at)
        store(target.inside, at, old + (((load(counts, at) * per_inside >> 12) - old) * share >> 12))
        old = load(target.outside, at)
        store(target.outside, at, old + (((load(counts, BINS + at) * per_outside >> 12) - old) * share >> 12))
    for colour in range(BINS):
        own = signed(target.inside[colour])
        target.likeness[colour] = 255 * own // (own + target.outside[colour] + 16) if own else 0


@inner
def learn_template(settings: Record, target: Record, eye: Record, share: int) -> None:
    """Blend the eye's glimpse into the recent look, and that with the first, which stops the template drifting."""
    sums, squares, total, own_total = splat(0), splat(0), splat(0), splat(0)
    for at in range(0, SAMPLES * LANES, LANES):
        recent, wobble = load(target.recent, at), load(target.wobble, at)
        gap = (load(eye.glimpse, at) << 8) - recent
        recent += (gap * share + ONE // 2) >> 12
        wobble += ((magnitude(gap) - wobble) * share + ONE // 2) >> 12
        value = (recent * (ONE - settings.anchor) + (load(target.first, at) << 8) * settings.anchor + (1 << 19)) >> 20
        store(target.recent, at, recent)
        store(target.wobble, at, wobble)
        store(target.template, at, value)
        steadiness = maximum(splat(256) - ((wobble >> 4) * settings.wobble >> 10), settings.least_weight >> 4)
        weight = (load(eye.weights, at) * steadiness + 128) >> 8
        own = load(eye.weights, at) * ((signed(target.template[at + CHANGE]) >> 5) ** 2 + 16 >> 4)
        store(target.weights, at, weight)
        store(target.own, at, own)
        sums += weight * value
        squares += weight * value * value
        total += weight
        own_total += own
    store(target.totals, 0, total)
    store(target.totals, LANES, own_total)
    store(target.sums, 0, sums)
    store(target.squares, 0, squares)


@inner
def memorise(settings: Record, target: Record, eye: Record) -> None:
    """Take a new target's look from a window that was opened on it."""
    eye.x, eye.y, whole = target.x, target.y, signed(ONE)
    learn_colours(target, eye, whole)
    integrate(target, eye)
    x, y = place_in_window(eye, eye.x, eye.y)
    glimpse_between(eye, x, y, whole, whole)
    for at in range(0, SAMPLES * LANES, LANES):
        store(target.first, at, load(eye.glimpse, at))
        store(target.recent, at, load(eye.glimpse, at) << 8)
    learn_template(settings, target, eye, whole)
    target.aspect = log2(target.width) - log2(target.height)
    for lane in range(LANES):
        target.trust[lane] = ONE


@inner
def relight(gain: int, settings: Record, target: Record, eye: Record) -> None:
    """Make the target's look brighter or darker by a Q8 gain."""
    for at in range(SAMPLES * LANES):
        lane = at % LANES
        if lane not in (CHANGE, COLOUR):
            zero = 128 if lane in (BLUE, RED) else 0
            target.first[at] = clamp((zero << 2) + ((target.first[at] - (zero << 2)) * gain >> 8), 0, 255 << 2)
            target.recent[at] = clamp((zero << 10) + ((target.recent[at] - (zero << 10)) * gain >> 8), 0, 255 << 10)
    learn_template(settings, target, eye, signed(0))
    for index in range(BINS):
        colour = index if gain < PIXEL else BINS - 1 - index  # each bin is read before it is written
        source = min((2 * (colour >> 6) + 1) * PIXEL // (2 * gain), 15) << 6 | colour & 63
        target.inside[colour], target.outside[colour] = target.inside[source], target.outside[source]
        target.likeness[colour] = target.likeness[source]


@inner
def adapt(scene: Record, settings: Record, target: Record, eye: Record) -> None:
    """Learn from a clear view of the target at the chosen gaze."""
    resize(scene, settings, target, eye)
    wider = cell_size(target.width, settings) * ONE // eye.cell_x - ONE
    taller = cell_size(target.height, settings) * ONE // eye.cell_y - ONE
    zoomed_score(settings, target, eye, clamp(wider, -ONE // 4, ONE // 4), clamp(taller, -ONE // 4, ONE // 4))
    for lane in range(LANES):
        wanted = max(eye.matches[lane], ONE // 16)
        target.trust[lane] += rounded_product(wanted - target.trust[lane], rate(scene, settings.trust_ms))
    target.known += scene.elapsed
    newest = scene.elapsed * ONE // (target.known + scene.elapsed)
    if target.known <= 1000 * settings.settle_ms:
        for at in range(0, SAMPLES * LANES, LANES):
            first = load(target.first, at)
            store(target.first, at, first + (((load(eye.glimpse, at) - first) * newest + ONE // 2) >> 12))
    learn_template(settings, target, eye, max(newest, rate(scene, settings.learn_ms)))
    learn_colours(target, eye, rate(scene, settings.colour_ms))

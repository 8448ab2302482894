"""The randomised, expanding diamond search (section 3.2 of the paper)."""

from cactus_edge.gaze.kernels.glimpse import correlate, glimpse_at_cell, presence
from cactus_edge.gaze.kernels.layout import (
    CHANGE,
    COLOUR,
    GAZES_A_ROUND,
    MOST_ROUNDS,
    REACH,
    SPAN,
    UNGAZED,
    WINDOW,
    Array,
    Record,
)
from cactus_edge.kernels.compiler import inner
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, rounded_product, rounded_quotient, signed

DIAMOND = ((0, 0), (2, 0), (1, 1), (0, 2), (-1, 1), (-2, 0), (-1, -1), (0, -2), (1, -1))
"""The centre, the corners and the middles of the edges, in half radii."""
MODULUS, MULTIPLIER = 2**31 - 1, 48271
"""Park and Miller's generator."""


@inner
def random_shift(target: Record, most: int) -> int:
    target.random = target.random * MULTIPLIER % MODULUS
    return (2 * target.random - MODULUS) * most >> 31


@inner
def gaze(settings: Record, target: Record, eye: Record, column: int, row: int, price: int) -> int:
    """The template's score at one place, which is listed the first time. `price` is Q20 for each squared cell."""
    column, row = clamp(column, -REACH, REACH), clamp(row, -REACH, REACH)
    if eye.scores[row + REACH, column + REACH] == UNGAZED:
        glimpse_at_cell(eye, column, row)
        score = correlate(settings, target, eye)
        moving = presence(eye, column, row, signed(CHANGE))
        moving = moving * ONE // (abs(moving) + settings.half_motion)
        score += rounded_product(moving, settings.motion)
        score += rounded_product(presence(eye, column, row, signed(COLOUR)), settings.colour)
        merit = score + rounded_product(moving, eye.urge) - (price * (column * column + row * row) >> 8)
        eye.scores[row + REACH, column + REACH] = score
        eye.gazes[eye.count, 0], eye.gazes[eye.count, 1], eye.gazes[eye.count, 2] = column, row, merit
        eye.count += 1
        if merit > eye.score:
            eye.column, eye.row, eye.score = column, row, merit
    return signed(eye.scores[row + REACH, column + REACH])


@inner
def search(settings: Record, target: Record, eye: Record, prior: int) -> None:
    """Gaze outwards from the window's centre until the best merit is steady."""
    for row in range(SPAN):
        for column in range(SPAN):
            eye.scores[row, column] = UNGAZED
    eye.count, eye.rounds, eye.score = 0, 0, UNGAZED
    youth = max(ONE - target.age // 1000 * ONE // settings.youth_ms, 0)
    eye.urge = rounded_product(settings.first_motion, youth)
    price = (prior << 20) // (target.spread + 4 * ONE)
    radius, jitter, gain = settings.diamond, settings.jitter, ONE
    while eye.rounds < settings.least_rounds or (gain > settings.steady and eye.rounds < MOST_ROUNDS):
        before = eye.score
        for index in range(GAZES_A_ROUND):
            across, down = DIAMOND[index % len(DIAMOND)]
            column = (across * radius // 2 + random_shift(target, jitter) + ONE // 2) >> 12
            row = (down * radius // 2 + random_shift(target, jitter) + ONE // 2) >> 12
            gaze(settings, target, eye, column, row, price)
        radius, jitter = rounded_product(radius, settings.growth), rounded_product(jitter, settings.growth)
        gain = eye.score - before
        eye.rounds += 1
    before = UNGAZED
    while settings.climb and eye.score > before:
        before, column, row = eye.score, eye.column, eye.row
        for index in range(9):
            gaze(settings, target, eye, column + index % 3 - 1, row + index // 3 - 1, price)


@inner
def shortlist(settings: Record, eye: Record) -> int:
    """Move to the front, best first, the gazes that the classifier's opinion could make the best; count them."""
    gazes, lead = eye.gazes, settings.opinion * ONE // (ONE - settings.opinion)
    for rank in range(min(settings.shortlist, eye.count)):
        best = rank
        for index in range(rank + 1, eye.count):
            best = index if gazes[index, 2] > gazes[best, 2] else best
        if gazes[best, 2] < eye.score - lead:
            return rank
        for field in range(3):
            gazes[rank, field], gazes[best, field] = gazes[best, field], gazes[rank, field]
    return min(settings.shortlist, eye.count)


@inner
def vertex(before: int, middle: int, after: int) -> int:
    """The top of the parabola through three scores, in Q8 steps from the middle one, at most one step away."""
    return clamp(rounded_quotient((after - before) * PIXEL, 2 * max(2 * middle - before - after, 1)), -PIXEL, PIXEL)


@inner
def choose(settings: Record, target: Record, eye: Record, opinions: Array) -> None:
    """Settle on the gaze that is best by template and classifier together, given Q12 opinions of the shortlist."""
    best = UNGAZED
    for index in range(len(opinions)):
        joint = eye.gazes[index, 2] * (ONE - settings.opinion) + opinions[index] * settings.opinion
        if joint > best:
            best, eye.column, eye.row = joint, eye.gazes[index, 0], eye.gazes[index, 1]
    column, row, x, y, free = eye.column, eye.row, 0, 0, signed(0)  # a literal would have numba compile `gaze` again
    score = gaze(settings, target, eye, column, row, free)
    if settings.climb:
        left = gaze(settings, target, eye, column - 1, row, free)
        x = vertex(left, score, gaze(settings, target, eye, column + 1, row, free))
        above = gaze(settings, target, eye, column, row - 1, free)
        y = vertex(above, score, gaze(settings, target, eye, column, row + 1, free))
    eye.column, eye.row, eye.score = column, row, score
    eye.x = eye.left + (((WINDOW // 2 + column) * PIXEL + x) * eye.cell_x >> 8)
    eye.y = eye.top + (((WINDOW // 2 + row) * PIXEL + y) * eye.cell_y >> 8)

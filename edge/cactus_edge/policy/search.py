"""Where to glance for newcomers: at saliency that no SEF explains, and least soon where a glance has just been."""

import numpy as np

from cactus_edge.kernels.compiler import inner, kernel
from cactus_edge.kernels.features import level_layout
from cactus_edge.kernels.fixed import ONE, PIXEL, clamp, rounded_product
from cactus_edge.kernels.lanes import load, total
from cactus_edge.kernels.patches import claims
from cactus_edge.state import CHANGE, FILTERS, Array, Features, Record, Search

CONTRAST_FRAMES = 16
"""Contrast in filter energy is measured again once in this many frames."""


@inner
def integrate(sums: Array) -> None:
    for y in range(1, sums.shape[0]):
        above, row, running = sums[y - 1], sums[y], 0
        for x in range(len(row)):
            running += row[x]
            row[x] = above[x] + running


@inner
def unexplained_change(sums: Array, facts: Record, pyramid: Array, rows: Array) -> None:
    start, pitch = level_layout(facts, 1)
    for y in range(sums.shape[0] - 1):
        row = sums[y + 1, 1:]
        for x in range(len(row)):
            row[x] = pyramid[np.uint64(start + y * pitch + x * facts.channels + CHANGE)]
    for sef in rows:
        if claims(sef):
            left, right = (sef.x - sef.width // 2 + 256) >> 10, (sef.x + sef.width // 2 + 768) >> 10
            for y in range(
                max((sef.y - sef.height // 2 + 256) >> 10, 0), min((sef.y + sef.height // 2 + 768) >> 10, len(sums) - 1)
            ):
                for x in range(max(left, 0), min(right, sums.shape[1] - 1)):
                    sums[y + 1, x + 1] >>= 3
    integrate(sums)


@inner
def filter_energy(sums: Array, facts: Record, pyramid: Array) -> None:
    start, pitch = level_layout(facts, 1)
    for y in range(sums.shape[0] - 1):
        for x in range(sums.shape[1] - 1):
            sums[y + 1, x + 1] = total(load(pyramid, start + y * pitch + x * facts.channels + FILTERS)) >> 3
    integrate(sums)


@inner
def region(sums: Array, left: int, top: int, right: int, bottom: int) -> tuple[int, int]:
    """The sum and the area of the part that is in the picture."""
    rows, columns = sums.shape[0] - 1, sums.shape[1] - 1
    left, right, top, bottom = (
        clamp(left, 0, columns),
        clamp(right, 0, columns),
        clamp(top, 0, rows),
        clamp(bottom, 0, rows),
    )
    return sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left], (right - left) * (
        bottom - top
    )


@inner
def best_contrast(sums: Array, site: Record, surround: int) -> tuple[int, int, int]:
    """Among nine boxes centred in the site, the one whose mean most exceeds a Q12 share of its surround's."""
    across, down = max(site.columns, 3), max(site.rows, 3)
    first_x, first_y, ring_x, ring_y = (
        site.left - site.columns // 2,
        site.top - site.rows // 2,
        (site.columns + 1) // 2,
        (site.rows + 1) // 2,
    )
    best = best_x = best_y = 0
    if (
        region(sums, first_x, first_y, first_x + across + site.columns, first_y + down + site.rows)[0]
        < 4 * site.columns * site.rows
    ):
        return 0, 0, 0
    for row in range(3):
        for column in range(3):
            x, y = first_x + (2 * column + 1) * across // 6, first_y + (2 * row + 1) * down // 6
            inside, area = region(sums, x, y, x + site.columns, y + site.rows)
            level = 16 * inside // max(area, 1)
            if level > best:
                outside, whole = region(sums, x - ring_x, y - ring_y, x + site.columns + ring_x, y + site.rows + ring_y)
                level -= rounded_product(16 * (outside - inside) // max(whole - area, 1), surround)
                if level > best:
                    best, best_x, best_y = level, x, y
    return best, best_x, best_y


@inner
def rank(ranked: Array, count: int, sites: Array, index: int) -> int:
    """Insert a site into a short list that is in order of urge, and give the list's new length."""
    at = count
    while at and sites[ranked[at - 1]].urge < sites[index].urge:
        if at < len(ranked):
            ranked[at] = ranked[at - 1]
        at -= 1
    if at < len(ranked):
        ranked[at] = index
    return min(count + 1, len(ranked))


@kernel
def survey_sites(facts: Record, features: Features, sefs: Array, search: Search, p: Record) -> None:
    """Add this frame's saliency to each site's urge, and rank the most urgent."""
    if facts.stirred:
        unexplained_change(search.sums[0], facts, features.pyramid, sefs)
    by_looks = facts.everything != 0 or p.moving_only == 0
    if by_looks and facts.frames % CONTRAST_FRAMES == 1:
        filter_energy(search.sums[1], facts, features.pyramid)
    count = 0
    for index in range(len(search.sites)):
        site = search.sites[index]
        site.change = 0
        if facts.stirred:
            site.change, site.change_x, site.change_y = best_contrast(search.sums[0], site, ONE // 2)
        if by_looks and (facts.frames == 1 or (facts.frames + index) % CONTRAST_FRAMES == 0):
            site.contrast, site.contrast_x, site.contrast_y = best_contrast(search.sums[1], site, ONE)
        still = site.contrast if facts.frames == 1 else rounded_product(site.contrast, p.static_weight)
        site.urge = min(site.urge + site.change + still, 256 * ONE)
        if site.urge >= p.urge_at:
            count = rank(search.ranked, count, search.sites, index)
    facts.ranked = count


@inner
def site_box(box: Record, search: Search, site: Record, p: Record) -> bool:
    """Put a site's most salient box in a question, and say whether change put it there."""
    changed = site.change > rounded_product(site.contrast, p.static_weight)
    box.x = (2 * (site.change_x if changed else site.contrast_x) + site.columns) * 2 * PIXEL
    box.y = (2 * (site.change_y if changed else site.contrast_y) + site.rows) * 2 * PIXEL
    box.width, box.height = search.anchors[site.anchor, 0], search.anchors[site.anchor, 1]
    box.sef, box.saliency = -1, max(site.change, site.contrast)
    return changed

"""Carries the tracks and the background over to a canvas of another size."""

import numpy as np

from cactus_edge.state import BORDER, IDLE, UNSETTLED, State

ACROSS = ("x", "width", "grid_x", "cell_x", "pace_x", "course_x", "seen_x", "start_x")
DOWN = ("y", "height", "grid_y", "cell_y", "pace_y", "course_y", "seen_y", "start_y")


def hand_over(old: State, new: State) -> None:
    """A SEF's grids scale with its box, so only its lengths change. A view of another shape keeps only its ids used."""
    before, facts = old.scene.facts, new.scene.facts
    for name in ("last_id", "unserved", "moving", "relit"):
        facts[name] = before[name]
    for target, source in zip(new.sefs, old.sefs, strict=True):
        target[...] = source
    rows = new.sefs.rows
    for names, side in ((ACROSS, "width"), (DOWN, "height")):
        for name in names:
            rows[name] = -(-rows[name] * facts[side] // before[side])
    rows["still"] = 0
    if (
        abs(facts["width"] * before["height"] - facts["height"] * before["width"]) * 20
        > facts["width"] * before["height"]
    ):
        rows["status"] = rows["status"] if facts["most_ids"] else IDLE
        return
    nearest = np.ix_(
        *(
            ((np.arange(cells) - BORDER) * before[side] // facts[side] + BORDER).clip(0, limit - 1)
            for cells, limit, side in zip(
                new.scene.noise.shape, old.scene.noise.shape, ("height", "width"), strict=True
            )
        )
    )
    for name in ("background", "noise", "moved_from"):
        getattr(new.scene, name)[...] = getattr(old.scene, name)[..., *nearest]
    facts["frames"], facts["settled"] = 1, min(before["settled"], UNSETTLED)

"""Scores as text for a terminal."""

from collections.abc import Sequence
from typing import Any

HEADINGS = {
    "NMOTDA": "NMOTDA",
    "oriented_NMOTDA": "oriented",
    "MOTA": "MOTA",
    "IDF1": "IDF1",
    "HOTA": "HOTA",
    "recall": "recall",
    "precision": "precision",
    "true_boxes": "true",
    "false_positives": "false",
    "misses": "missed",
    "id_switches": "switches",
}


def format_scores(scores: dict[str, Any]) -> str:
    """Lay out the result of `score_clips`: a row for each clip, then a row for each class."""
    clips = [(clip["name"], clip) for clip in scores["clips"]]
    several = len(clips) > 1
    parts = [_table("clip", [*clips, ("all (WNMOTDA)", scores)] if several else clips)]
    if scores["classes"]:
        parts.append(_table("class (WNMOTDA)" if several else "class", list(scores["classes"].items())))
    if scores["MOTA"] is None:
        parts.append("MOTA, IDF1 and HOTA need an id on every box, in both the labels and the tracks.")
    return "\n\n".join(parts)


def _table(title: str, rows: Sequence[tuple[str, dict[str, Any]]]) -> str:
    keys = [key for key in HEADINGS if any(row.get(key) is not None for _, row in rows)]
    lines = [[title, *(HEADINGS[key] for key in keys)]]
    lines += [[name, *(_cell(row[key]) for key in keys)] for name, row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)


def _cell(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if isinstance(value, float) else str(value)

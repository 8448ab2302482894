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
    return "\n\n".join(parts + _notes(scores))


def format_comparison(bundles: Sequence[dict[str, Any]]) -> str:
    """A column for each bundle's scores, named by its "bundle"; for two, also the second less the first."""
    first = bundles[0]
    keys = [key for key in HEADINGS if any(each[key] is not None for each in bundles)]
    classes = dict.fromkeys(name for each in bundles for name in each["classes"])
    clips = first["clips"] if len(first["clips"]) > 1 else []
    sections = {
        "all clips" if clips else first["clips"][0]["name"]: [
            (HEADINGS[key], [each[key] for each in bundles]) for key in keys
        ],
        "NMOTDA by class": [
            (name, [each["classes"].get(name, {}).get("NMOTDA") for each in bundles]) for name in classes
        ],
        "NMOTDA by clip": [
            (clip["name"], [each["clips"][at]["NMOTDA"] for each in bundles]) for at, clip in enumerate(clips)
        ],
    }
    headings = [each["bundle"] for each in bundles] + ["change"] * (len(bundles) == 2)
    lines = []
    for title, rows in (section for section in sections.items() if section[1]):
        lines += [[""] * (len(headings) + 1), [title, *headings]]
        lines += [[name, *map(_cell, values), *_change(values)] for name, values in rows]
    return "\n\n".join([_aligned(lines[1:]), *_notes(first)])


def _notes(scores: dict[str, Any]) -> list[str]:
    notes = [
        f"{clip['name']} is partly labelled. Labelled frames scored: {clip['labelled_frames']}."
        for clip in scores["clips"]
        if clip.get("labelled_frames") is not None
    ]
    if scores["MOTA"] is None:
        notes.append("MOTA, IDF1 and HOTA need an id on every box, in both the labels and the tracks.")
    return ["\n".join(notes)] if notes else []


def _table(title: str, rows: Sequence[tuple[str, dict[str, Any]]]) -> str:
    keys = [key for key in HEADINGS if any(row.get(key) is not None for _, row in rows)]
    heading = [title, *(HEADINGS[key] for key in keys)]
    return _aligned([heading, *([name, *(_cell(row[key]) for key in keys)] for name, row in rows)])


def _aligned(lines: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    rows = ("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)
    return "\n".join(map(str.rstrip, rows))


def _change(values: Sequence[float | None]) -> list[str]:
    if len(values) != 2:
        return []
    before, after = values
    return ["-" if before is None or after is None else _cell(after - before, "+")]


def _cell(value: float | None, sign: str = "") -> str:
    if value is None:
        return "-"
    return f"{value:{sign}.3f}" if isinstance(value, float) else f"{value:{sign}}"

"""summary.csv: one row for each video."""

from collections.abc import Collection
from pathlib import Path

from cactus_edge.batch.ledger import Entry
from cactus_edge.files import atomic
from cactus_edge.media.track_files import CSV

FIGURES = ("frames", "seconds", "objects", "most_at_once", "first_seen", "last_seen")


def write_summary(path: Path, entries: Collection[Entry]) -> None:
    """A video with no result has blank figures, which tells it from one in which nothing was seen."""
    counted = list(dict.fromkeys(column for entry in entries for column in entry.result.counts))
    rows = [["video", "name", "status", *FIGURES, *counted, "notes"]]
    for entry in sorted(entries, key=lambda entry: entry.video):
        result = entry.result
        figures = [getattr(result, name) for name in FIGURES] + [result.counts.get(column) for column in counted]
        cells = [str(round(figure, 3)) if result.has_files and figure is not None else "" for figure in figures]
        notes = "; ".join(filter(None, [result.error, *result.warnings]))
        rows.append([entry.video, entry.name, result.status, *cells, notes])
    with atomic(path) as temporary:
        text = "".join(",".join(map(CSV.quote, row)) + "\n" for row in rows)
        temporary.write_bytes(text.encode(errors="backslashreplace"))

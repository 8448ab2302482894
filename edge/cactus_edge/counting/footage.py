"""Counting in a file, for `cactus track`."""

import collections
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cactus_edge.config import Config
from cactus_edge.counting.counter import Counter, Watched
from cactus_edge.counting.events import Event, encode
from cactus_edge.counting.snapshots import SnapshotFolder, to_jpeg
from cactus_edge.files import atomic
from cactus_edge.media.frames import Frame, Image
from cactus_edge.progress import say
from cactus_edge.tracks import Tracks


@contextmanager
def count_footage(
    config: Config, camera: str, tracker: Watched, output: Path | None
) -> Iterator[Callable[[Frame, Tracks], Tracks]]:
    """Yield `Counter.observe`. The events appear in `output`, and the totals on stderr, when the block succeeds."""
    layout = config.layout(camera)
    totals: collections.Counter[tuple[str | None, ...]] = collections.Counter()
    with ExitStack() as stack:
        stream = stack.enter_context(stack.enter_context(atomic(output)).open("wb")) if output else None
        keep = _keeper(output, config.snapshots.quota_mb) if output and config.keeps_snapshots else None

        def emit(event: Event) -> None:
            totals[event.type, event.line or event.zone, event.direction] += 1
            if stream:
                stream.write(encode(event) + b"\n")

        counter = Counter(camera, layout, tracker, emit, keep=keep)
        yield counter.observe
        counter.finish("stopped")
    for line in layout.lines:
        counts = (f"{totals['crossing', line.name, direction]} {direction}" for direction in line.direction_names)
        say(f"Crossings of {line.name}: {', '.join(counts)}.")
    for zone in layout.zones:
        say(f"Visits to {zone.name}: {totals['enter', zone.name, None]}.")


def _keeper(output: Path, quota_mb: float) -> Callable[[str, int, Image], str | None]:
    folder = SnapshotFolder(output.with_name(f"{output.stem}-snapshots"), quota_mb)
    return lambda camera, track, picture: folder.save(track, to_jpeg(picture))

"""The loop from a source, through a tracker, to track files and an annotated video."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Protocol

from cactus_edge.interrupts import deferred_interrupt
from cactus_edge.media.annotate import annotate
from cactus_edge.media.background import read_ahead, write_behind
from cactus_edge.media.frames import EndedEarly, Frame, Image, Source
from cactus_edge.media.track_files import CSV, TrackWriter, open_track_file, track_format
from cactus_edge.media.video import VideoWriter, video_codec
from cactus_edge.progress import progress, say
from cactus_edge.tracks import Tracks


class FrameTracker(Protocol):
    @property
    def labels(self) -> Sequence[str]: ...

    def update(self, image: Image, /, *, timestamp: float) -> Tracks: ...


@dataclass(frozen=True)
class Summary:
    frames: int
    objects: int
    seconds: float
    """Wall time."""

    def __str__(self) -> str:
        return (
            f"Tracked {counted(self.objects, 'object')} in {counted(self.frames, 'frame')}, "
            f"in {self.seconds:.1f} s ({self.frames / self.seconds:.0f} frames a second)."
        )


def check_formats(outputs: Sequence[Path], video: Path | None) -> None:
    """Refuse a name whose suffix is not of a format that can be written."""
    for output in outputs:
        track_format(output)
    if video:
        video_codec(video)


def track_source(
    source: Source,
    tracker: FrameTracker,
    outputs: Sequence[Path] = (),
    video: Path | None = None,
    csv_stream: BinaryIO | None = None,
    counting: AbstractContextManager[Callable[[Frame, Tracks], Tracks]] | None = None,
    recording: AbstractContextManager[Callable[[Frame], None]] | None = None,
    watch: Callable[[Frame, Tracks], None] | None = None,
    prepare: Callable[[Image], None] | None = None,
) -> Summary:
    """Track every frame, showing progress. Call it from the main thread.

    `counting` gives a function that sees each frame's tracks first, and returns those that are to be written.
    `recording` gives one that sees each frame once it is tracked.
    `watch` sees each frame that has been written. With it, progress and Ctrl-C are the caller's business.
    `prepare` sees each image first, in the thread that decodes.

    After Ctrl-C, or a source that breaks off, the outputs are finished with the frames so far, and then
    `KeyboardInterrupt` or `EndedEarly` is raised. Any other error leaves no output.
    """
    start = time.perf_counter()
    count, last, ids = 0, 0, set()
    stop: BaseException | None = None
    with ExitStack() as stack:
        interrupted = (lambda: False) if watch else stack.enter_context(deferred_interrupt())
        observe = stack.enter_context(counting) if counting else lambda frame, tracks: tracks
        keep = stack.enter_context(recording) if recording else None
        writers = [stack.enter_context(open_track_file(path, tracker.labels)) for path in outputs]
        if csv_stream:
            writers.append(TrackWriter(csv_stream, CSV, tracker.labels))
        draw = stack.enter_context(_annotated_video(video, source, tracker.labels)) if video else None
        frames = stack.enter_context(read_ahead(source, prepare))
        if not watch and not (csv_stream and csv_stream.isatty()):  # rows on the terminal would tear the bar
            frames = stack.enter_context(progress(frames, "Tracking", source.count))
        try:
            for frame in frames:
                tracks = observe(frame, tracker.update(frame.image, timestamp=frame.seconds))
                for writer in writers:
                    writer.write(frame.number, frame.seconds, tracks)
                if keep:
                    keep(frame)
                if draw:
                    draw(frame, tracks)
                if watch:
                    watch(frame, tracks)
                count, last = count + 1, frame.number
                ids.update(tracks.tracker_id.tolist())
                if interrupted():
                    stop = KeyboardInterrupt()
                    break
        except EndedEarly as error:
            if not count:
                raise
            stop = EndedEarly(f"{error}; the output stops at frame {last}")
    if isinstance(stop, KeyboardInterrupt):
        say(f"The output stops at frame {last}.")
    if stop:
        raise stop
    return Summary(count, len(ids), time.perf_counter() - start)


@contextmanager
def _annotated_video(path: Path, source: Source, labels: Sequence[str]) -> Iterator[Callable[[Frame, Tracks], None]]:
    with (
        VideoWriter(path, source.fps, source.size) as video,
        write_behind(lambda frame, tracks: video.write(annotate(frame.image, tracks, labels))) as draw,
    ):
        yield draw


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"

"""Decoding and encoding beside the tracker. OpenCV releases the GIL, and a thread with no work sleeps."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from cactus_edge.media.frames import Frame, Image, Source

QUEUE_PIXELS = 2_000_000  # 6 MB: a few small frames to even out key frames, but only one of 1080p or more
LONGEST_QUEUE = 4


@contextmanager
def read_ahead(source: Source, prepare: Callable[[Image], None] | None = None) -> Iterator[Iterator[Frame]]:
    """The source's frames, and any error of its in its turn, decoded and shown to `prepare` in another thread."""
    frames = iter(source)
    width, height = source.size
    depth = min(max(1, QUEUE_PIXELS // (width * height)), LONGEST_QUEUE)

    def decode() -> Frame | None:
        if (frame := next(frames, None)) and prepare:
            prepare(frame.image)
        return frame

    with ThreadPoolExecutor(1, "decode") as decoder:

        def request() -> Future[Frame | None]:
            return decoder.submit(decode)

        def in_order() -> Iterator[Frame]:
            pending = deque(request() for _ in range(depth))
            while frame := pending.popleft().result():
                pending.append(request())
                yield frame

        yield in_order()


@contextmanager
def write_behind(write: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """`write`, in another thread. Each call waits for the one before, and raises its error."""
    pending: list[Future[None]] = []

    with ThreadPoolExecutor(1, "encode") as encoder:

        def wait() -> None:
            if pending:
                pending.pop().result()

        def submit(*arguments: object) -> None:
            wait()
            pending.append(encoder.submit(write, *arguments))

        yield submit
        wait()

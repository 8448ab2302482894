"""The thread that writes the event log. An event is published only once it is there, or once the disk has failed."""

import collections
import contextlib
import logging
import math
import sqlite3
import threading
from collections.abc import Callable
from pathlib import Path

from cactus_edge.config import Log
from cactus_edge.counting.events import Event, encode
from cactus_edge.daemon.machine import boot_id, clock_offset
from cactus_edge.eventlog.schema import connect_to_read, is_damage, version_of
from cactus_edge.eventlog.writer import LogWriter, Spans, Watch, set_aside
from cactus_edge.uptime import uptime

log = logging.getLogger(__name__)

MOST_HELD = 50_000
"""Events that wait in memory for a full disk."""
# In seconds.
IDLE_INTERVAL = 60.0
"""Between two writes that only say that the lines are still watched."""
RETRY_INTERVAL = 2.0
AGEING_INTERVAL = 3600.0
REPLACING_INTERVAL = 3600.0
"""A disk that damages every new log must not be filled with them."""
CLOCK_SETTLES = 600.0
"""After a boot. Until then the clock may be far out, and nothing is deleted for its age."""


class Journal(threading.Thread):
    def __init__(self, path: Path, settings: Log, run: str, publish: Callable[[list[Event]], None]) -> None:
        super().__init__(name="log", daemon=True)
        with contextlib.suppress(sqlite3.Error), contextlib.closing(connect_to_read(path)) as database:
            version_of(database, path)  # a later release's log stops the start; damage is dealt with in the thread
        self.settings, self.delivering = settings, False
        """`delivering` is whether there is a broker, for which events are to wait."""
        self.fault: str | None = None
        self.set_aside: Path | None = None
        self.lost = 0
        self._path, self._run, self._publish = path, run, publish
        self._writer: LogWriter | None = None
        self._checked = False
        self._incoming: collections.deque[Event] = collections.deque(maxlen=MOST_HELD)
        self._held: list[Event] = []
        self._unlogged: collections.deque[Event] = collections.deque(maxlen=MOST_HELD)
        """Held events that the broker has not had."""
        self._spans: dict[tuple[Watch, float], float] = {}
        self._lost_until = self._aged = self._replaced = -math.inf
        self._wake, self._stop_asked, self._lock = threading.Event(), threading.Event(), threading.Lock()

    def add(self, event: Event) -> None:
        if len(self._incoming) == MOST_HELD:
            self._lose(1)
        self._incoming.append(event)
        self._wake.set()

    def watched(self, watch: Watch, start: float, end: float) -> None:
        """Every crossing between these uptimes has been added."""
        self._spans[watch, start] = end

    def undelivered(self, most: int) -> tuple[list[bytes], Callable[[], None]]:
        """The oldest events that the broker has not confirmed, and what to call when it has."""
        with self._lock:
            writer, rows = self._writer, []
            if writer and writer.delivered is not None and writer.delivered < writer.last_serial:
                with contextlib.suppress(sqlite3.Error):  # the next write meets the same fault, and reports it
                    rows = writer.after(writer.delivered, most)
                    writer.delivered = writer.delivered if rows else writer.last_serial
            if rows:
                return [body for _, body in rows], lambda: setattr(writer, "delivered", rows[-1][0])
            events = [self._unlogged.popleft() for _ in range(min(most, len(self._unlogged)))]
            return [encode(event) for event in events], lambda: None  # they are sent again once they are logged

    def finish(self) -> None:
        """Write what is left. The thread ends, but the log stays open for the broker's last events."""
        self._stop_asked.set()
        self._wake.set()

    def close(self) -> None:
        """Record what the broker has confirmed since."""
        if not self.is_alive():
            self._flush()
            with self._lock:
                self._drop_writer()

    def run(self) -> None:
        while not self._stop_asked.is_set():
            self._wake.clear()
            self._flush()
            stopping = self._stop_asked.wait(RETRY_INTERVAL if self.fault else self.settings.flush_seconds)
            if not stopping and not self.fault:
                self._wake.wait(IDLE_INTERVAL)
        self._flush()

    def _flush(self) -> None:
        spans = self._spans.copy()  # before the events, so that no span is ahead of its crossings
        fresh = [self._incoming.popleft() for _ in range(len(self._incoming))]
        self._held += fresh
        with self._lock:
            try:
                self._write_or_begin_anew(spans)
            except (sqlite3.Error, OSError) as error:
                self._drop_writer()
                self.fault = f"cannot write the event log to the disk: {error}"
                log.warning("%s; events wait in memory", self.fault)
                self._unlogged.extend(fresh if self._held else ())
            else:
                self.fault = None
                newest = {watch.camera: (watch, start) for watch, start in spans}
                for key in spans.keys() - newest.values():
                    if self._spans[key] == spans[key]:
                        del self._spans[key]
        if len(self._held) > MOST_HELD:
            self._lose(len(self._held) - MOST_HELD)
            del self._held[:-MOST_HELD]
        self._publish(fresh)

    def _write(self, spans: Spans) -> None:
        if self._writer is None:
            self._writer, self._checked = LogWriter(self._path, boot_id(), check=not self._checked), True
        writer = self._writer
        if not self.delivering or writer.delivered is None:
            writer.delivered = writer.last_serial if self.delivering else None
        spans = {(watch, max(start, self._lost_until)): end for (watch, start), end in spans.items()}
        writer.append(self._held, spans, clock_offset(), self._run)
        self._held.clear()
        self._unlogged.clear()
        if (now := uptime()) > max(self._aged + AGEING_INTERVAL, CLOCK_SETTLES):
            self._aged = now
            writer.prune_older(now + clock_offset() - self.settings.keep_days * 86400)
        writer.prune_to(self.settings.quota_mb * 1e6)

    def _write_or_begin_anew(self, spans: Spans) -> None:
        if self._writer and not self._path.exists():  # or the writes would go on into a deleted file
            self._drop_writer()
            self._lose(0)
        try:
            self._write(spans)
        except sqlite3.Error as error:
            if not is_damage(error) or uptime() < self._replaced + REPLACING_INTERVAL:
                raise
            self._drop_writer()
            self.set_aside, self._replaced = set_aside(self._path), uptime()
            log.warning("the event log is damaged (%s); it is kept as %s, and a new one begins", error, self.set_aside)
            self._lose(0)
            self._write(spans)

    def _drop_writer(self) -> None:
        if self._writer:
            self._writer.close()
            self._writer = None

    def _lose(self, count: int) -> None:
        """Crossings may be gone, so the time until now can no longer be called observed."""
        self.lost += count
        self._lost_until = uptime()

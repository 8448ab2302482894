"""Warnings that say which camera they are about, and that do not flood an SD card when a fault lasts for months."""

import logging
import threading
import time

REPEAT_INTERVAL = 600.0
"""Seconds before the same words are printed again."""
MOST_IN_INTERVAL = 100


class QuietWarnings(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._printed: dict[str, float] = {}
        self._lock = threading.Lock()

    def filter(self, record: logging.LogRecord) -> bool:
        text, now = record.getMessage(), time.monotonic()
        if record.thread != threading.main_thread().ident:
            text = f"{record.threadName}: {text}"
        with self._lock:
            self._printed = {words: when for words, when in self._printed.items() if now - when < REPEAT_INTERVAL}
            if text in self._printed or len(self._printed) >= MOST_IN_INTERVAL:
                return False
            self._printed[text] = now
        record.msg, record.args = text, None
        return True

"""For commands that open one video several times, and would repeat what is wrong with it."""

import logging


def warn_once() -> None:
    """It lasts as long as the handler that `cactus` adds for one command."""
    said: set[str] = set()

    def is_new(record: logging.LogRecord) -> bool:
        known = record.getMessage() in said
        said.add(record.getMessage())
        return not known

    for handler in logging.getLogger("cactus_edge").handlers[-1:]:
        handler.addFilter(is_new)

"""MOTChallenge's seqinfo.ini, which describes a folder of images."""

import configparser
from contextlib import suppress
from pathlib import Path

from cactus_edge.errors import CactusError

LONGEST_INFO = 4 << 10
"""Bytes. configparser's time grows as the square of a line's length."""
LEAST, MOST = 0.01, 10**7


class SequenceInfo:
    """From a file's content, of which a byte more than LONGEST_INFO is enough. Any key may be missing."""

    def __init__(self, path: Path = Path(), content: bytes = b"") -> None:
        if len(content) > LONGEST_INFO:
            raise CactusError(f"{path}: holds more than {LONGEST_INFO >> 10} kB, which is the limit")
        self._path = path
        self._parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
        try:
            self._lines = content.decode("utf-8-sig").splitlines()
            self._parser.read_file(self._lines)
        except UnicodeDecodeError as error:
            raise CactusError(f"{path}: not UTF-8 text; save it as UTF-8") from error
        except configparser.Error as error:
            line = getattr(error, "lineno", None) or getattr(error, "errors", [(1,)])[0][0]
            raise CactusError(f"{path}, line {line}: expected [Sequence], then each key=value once") from error

    def text(self, key: str) -> str:
        return self._parser.get("Sequence", key, fallback="").strip("\"'")

    def number(self, key: str) -> float | None:
        if not (text := self.text(key)):
            return None
        with suppress(ValueError):
            if LEAST <= (value := float(text.replace(",", "."))) <= MOST:
                return value
        raise CactusError(f"{self.place(key)}: {key} is {text[:40]!r}, but must be from {LEAST} to {MOST}")

    def place(self, key: str) -> str:
        lines = (number for number, line in enumerate(self._lines, 1) if line.lstrip().lower().startswith(key.lower()))
        return f"{self._path}, line {next(lines, 1)}"

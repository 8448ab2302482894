"""Walks CVAT's XML, a block at a time, and gives its shapes as rows of text with their lines."""

from collections.abc import Iterator
from itertools import chain
from xml.parsers import expat

from cactus_edge.errors import CactusError
from cactus_training.entries import Entry
from cactus_training.labels import NO_ID
from cactus_training.tables import MOST_ROWS, as_number, at_line

CORNERS = ("xtl", "ytl", "xbr", "ybr")
COLUMNS = ("frame", "id", "label", *CORNERS, "rotation", "outside", "ignored")
NOT_READ = {"polyline", "points", "ellipse", "cuboid", "mask", "skeleton"}
MOST_TAGS = 4 * MOST_ROWS
DEEPEST = 20
MEGABYTE = 1 << 20


class Walk:
    """Iterate once, for rows of COLUMNS. The other attributes fill as it goes."""

    def __init__(self, file: Entry) -> None:
        self.lines: list[int] = []
        """Of each row."""
        self.meta: dict[str, list[tuple[str, int]]] = {}
        """Each text under <meta> with its line, by the names of its parent and itself: "task/size"."""
        self.images: list[tuple[dict[str, str], int]] = []
        """Each <image>'s attributes and line."""
        self.tasks: set[str] = set()
        self.left_out = 0
        """Shapes that are not read."""
        self._file, self._parser = file, expat.ParserCreate()
        self._open: list[tuple[str, dict[str, str]]] = []
        self._rows: list[list[str]] = []
        self._row: list[str] | None = None
        self._text: list[str] = []
        self._kept = 0
        """Characters of text so far, but for the boxes' own short attributes."""

    def __iter__(self) -> Iterator[list[str]]:
        parser, parsed = self._parser, 0
        if sum(block.count(b"<") for block in self._file.blocks()) > MOST_TAGS:
            raise CactusError(f"{self._file.path}: has more than {MOST_TAGS} tags, which is the limit")
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.buffer_text = True
        parser.StartDoctypeDeclHandler = lambda *_: self._fail("a DOCTYPE is not allowed, since its entities can grow")
        for block in chain(self._file.blocks(), [b""]):
            if parsed - parser.CurrentByteIndex > 2 * MEGABYTE:
                self._fail("a tag is longer than 2 MB, which is the limit")
            try:
                parser.Parse(block, not block)
            except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
                self._fail(f"not whole XML: {str(error)[:80].split(':')[0]}")
            parsed += len(block)
            yield from self._rows
            self._rows.clear()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        depth, line = len(self._open), self._parser.CurrentLineNumber
        self._open.append((tag, attributes))
        if depth == 0 and tag != "annotations":
            self._fail(f"not CVAT's XML, which starts with <annotations>, not <{tag[:40]}>")
        if depth > DEEPEST:
            self._fail(f"tags are nested more than {DEEPEST} deep")
        if depth == 0:
            return
        section, outer = self._open[1]
        if section == "meta" or (tag == "attribute" and attributes.get("name", "").lower() in ("ignore", "ignored")):
            self._text.clear()
            self._parser.CharacterDataHandler = self._keep_text
        elif depth == 1 and tag in ("track", "image"):
            self.tasks.add(attributes.get("task_id", ""))
            if tag == "image":
                self.images.append((attributes, line))
        elif depth == 2 and tag in ("box", "polygon") and section in ("track", "image"):
            if section == "track":
                who = [attributes.get("frame", ""), outer.get("id", ""), outer.get("label", "")]
            else:
                who = [str(len(self.images) - 1), str(NO_ID), attributes.get("label", "")]
            corners = [attributes.get(name, "") for name in CORNERS] if tag == "box" else self._bounds(attributes)
            self._row = [*who, *corners, attributes.get("rotation", "0"), attributes.get("outside", ""), ""]
            self.lines.append(line)
        elif depth == 2 and tag in NOT_READ:
            self.left_out += 1

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._parser.CharacterDataHandler:
            self._parser.CharacterDataHandler = None
            text = "".join(self._text).strip()
            if self._row:
                self._row[-1] = text
            elif text:
                self.meta.setdefault(f"{self._open[-1][0]}/{tag}", []).append((text, self._parser.CurrentLineNumber))
        if self._row and len(self._open) == 2:
            self._rows.append(self._row)
            self._row = None

    def _keep_text(self, text: str) -> None:
        self._text.append(text)
        self._kept += 0 if self._row and len(self._text) == 1 else len(text)
        if self._kept > MEGABYTE:
            self._fail("more than 1 MB of text describes the task, which is the limit")

    def _bounds(self, polygon: dict[str, str]) -> list[str]:
        values = [as_number(text) for point in polygon.get("points", "").split(";") for text in point.split(",")]
        if len(values) % 2 or not all(abs(value) >= 0 for value in values):
            self._fail("a polygon's points must be x,y;x,y and so on")
        return [str(bound(values[axis::2])) for bound in (min, max) for axis in (0, 1)]

    def _fail(self, cause: str) -> None:
        raise CactusError(f"{at_line(self._file.path, self._parser.CurrentLineNumber)}: {cause}")

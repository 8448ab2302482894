"""The pictures in a harvest's folders, and the classes that their places give them."""

import hashlib
import logging
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from cactus_edge.errors import CactusError
from cactus_edge.media.image_folder import SUFFIXES

UNSORTED, CLUTTER = "unsorted", "clutter"
GROUP = re.compile(r"group-(\d+)\b.*", re.IGNORECASE)
"""Also what file managers make of it, such as "group-01 (copy)"."""
KEY_DIGITS = 12


class Sorting(NamedTuple):
    classes: dict[str, str]
    """By key, for the sorted pictures: a class, or CLUTTER."""
    unsorted: dict[str, list[Path]]
    """By key: each copy of the other pictures."""


def key_of(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:KEY_DIGITS]


def read_sorting(folder: Path, keys: Collection[str]) -> Sorting:
    """A picture is known by its bytes, whatever it has been renamed; or by its name, if a viewer has saved it again."""
    sorting, strangers = Sorting({}, {}), []
    spellings = {CLUTTER: CLUTTER}
    places: dict[str, Path] = {}
    for path in _pictures(folder):
        names = key_of(path.read_bytes()), *re.findall(f"[0-9a-f]{{{KEY_DIGITS}}}", path.stem.lower())[::-1]
        key, name = next((key for key in names if key in keys), None), _class_of(path.relative_to(folder))
        if key is None:
            strangers += [path] * (name is not None)
        elif name is None:
            sorting.unsorted.setdefault(key, []).append(path)
        else:
            name = spellings.setdefault(name.casefold(), name)
            if sorting.classes.setdefault(key, name) != name:
                raise CactusError(f"{places[key]} and {path} are one track in two classes; delete one of them")
            places[key] = path
    if strangers:
        logging.getLogger("cactus_edge").warning(
            "passing over pictures that this harvest did not make, such as %s (%d in all)", strangers[0], len(strangers)
        )
    return Sorting(sorting.classes, {key: at for key, at in sorting.unsorted.items() if key not in sorting.classes})


def _pictures(folder: Path) -> list[Path]:
    """At any depth, without what is hidden."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _class_of(path: Path) -> str | None:
    """The outermost folder that the user has named."""
    names = (unicodedata.normalize("NFC", " ".join(part.split())) for part in path.parent.parts)
    return next((name for name in names if name and name.casefold() != UNSORTED and not GROUP.fullmatch(name)), None)

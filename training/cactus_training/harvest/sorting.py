"""The pictures in a harvest's folders, and the classes that their places give them."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from cactus_edge.errors import CactusError
from cactus_edge.media.image_folder import SUFFIXES
from cactus_edge.progress import say
from cactus_training.box_files import merge_names

UNSORTED, CLUTTER = "unsorted", "clutter"
GROUP = re.compile(r"group-(\d+)\b.*", re.IGNORECASE)
"""Also what file managers make of it, such as "group-01 (copy)"."""
KEY_DIGITS = 12


class Sorting(NamedTuple):
    classes: dict[str, str]
    """By key, for the sorted pictures: a class, or CLUTTER."""
    unsorted: dict[str, list[Path]]
    """By key: each copy of the other pictures."""
    strangers: list[Path]
    """Pictures in the classes' folders that are not the harvest's."""

    def tell(self) -> None:
        if self.strangers:
            message = "passing over pictures that this harvest did not make, such as %s (%d in all)"
            logging.getLogger("cactus_edge").warning(message, self.strangers[0], len(self.strangers))
        counts = [*sorted(Counter(self.classes.values()).items()), (UNSORTED, len(self.unsorted))]
        say(f"Pictures: {', '.join(f'{count} {name}' for name, count in counts)}.")


def key_of(picture: bytes) -> str:
    return hashlib.sha256(picture).hexdigest()[:KEY_DIGITS]


def read_sorting(folder: Path, keys: Collection[str]) -> Sorting:
    """A picture is known by its bytes, whatever it has been renamed; or by its name, if a viewer has saved it again."""
    sorting, spellings = Sorting({}, {}, []), {CLUTTER: CLUTTER}
    places: dict[str, Path] = {}
    for path in _pictures(folder):
        names = key_of(path.read_bytes()), *re.findall(f"[0-9a-f]{{{KEY_DIGITS}}}", path.stem.lower())[::-1]
        key, name = next((key for key in names if key in keys), None), _class_of(path, folder)
        if key is None:
            sorting.strangers.extend([path] if name else [])
        elif name is None:
            sorting.unsorted.setdefault(key, []).append(path)
        else:
            name = spellings.setdefault(name.casefold(), name)
            if sorting.classes.setdefault(key, name) != name:
                raise CactusError(f"{places[key]} and {path} are one track in two classes; delete one of them")
            places[key] = path
    return sorting._replace(unsorted={key: at for key, at in sorting.unsorted.items() if key not in sorting.classes})


def _pictures(folder: Path) -> list[Path]:
    """At any depth, without what is hidden."""
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def _class_of(path: Path, folder: Path) -> str | None:
    """The outermost folder that the user has named."""
    for part in path.relative_to(folder).parent.parts:
        if part.casefold() != UNSORTED and not GROUP.fullmatch(part):
            return merge_names([part], lambda _: str(path.parent))[0][0]
    return None

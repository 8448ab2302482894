"""The float weights that training saves: nothing folded, nothing rounded."""

import zipfile
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from cactus_edge.errors import CactusError
from cactus_edge.manifest import Sizing, check_version
from cactus_edge.parameters import Parameters

FORMAT_VERSION = 1
SUFFIX = ".weights.npz"
LARGEST_FILE = 1 << 30


class Layer(msgspec.Struct):
    weight: np.ndarray
    """(input, unit)."""
    bias: np.ndarray
    activation: Literal["relu", "logistic", "square", "linear"]
    ceiling: np.ndarray
    """(unit,): the largest activation that the integer form must hold."""
    taps: list[list[int]] = []
    """For a layer that slides over a grid: the places of the grid that it reads at each stop."""


class Net(msgspec.Struct):
    """Layers, of which the first sees `(input - mean) / spread`. The input counts from 0 to 255."""

    mean: np.ndarray
    spread: np.ndarray
    layers: list[Layer]


class Weights(msgspec.Struct):
    labels: tuple[str, ...]
    parameters: Parameters
    sizing: Sizing
    whitening: np.ndarray
    """(3, 3), from levels to units of the training images' rms. For the paper preset larger, and of any scale."""
    filters: np.ndarray
    """(filter, row, column): the CRBM's, of unit norm."""
    gain: float
    """Levels of a feature map per unit of a filter's response."""
    scnn: Net
    """Class scores in nats, clutter last; then offsets in boxes, and log2 of the sizes' ratios and of the errors."""
    trait_slfns: list[Net]
    shape_slfn: Net
    origin: dict[str, str | int]
    """How it was trained."""
    format_version: int = FORMAT_VERSION


def save_weights(weights: Weights, path: Path) -> None:
    """An npz with no pickle: a JSON document in which each array is the name of a member. Same weights, same bytes."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> str:
        arrays[name := f"array{len(arrays)}"] = array.astype(np.float32)
        return name

    document = np.frombuffer(msgspec.json.encode(weights, enc_hook=set_aside), np.uint8)
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in {"document": document, **arrays}.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array)


def load_weights(path: Path) -> Weights:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_FILE:
                raise CactusError(f"{path}: unpacks to more than {LARGEST_FILE >> 20} MB")

            def fetch(_: Any, name: str) -> np.ndarray:
                return np.lib.format.read_array(archive.open(f"{name}.npy"))

            document = fetch(None, "document").tobytes()
            check_version(document, FORMAT_VERSION, path)
            return msgspec.json.decode(document, type=Weights, dec_hook=fetch)
    except OSError as error:
        raise CactusError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, KeyError, ValueError, EOFError, MemoryError, msgspec.DecodeError) as error:
        raise CactusError(f"{path}: is damaged, or is not the {SUFFIX} file that training saves ({error})") from error

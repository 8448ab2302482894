"""The float weights that training saves: nothing folded, nothing rounded."""

import zipfile
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from cactus_edge.bundle import check_sizes
from cactus_edge.errors import CactusError
from cactus_edge.manifest import FilterCount, FilterSide, Labels, Sizing, check_version
from cactus_edge.parameters import Parameters
from cactus_edge.state import SLFNS
from cactus_edge.zips import LARGEST_DOCUMENT, Unsound, Zip, reading

FORMAT_VERSION = 1
SUFFIX = ".weights.npz"
LARGEST_FILE = 1 << 30
MOST_ARRAYS = 1000
LARGEST_VALUE = 1e12
"""The product of three stays finite in float32."""

Stop = Annotated[list[Annotated[int, Meta(ge=0, le=1024)]], Meta(min_length=1)]


class Layer(msgspec.Struct):
    weight: np.ndarray
    """(input, unit)."""
    bias: np.ndarray
    activation: Literal["relu", "logistic", "square", "linear"]
    ceiling: np.ndarray
    """(unit,): the largest activation that the integer form must hold."""
    taps: list[Stop] = []
    """For a layer that slides over a grid: the places of the grid that it reads at each stop."""


class Net(msgspec.Struct):
    """Layers, of which the first sees `(input - mean) / spread`. The input counts from 0 to 255."""

    mean: np.ndarray
    spread: np.ndarray
    layers: Annotated[list[Layer], Meta(max_length=16)]


class Weights(msgspec.Struct):
    labels: Labels
    parameters: Parameters
    sizing: Sizing
    whitening: np.ndarray
    """(3, 3), from levels to units of the training images' rms. For the paper preset larger, and of any scale."""
    filters: np.ndarray
    """(filter, row, column): the CRBM's, of unit norm."""
    gain: Annotated[float, Meta(gt=0, le=1e6)]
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
    with reading(path, f"{SUFFIX} file"), closing(Zip(path, MOST_ARRAYS)) as archive:
        if sum(archive.sizes.values()) > LARGEST_FILE:
            raise CactusError(f"{path}: unpacks to more than {LARGEST_FILE >> 20} MB, the limit for weights")
        unused = set(archive.sizes)

        def fetch(_: Any, name: Any) -> np.ndarray:
            if f"{name}.npy" not in unused:
                raise Unsound(f"the array {name!r} is missing, or is used twice")
            unused.remove(f"{name}.npy")
            array = _of_type(archive.array(name, LARGEST_FILE), "<f4")
            if not array.size or not -LARGEST_VALUE < array.min() <= array.max() < LARGEST_VALUE:
                raise Unsound(f"the array {name!r} is empty, or holds a number that is not finite or is too large")
            return array

        document = _of_type(archive.array("document", LARGEST_DOCUMENT), "|u1").tobytes()
        check_version(document, FORMAT_VERSION, path)
        weights = msgspec.json.decode(document, type=Weights, dec_hook=fetch)
        _check(weights)
        return weights


def _of_type(array: np.ndarray, element: str) -> np.ndarray:
    if array.dtype != element:
        raise Unsound(f"an array is not of {np.dtype(element)}")
    return array


def _check(weights: Weights) -> None:
    """The exporter and the reference trust that the shapes fit."""
    paper, filters, whitening = weights.parameters.paper, weights.filters.shape, weights.whitening.shape
    if len(filters) != 3 or len(whitening) != 2 or filters[1] != filters[2] or whitening[0] != whitening[1]:
        raise Unsound("the filters or the whitening are not square")
    side = filters[1] if paper else filters[1] + whitening[0] - 1
    if whitening[0] % 2 == 0 or whitening[0] > side:
        raise Unsound("the whitening has no centre, or is larger than the filters")
    widths = check_sizes(
        weights.parameters,
        msgspec.convert(filters[0], FilterCount),
        msgspec.convert(side, FilterSide),
        len(weights.labels),
    )
    hidden = ["square"] if paper else ["relu"] * max(len(weights.scnn.layers) - 1, 1)
    if not _fits(weights.scnn, widths.patch, hidden, widths.scores, sliding=not paper):
        raise Unsound("the S-CNN's layers do not fit each other, the parameters or the labels")
    slfns = [*((net, widths.traits) for net in weights.trait_slfns), (weights.shape_slfn, widths.shape)]
    if len(slfns) != SLFNS or not all(
        _fits(net, width, ["logistic"], widths.verdicts // SLFNS) for net, width in slfns
    ):
        raise Unsound("the SLFNs' layers do not fit each other, the parameters or the labels")


def _fits(net: Net, inputs: int, hidden: list[str], outputs: int, sliding: bool = False) -> bool:
    """Whether each layer takes what the one before gives: a number of places, each of some units."""
    if [layer.activation for layer in net.layers] != [*hidden, "linear"] or net.spread.min() < 1 / LARGEST_VALUE:
        return False
    first = net.layers[0]
    places = max(map(max, first.taps)) + 1 if first.taps else 1
    units, rest = divmod(inputs, places)
    for layer in net.layers:
        stops = np.array(layer.taps or [list(range(places))])
        if rest or stops.max() >= places or (layer.taps and not sliding) or layer.bias.ndim != 1:
            return False
        if layer.weight.shape != (stops.shape[1] * units, len(layer.bias)) or layer.ceiling.shape != layer.bias.shape:
            return False
        places, units = len(stops), len(layer.bias)
    ends = net.layers[-1].taps == [] and len(net.layers[-2].taps) <= 1 and units == outputs
    return ends and net.mean.shape == net.spread.shape == first.weight.shape[:1]

"""The files that a training leaves: a bundle, and beside it the float weights and a report."""

from collections.abc import Sequence
from pathlib import Path

from cactus_edge.errors import CactusError
from cactus_edge.files import check_outputs
from cactus_export.weights import SUFFIX as WEIGHTS_SUFFIX

SUFFIX = ".cactus"


def weights_path(bundle: Path) -> Path:
    return bundle.with_suffix(WEIGHTS_SUFFIX)


def report_path(bundle: Path) -> Path:
    return bundle.with_suffix(".report.html")


def check_bundle_output(bundle: Path, inputs: Sequence[Path | None]) -> None:
    """The suffix keeps a slip of the hand from replacing any of the many files that a clip's folder stands for."""
    check_outputs([bundle], inputs)
    if bundle.suffix.lower() != SUFFIX:
        raise CactusError(f"cannot write {bundle}: a bundle's name must end in {SUFFIX}")

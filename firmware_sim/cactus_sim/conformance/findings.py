"""What comparing with the reference has found."""

import math
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import bdtr

from cactus_edge.state import Array

AGREEMENT = 0.99
CHANCE = 0.001
"""Fewer agreeing decisions fail only when a true rate of AGREEMENT would give so few less often than this."""
MOST_FAULTS = 20


@dataclass
class StageFindings:
    values: int = 0
    worst: float = 0
    """The largest error as a share of its bound."""
    worst_in: str = ""
    error: float = 0
    """That error, in steps of its format."""
    saturated: int = 0
    spare_bits: int = 64


@dataclass
class Findings:
    stages: dict[str, StageFindings] = field(default_factory=lambda: defaultdict(StageFindings))
    faults: list[str] = field(default_factory=list)
    decided: Counter[tuple[str, str]] = field(default_factory=Counter)
    agreed: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By network and by the class that the reference names."""
    frame: int = 0
    tie: float = 0
    """Bits. A decision also agrees if the reference puts the class that was given less than this behind its own."""

    def compare(self, stage: str, name: str, error: Array, bound: Any, place: str = "") -> None:
        """Both in steps of the number format."""
        if not error.size:
            return
        found, shares = self.stages[stage], abs(error) / (np.asarray(bound) + 1e-6)
        found.values, at = found.values + error.size, shares.argmax()  # which takes NaN for the largest
        share, steps = float(shares.flat[at]), float(abs(error.flat[at]))
        share = share if math.isfinite(share) else sys.float_info.max
        if share > found.worst:
            found.worst, found.worst_in, found.error = share, name, steps
        if share > 1:
            limit = np.broadcast_to(bound, error.shape).flat[at]
            self.fault(stage, place, f"{name} is off by {steps:.4g}, and its bound is {limit:.4g}")

    def fault(self, stage: str, place: str, what: str) -> None:
        if len(self.faults) < MOST_FAULTS:
            self.faults.append(f"{', '.join(filter(None, [f'frame {self.frame}', stage, place]))}: {what}")

    def note_range(self, stage: str, saturated: int, largest: float, bits: int) -> None:
        found = self.stages[stage]
        found.saturated += saturated
        found.spare_bits = min(found.spare_bits, bits - int(largest).bit_length())

    def note_decisions(self, network: str, labels: tuple[str, ...], mine: Array, theirs: Array) -> None:
        """`mine` are the reference's scores, in bits."""
        for scores, wanted, given in zip(mine, mine.argmax(-1).tolist(), theirs.argmax(-1).tolist(), strict=True):
            self.decided[network, labels[wanted]] += 1
            self.agreed[network, labels[wanted]] += wanted == given or bool(scores[wanted] - scores[given] < self.tie)

    def all_faults(self) -> list[str]:
        return self.faults + [
            f"{network}: only {self.agreed[network, label]} of {count} decisions for {label!r} agree"
            for (network, label), count in self.decided.items()
            if bdtr(self.agreed[network, label], count, AGREEMENT) < CHANCE
        ]

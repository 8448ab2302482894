"""One-to-one matching of the greatest total weight, over a sparse list of candidate pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

LARGEST_TABLE = 1_000_000
"""Cells. The ids of a long, busy clip form one group, too large to lay out in full."""


def match(
    rows: NDArray[np.intp], columns: NDArray[np.intp], weights: NDArray[np.float64], groups: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Which pairs are chosen. Weights are positive, and pairs in different groups share no row or column."""
    chosen = uncontested(rows, columns)
    for pairs in grouped(np.flatnonzero(~chosen), groups):
        chosen[pairs] = assign(rows[pairs], columns[pairs], weights[pairs])
    return chosen


def assign(rows: NDArray[np.intp], columns: NDArray[np.intp], weights: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which pairs of one group the Munkres assignment chooses."""
    row, column = np.searchsorted(np.unique(rows), rows), np.searchsorted(np.unique(columns), columns)
    height, width = int(row.max()) + 1, int(column.max()) + 1
    if height * width > LARGEST_TABLE:
        # Every row must be matched, so each has a spare column of its own, worth less than any pair.
        spare = np.arange(height)
        at = np.r_[row, spare].astype(np.int32), np.r_[column, width + spare].astype(np.int32)
        graph = csr_array((np.r_[weights + 1, np.ones(height)], at))
        return min_weight_full_bipartite_matching(graph, maximize=True)[1][row] == column
    table = np.zeros((height, width))
    table[row, column] = weights
    chosen = np.zeros(table.shape, np.bool_)
    chosen[linear_sum_assignment(table, maximize=True)] = True
    return chosen[row, column]


def uncontested(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> NDArray[np.bool_]:
    """The pairs that share their row and their column with no other. Most do, and need no solver."""
    return (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)


def grouped(pairs: NDArray[np.intp], groups: NDArray[np.intp]) -> list[NDArray[np.intp]]:
    """Split pair numbers by their group, lowest group first."""
    pairs = pairs[np.argsort(groups[pairs], kind="stable")]
    return np.split(pairs, np.flatnonzero(np.diff(groups[pairs])) + 1) if len(pairs) else []

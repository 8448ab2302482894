"""One-to-one matching of the greatest total weight, over a sparse list of candidate pairs."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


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
    table = np.zeros((row.max() + 1, column.max() + 1))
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

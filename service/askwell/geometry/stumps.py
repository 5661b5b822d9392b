"""All decision stumps ("column ≥ threshold") that differ on some rows, evaluated together."""

import numpy as np
from scipy import sparse

from askwell.numerics.arrays import Floats, Indices, Labels, Mask, Matrix


class Stumps:
    """The two-class decision stumps of a matrix. Per-stump arrays are shaped `(2, levels)`.

    A *level* is one distinct value of one column. The stump at `[0, level]` predicts class 1 at or
    above that value, and the one at `[1, level]` predicts class 0 there. Both stumps at level 0 are
    constant. Zeros are never stored, so sparse rows stay sparse.
    """

    def __init__(self, matrix: Matrix) -> None:
        stored = sparse.coo_array(matrix)
        rows, dimensions = matrix.shape
        has_zeros = np.flatnonzero(np.bincount(stored.col, minlength=dimensions) < rows)
        columns = np.append(stored.col, has_zeros)
        values = np.append(stored.data, np.zeros(len(has_zeros)))
        order = np.lexsort((values, columns))
        columns, values = columns[order], values[order]
        is_new = np.append(True, (columns[1:] != columns[:-1]) | (values[1:] != values[:-1]))
        levels = np.empty(len(order), np.int64)
        levels[order] = np.cumsum(is_new) - 1

        self.columns: Indices = columns[is_new]
        self.values: Floats = values[is_new]
        starts = self.columns.searchsorted(np.arange(dimensions))
        self._first_levels = starts[self.columns]
        self.is_cut: Mask = self._first_levels < np.arange(len(self.columns))
        """Whether a level has another below it in its column."""
        # A row stands at each column's base level, except where a stored value moves it.
        self._bases = starts
        self._bases[has_zeros] = levels[stored.nnz :]
        self._rows, self._row_count = stored.row, rows
        self._levels, self._left_bases = levels[: stored.nnz], self._bases[stored.col]

    def mistakes(self, rows: Indices, labels: Labels) -> Floats:
        """Each stump's errors on the labelled `rows`; infinite for duplicates of a constant one."""
        signs = np.bincount(rows, 2 * labels - 1, self._row_count)
        weights, count = signs[self._rows], len(self.values)
        at_level = np.zeros(count)
        at_level += np.bincount(self._levels, weights, count)
        at_level -= np.bincount(self._left_bases, weights, count)
        at_level[self._bases] += signs.sum()
        rising = np.count_nonzero(labels == 0) + self._cumulative(at_level) - at_level
        mistakes = np.where(self.is_cut, [rising, len(labels) - rising], np.inf)
        mistakes[:, 0] = rising[0], len(labels) - rising[0]
        return mistakes

    def votes(self, is_kept: Mask) -> Floats:
        """For each row, how many of the stumps marked in `is_kept` predict class 1."""
        rising, falling = is_kept.astype(float)
        reached = self._cumulative(rising - falling)
        moves = reached[self._levels] - reached[self._left_bases]
        moved = np.bincount(self._rows, moves, self._row_count)
        votes: Floats = falling.sum() + reached[self._bases].sum() + moved
        return votes

    def _cumulative(self, values: Floats) -> Floats:
        """Running totals within each column."""
        totals = np.cumsum(values)
        within: Floats = totals - (totals - values)[self._first_levels]
        return within

"""Transforms that are fitted on some rows of a matrix, and can then be applied to any."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from askwell.numerics.arrays import Floats, Indices, Matrix, blocks, dense, is_sparse
from askwell.numerics.compiled import compiled

_CELLS_AT_ONCE = 2**16
_ROUNDING = 1e-13


class Fill(NamedTuple):
    """Sets each gap to the mean of its column."""

    means: Floats

    @classmethod
    def fit(cls, matrix: Matrix, fit_rows: Indices) -> "Fill":
        if not is_sparse(matrix):
            return cls(_means(matrix, fit_rows, has_gaps=True)[0])
        fitted, width = matrix[fit_rows], matrix.shape[1]
        gaps = np.bincount(fitted.indices, np.isnan(fitted.data), width)
        sums = np.bincount(fitted.indices, np.nan_to_num(fitted.data), width)
        return cls(sums / np.maximum(len(fit_rows) - gaps, 1))

    def __call__(self, matrix: Matrix) -> Matrix:
        if not is_sparse(matrix):
            return np.where(np.isnan(matrix), self.means, matrix)
        result = matrix.copy()
        is_gap = np.isnan(result.data)
        result.data[is_gap] = self.means[result.indices[is_gap]]
        result.eliminate_zeros()
        return result


class Standardize(NamedTuple):
    """Centres and scales dense columns. With `has_gaps`, it puts gaps at the mean."""

    means: Floats
    divisors: Floats
    has_gaps: bool

    @classmethod
    def fit(
        cls, matrix: Floats, fit_rows: Indices, has_gaps: bool, together: bool
    ) -> "Standardize":
        """`together` gives all columns one scale, which keeps angles."""
        means, counts = _means(matrix, fit_rows, has_gaps)
        squares = np.zeros(matrix.shape[1])
        for part in _parts(matrix, fit_rows):
            part -= means
            if has_gaps:
                part[np.isnan(part)] = 0
            squares += np.einsum("ij,ij->j", part, part)
        variances = squares / counts
        if together:
            variances[:] = variances.mean()
        return cls(means, _divisors(variances, means), has_gaps)

    def __call__(self, matrix: Floats) -> Floats:
        scaled = matrix - self.means
        scaled /= self.divisors
        if self.has_gaps:
            scaled[np.isnan(scaled)] = 0
        return scaled


class UnitRange(NamedTuple):
    """Maps dense columns into [0, 1]."""

    low: Floats
    span: Floats

    @classmethod
    def fit(cls, matrix: Floats, fit_rows: Indices) -> "UnitRange":
        extremes = np.vstack([(part.min(0), part.max(0)) for part in _parts(matrix, fit_rows)])
        span = np.ptp(extremes, axis=0)
        return cls(extremes.min(axis=0), np.where(span > 0, span, 1))

    def __call__(self, matrix: Floats) -> Floats:
        scaled: Floats = matrix - self.low
        scaled /= self.span
        return np.clip(scaled, 0, 1, out=scaled)


class Select(NamedTuple):
    """Some sparse columns, weighted. `tf_idf` takes 1 + ln(count), and gives rows unit length."""

    columns: Indices
    weights: Floats
    tf_idf: bool

    def __call__(self, matrix: Matrix) -> Matrix:
        renumbered = np.full(matrix.shape[1], -1, matrix.indices.dtype)
        renumbered[self.columns] = np.arange(len(self.weights))
        given = matrix.data, matrix.indices, matrix.indptr
        data, indices, indptr = map(np.empty_like, given)
        weights = self.weights.reshape(len(self.columns))
        _select(*given, renumbered, weights, self.tf_idf, data, indices, indptr)
        stored = indptr[-1]
        shape = matrix.shape[0], len(self.columns)
        return sparse.csr_array((data[:stored], indices[:stored], indptr), shape=shape)


class Divide(NamedTuple):
    """Divides sparse columns, in place."""

    divisors: Floats

    def __call__(self, matrix: Matrix) -> Matrix:
        matrix.data /= self.divisors[matrix.indices]
        return matrix


class Multiply(NamedTuple):
    """Multiplies every value, in place."""

    factor: float

    def __call__(self, matrix: Matrix) -> Matrix:
        matrix *= self.factor
        return matrix


class Convert(NamedTuple):
    """Makes a matrix sparse or dense."""

    to_sparse: bool

    def __call__(self, matrix: Matrix) -> Matrix:
        return sparse.csr_array(matrix) if self.to_sparse else dense(matrix)


Transform: TypeAlias = Fill | Standardize | UnitRange | Select | Divide | Multiply | Convert


def sparse_deviations(matrix: Matrix, fit_rows: Indices) -> Floats:
    """The divisor that standardizes each sparse column, from its deviation over `fit_rows`."""
    fitted, count, width = matrix[fit_rows], len(fit_rows), matrix.shape[1]
    means = np.bincount(fitted.indices, fitted.data, width) / count
    squares = np.bincount(fitted.indices, (fitted.data - means[fitted.indices]) ** 2, width)
    zeros = count - np.bincount(fitted.indices, minlength=width)
    return _divisors((squares + zeros * means**2) / count, means)


def sparse_peaks(matrix: Matrix, fit_rows: Indices) -> Floats:
    """Each column's largest magnitude, but at least 1, so that weighted text is left alone."""
    fitted = matrix[fit_rows]
    peaks = np.ones(matrix.shape[1])
    np.maximum.at(peaks, fitted.indices, np.abs(fitted.data))
    return peaks


def column_uses(matrix: Matrix, fit_rows: Indices) -> Indices:
    """How many of the rows have a value in each column."""
    uses = np.zeros(matrix.shape[1], np.int64)
    _count_uses(matrix.indices, matrix.indptr, fit_rows, uses)
    return uses


def _parts(matrix: Floats, rows: Indices) -> Iterator[Floats]:
    """Copies of the rows, few enough at a time to stay in the cache."""
    for part in blocks(len(rows), max(16, _CELLS_AT_ONCE // max(matrix.shape[1], 1))):
        yield matrix.take(rows[part], axis=0)


def _means(matrix: Floats, fit_rows: Indices, has_gaps: bool) -> tuple[Floats, Floats]:
    """The mean of each column's known values, and their number."""
    sums = np.zeros(matrix.shape[1])
    counts = np.full(matrix.shape[1], float(len(fit_rows)))
    for part in _parts(matrix, fit_rows):
        if has_gaps:
            is_gap = np.isnan(part)
            counts -= is_gap.sum(axis=0)
            part[is_gap] = 0
        sums += np.einsum("ij->j", part)
    np.maximum(counts, 1, out=counts)
    return sums / counts, counts


def _divisors(variances: Floats, means: Floats) -> Floats:
    """Deviations, with 1 for a column that is constant but for rounding."""
    deviations = np.sqrt(variances)
    return np.where(deviations > _ROUNDING * np.abs(means), deviations, 1)


@compiled
def _count_uses(indices: Indices, indptr: Indices, rows: Indices, uses: Indices) -> None:
    for row in rows:
        for at in range(indptr[row], indptr[row + 1]):
            uses[indices[at]] += 1


@compiled
def _select(
    data: Floats,
    indices: Indices,
    indptr: Indices,
    renumbered: Indices,
    weights: Floats,
    tf_idf: bool,
    new_data: Floats,
    new_indices: Indices,
    new_indptr: Indices,
) -> None:
    stored = new_indptr[0] = 0
    for row in range(len(indptr) - 1):
        squares = 0.0
        for at in range(indptr[row], indptr[row + 1]):
            column = renumbered[indices[at]]
            if column >= 0:
                value = data[at]
                if tf_idf and value > 1:
                    value = 1 + np.log(value)
                value *= weights[column]
                new_data[stored], new_indices[stored] = value, column
                squares += value * value
                stored += 1
        if tf_idf and squares > 0:
            scale = 1 / np.sqrt(squares)
            for at in range(new_indptr[row], stored):
                new_data[at] *= scale
        new_indptr[row + 1] = stored

"""Coordinates learned from unlabelled rows. Each is fitted on a sample and can place any row."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from askwell.core.points import Points
from askwell.geometry.neighbours import nearest_rows
from askwell.geometry.space import Space
from askwell.numerics.arrays import Float32s, Floats, Matrix

_TINY = 1e-12
_GRAPH_AXES = 100
_WALK_CONTINUES = 0.93
"""The chance that a random walk among neighbours takes another step."""


def unit_rows(matrix: Float32s) -> Float32s:
    """Each row at length 1; a row of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    scaled: Float32s = matrix / np.maximum(lengths, _TINY)
    return scaled


def unit_sparse_rows(matrix: Matrix) -> Matrix:
    """`unit_rows` for a CSR matrix."""
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    data = matrix.data / np.maximum(lengths, _TINY).repeat(np.diff(matrix.indptr))
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def rms_length(matrix: Floats | Float32s) -> float:
    """The root mean square of the rows' lengths, or 1 if that is 0."""
    return float(np.sqrt(np.einsum("ij,ij->", matrix, matrix) / len(matrix))) or 1.0


def _orthonormal(matrix: Float32s) -> Float32s:
    basis: Float32s = linalg.qr(matrix, mode="economic", check_finite=False)[0]
    return basis


def _random_basis(rows: int, count: int) -> Float32s:
    return np.random.default_rng(0).standard_normal((rows, min(count, rows)), np.float32)


class PrincipalAxes(NamedTuple):
    """A truncated singular value decomposition, by a randomized range finder."""

    axes: Float32s
    """Orthonormal columns, (n_features, n_axes)."""
    strengths: Float32s
    """Each axis's singular value, as a share of the largest."""

    @classmethod
    def fit(cls, sample: Matrix, count: int) -> "PrincipalAxes":
        sample = sample.astype(np.float32)
        basis = _random_basis(sample.shape[0], min(count, sample.shape[1]))
        for _ in range(2):
            basis = _orthonormal(sample @ (sample.T @ basis))
        spanning = sample.T @ basis
        squares, rotation = np.linalg.eigh((spanning.T @ spanning).astype(np.float64))
        is_kept = squares > 1e-6 * squares[-1] + _TINY
        values = np.sqrt(squares[is_kept])
        axes = spanning @ (rotation[:, is_kept] / values).astype(np.float32)
        return cls(axes, (values / values.max(initial=0)).astype(np.float32))

    def __call__(self, matrix: Matrix) -> Float32s:
        coordinates: Float32s = matrix.astype(np.float32, copy=False) @ self.axes
        return coordinates


class GraphEmbedding(NamedTuple):
    """Rows are close here if random walks among their nearest neighbours meet."""

    sample: Floats
    """(n_sampled, d)."""
    coordinates: Float32s
    """Of the sampled rows: the graph's smoothest eigenvectors, weighted as a walk would."""
    neighbours: int

    @classmethod
    def fit(cls, rows: Float32s, neighbours: int) -> "GraphEmbedding":
        sample = rows.astype(np.float64)
        edges = _edges(sample, sample, neighbours)
        edges = edges + edges.T
        scales = sparse.diags_array(edges.sum(axis=1) ** -0.5)
        steps = (scales @ edges @ scales).astype(np.float32).tocsr()
        basis = _random_basis(len(sample), _GRAPH_AXES)
        for _ in range(3):
            for _ in range(8):
                # The shift keeps the most negative eigenvalues from competing with the largest.
                basis = steps @ basis + 0.3 * basis
            basis = _orthonormal(basis)
        values, rotation = np.linalg.eigh(basis.T @ (steps @ basis))
        return cls(sample, basis @ (rotation / (1 - _WALK_CONTINUES * values)), neighbours)

    def __call__(self, rows: Float32s) -> Float32s:
        edges = _edges(self.sample, rows.astype(np.float64), self.neighbours)
        return unit_rows(edges @ self.coordinates)


def _edges(sample: Floats, rows: Floats, neighbours: int) -> Matrix:
    """A sparse matrix with a 1 from each row to each of its nearest in the sample."""
    nearest = nearest_rows(Space(sample), Points(rows), neighbours).rows
    starts = np.arange(len(rows) + 1) * nearest.shape[1]
    ones = np.ones(nearest.size, np.float32)
    return sparse.csr_array((ones, nearest.ravel(), starts), shape=(len(rows), len(sample)))


def mid_ranks(sorted_columns: Floats, matrix: Floats) -> Floats:
    """Each value's place in its column, given those sorted, (n_columns, n_sampled)."""
    ranks = np.empty(matrix.shape)
    for column, (known, values) in enumerate(zip(sorted_columns, matrix.T, strict=True)):
        ranks[:, column] = (known.searchsorted(values) + known.searchsorted(values, "right")) / 2
    return ranks
